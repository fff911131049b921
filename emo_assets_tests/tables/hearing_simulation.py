"""Studies of hearing with a known truth, put through the real SQL, statistics and gate.

Each is one model on 56 sets of four tones. It samples its answers, leans to a label that the words
suggest, and loses some replies. Its judge goes by the tone, and also prefers long replies and the
first place. The tests and the benchmark share this.
"""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from emo_assets.store.database import open_database
from emo_assets.tables.build import Source, build
from emo_assets.tables.findings import FINDINGS_READ
from emo_assets.tables.findings.table import findings
from emo_assets.tables.graph import sql_functions, table_graph
from emo_assets.tables.lineage import columns
from emo_assets.tables.raw import RAW_TABLES
from emo_assets_tests.lab import tables_behind

TONES = ["a", "b", "c", "d"]
SETS = [f"s{number:02}" for number in range(56)]
LOST_REPLIES, LOST_VERDICTS, UNPARSED = 0.03, 0.02, 0.03
_READ = ("hearing", "hearing_units", "variants", "models", "settings")
_JUDGE = {"judge": "j", "modality": "text"}


def _answers(rng, share):
    """For each set, the tone that each clip's answer suits. `share` of them follow the tone."""
    for _ in SETS:
        by_words = rng.choice(len(TONES), len(TONES), p=rng.dirichlet([0.5] * len(TONES)))
        yield np.where(rng.random(len(TONES)) < share, range(len(TONES)), by_words)


def _labels(rng, model, share):
    for set_id, named in zip(SETS, _answers(rng, share), strict=True):
        for number, label in enumerate(named, 1):
            row = {"model": model, "task": "classify", "sample_id": set_id, "repeat": 1}
            row |= {"variant": f"crossed-{number}", "status": "failed"}
            if rng.random() > LOST_REPLIES:
                row |= {"status": "ok", "label": TONES[label] if rng.random() > UNPARSED else "?"}
            yield row


def _verdicts(rng, model, share):
    for set_id, suited in zip(SETS, _answers(rng, share), strict=True):
        lengths, is_lost = rng.normal(size=len(TONES)), rng.random(len(TONES)) < LOST_REPLIES
        for first, second in permutations(range(len(TONES)), 2):
            for told in (first, second):
                row = _JUDGE | {"model": model, "sample_id": set_id, "repeat": 1}
                row |= {"variant": f"crossed-{told + 1}", "status": "failed"}
                row |= {"first_model": TONES[first], "second_model": TONES[second]}
                merit = 3.0 * (suited == told) + lengths
                if is_lost[first] or is_lost[second]:
                    row["cause"] = "no_reply"
                elif rng.random() > LOST_VERDICTS:
                    lead = merit[first] - merit[second] + rng.normal(0.3, 0.5)
                    row |= {"status": "ok", "verdict": "1" if lead > 0 else "2"}
                yield row


def _raw_rows(models, task, share, seed):
    rng = np.random.default_rng(seed)
    variants = [
        {"variant": f"crossed-{n}", "family": "crossed", "tone": tone, "modality": "audio"}
        for n, tone in enumerate(TONES, 1)
    ]
    table, rows_of = ("outputs", _labels) if task == "classify" else ("tone_verdicts", _verdicts)
    return {
        "samples": [{"sample_id": name} for name in SETS],
        "clusters": [{"sample_id": name, "cluster": name} for name in SETS],
        "variants": variants,
        "toned_clips": [
            own | {"sample_id": name, "set_id": name, "tones": TONES}
            for name in SETS
            for own in variants
        ],
        "models": [{"model": model, "is_fitted": False} for model in models],
        "settings": [{"n_calls_left": 0, "n_dialogues": len(SETS)}],
        table: (row for model in models for row in rows_of(rng, model, share)),
    }


def studies(folder, n_studies, task, share, seed=0):
    """Each study's row of `hearing`, with `is_decided` from its own findings."""
    models = [f"m{number}" for number in range(n_studies)]
    rows = _raw_rows(models, task, share, seed)
    needed = tables_behind(" ".join(FINDINGS_READ[name] for name in _READ))
    tables = [table for table in table_graph().tables if table.name in needed]
    sources = {
        name: Source(columns(raw.columns), rows.get(name.removeprefix("raw."), ()))
        for name, raw in RAW_TABLES.items()
        if name in needed
    }
    build(folder, replace(table_graph(), tables=tables, checks=[]), sources, sql_functions(), "")
    with open_database(folder) as database:
        frames = {n: pd.DataFrame(database.dicts(f"FROM {FINDINGS_READ[n]}")) for n in _READ}
    plain = dict.fromkeys(("is_people", "is_baseline", "via_transcript"), False)
    frames["judges"] = pd.DataFrame([_JUDGE | plain])
    frames["tone_judges"] = pd.DataFrame([_JUDGE | {"standing": "trusted"}])
    frames["label_outcomes"] = frames["outcomes"] = _NO_OUTCOMES
    found = frames["hearing"].set_index("model")
    for model in models:
        own = {n: frames[n][frames[n]["model"] == model] for n in ("hearing", "hearing_units")}
        [finding] = findings(*((frames | own).get(name, pd.DataFrame()) for name in FINDINGS_READ))
        found.loc[model, "is_decided"] = float(finding["is_decided"])
    return found


_NO_OUTCOMES = pd.DataFrame(
    columns=[
        "judge",
        "modality",
        "axis",
        "subject",
        "model",
        "opponent",
        "variant",
        "sample_id",
        "cluster",
        "n_unparsed",
    ]
)
