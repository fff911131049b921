"""Judges that score one reply, and scores that are imported."""

import json

import numpy as np
import pytest
from scipy import stats

from emo_assets.pipeline.judge.parsing import parse_scores
from emo_assets_tests.fakes.endpoint import completion
from emo_assets_tests.lab import bundled_dialogues

MEANS = "SELECT model, mean FROM mean_scores WHERE axis = 'overall' AND judge = '{}' ORDER BY model"
LEADERS = "SELECT judge, model, is_decided, withheld FROM findings WHERE kind = 'leader' "
LEADERS += "AND axis = 'overall' ORDER BY judge"


@pytest.fixture(scope="module")
def scored(module_lab):
    lab = module_lab
    lab.pool = bundled_dialogues(24)
    lab.hosted_voice()
    lab.model("good", speaks=True)
    lab.model("weak", speaks=True)
    lab.judge("faithful", mode="score", controls=True)
    lab.judge("listener", model="faithful", mode="score", modality="audio", controls=True)
    lab.judge("lenient", model="longer", mode="score", controls=True)
    lab.planned = {entry: row["calls"] for entry, row in lab.plan().items()}
    lab.calls = lab.run()
    lab.cli("report")
    return lab


def test_text_and_audio_judges_give_the_planted_means(scored):
    assert scored.values(MEANS.format("faithful")) == [("good", 4), ("human", 3), ("weak", 2)]
    assert scored.values(MEANS.format("listener")) == [("good", 5), ("weak", 2)]
    assert scored.planned["judges.lenient"] == sum(c.model == "longer" for c in scored.calls)
    assert scored.run() == []


def test_the_judge_is_told_what_the_scores_mean(scored):
    asked = next(call.text for call in scored.calls if call.task == "score")
    assert "1 = of no use, or hurtful; 3 = acceptable; 5 = what a caring" in asked
    assert "better reply" not in asked


def test_a_judge_that_gives_everything_4_fails_its_controls(scored):
    assert scored.values(LEADERS)[::2] == [
        (name, "good", True, None) for name in ("faithful", "listener")
    ]
    trust = "SELECT judge, standing FROM judge_trust WHERE axis = 'overall' ORDER BY judge"
    assert dict(scored.values(trust)) == {
        "faithful": "trusted",
        "lenient": "distrusted",
        "listener": "trusted",
    }


def test_the_report_has_the_scores_and_leads_to_their_replies(scored, page):
    page.goto((scored.data / "report" / "index.html").as_uri())
    assert "good gives the best replies." in page.inner_text("#first")
    page.locator("a.rate:visible").first.click()
    page.get_by_text("planted 4").first.wait_for()


@pytest.mark.opt_in
def test_an_export_with_scores_is_verified(scored):
    scored.cli("export", file := scored.folder / "study.zip")
    assert scored.cli("verify", file).exit_code == 0


@pytest.mark.parametrize(
    ("given", "score"),
    [(4, "4"), ("4/5", "4"), (4.0, "4"), ("４점", "4"), ({"score": 2}, "2")]
    + [(unclear, None) for unclear in (0, 6, 3.5, "3-4", "4/10", True, None, "good")],
)
def test_a_score_is_read_whole_or_not_at_all(given, score):
    ruling = parse_scores(json.dumps({"overall": given}), ["overall"])
    assert (ruling and ruling.choices["overall"]) == score


def test_refusing_the_hard_dialogues_wins_nothing(lab):
    lab.pool = bundled_dialogues(24)
    lab.model("good")
    lab.judge("faithful", mode="score")
    hard = [dialogue["turns"][0]["text"] for dialogue in lab.pool[:14]]

    def refusing(call):
        if call.model == "good" and any(turn in call.text for turn in hard):
            return completion(None, refusal="No.")

    lab.endpoint.override = refusing
    lab.run()
    assert lab.values("FROM findings WHERE model = 'good' AND verdict = 'better'") == []


def imported(lab, rows, *options):
    lab.settings = {"data_dir": "data"}
    lab.save()
    lines = ["sample_id,model,score", *(",".join(map(str, row)) for row in rows)]
    (file := lab.folder / "scores.csv").write_text("\n".join(lines))
    return lab.cli("import", "scores", file, *options)


def test_imported_scores_are_paired_by_dialogue_as_scipy_pairs_them(lab):
    generator = np.random.default_rng(0)
    base = generator.integers(1, 5, 200)
    by_model = {
        "a": base + (generator.random(200) < 0.3),
        "b": base + (generator.random(200) < 0.1),
    }
    rows = [(n, model, own[n]) for model, own in by_model.items() for n in range(200)]
    assert "400 were new" in imported(lab, rows).stdout
    [row] = lab.table("FROM score_differences WHERE model = 'a'")
    exact = stats.ttest_rel(*by_model.values()).confidence_interval()
    assert row["difference"] == pytest.approx(sum(exact) / 2)
    # Ours allows for a variance that is small by luck, so it is never the narrower.
    assert 0.99 < (row["ci_high"] - row["ci_low"]) / (exact.high - exact.low) < 1.5
    assert dict(lab.values(MEANS.format("imported"))) == pytest.approx(
        {m: s.mean() for m, s in by_model.items()}
    )


def test_an_import_changes_no_score_unasked_and_refuses_another_scale(lab):
    imported(lab, [(1, "a", 4)])
    assert "0 were new" in imported(lab, [(1, "a", 4)]).stdout
    for row, message in (
        ((1, "a", 2), "--replace"),
        ((2, "a", 7), "Give 1 to 5"),
        ((2, "A", 3), "alike"),
    ):
        refused = imported(lab, [row])
        assert refused.exit_code == 2 and message in refused.stderr
    imported(lab, [(1, "a", 2)], "--replace")
    assert lab.values("SELECT score FROM scores") == [2]
