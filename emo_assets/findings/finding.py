"""One finding, how a family of them is tested, and the phrases that they share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from emo_assets.findings.evidence import Row, grouped
from emo_assets.stats.intervals import ALPHA, holm, p_after_looks, p_value

UNDECIDED = "cannot tell"
_ABOUT = ("judge", "modality", "axis", "model", "opponent", "variant", "baseline", "text_judge")


@dataclass
class Finding:
    kind: str
    about: Row
    verdict: str
    sentence: str
    cautions: list[str] = field(default_factory=list)
    estimate: float | None = None
    standing: str | None = None
    is_headline: bool = False

    @property
    def is_decided(self) -> bool:
        return self.verdict != UNDECIDED

    @property
    def p_adjusted(self) -> float:
        return self.about.get("p_adjusted", 1)

    def row(self) -> Row:
        named = (*_ABOUT, "ci_low", "ci_high", "p_adjusted", "detectable", "people")
        own = ("kind", "is_decided", "is_headline", "verdict", "standing", "estimate", "sentence")
        row = {name: self.about.get(name) for name in named}
        row |= {name: getattr(self, name) for name in own}
        return row | {"caution": " ".join(self.cautions) or None}


def axis_factor(axis: str | None, axes: Iterable[str | None]) -> int:
    """The 5% of a family is divided among its axes: half for overall, and half for the rest."""
    names = set(axes)
    if len(names) == 1 or "overall" not in names:
        return len(names)
    return 2 if axis == "overall" else 2 * (len(names) - 1)


def adjusted(rows: Sequence[Row], *family: str) -> list[Row]:
    """The rows with `p_adjusted`: by Holm within each family and axis, then for the axes."""
    rows = [dict(row) for row in rows]
    for members in grouped(rows, *family).values():
        by_axis = grouped(members, "axis")
        for (axis,), own in by_axis.items():
            factor = axis_factor(axis, (name for (name,) in by_axis))
            for row, p in zip(own, holm([row["p_value"] for row in own]), strict=True):
                row |= {"p_adjusted": min(1, p * factor), "n_family": len(members)}
                row["strictest_alpha"] = ALPHA / factor / len(own)
    return rows


def verdict_of(row: Row, distance: float) -> str:
    if row["p_adjusted"] >= ALPHA:
        return UNDECIDED
    return "better" if distance > 0 else "worse"


def claim(verdict: str, one: str, other: str, verb: str = "is") -> str:
    if verdict == UNDECIDED:
        return f"we cannot tell whether {one} {verb} better or worse than {other}"
    return f"{one} {verb} {verdict} than {other}"


def with_interval(row: Row, value: str, sign: str = "") -> str:
    return f"{row[value]:{sign}.2f} ({row['ci_low']:{sign}.2f} to {row['ci_high']:{sign}.2f})"


def dialogues(count: int) -> str:
    return "1 dialogue" if count == 1 else f"{count:,} dialogues"


def listed(names: Sequence[str], most: int = 5) -> str:
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def usual_cautions(row: Row) -> list[str]:
    cautions = [f"Caution: {row['warning']}."] if row.get("warning") else []
    if row["p_value"] < ALPHA <= row["p_adjusted"]:
        cautions.append(
            f"Alone it would count, but among {row['n_family']} such comparisons it may be chance "
            f"(adjusted p = {row['p_adjusted']:.2g})."
        )
    return cautions


def p_of_rate(row: Row) -> float:
    p = p_value(row["winrate"], row["se"] or 0, row["n_samples"])
    return p_after_looks(p, row["look_alpha"])


def basis_of(row: Row) -> str:
    return dialogues(row["n_samples"]) + (
        ", where it stopped early" if row["stopped_early"] else ""
    )


def stop_cautions(row: Row, verdict: str) -> Iterator[str]:
    if row["stopped_early"]:
        yield "Its interval allows for the early stop, and its breakdowns rest on as few dialogues."
        if verdict == UNDECIDED:
            yield "Remove `stop_early` to judge the rest."
