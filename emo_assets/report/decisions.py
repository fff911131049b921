"""What the findings make of each number that compares. Nothing else may colour or mark one."""

from collections import defaultdict
from collections.abc import Iterable

from emo_assets.report.sheet import Cell, Decision, Row, estimate
from emo_assets.tables.findings.withheld import rules_in

_JUDGED = ("judge", "modality", "axis")


def _withheld(findings: Iterable[Row]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(rule for row in findings for rule in rules_in(row["withheld"])))


class Decisions:
    def __init__(self, findings: Iterable[Row]) -> None:
        self._by_judge: dict[tuple[str | None, ...], list[Row]] = defaultdict(list)
        for finding in findings:
            self._by_judge[tuple(finding[name] for name in _JUDGED)].append(finding)

    def _under(self, row: Row, kind: str) -> list[Row]:
        """The findings of one kind, under the row's judge and axis or else under none."""
        found = self._by_judge.get(tuple(row.get(name) for name in _JUDGED), [])
        return [finding for finding in found if finding["kind"] == kind]

    def _on_pair(self, row: Row, kind: str = "pair") -> list[Row]:
        models = {row["model"], row.get("opponent")}
        return [f for f in self._under(row, kind) if {f["model"], f["opponent"]} == models]

    def _on_variants(self, row: Row, variant: str, baseline: str) -> list[Row]:
        found = self._on_pair(row, "contrast")
        return [f for f in found if {f["variant"], f["baseline"]} == {variant, baseline}]

    def _decided(self, cell: Cell, found: list[Row], is_above: bool, is_turned: bool) -> Cell:
        """`is_turned` says that the number is for the side which the finding names second."""
        if not found or not found[0]["is_decided"]:
            return cell._replace(decision=Decision(withheld=_withheld(found)))
        if is_above == ((found[0]["verdict"] == "better") != is_turned):
            return cell._replace(decision=Decision("better" if is_above else "worse"))
        # The finding counts forfeits as losses, and that has turned it.
        return cell._replace(decision=Decision(withheld=("missing_data",)))

    def win_rate(self, row: Row) -> Cell:
        """A pair's whole rate: the judge's own, or with `people` the corrected one."""
        found = [f for f in self._on_pair(row) if f["people"] == row.get("people")]
        cell = estimate(row, "winrate")
        if row.get("people") and not row["is_checked"]:
            return cell._replace(decision=Decision(withheld=("unchecked_raters",)))
        is_turned = bool(found) and found[0]["model"] != row["model"]
        return self._decided(cell, found, row["winrate"] > 0.5, is_turned)

    def beside_pair(self, row: Row, cell: Cell) -> Cell:
        """A part or another reading of a pair's rate. It shares its doubts, and decides nothing."""
        return cell._replace(decision=Decision(withheld=_withheld(self._on_pair(row))))

    def of_rating(self, row: Row) -> Decision:
        """Only a lead is decided."""
        leaders = [f for f in self._under(row, "leader") if f["model"] == row["model"]]
        if leaders and leaders[0]["is_decided"] and not leaders[0]["people"]:
            return Decision("better")
        pairs = [f for f in self._under(row, "pair") if row["model"] in (f["model"], f["opponent"])]
        return Decision(withheld=_withheld([*leaders, *pairs]))

    def between_variants(self, row: Row) -> Cell:
        found = self._on_variants(row, row["variant"], row["opponent_variant"])
        is_turned = bool(found) and found[0]["variant"] != row["variant"]
        return self._decided(estimate(row, "winrate"), found, row["winrate"] > 0.5, is_turned)

    def contrast(self, row: Row) -> Cell:
        """Of two variants; or of all speech against text, which no finding tests by itself."""
        cell = estimate(row, "difference")
        if row["variant"] == "audio":
            found = [f for f in self._on_pair(row, "contrast") if f["baseline"] == row["baseline"]]
            heard = (finding for finding in found if finding["variant"].startswith("audio"))
            return cell._replace(decision=Decision(withheld=_withheld(heard)))
        found = self._on_variants(row, row["variant"], row["baseline"])
        is_turned = bool(found) and (found[0]["variant"] != row["variant"]) != (
            found[0]["model"] != row["model"]
        )
        return self._decided(cell, found, row["difference"] > 0, is_turned)

    def advantage(self, row: Row) -> Cell:
        found = self._on_pair(row | {"modality": "audio"}, "contrast")
        found = [finding for finding in found if finding["part"] == row["part"]]
        return self._decided(estimate(row, "advantage"), found, row["advantage"] > 0, False)

    def accuracy(self, row: Row, cell: Cell, is_whole: bool = False) -> Cell:
        """Only the whole is tested, against the better of guessing and the largest category."""
        found = [f for f in self._on_pair(row, "accuracy") if f["variant"] == row["variant"]]
        if is_whole and found and found[0]["is_decided"]:
            return cell._replace(decision=Decision(found[0]["verdict"]))
        return cell._replace(decision=Decision(withheld=_withheld(found)))

    def hearing(self, row: Row, cell: Cell, is_whole: bool = True) -> Cell:
        """Of `hearing` or `hearing_gains`. A part shares its doubts, and decides nothing."""
        about = row | {"axis": "tone" if row.get("judge") else None}
        names = ("model", "variant", "baseline")
        found = [f for f in self._under(about, "hearing") if all(f[n] == row.get(n) for n in names)]
        if is_whole and found and found[0]["is_decided"]:
            return cell._replace(decision=Decision(found[0]["verdict"]))
        return cell._replace(decision=Decision(withheld=_withheld(found)))

    def score_difference(self, row: Row) -> Cell:
        found = self._on_pair(row, "score")
        is_turned = bool(found) and found[0]["model"] != row["model"]
        return self._decided(estimate(row, "difference"), found, row["difference"] > 0, is_turned)

    def beside_scores(self, row: Row, cell: Cell) -> Cell:
        """A mean decides nothing, and shares the doubts of its model's comparisons."""
        found = [
            f for f in self._under(row, "score") if row["model"] in (f["model"], f["opponent"])
        ]
        return cell._replace(
            decision=Decision(withheld=_withheld(f for f in found if f["opponent"]))
        )
