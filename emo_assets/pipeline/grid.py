"""Every planned cell of a study, as the store has it now.

Assets, `emo plan`, `emo status` and the tables all read this one view, so they cannot disagree.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from emo_assets.calls.answers import Answers
from emo_assets.errors import InputError
from emo_assets.pipeline.changed_defaults import Upgrade
from emo_assets.pipeline.entries import changed_entries, refuse_borrowed_answers
from emo_assets.pipeline.judge.raters import excluded_raters
from emo_assets.pipeline.stage import Cell, Materials, Slot, Stage, Target
from emo_assets.pipeline.stages import STAGES, assets_of
from emo_assets.pool.dialogues import study_samples
from emo_assets.store.migrate import open_store
from emo_assets.store.store import is_of_earlier_format
from emo_assets.study.schema import Study

Survey = Mapping[Slot, Sequence[Cell]]


class Grid(Materials):
    def __init__(
        self, study: Study, like: Materials | None = None, only_reads: bool = False
    ) -> None:
        """With `like`, that one's dialogues and answers are used, and nothing is read."""
        # What study.toml must say before a call may be made.
        self.open_question = ""
        if not like:
            answers = Answers(open_store(study, only_reads))
            like = Materials(study, *study_samples(study), answers)
            refuse_borrowed_answers(like.store, study)
            like.recordings.check(study, like.samples.values())
            upgrade = Upgrade(like)
            study, self.open_question = upgrade.study, upgrade.question
        super().__init__(study, list(like.samples.values()), like.categories, like.answers)
        self.assets = assets_of(study)
        self.targets = [asset.target for asset in self.assets]

    def refuse_unasked_calls(self) -> None:
        if self.open_question:
            raise InputError(self.open_question)

    def questions(self, only: Collection[str] = ()) -> list[str]:
        """All that study.toml must say before these entries, or else all, may call."""
        found = [self.open_question] if self.open_question else []
        for place, question in changed_entries(self.answers, self.study).items():
            entry = place.removesuffix(".ears").removesuffix(".voice").partition(".")[2]
            if not only or not entry or entry in only:
                found.append(question)
        try:
            excluded_raters(self.store, self.study)
        except InputError as error:
            found.append(str(error))
        return found

    def seen_through(self, answers: Answers, study: Study | None = None) -> "Grid":
        """The same dialogues with other answers, such as a forecast's."""
        study = study or self.study
        return Grid(study, Materials(study, list(self.samples.values()), self.categories, answers))

    def slots(
        self, chosen: Sequence[Target] | None = None, sample_ids: Iterable[str] | None = None
    ) -> Iterator[Slot]:
        """Dialogue by dialogue, so that scarce calls complete whole dialogues."""
        for sample_id in self.samples if sample_ids is None else sample_ids:
            for variant in self.study.variants:
                for target in self.targets if chosen is None else chosen:
                    yield Slot(target, sample_id, variant)

    def stage_of(self, target: Target) -> Stage:
        return self.stage(STAGES[target.stage])

    def cells(self, slot: Slot, write: bool = False) -> Sequence[Cell]:
        sample = self.samples[slot.sample_id]
        return self.stage_of(slot.target).cells(slot.target, sample, slot.variant, write)

    def survey(self) -> Survey:
        return {slot: self.cells(slot) for slot in self.slots()}


def grid_for_calls(study: Study, only: Collection[str] = ()) -> Grid:
    """Refuses while a question is open, and a store of an earlier format then stays as it is."""
    for only_reads in (True, False) if is_of_earlier_format(study.data_path) else (False,):
        grid = Grid(study, only_reads=only_reads)
        if questions := grid.questions(only):
            raise InputError("\n\n".join(questions[::-1]))
    return grid


def cells_of(stage: type[Stage], survey: Survey) -> list[Cell]:
    own = (cells for slot, cells in survey.items() if slot.target.stage == stage.name)
    return [cell for cells in own for cell in cells]
