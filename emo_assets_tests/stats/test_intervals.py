import numpy as np
import pytest

from emo_assets.stats.intervals import interval_high, interval_low, more_dialogues
from emo_assets_tests.stats.simulation import coverage

CORRELATIONS = [0.2, 0.5, 0.8]


@pytest.mark.parametrize("correlation", CORRELATIONS)
@pytest.mark.parametrize("rate", [0.5, 0.6, 0.7, 0.8, 0.9])
def test_coverage_at_56_dialogues(rate, correlation):
    assert 0.93 <= coverage(rate, 56, correlation) <= 0.97


@pytest.mark.parametrize("correlation", CORRELATIONS)
@pytest.mark.parametrize(
    ("rate", "dialogues"), [(0.98, 56), (0.5, 8), (0.7, 8), (0.9, 8), (0.98, 8)]
)
def test_coverage_near_the_edge_and_at_8_dialogues(rate, dialogues, correlation):
    assert coverage(rate, dialogues, correlation) >= 0.93


@pytest.mark.parametrize("rate", [0.5, 0.7, 0.9])
def test_coverage_of_an_accuracy(rate):
    assert 0.93 <= coverage(rate, 56, 0, variants=1, orders=1) <= 0.98


@pytest.mark.parametrize("dialogues", [1, 8, 56, 1360])
def test_an_interval_has_width_at_0_and_1(dialogues):
    assert interval_low(0, 0, dialogues) == 0 < interval_high(0, 0, dialogues)
    assert interval_low(1, 0, dialogues) < 1 == interval_high(1, 0, dialogues)


def test_the_dialogues_asked_for_give_80_percent_power():
    def se(rate, size):
        return np.sqrt(rate * (1 - rate) / (size - 1))

    size = 56 + more_dialogues(0.6, se(0.6, 56), 56)
    rates = np.random.default_rng(0).binomial(size, 0.6, 2000) / size
    decided = np.mean([interval_low(rate, se(rate, size), size) > 0.5 for rate in rates])
    assert decided == pytest.approx(0.8, abs=0.05)
    assert more_dialogues(0.5, 0.1, 56) is None
