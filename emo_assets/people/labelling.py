"""The draw of stimuli whose emotion is to be named."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from emo_assets.people.ballots import LABEL, Ballot, LabelBallot, label_ballot
from emo_assets.people.draw import DEFAULT_ITEMS, MOST_CHECKS, Draw, Wishes
from emo_assets.pipeline.grid import Grid
from emo_assets.records import Dialogue

_MOST_LINES = 4


class LabelDraw(Draw):
    """A Latin square: the stimuli with the same words go to different raters.

    Whoever has heard the words in one tone hears the next tone by contrast, which no model can.
    Only where the pool has too few sets for one rater do further tones follow.
    """

    TASK, NEEDS = "label", "classify"
    MODALITIES = ("audio", "text", "image")

    def __init__(self, grid: Grid, wishes: Wishes) -> None:
        super().__init__(grid, wishes)
        self._random.shuffle(self._groups)
        for group in self._groups:
            self._random.shuffle(group)
        self._width = max(map(len, self._groups))
        wanted = self.wishes.pairs or DEFAULT_ITEMS
        self._n_groups = min(wanted, len(self._groups))
        has_sets = any(grid.study.is_toned(ballot.variant) for ballot in self.by_key.values())
        self._n_passes = min(self._width, wanted // self._n_groups) if has_sets else 1
        self._n_together = -(-self._width // self._n_passes)
        self.usual_raters = max(self.usual_raters, self._n_together)
        self._numbers = count()

    @property
    def axes(self) -> dict[str, str]:
        return {LABEL: ""}

    def _ballots(self) -> list[LabelBallot]:
        grid, by_words = self.grid, defaultdict(list)
        variants = self._wanted(grid.study.variants)
        for _, dialogue in sorted(grid.dialogues.items()):
            for variant in (v for v in grid.study.variants_of(self.modality) if v in variants):
                if ballot := label_ballot(grid, dialogue, variant):
                    tone_set = grid.tone_sets.set_of(dialogue, variant)
                    by_words[tone_set.id if tone_set else dialogue.id].append(ballot)
        self._groups = list(by_words.values())
        return [ballot for group in self._groups for ballot in group]

    def _next_seat(self) -> list[Ballot]:
        """Each few raters share their words, and between them have every stimulus of those."""
        team, turn = divmod(next(self._numbers), self._n_together)
        own: dict[str, LabelBallot] = {}
        for number in range(team * self._n_groups, (team + 1) * self._n_groups):
            group = self._groups[number % len(self._groups)]
            for step in range(turn * self._n_passes, (turn + 1) * self._n_passes):
                own[group[step % len(group)].key] = group[step % len(group)]
        return [*own.values(), *self._checks(list(own.values()))]

    def _checks(self, own: list[LabelBallot]) -> Iterator[LabelBallot]:
        """They ask for the words, since the emotion is what is being measured."""
        lines = sorted({_longest_line(own) for own in self.grid.dialogues.values()} - {""})
        for like in self._random.sample(own, min(MOST_CHECKS, len(own))):
            said = {turn.text for turn in like.dialogue.turns}
            others = [line for line in lines if line not in said]
            if (true := _longest_line(like.dialogue)) and others:
                options = [true, *self._random.sample(others, min(_MOST_LINES - 1, len(others)))]
                self._random.shuffle(options)
                yield replace(
                    like, question="words", options=tuple(options), expected=true, control="words"
                )

    def describe(self) -> Iterator[str]:
        n_checks = sum(bool(ballot.control) for ballot in self.seat(0))
        yield (
            f"Each rater labels {len(self.seat(0)) - n_checks} stimuli in {self.modality}, and is "
            f"asked for the words of {n_checks} as an attention check."
        )
        if self._n_together > 1:
            yield (
                f"It takes {self._n_together} raters to cover every variant and tone of those "
                f"{self._n_groups} dialogues or sets, and hearing counts only whole sets."
            )
        if n_checks < 2:
            yield "Without transcripts no rater can be checked, so their findings are withheld."


def _longest_line(dialogue: Dialogue) -> str:
    return max((turn.text for turn in dialogue.turns), key=len)
