import csv
import random
from collections import defaultdict
from statistics import fmean

import pytest

from emo_assets.stats.stopping import looks, p_so_far, thresholds
from emo_assets_tests.lab import REFERENCE, needs_reference
from emo_assets_tests.stats.simulation import simulated_totals


def test_the_looks_and_their_thresholds():
    assert [looks(n) for n in (9, 30, 56, 81)] == [
        [9],
        [14, 28, 30],
        [14, 28, 42, 56],
        [14, 28, 56, 81],
    ]
    assert thresholds(56) == pytest.approx([0.0031, 0.0105, 0.0214, 0.0364], abs=6e-5)
    assert thresholds(9) == pytest.approx([0.05])


def decision(dialogues, sequential=True):
    """The side that wins, or 0; and the dialogues that this took."""
    n = len(dialogues)
    for size, threshold in zip(looks(n), thresholds(n), strict=True) if sequential else [(n, 0.05)]:
        if p_so_far(dialogues[:size]) < threshold:
            return (1 if fmean(map(fmean, dialogues[:size])) > 0.5 else -1), size
    return 0, n


def false_positives(n_dialogues, correlation, studies=2000):
    totals = simulated_totals(0.5, n_dialogues, correlation, studies)
    return fmean(decision([[total / 4] for total in study])[0] != 0 for study in totals)


@pytest.mark.parametrize("study", [(56, 0.2), (56, 0.8), (224, 0.5)])
def test_equal_models_are_seldom_told_apart(study):
    assert false_positives(*study) <= 0.06


def savings(name, orders=100):
    """The share of calls saved, and of decisions unchanged, over seeded orders of the dialogues."""
    pairs = defaultdict(lambda: defaultdict(list))
    with (REFERENCE / f"{name}.csv").open() as file:
        for row in csv.DictReader(file):
            first, second = row["first_model"], row["second_model"]
            score = row.get("p_first") or {"1": 1, "tie": 0.5, "2": 0}.get(row.get("verdict"))
            if first != second and score is not None:
                own = float(score) if first < second else 1 - float(score)
                pairs[row.get("judge"), *sorted((first, second))][row["sample_id"]].append(own)
    chance, used, whole, same = random.Random(0), 0, 0, []
    for pair in pairs.values():
        dialogues = [[fmean(scores)] for scores in pair.values()]
        in_full, _ = decision(dialogues, sequential=False)
        for _ in range(orders):
            early, size = decision(chance.sample(dialogues, len(dialogues)))
            used, whole = used + size, whole + len(dialogues)
            same.append(early == in_full)
    return 1 - used / whole, fmean(same)


@needs_reference
@pytest.mark.parametrize("name", ["alpaca_eval", "speakbench"])
def test_on_real_verdicts_it_saves_calls_and_keeps_the_decisions(name):
    saved, unchanged = savings(name)
    assert saved >= 0.4 and unchanged >= 0.99
