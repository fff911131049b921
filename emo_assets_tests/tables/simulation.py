"""Studies of the koed template's shape with a known truth, put through the real `findings`.

The tests and the benchmark share this. Its judges have passed their checks.
"""

from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.special import ndtri

from emo_assets import bundle
from emo_assets.stats.intervals import dialogues_to_detect
from emo_assets.study.load import load_study
from emo_assets.study.variants import DEFAULT_VARIANTS, PRESETS
from emo_assets.study.wording import RUBRICS
from emo_assets.tables.findings import FINDINGS_READ
from emo_assets.tables.findings.power import alpha_of_a_pair, design_effect
from emo_assets.tables.findings.table import findings
from emo_assets_tests.lab import CATEGORIES

N_DIALOGUES = 56
A_DAYS_DIALOGUES = 7
AXES = list(RUBRICS["reference"])
JUDGES = {
    ("reader", "text"): ["hcx", "human", "minicpm", "qwen"],
    ("listener", "audio"): ["minicpm", "qwen"],
}
MODELS = ["hcx", "minicpm", "qwen"]
IDS = np.array([f"d{number:04}" for number in range(2_000)])
# One of each in turn, which gives 10, 10, 9, 9, 9 and 9 of 56.
GOLD = [CATEGORIES[number % len(CATEGORIES)] for number in range(len(IDS))]


def order_scores(generator, rate, correlation, n_variants, n_dialogues=N_DIALOGUES):
    """By axis, dialogue, variant and order. A dialogue's verdicts share one latent term."""
    shape = len(AXES), n_dialogues, n_variants, 2
    shared = generator.normal(size=(1, n_dialogues, 1, 1))
    shared = (shared + generator.normal(size=(len(AXES), n_dialogues, 1, 1))) / np.sqrt(2)
    latent = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * generator.normal(size=shape)
    return 1.0 * (latent < ndtri(rate))


def outcomes_of(scores, variants, **about):
    """As intermediate/outcomes.sql makes them of verdicts in both orders."""
    axis, dialogue, variant = np.indices(scores.shape[:3]).reshape(3, -1)
    place = {"axis": np.array(AXES)[axis], "variant": np.array(variants)[variant]}
    place |= dict.fromkeys(("sample_id", "cluster"), IDS[dialogue])
    values = dict.fromkeys(("answered", "counted", "low", "high"), scores.mean(axis=3).ravel())
    values |= dict.fromkeys(("lean", "forfeits", "opponent_forfeits"), 0.0) | {"n_verdicts": 2.0}
    values |= dict.fromkeys(("model_length", "opponent_length"), np.nan)
    return pd.DataFrame(about | place | values)


class Study:
    """`rates` has the true win rate of each pair that is not even, in alphabetical order."""

    def __init__(self, seed, correlation=0.5, rates=None, size=N_DIALOGUES):
        self.size, ids = size, IDS[:size]
        generator, judged, labelled = np.random.default_rng(seed), [], []
        for (judge, modality), models in JUDGES.items():
            about = {"judge": judge, "modality": modality}
            for model, opponent in combinations(models, 2):
                rate = (rates or {}).get((model, opponent), 0.5)
                scores = order_scores(generator, rate, correlation, len(DEFAULT_VARIANTS), size)
                sides = {"subject": None, "model": model, "opponent": opponent}
                judged.append(outcomes_of(scores, DEFAULT_VARIANTS, **about, **sides))
            for subject in sorted(set(models) - {"human"}):
                sides = {"subject": subject, "model": "audio-emotion", "opponent": "text-bare"}
                scores = order_scores(generator, 0.5, correlation, 1, size)
                judged.append(outcomes_of(scores, [None], **about, **sides))
        for model, variant in product(MODELS, DEFAULT_VARIANTS):
            # As good as always naming the largest category, and no better.
            is_right = 1.0 * (generator.random(size) < 10 / N_DIALOGUES)
            about = {"model": model, "variant": variant, "sample_id": ids, "cluster": ids}
            scores = dict.fromkeys(("answered", "counted", "low", "high"), is_right)
            labelled.append(pd.DataFrame(about | scores | {"n_unparsed": 0}))
        self._outcomes, self._labels = pd.concat(judged), pd.concat(labelled)

    def findings(self, n_done=None):
        """As they stand once this many dialogues are done."""
        done, gold = IDS[: n_done or self.size], [[label] for label in GOLD[: self.size]]
        settings = {
            "n_categories": len(CATEGORIES),
            "n_dialogues": self.size,
            "clustered_by": None,
        }
        frames = _FIXED | {
            "settings": pd.DataFrame([settings | {"n_calls_left": self.size - len(done)}]),
            "dialogues": pd.DataFrame({"sample_id": IDS[: self.size], "gold_labels": gold}),
            "outcomes": self._outcomes[self._outcomes["sample_id"].isin(done)],
            "label_outcomes": self._labels[self._labels["sample_id"].isin(done)],
        }
        return list(findings(*(frames.get(name, pd.DataFrame()) for name in FINDINGS_READ)))

    def decides_something(self, n_done=None):
        """On the first screen or anywhere else."""
        return any(finding["is_decided"] for finding in self.findings(n_done))

    def decides_something_early(self):
        days = range(A_DAYS_DIALOGUES, N_DIALOGUES, A_DAYS_DIALOGUES)
        return any(map(self.decides_something, days))

    def finds_better(self, model, opponent):
        wanted = {"kind": "pair", "judge": "reader", "axis": "overall", "verdict": "better"}
        wanted |= {"model": model, "opponent": opponent}
        return any(wanted.items() <= finding.items() for finding in self.findings())


def _fixed_frames():
    judges, trust, pairs = [], [], []
    for (judge, modality), models in JUDGES.items():
        about = {"judge": judge, "modality": modality}
        judges.append(about | {"is_people": False, "is_baseline": False, "via_transcript": False})
        trust += [about | {"axis": axis, "standing": "trusted"} for axis in AXES]
        pairs += [about | {"model": a, "opponent": b} for a, b in combinations(models, 2)]
    variants = [
        {"variant": name, "modality": preset.modality, "is_emotional": preset.emotional}
        | {"baseline": preset.baseline, "contrast": preset.contrast, "is_toned": False}
        for name, preset in PRESETS.items()
    ]
    return {
        "variants": pd.DataFrame(variants),
        "judges": pd.DataFrame(judges),
        "trust": pd.DataFrame(trust),
        "pairs": pd.DataFrame(pairs),
    }


_FIXED = _fixed_frames()


def false_findings(seeds, correlation=0.5):
    """With no true effect: how many studies decide something at the end, and on any day."""
    at_the_end = on_any_day = 0
    for seed in seeds:
        study = Study(seed, correlation)
        is_wrong = study.decides_something()
        at_the_end += is_wrong
        on_any_day += is_wrong or study.decides_something_early()
    return at_the_end, on_any_day


def true_findings(seeds, correlation, rate=0.75):
    """How many studies find the one pair that is not even."""
    studies = (Study(seed, correlation, {("hcx", "human"): rate}) for seed in seeds)
    return sum(study.finds_better("hcx", "human") for study in studies)


def planned_power(seeds, rate, correlation, n_pilot=0):
    """How many studies that `emo plan --detect` has sized find the pair, and their sizes."""
    alpha = alpha_of_a_pair(load_study(bundle.TEMPLATES["koed"]))
    n_found, sizes = 0, []
    for seed in seeds:
        pilot, generator = [], np.random.default_rng([seed, 1])
        for own in [rate, *[0.5] * 5] if n_pilot else []:
            scores = order_scores(generator, own, correlation, len(DEFAULT_VARIANTS), n_pilot)
            means = scores[-1].mean(axis=(1, 2))
            pilot.append((means.mean(), means.std(ddof=1) / np.sqrt(n_pilot), n_pilot))
        sizes.append(dialogues_to_detect(rate, design_effect(pilot), alpha))
        study = Study(seed, correlation, {("hcx", "human"): rate}, sizes[-1])
        n_found += study.finds_better("hcx", "human")
    return n_found, sizes
