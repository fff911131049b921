import csv
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

from emo_assets.audio import Clip
from emo_assets.pipeline.answer.fitted import held_out_labels
from emo_assets.pipeline.measure.prosody import prosody_of
from emo_assets.stats.permutation import permutation_p
from emo_assets.stats.tone_checks import AUDIBLE_STEPS, tone_checks
from emo_assets_tests.lab import REFERENCE, needs_reference
from emo_assets_tests.tables.hearing_simulation import studies


def test_the_p_value_is_that_of_trying_every_permutation():
    named = [(0, 1, 2), (0, 1, 1), (0, 0, 2), (1, 0, 2)]
    hits = [
        np.array([np.equal(answers, order).sum() for order in permutations(range(3))], float)
        for answers in named
    ]
    sums = np.array([sum(each) for each in product(*hits)])
    assert permutation_p(hits) == pytest.approx(2 * np.mean(sums >= sums[0]))


@pytest.mark.parametrize(("task", "n_studies"), [("classify", 60), ("respond", 30)])
def test_a_reader_is_seldom_said_to_hear_and_a_listener_mostly(tmp_path, task, n_studies):
    readers = studies(tmp_path, n_studies, task, 0)
    assert abs(readers["hearing"].mean()) < 0.015 and readers["is_decided"].mean() <= 0.05
    assert studies(tmp_path, 5, task, 0.6)["is_decided"].all()


@pytest.mark.parametrize("hertz", [65, 110, 220, 440])
def test_prosody_of_a_known_sound(hertz):
    time = np.arange(16_000) / 16_000
    voice = sum(np.sin(2 * np.pi * hertz * n * time) / n for n in (1, 2)) / 10
    hiss = np.sin(2 * np.pi * hertz * (2_200 // hertz) * time) / 100
    found = prosody_of(Clip.from_floats(np.append(voice + hiss, np.zeros(8_000)), 16_000))
    assert found["pitch"] == pytest.approx(hertz, rel=0.03) and found["pitch_range"] < 0.5
    assert found["level"] == pytest.approx(-22, abs=0.2) and found["speaking_seconds"] == 1
    assert found["spectral_balance"] == pytest.approx(-21, abs=1)
    noise = np.random.default_rng(0).normal(0, 0.1, 16_000)
    assert "pitch" not in prosody_of(Clip.from_floats(noise, 16_000))


def checked(rng, noise=1.0, **steps):
    """Each tone is this many audible steps above the one before, in sets that differ far more."""
    clips = pd.DataFrame(product(range(20), range(4)), columns=["set_id", "tone"])
    for name, step in AUDIBLE_STEPS.items():
        of_set = rng.normal(0, 10, 20)[clips["set_id"]]
        clips[name] = step * (
            of_set + steps.get(name, 0) * clips["tone"] + rng.normal(0, noise, 80)
        )
    [row] = tone_checks(clips.assign(model="m", task="t", variant="v", is_crossed=True))
    return row


def test_the_check_names_what_differs_and_asks_for_an_audible_difference():
    rng = np.random.default_rng(0)
    by_rate = checked(rng, 0.01, rate=2, level=0.1)
    assert (by_rate["accuracy"], by_rate["separated_by"]) == (1, ["rate"]) and by_rate[
        "is_separable"
    ]
    assert not checked(rng, 0.01, level=0.2)["is_separable"]
    assert not checked(rng, pitch_range=5)["is_separable"]
    assert sum(checked(rng)["is_separable"] for _ in range(10)) == 0


def test_a_head_learns_nothing_from_its_own_speaker_or_words():
    """The tone shows only in a way that is each speaker's own, or each sentence's."""
    clips = list(product(range(4), range(4), "xy"))
    truth = [tone for *_, tone in clips]
    vectors = np.zeros((len(clips), 8))
    for row, (speaker, line, tone) in zip(vectors, clips, strict=True):
        row[[speaker, 4 + line]] = 1 if tone == "x" else -1
    by_set = [[f"{speaker}{line}", "one voice"] for speaker, line, _ in clips]
    assert held_out_labels(vectors, truth, by_set) == truth
    by_both = [[f"{speaker}{line}", str(speaker), str(line)] for speaker, line, _ in clips]
    assert len(set(held_out_labels(vectors, truth, by_both))) == 1


@needs_reference
def test_emis(lab):
    answers = pd.read_csv(REFERENCE / "emis.csv")
    clips = answers.drop_duplicates("filename").drop(columns=["pred_emo", "slm"])
    clips["text"] = clips["filename"].str[:2] + " " + clips["txt_emo"] + " " + clips["txt_cond"]
    lab.settings = {"pool": "clips.csv", "language": "en", "categories": "pool"}
    lab.settings |= {
        "tasks": ["classify"],
        "same_words": ["text", "tts_model"],
        "cluster_by": "text",
    }
    lab.settings["columns"] = {"id": "filename", "category": "wav_emo", "words_category": "txt_emo"}
    clips.to_csv(lab.save().with_name("clips.csv"), index=False)
    columns = "sample_id=filename,answer=pred_emo,model=slm"
    assert lab.cli("import", "answers", REFERENCE / "emis.csv", "--column", columns).exit_code == 0
    as_parsed = dict(lab.values("SELECT model, hearing FROM hearing"))
    _assert_its_repositorys_figures(lab)
    unchanged = lab.values(
        """
        SELECT model, avg((n_answers = 1)::INTEGER) FROM (
            SELECT model, count(DISTINCT text) AS n_answers
            FROM outputs JOIN staging.toned_clips USING (sample_id) GROUP BY model, set_id
        ) GROUP BY model
        """
    )

    # The derived figures take an answer that is not exactly a label to name no tone.
    answers.loc[~answers["pred_emo"].isin(answers["wav_emo"]), "pred_emo"] = "?"
    answers.to_csv(strict := lab.folder / "strict.csv", index=False)
    lab.cli("import", "answers", strict, "--column", columns)

    derived = pd.read_csv(REFERENCE / "emis.derived.csv").set_index("slm")
    rows = lab.table(
        """
        SELECT
            model, 4 * n_sets AS n, n_clusters AS n_sentences, voice_accuracy, hearing,
            se AS hearing_se, n_conflicts AS n_conflict, follows_voice, follows_words
        FROM hearing JOIN voice_or_words USING (model)
        """
    )
    assert len(rows) == 4
    for row in rows:
        assert as_parsed[row["model"]] == pytest.approx(row["hearing"], abs=0.003)
        row["same_answer_in_all_tones"] = dict(unchanged)[row["model"]]
        expected = derived.loc[row.pop("model")].to_dict()
        assert row == pytest.approx(expected, abs=1e-5)


def _assert_its_repositorys_figures(lab):
    """It drops the answers that are not exactly a label, and cuts off the decimals."""
    published = lab.values(
        """
        SELECT
            model, tts_model, txt_cond, floor(1000 * avg(is_correct::INTEGER) + 1e-9) / 10,
            floor(1000 * avg((label = words_category)::INTEGER) + 1e-9) / 10
        FROM outputs JOIN samples USING (sample_id)
        WHERE text = label GROUP BY ALL ORDER BY ALL
        """
    )
    with (REFERENCE / "emis.expected.csv").open() as file:
        _, *expected = csv.reader(file)
    assert published == sorted((*row[:3], float(row[3]), float(row[4])) for row in expected)
