"""Variant against variant, conditions, repeats, and the request behind every reply."""

import json
from collections import Counter
from itertools import count

import dagster as dg
import pytest

from emo_assets.defs.factory import build_definitions
from emo_assets.defs.keys import Names
from emo_assets_tests.fakes.endpoint import GOOD, WEAK, completion, error
from emo_assets_tests.lab import bundled_dialogues

SPEECH_AND_TEXT = [["audio-emotion", "text-bare"]]


@pytest.fixture
def two_variants(lab):
    lab.settings["variants"] = ["text-bare", "audio-emotion"]
    lab.hosted_voice()
    return lab


@pytest.mark.opt_in
def test_a_model_that_answers_better_from_speech_is_found_and_an_even_one_is_not(two_variants):
    lab = two_variants
    lab.pool = bundled_dialogues(24)

    def planted(call):
        if call.task == "respond":
            luck = int(call.digest, 16)
            is_good = {"ears": call.sounds or not luck % 4, "even": luck % 2}.get(call.model)
            text = f"{GOOD if is_good else WEAK} {'' if call.model == 'same' else call.digest}"
            return completion(text, lab.endpoint.speak(text, 0))

    lab.endpoint.override = planted
    for name in ("ears", "even", "same"):
        lab.model(name, speaks=True)
    lab.judge("faithful", pairs=[], variant_pairs=SPEECH_AND_TEXT, controls=True, control_share=0.5)
    lab.judge(
        "listener",
        model="faithful",
        modality="audio",
        variant_pairs="all",
        pairs=[["ears", "even"]],
    )
    planned = lab.plan()["judges.listener"]["calls"]
    # The identical replies need no call, which no plan can foresee.
    assert sum(len(call.sounds) == 2 for call in lab.run()) == planned - 24 * 2
    rows = lab.table(
        "FROM winrate_between_variants WHERE variant = 'audio-emotion' AND axis = 'overall'"
    )
    assert len(rows) == 2 * 3
    for row in rows:
        assert row["n_samples"] == 24 and (row["ci_low"] > 0.5) == (row["model"] == "ears")
        assert row["ci_high"] > 0.5 and row["share_identical"] == (row["model"] == "same")
    assert lab.values("SELECT DISTINCT judge, least(model, opponent) FROM winrate_overall") == [
        ("listener", "ears")
    ]
    assert lab.values("SELECT DISTINCT trusted FROM judge_trust WHERE judge = 'faithful'") == [True]
    both_ways = "SELECT round(avg(winrate), 9) FROM winrate_between_variants GROUP BY model, axis"
    assert set(lab.values(both_ways)) == {0.5}


@pytest.mark.filterwarnings("ignore::dagster.BetaWarning")
def test_in_dagster_such_a_verdict_depends_on_both_variants_of_its_dialogue(two_variants, tmp_path):
    lab = two_variants
    lab.settings["variants"].append("text-ctx")
    lab.model("good")
    lab.judge("faithful", variant_pairs=SPEECH_AND_TEXT)
    graph = build_definitions(lab.study()).resolve_asset_graph()
    child, parent = (
        dg.AssetKey(key.split("/")) for key in ("variant_verdicts/faithful", "outputs/respond/good")
    )
    partitions = Names().partitions(lab.study())
    with dg.DagsterInstance.ephemeral() as instance, dg.partition_loading_context(None, instance):
        instance.add_dynamic_partitions("sample", ["a", "b"])
        needed = graph.get_partition_mapping(
            child, parent
        ).get_upstream_mapped_partitions_result_for_partitions(
            partitions.subset_with_partition_keys(["a|audio-emotion"]), partitions, partitions
        )
        assert set(needed.partitions_subset.get_partition_keys()) == {
            "a|audio-emotion",
            "a|text-bare",
        }


def test_two_wordings_of_one_model_are_two_contestants(lab):
    lab.model("plain", model="good")
    lab.model("brief", model="good", prompts={"respond": "짧게: {dialogue}"})
    lab.judge(
        "faithful",
        pairs=[["plain", "brief"]],
        prompts={"judge": "Own. " + lab.study().prompt(None, "judge")},
    )
    calls = lab.run()
    assert Counter(call.text[:3] for call in calls) == {"다음은": 2, "짧게:": 2, "Own": 4}
    assert "shares one set" not in lab.cli("plan").stderr


def test_a_judge_sees_only_its_own_variants(two_variants):
    two_variants.model("good")
    two_variants.judge("faithful", variants=["text-bare"], controls=True, control_share=1)
    two_variants.run()
    assert {result.variant for result in two_variants.results("verdicts")} == {"text-bare"}


def test_repeats_keep_what_is_made_cost_linearly_and_are_no_more_dialogues(lab):
    lab.pool = bundled_dialogues(6)
    lab.settings["tasks"] = ["classify", "respond"]
    asked, serial = Counter(), count()

    def only_the_first_reply_is_good(call):
        asked[call.digest] += 1
        if asked[call.digest] > 1 and call.task != "judge":
            return completion("몰라" if call.task == "classify" else f"{WEAK} {next(serial)}")

    lab.endpoint.override = only_the_first_reply_is_good
    model = lab.model("good")
    lab.judge("faithful")
    assert len(lab.run()) == 6 * 4
    model["repeats"] = 3
    assert sum(row["calls"] for row in lab.plan().values()) == len(lab.run()) == 2 * 6 * 4
    third = pytest.approx(1 / 3)
    assert lab.values("SELECT n, n_replies, accuracy, macro_f1 FROM accuracy") == [
        (6, 18, third, pytest.approx(0.5))
    ]
    rate = "SELECT DISTINCT n_samples, n_units, n_verdicts, winrate FROM winrate_overall"
    rate += " WHERE model = 'good'"
    assert lab.values(rate) == [(6, 6, 36, third)]
    assert lab.values("SELECT DISTINCT consistency FROM judge_consistency") == [1]
    spread = "SELECT DISTINCT measure, n_repeats, lowest, highest FROM repeat_spread ORDER BY 1"
    assert lab.values(spread) == [
        ("accuracy", 3, 0, 1),
        ("same_reply", 2, 0, 0),
        ("winrate", 3, 0, 1),
    ]


def test_repeats_that_are_equal_are_warned_of_before_and_after(lab):
    model = lab.model("good", repeats=2, params={"temperature": 0})
    assert "repeats will be equal" in lab.cli("plan").stderr
    del model["params"]
    assert lab.cli("plan").stderr == ""
    lab.run()
    assert "same reply in every repeat" in lab.cli("plan").stderr


@pytest.mark.opt_in
def test_a_pilot_of_chosen_dialogues(lab):
    lab.pool = bundled_dialogues(5)
    lab.model("good")
    lab.judge("faithful")
    chosen = [word for n in (1, 3) for word in ("--sample", lab.pool[n]["id"])]
    planned = json.loads(lab.cli("plan", "--format", "json", *chosen).stdout)
    lab.emo_here("run", *chosen)
    assert len(lab.endpoint.calls) == sum(row["calls"] for row in planned) == 2 * 3
    done = {result.dialogue.id for result in lab.results("outputs") if result.text}
    assert done == set(chosen[1::2])
    assert lab.cli("run", "--sample", "nobody").exit_code == 2


def test_every_reply_and_verdict_leads_to_its_request(two_variants):
    lab = two_variants
    lab.pool = [{"id": name, "category": "정", "turns": [name, "응"]} for name in ("하나", "둘둘")]
    rambles = [completion("글쎄요")]
    lab.endpoint.override = lambda call: (
        error(400, "no such knob")
        if call.task == "respond" and "둘둘" in call.text
        else rambles.pop()
        if call.task == "judge" and rambles
        else None
    )
    lab.model("good", speaks=True, system="Be kind.", prices={"per_call": 0.5})
    lab.judge("faithful")
    [sent] = [call for call in lab.run() if call.task == "respond" and "하나" in call.text]
    asked = lab.table(
        "SELECT * FROM outputs JOIN calls USING (call_key) ORDER BY sample_id, variant"
    )
    heard, rejected, _, read = asked
    assert read["prompt"] == f"[system: Be kind.]\n{sent.text}" and read["usd"] == 0.5
    assert read["host"] == lab.endpoint.url and read["seconds"] >= 0 and read["made_at"]
    assert "characters]" in read["raw_reply"] and len(read["raw_reply"]) < 1_000
    assert f"[audio: {lab.data}/artifacts/respond/" in heard["prompt"]
    assert rejected["failure"] == "rejected" and "no such knob" in rejected["raw_reply"]
    judged = "SELECT calls.raw_reply FROM verdicts LEFT JOIN calls USING (call_key)"
    raws = lab.values(f"{judged} WHERE status = 'ok'")
    assert len(raws) == 24 and all("planted" in raw for raw in raws)
    lab.pool[0]["turns"][0] = "고침"
    assert lab.values("SELECT count(*) FROM calls WHERE prompt IS NULL") == [0]


def test_a_stale_prompt_names_no_clip_that_it_did_not_send(lab):
    lab.pool, lab.settings["variants"] = lab.pool[:1], ["audio-neutral"]
    lab.hosted_voice()
    lab.model("good")
    lab.run()
    lab.pool[0]["turns"][0] = "고쳐 쓴 첫마디"
    lab.run()
    [path] = lab.values("SELECT path FROM artifacts")
    stale, current = lab.values("SELECT prompt FROM calls WHERE task = 'respond' ORDER BY made_at")
    assert f"[audio: {path}]" in current
    assert path not in stale and "[audio: the clip that was then artifacts/respond/" in stale


def test_show_prints_what_would_be_sent_and_then_what_was(lab):
    lab.settings["variants"] = ["text-bare", "image-bare", "audio-neutral"]
    lab.hosted_voice()
    lab.model("good", concurrency=1)
    lab.judge("faithful")
    sample = lab.pool[0]["id"]
    before = lab.cli("show", sample).stdout
    assert not lab.endpoint.calls and before.count(": not yet made") == 3 + 3 + 3 * 2
    assert "[audio: not made yet]" in before and f"[image: {lab.data}" in before
    [sent, *_] = (call for call in lab.run() if call.task == "respond")
    assert all(line in before for line in sent.text.splitlines())
    after = lab.cli("show", sample, "--only", "good", "--variant", "text-bare").stdout
    assert after.count("request") == 1 and GOOD in after and '"choices"' in after


def test_a_model_may_name_its_variants_and_the_others_cost_no_call(lab):
    lab.settings["variants"] = ["text-bare", "text-ctx"]
    lab.model("good", variants=["text-ctx"])
    assert ["[상황]" in call.text for call in lab.run()] == [True, True]
    assert lab.states("outputs").count(("unsupported", None)) == 2
    lab.model("good", variants=["image-bare"])
    assert "image-bare" in lab.cli("plan").stderr
