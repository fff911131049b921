import json
from collections import Counter

import pytest

from emo_assets_tests.lab import REFERENCE, needs_reference

KOED = REFERENCE / "KoED.json"


@pytest.fixture
def draw(lab):
    def drawn(source, *options):
        result = lab.cli("pool", source, "--out", lab.folder / "drawn.json", *options)
        assert result.exit_code == 0, result.output
        return json.loads((lab.folder / "drawn.json").read_text()), result.stdout

    return drawn


def ids(pool):
    return {sample["id"] for sample in pool}


def labels(sample):
    return sample["category"] if isinstance(sample["category"], list) else [sample["category"]]


@needs_reference
def test_koed_keeps_its_second_gold_labels_and_they_move_no_call(draw, lab):
    gold = {row["conv_id"]: row["emotion"] for row in json.loads(KOED.read_text("utf-8"))}
    whole, said = draw(KOED, "--all")
    pairs = [sample for sample in whole if isinstance(gold[sample["id"]], list)]
    assert len(pairs) > 1000 and "more than one gold label" in said
    for sample in pairs:
        assert set(labels(sample)) == {label.strip().lower() for label in gold[sample["id"]]}

    drawn, _ = draw(KOED)
    assert any(labels(sample)[1:] for sample in drawn)
    lab.settings["tasks"] = ["classify"]
    lab.model("weak")
    lab.pool = [sample | {"category": labels(sample)[0]} for sample in drawn]
    assert len(lab.run()) == 56
    lab.pool = drawn
    assert lab.run() == []


@needs_reference
def test_koed_gives_the_reference_shape_and_says_what_it_left_out(draw):
    pool, said = draw(KOED)
    assert sorted(Counter(labels(sample)[0] for sample in pool).values()) == [8, 8, 10, 10, 10, 10]
    assert all(len(sample["turns"]) % 2 == 0 for sample in pool)
    for note in (
        "124 for an odd number",
        "2 for only one turn",
        "2 for an empty",
        "중립 is a proxy",
    ):
        assert note in said


@needs_reference
def test_a_draw_is_seeded_and_a_larger_one_contains_it(draw):
    small = ids(draw(KOED)[0])
    assert small == ids(draw(KOED)[0]) != ids(draw(KOED, "--seed", 1)[0])
    assert small < ids(draw(KOED, "--count", "정=9")[0]) < ids(draw(KOED, "--per-category", 20)[0])


@needs_reference
def test_all_of_koed_keeps_its_34_labels(draw, lab):
    lab.pool, _ = draw(KOED, "--all")
    lab.settings |= {"categories": "pool", "variants": ["audio-emotion"]}
    assert (len(lab.grid().dialogues), len(lab.grid().categories)) == (1232, 34)


def test_a_label_can_be_mapped_and_turns_keep_their_order(draw, tmp_path):
    def row(label):
        turns = [{"utter_idx": 2, "ko_utter": "먼저"}, {"utter_idx": 1, "ko_utter": "나중"}]
        return {"conv_id": f"hit:{label}", "emotion": [label, "x"], "dialogue": turns}

    given = ["joyful", "sad", "angry", "content", "hopeful", "jeong", "han"]
    (tmp_path / "KoED.json").write_text(json.dumps(list(map(row, given))))
    pool, _ = draw(tmp_path / "KoED.json", "--map", "hopeful=중립", "--per-category", 1)
    assert [s["id"] for s in pool if s["category"] == "중립"] == ["hit:hopeful"]
    assert [turn["text"] for turn in pool[0]["turns"]] == ["먼저", "나중"]


def test_asking_for_more_than_there_is_writes_nothing(lab):
    out = lab.folder / "drawn.json"
    result = lab.cli("pool", lab.folder / "pool.json", "--out", out, "--per-category", 5)
    assert result.exit_code == 2 and "1 are usable" in result.stderr and not out.exists()
