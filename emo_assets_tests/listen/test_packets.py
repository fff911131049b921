"""The draw, and votes that come back in files. The votes here are a script's."""

import json
import re
from collections import Counter

import pytest

from emo_assets.listen.draw import Draw, Wishes
from emo_assets_tests.fakes.endpoint import GOOD, WEAK
from emo_assets_tests.lab import Lab, bundled_dialogues


@pytest.fixture
def answered(lab):
    lab.pool = bundled_dialogues(36)
    lab.settings["variants"] = ["text-bare", "text-ctx"]
    lab.model("alpha7", model="good")
    lab.model("beta9", model="weak")
    lab.judge("longer", anchor="human")
    lab.run()
    return lab


def exported(lab, *options):
    assert lab.cli("listen", "--export", lab.folder / "out", *options).exit_code == 0
    return packets_in(lab.folder / "out")


def packets_in(folder):
    pages = [file.read_text("utf-8") for file in sorted(folder.iterdir())]
    return [json.loads(re.search("const PACKET = (.*);", page)[1]) for page in pages]


def sent_back(lab, packet, rater, choose, count=None, at=1.0):
    votes = {
        item["id"]: {"choices": {axis: choose(item) for axis, _ in packet["axes"]}, "at": at}
        for item in packet["items"][:count]
    }
    file = lab.folder / f"votes-{len(list(lab.folder.glob('votes-*')))}.json"
    file.write_text(json.dumps({"packet": packet["id"], "rater": rater, "votes": votes}))
    return file


def attentive(lab):
    def merit(reply, item):
        [own] = [s for s in lab.pool if s["situation"] == item["situation"]]
        return 3 * (GOOD in reply) + (WEAK in reply) + 2 * (reply == own["turns"][-1]["text"])

    return lambda item: "12"[int.__lt__(*(merit(r["text"], item) for r in item["replies"]))]


def test_the_draw_is_seeded_spread_and_balanced_and_more_raters_can_follow(answered):
    draw = Draw(answered.grid(), Wishes(pairs=12, overlap=0.25))
    seats = [draw.seat(number) for number in range(4)]
    for seat in seats:
        assert len({ballot.sample.id for ballot in seat}) == len(seat) == 15
        assert Counter(ballot.control for ballot in seat) == {None: 12, "mismatch": 3}
    seen = Counter(ballot for seat in seats for ballot in seat if not ballot.control)
    assert Counter(seen.values()) == {4: 3, 1: 36}
    assert len({ballot.sample.id for ballot in seen}) == 36
    assert sorted(Counter((b.pair, b.variant) for b in seen).values()) == [9, 10, 10, 10]
    assert Draw(answered.grid(), Wishes(pairs=12, overlap=0.25)).seat(1) == seats[1]
    answered.settings["seed"] = 1
    assert Draw(answered.grid(), Wishes(pairs=12, overlap=0.25)).seat(1) != seats[1]


def test_packets_are_blind_and_the_checks_unmarked(answered):
    packets = exported(answered, "--raters", 2, "--pairs", 500)
    assert [len(packet["items"]) for packet in packets] == [36, 36]
    assert len({tuple(item) for packet in packets for item in packet["items"]}) == 1
    for file in (answered.folder / "out").iterdir():
        text = file.name + file.read_text("utf-8")
        assert not re.search("alpha7|beta9|human|stranger|mismatch|text-bare", text)


def test_votes_are_taken_again_or_in_part_without_doubling_and_the_later_stands(answered):
    [packet] = exported(answered, "--raters", 1, "--pairs", 9)
    part = sent_back(answered, packet, "Kim", lambda item: "1", count=4)
    whole = sent_back(answered, packet, "kim ", lambda item: "2", at=2.0)
    told = answered.cli("import", "votes", part, whole, whole, part).stdout
    assert re.findall("; (.*)", told) == ["4 new.", "8 new, 4 corrected.", "0 new.", "0 new."]
    sql = (
        "SELECT verdict, count(*) FROM verdicts WHERE rater = 'kim' AND axis = 'overall' GROUP BY 1"
    )
    assert answered.values(sql) == [("2", 12)]


def test_a_wrong_file_gets_a_message_and_changes_nothing(answered, tmp_path):
    one, two = exported(answered, "--raters", 2, "--pairs", 2)
    files = [sent_back(answered, packet, "Kim", lambda item: "1") for packet in (one, two)]
    (cut := tmp_path / "cut.json").write_bytes(files[0].read_bytes()[:90])
    other = Lab(tmp_path / "other", answered.endpoint)
    for lab, given, message in (
        (other, files[:1], "for another study"),
        (answered, [files[0], cut], "not a whole file of votes"),
        (answered, files, "'kim' has rated another packet"),
    ):
        refused = lab.cli("import", "votes", *given)
        assert refused.exit_code == 2 and message in refused.stderr
        assert not lab.grid().store.votes
    for dialogue in answered.pool:
        dialogue["turns"][0]["text"] += " 있잖아."
    told = answered.cli("import", "votes", files[1], "--rater", "Kim B").stdout
    assert "by kim b" in told and "2 are on a reply or dialogue that has since been redone" in told
    assert answered.values("SELECT count(*) FROM verdicts WHERE source = 'people'") == [0]


def test_people_correct_a_judge_under_pseudonyms_and_a_careless_one_can_be_left_out(answered):
    packets = exported(answered, "--pairs", 24)
    ways = {"Ahn Yuna": attentive(answered), "Baek Minho": attentive(answered)}
    ways["Choi Careless"] = lambda item: "21"[attentive(answered)(item) == "2"]
    files = [sent_back(answered, p, *way) for p, way in zip(packets, ways.items(), strict=True)]
    answered.cli("import", "votes", *files)
    standing = "SELECT DISTINCT standing FROM judge_trust WHERE judge = 'people-text'"
    assert answered.values(standing) == ["distrusted"]
    assert answered.values("SELECT rater, fault FROM raters WHERE fault IS NOT NULL") == [
        ("choi careless", "missed 3 of 3 attention checks")
    ]
    answered.settings["exclude_raters"] = ["Choi Careless"]
    assert answered.values(standing) == ["trusted"]
    sql = (
        "SELECT model, winrate FROM winrate_corrected WHERE opponent = 'human' AND axis = 'overall'"
    )
    assert answered.values(sql) == [("alpha7", 1), ("beta9", 0)]
    [lead, *_] = answered.values("SELECT sentence FROM findings WHERE is_headline")
    assert "corrected by people's votes, alpha7 leads" in lead
    answered.cli("report")
    sent = (file for file in (answered.data / "report").rglob("*.*"))
    text = b"".join(file.read_bytes() for file in sent).decode().lower()
    assert not re.search("yuna|minho|careless", text)
    assert "2 raters gave 48 votes" in text and "the judge, people, and the corrected rate" in text
