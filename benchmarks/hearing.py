"""Hearing: how often it is found in simulation, and the baselines on real recordings."""

import json
import tomllib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

from benchmarks.findings import share_line
from benchmarks.measure import Line, cost_of
from emo_assets import bundle
from emo_assets.pipeline.answer.fitted import held_out_labels
from emo_assets.stats.hearing import hearing
from emo_assets.store.database import open_database
from emo_assets_tests.lab import EMO, REFERENCE
from emo_assets_tests.tables.hearing_simulation import studies

NULL_STUDIES = 1_000
PLANTED_STUDIES = 100
N_SHUFFLES = 500
# The shares of answers that follow the tone.
_PLANTED = {"classify": (0.1, 0.12, 0.14, 0.16), "respond": (0.14, 0.18, 0.22, 0.26)}
# The baselines read no prompt, so only the code and the pace matter.
_GERMAN = {
    "words": dict.fromkeys(("situation", "filler", "small_talk"), "Also.")
    | {"name": "German", "letters_per_second": 13},
    "prompts": dict.fromkeys(("classify", "classify_tone"), "{dialogue}"),
}
_ENCODINGS = """
SELECT speaker, set_id, tone, tones, words, raw_reply
FROM (SELECT *, split_part(words, ':', 1) AS speaker FROM staging.toned_clips)
JOIN (SELECT sample_id, call_key FROM outputs WHERE model = 'probe') USING (sample_id)
JOIN calls USING (call_key)
ORDER BY set_id, tone
"""


def simulated(folder: Path) -> Iterator[Line]:
    for task, shares in _PLANTED.items():
        readers = studies(folder, NULL_STUDIES, task, 0)
        work = f"{task}: a model that only reads"
        yield share_line(f"{work} is decided", readers["is_decided"].sum(), NULL_STUDIES)
        yield share_line(f"{work} has p < 0.05", (readers["p_value"] < 0.05).sum(), NULL_STUDIES)
        for share in shares:
            found = studies(folder, PLANTED_STUDIES, task, share, seed=1)
            true = found["hearing"].mean()
            covers = ((found["ci_low"] <= true) & (true <= found["ci_high"])).mean()
            work = (
                f"{task}: a hearing of {true:.2f} is decided (its interval covers in {covers:.0%})"
            )
            yield share_line(work, found["is_decided"].sum(), PLANTED_STUDIES)


def on_recordings(folder: Path) -> Iterator[Line]:
    """The template `hearing`, on each language of the reference recordings."""
    listed = pd.read_csv(REFERENCE / "speech" / "metadata.csv")
    listed["file_name"] = [REFERENCE / "speech" / name for name in listed["file_name"]]
    for language, clips in listed.groupby("language"):
        (study := folder / language).mkdir()
        clips.to_csv(study / "clips.csv", index=False)
        settings = tomllib.loads(bundle.TEMPLATES["hearing"].read_text("utf-8"))
        settings |= {"pool": "clips.csv", "language": language}
        settings |= _GERMAN if language == "de" else {}
        (study / "study.toml").write_text(tomli_w.dumps(settings), "utf-8")
        cost_of(EMO, "run", cwd=study)
        with open_database(study / "data") as database:
            found = "FROM hearing JOIN findings USING (model, variant, ci_low, ci_high)"
            for row in database.dicts(found):
                figures = "{hearing:.2f} ({ci_low:.2f} to {ci_high:.2f}) on {n_sets} sets"
                named = "names the tone of {voice_accuracy:.2f}"
                work = f"{language}: {row['model']}"
                yield Line(work, figures.format(**row), named.format(**row), row["verdict"])
            for row in database.dicts("FROM tone_checks"):
                by = ", ".join(row["separated_by"])
                yield Line(f"{language}: five measures", f"{row['accuracy']:.2f}", result=by)
            encoded = pd.DataFrame(database.dicts(_ENCODINGS))
        rows = pd.DataFrame(_with_shuffled_labels(encoded))
        work = f"{language}: with shuffled labels, the probe has {rows['hearing'].mean():.3f}"
        yield share_line(f"{work}, and p < 0.05", (rows["p_value"] < 0.05).sum(), N_SHUFFLES)


def _with_shuffled_labels(clips: pd.DataFrame) -> Iterator[dict[str, object]]:
    rng, n_tones = np.random.default_rng(0), len(clips["tones"][0])
    vectors = np.array([json.loads(json.loads(raw)["text"]) for raw in clips["raw_reply"]])
    lines = clips["words"].str.partition(":")[2]
    ties = list(zip(clips["set_id"], clips["speaker"], lines, strict=True))
    about = {"model": "probe", "task": "classify", "judge": None, "modality": None, "variant": "v"}
    fitted = pd.DataFrame([{"model": "probe", "is_fitted": True}])
    for _ in range(N_SHUFFLES):
        tones = rng.permuted(clips["tone"].to_numpy(str).reshape(-1, n_tones), axis=1).ravel()
        answers = clips.assign(**about, tone=tones, cluster=clips["set_id"], is_whole=True)
        answers["label"] = held_out_labels(vectors, tones, ties)
        scores = np.where(answers["label"] == tones, 1, -1 / (n_tones - 1))
        units = answers.assign(
            sample_id=answers["set_id"], counted=scores, floor=-1 / (n_tones - 1)
        )
        yield from hearing(units, answers, fitted)
