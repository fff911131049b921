"""The quick, seeded version of the benchmark `findings`."""

import numpy as np
import pytest

from emo_assets.stats.intervals import ALPHA, Rate
from emo_assets.stats.stopping import threshold_so_far
from emo_assets.tables.findings.gate import SHARE_OF_LAST_LOOK
from emo_assets_tests.tables import simulation


@pytest.mark.slow
def test_with_no_true_effect_a_daily_reader_is_seldom_told_of_one():
    # At a true 5%, three or more would come up in one of 13 such runs.
    _, on_any_day = simulation.false_findings(range(10))
    assert on_any_day <= 1


def test_a_true_win_rate_of_three_quarters_is_found():
    assert simulation.true_findings(range(25), correlation=0.8) >= 20


@pytest.mark.parametrize("n_dialogues", [56, 224])
def test_one_test_that_is_read_after_every_dialogue_keeps_its_five_percent(n_dialogues):
    """With no other finding there is no slack in the family, so this is the hardest case."""
    n_studies, sizes = 20_000, np.arange(2, n_dialogues + 1)
    wins = np.random.default_rng(0).integers(0, 2, (n_studies, n_dialogues)).cumsum(axis=1)
    is_wrong = np.zeros(n_studies, bool)
    for size in map(int, sizes):
        threshold = ALPHA if size == n_dialogues else threshold_so_far(size, n_dialogues)
        rates = np.arange(size + 1) / size
        errors = np.sqrt(rates * (1 - rates) / (size - 1))
        p = np.array([Rate(*each, size).p_value() for each in zip(rates, errors, strict=True)])
        is_wrong |= p[wins[:, size - 1]] / SHARE_OF_LAST_LOOK < threshold
    assert 0.03 < is_wrong.mean() <= 0.05


def test_the_simulation_gives_the_findings_what_the_sql_would(lab):
    variants = ["image-bare", "text-bare"]
    scores = simulation.order_scores(np.random.default_rng(0), 0.6, 0.5, len(variants))
    lab.settings = {"data_dir": "data"}
    lab.verdicts(
        {"axis": simulation.AXES[axis], "sample_id": simulation.IDS[dialogue]}
        | {"variant": variants[variant], "first_model": "ab"[order], "second_model": "ba"[order]}
        | {"verdict": "12"[bool(score) == bool(order)]}
        for (axis, dialogue, variant, order), score in np.ndenumerate(scores)
    )
    about = {"judge": "imported", "modality": "text", "subject": None}
    made = simulation.outcomes_of(scores, variants, **about, model="a", opponent="b")
    made = made.sort_values(["axis", "sample_id", "variant"]).astype(object)
    assert made.where(made.notna(), None).to_dict("records") == lab.table(
        "FROM intermediate.outcomes"
    )
