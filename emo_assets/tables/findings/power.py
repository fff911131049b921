"""How many dialogues a win rate needs before the gate would decide it."""

import math
from collections import Counter
from typing import NamedTuple

from emo_assets.errors import InputError
from emo_assets.stats.intervals import ALPHA, dialogues_to_detect, effective_size
from emo_assets.store.database import FILE_NAME, open_database
from emo_assets.study.schema import Study
from emo_assets.tables.findings.gate import SHARE_OF_LAST_LOOK, SHARES

# A variance from fewer dialogues is little better than none.
LEAST_PILOT = 10
_PILOT = """
SELECT judge, winrate, se, n_samples FROM winrate_overall
WHERE model < opponent AND n_samples >= ?
QUALIFY rank() OVER (PARTITION BY judge ORDER BY axis <> 'overall', axis) = 1
"""


class Need(NamedTuple):
    n_dialogues: int
    # Of the pilot whose variance it rests on. 0 without one.
    n_pilot: int


def needs(study: Study, rate: float) -> dict[str, Need]:
    """By judge: for 80% power on one pair, if no other finding of the study is decided."""
    judges = {name: own for name, own in study.judges_that("compare").items() if study.pairs(own)}
    if not judges:
        raise InputError("--detect is for a win rate, and no judge of this study compares a pair.")
    pilots, alpha = _pilots(study), alpha_of_a_pair(study)
    found = {}
    for name in judges:
        rows = pilots.get(name, [])
        found[name] = Need(
            dialogues_to_detect(rate, design_effect(rows), alpha),
            max((size for *_, size in rows), default=0),
        )
    return found


def design_effect(pilot: list[tuple[float, float, int]]) -> float:
    """The variance of a dialogue's score over that of one coin, which it is without a pilot.

    A pilot's is taken about one standard error high, since a low guess costs the whole study.
    """
    if not pilot:
        return 1
    effects = [size / effective_size(rate, se, size) for rate, se, size in pilot]
    smallest = min(size for *_, size in pilot)
    return min(1, sum(effects) / len(effects) * (1 + math.sqrt(2 / (smallest - 1))))


def alpha_of_a_pair(study: Study) -> float:
    """As the gate shares it out, once the study has every part that it plans."""
    counts: Counter[str] = Counter()
    for judge in study.active_judges.values():
        n_pairs = math.comb(len(study.candidates(judge.modality)), 2)
        n_own = len(study.pairs(judge)) if judge.mode == "compare" else n_pairs
        counts["pairs"] += n_own * (1 + judge.common_voice)
        counts["ratings"] += n_own < n_pairs
        counts["other axes"] += len(study.axes(judge)) - 1
    counts["accuracy"] = "classify" in study.tasks
    counts["variants"] = len(study.compared_variants) - 1
    counts["hearing"] = study.tests_hearing
    total = sum(share for part, share in SHARES.items() if counts[part] > 0)
    return ALPHA * SHARE_OF_LAST_LOOK * SHARES["pairs"] / total / counts["pairs"]


def _pilots(study: Study) -> dict[str, list[tuple[float, float, int]]]:
    found: dict[str, list[tuple[float, float, int]]] = {}
    if (study.data_path / FILE_NAME).exists():
        with open_database(study.data_path) as database:
            for judge, rate, se, size in database.query(_PILOT, [LEAST_PILOT]).rows:
                found.setdefault(judge, []).append((rate, se or 0, size))
    return found
