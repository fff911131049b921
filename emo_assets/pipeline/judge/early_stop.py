"""Which of a pair's dialogues a judge with `stop_early` is asked about.

It is worked out anew from the stored verdicts, so no interruption can change it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from statistics import fmean

from emo_assets.calls.state import SKIPPED, UNSUPPORTED, WAITING, Blocked, State
from emo_assets.pipeline.judge.comparisons import Comparison, Sides
from emo_assets.pipeline.judge.rulings import Verdict
from emo_assets.pipeline.stage import Materials
from emo_assets.records import Dialogue
from emo_assets.stats.stopping import looks, p_so_far, thresholds

_SCORES = {"1": 1.0, "tie": 0.5, "2": 0.0}


class Looks:
    """Of one judge at one pair, of models or of variants. `verdicts` gives all of a dialogue's."""

    def __init__(
        self,
        materials: Materials,
        axis: str,
        verdicts: Callable[[Dialogue], Iterable[Verdict]],
    ) -> None:
        self._dialogues, self._clusters = list(materials.dialogues.values()), materials.clusters
        self._places = {dialogue.id: place for place, dialogue in enumerate(self._dialogues)}
        self._axis, self._answers, self._verdicts = axis, materials.answers, verdicts
        self._sizes, self._thresholds = (
            looks(len(self._dialogues)),
            thresholds(len(self._dialogues)),
        )
        # The unit scores of the first dialogues, as far as all their verdicts are settled.
        self._scores: list[list[float]] = []
        self._is_imagined = False
        self._look = 0
        self._has_stopped = False

    def barred(self, dialogue: Dialogue, comparison: Comparison) -> Comparison:
        """The comparison, or one that is skipped or waits for a look."""
        if not (bar := self.bar_to(dialogue)):
            return comparison

        def sides() -> Sides:
            try:
                comparison.sides()
            except Blocked as blocked:
                if blocked.state is UNSUPPORTED:
                    raise
            raise Blocked(bar)

        return replace(comparison, sides=sides)

    def bar_to(self, dialogue: Dialogue) -> State | None:
        """None if the dialogue is to be judged."""
        while self._places[dialogue.id] >= self._sizes[self._look]:
            if self._has_stopped:
                return SKIPPED
            if not self._has_settled(self._sizes[self._look]):
                return WAITING
            self._has_stopped = self._decides()
            self._look += 0 if self._has_stopped else 1
        return None

    @property
    def alpha(self) -> float:
        """The threshold of the look at which it stopped, or else of the one that it is at."""
        self.bar_to(self._dialogues[-1])
        return self._thresholds[self._look]

    def _decides(self) -> bool:
        if self._is_imagined:
            return self._answers.imagined_verdicts_decide()
        by_cluster: dict[str, list[float]] = defaultdict(list)
        for dialogue, scores in zip(self._dialogues, self._scores, strict=False):
            by_cluster[self._clusters[dialogue.id]] += scores
        return p_so_far(list(by_cluster.values())) < self._thresholds[self._look]

    def _has_settled(self, count: int) -> bool:
        while len(self._scores) < count:
            verdicts = []
            with self._answers.tracer.aside():
                for verdict in self._verdicts(self._dialogues[len(self._scores)]):
                    if not verdict.state.settled:
                        return False
                    verdicts.append(verdict)
            self._is_imagined |= any(v.state.status == "ok" and not v.choices for v in verdicts)
            self._scores.append(self._unit_scores(verdicts))
        return True

    def _unit_scores(self, verdicts: Iterable[Verdict]) -> list[float]:
        """For the side whose name comes first."""
        units: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for verdict in (verdict for verdict in verdicts if verdict.choices):
            score, first = _SCORES[verdict.choices[self._axis]], verdict.first.model
            units[verdict.variant][first].append(
                score if first < verdict.second.model else 1 - score
            )
        return [fmean(map(fmean, orders.values())) for orders in units.values()]
