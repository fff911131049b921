"""`good` always beats human, so that pair stops at its first look. `hoarse` only ever ties it."""

import pytest

from emo_assets.errors import InputError
from emo_assets.pipeline.rounds import Launch
from emo_assets.pipeline.settle import settle
from emo_assets_tests.fakes.endpoint import WEAK, completion
from emo_assets_tests.lab import Lab, bundled_dialogues

RATES = "SELECT model, opponent, n_samples, stopped_early, round(look_alpha, 4), n_missing "
RATES += "FROM winrate_overall WHERE model = 'good' AND axis = 'overall'"
STOPPED = [("good", "hoarse", 30, False, 0.033, 0), ("good", "human", 14, True, 0.0109, 0)]


def stopping(lab):
    lab.pool = bundled_dialogues(30)
    lab.settings["variants"] = ["text-bare", "text-ctx"]
    lab.model("good")
    lab.model("hoarse")
    lab.judge("faithful", anchor="good", stop_early="overall")
    return lab


def n_judged(calls):
    return sum(call.task == "judge" for call in calls)


@pytest.mark.opt_in
def test_a_decided_pair_stops_and_removing_the_key_goes_on_from_there(lab):
    planned = stopping(lab).plan()["judges.faithful"]
    assert (planned["least_calls"], planned["calls"]) == (2 * 14 * 4, 2 * 30 * 4)
    assert n_judged(lab.run()) == (14 + 30) * 4 and lab.plan()["judges.faithful"]["calls"] == 0
    assert lab.values(RATES) == STOPPED
    assert lab.states("verdicts").count(("skipped", None)) == 16 * 4
    assert lab.values("SELECT DISTINCT coverage FROM coverage") == [1]
    low = "SELECT DISTINCT round(ci_low, 2) FROM winrate_overall WHERE winrate = 1"
    assert lab.values(low) == [0.61]  # a plain interval would begin at 0.75
    lab.cli("report")
    page = (lab.data / "report" / "index.html").read_text("utf-8")
    assert "14 dialogues, where it stopped early" in page and "not finished" not in page

    del lab.settings["judges"]["faithful"]["stop_early"]
    assert n_judged(lab.run()) == 16 * 4
    assert [row[2:5] for row in lab.values(RATES)] == [(30, False, None)] * 2


@pytest.mark.opt_in
def test_the_decision_is_the_same_over_days_and_variant_by_variant_as_in_a_backfill(lab, tmp_path):
    judge = stopping(lab).settings["judges"]["faithful"]
    judge["daily_calls"] = 50
    lab.run()
    assert lab.values("SELECT count(*) FROM verdicts WHERE status = 'skipped'") == [0]
    del judge["daily_calls"]
    for variant in reversed(lab.settings["variants"]):
        grid = lab.grid()
        partitions = [
            partition
            for partition in grid.partitions(grid.assets[-1:])
            if partition.variant == variant
        ]
        assert {
            partition for partition, *_ in settle(grid, partitions, Launch(shares_quota=True))
        } == set(partitions)
    assert lab.values(RATES) == STOPPED

    lab.publish()
    exported = tmp_path / "verdicts.csv"
    exported.write_text(lab.cli("query", "FROM verdicts", "--format", "csv").stdout)
    other = Lab(tmp_path / "other", lab.endpoint)
    other.cli("import", "verdicts", exported)
    assert other.table("FROM winrate_overall") == lab.table("FROM winrate_overall")


def test_a_judge_that_stops_early_can_still_be_trusted(lab):
    stopping(lab).settings["judges"]["faithful"] |= {"controls": True, "pairs": [["good", "human"]]}
    del lab.settings["judges"]["faithful"]["anchor"]
    lab.run()
    assert lab.values("SELECT DISTINCT standing FROM judge_trust") == ["trusted"]


def test_an_unknown_axis_is_named(lab):
    stopping(lab).settings["judges"]["faithful"]["stop_early"] = "overal"
    with pytest.raises(InputError, match=r"stop_early.*overall"):
        lab.study()


def test_a_pair_of_variants_stops_too(lab):
    lab.pool = bundled_dialogues(30)
    lab.settings["variants"] = ["text-bare", "text-ctx", "image-bare"]
    lab.model("good")
    pairs = [["text-ctx", "text-bare"], ["image-bare", "text-bare"]]
    lab.judge("faithful", pairs=[], variant_pairs=pairs, stop_early="overall")
    lab.endpoint.override = lambda call: (
        completion(WEAK) if call.task == "respond" and "image_url" in str(call.parts) else None
    )
    planned = lab.plan()["judges.faithful"]
    assert (planned["least_calls"], planned["calls"]) == (2 * 14 * 2, 2 * 30 * 2)
    assert n_judged(lab.run()) == (14 + 30) * 2
    assert lab.values(
        "SELECT opponent_variant, n_samples, stopped_early, n_missing, round(ci_low, 2) "
        "FROM winrate_between_variants WHERE variant = 'text-bare' AND axis = 'overall'"
    ) == [("image-bare", 14, True, 0, 0.61), ("text-ctx", 30, False, 0, 0.47)]
    [said] = lab.values("SELECT sentence FROM findings WHERE is_decided AND axis = 'overall'")
    assert "than from image-bare" in said and "14 dialogues, where it stopped early" in said
    lab.cli("report")
    assert (
        "Stopped early"
        in next(lab.data.glob("report/tables/paper/*variant-against*.tex")).read_text()
    )

    del lab.settings["judges"]["faithful"]["stop_early"]
    assert n_judged(lab.run()) == 16 * 2
