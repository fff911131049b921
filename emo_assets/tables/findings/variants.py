"""Claims on whether one way of presenting a dialogue helps more than another."""

from collections.abc import Iterator

from emo_assets.tables.findings.claim import Claim, comparing
from emo_assets.tables.findings.evidence import AXIS, Evidence
from emo_assets.tables.findings.measurement import Side, difference, win_rate
from emo_assets.tables.findings.phrases import figures


def head_to_head_claims(evidence: Evidence) -> Iterator[Claim]:
    """Each model against itself, with the winning variant first."""
    for (*axis, model, variant, baseline), outcomes in evidence.judged_outcomes.items():
        if not model:
            continue
        if outcomes.rate.value < 0.5:
            variant, baseline, outcomes = baseline, variant, outcomes.flipped()
        about = dict(zip(AXIS, axis, strict=True))
        about |= {"model": model, "variant": variant, "baseline": baseline}
        measurement = win_rate(evidence, about, outcomes, (variant, baseline), model)
        yield Claim(
            "contrast",
            about,
            [measurement],
            evidence.judged(about),
            comparing(f"{model} answers", f"from {variant} than from {baseline}"),
            f"against itself it wins {figures(evidence, measurement)}",
            measurement.reading.p_value,
        )


def contrast_claims(evidence: Evidence) -> Iterator[Claim]:
    """A model's win rate against another, under two variants."""
    for pair, outcomes in evidence.shown_pairs():
        model, opponent = pair["model"], pair["opponent"]
        for _, variant, baseline, _ in evidence.variants.contrasts(outcomes.variants):
            about = pair | {"variant": variant, "baseline": baseline}
            one, other = (
                Side(outcomes.under([name]), 1, (f"{model} from {name}", f"{opponent} from {name}"))
                for name in (variant, baseline)
            )
            measurement = difference(about, one, other, [(variant, baseline)])
            if measurement.reading.n_dialogues:
                after = f"against {opponent} from {variant} than from {baseline}"
                yield Claim(
                    "contrast",
                    about,
                    [measurement],
                    evidence.judged(about),
                    comparing(f"{model} does", after),
                    f"its win rate differs by {figures(evidence, measurement)}",
                    measurement.reading.p_value,
                )
