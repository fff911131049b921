"""Every planned result of a study, as the store has it now.

Assets, `emo plan`, `emo status` and the tables all read this one view, so they cannot disagree.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from emo_assets.calls.answers import Answers
from emo_assets.calls.state import State
from emo_assets.errors import InputError
from emo_assets.pipeline.changed_defaults import Upgrade
from emo_assets.pipeline.entries import changed_entries, refuse_borrowed_answers
from emo_assets.pipeline.judge.raters import excluded_raters
from emo_assets.pipeline.stage import Asset, Materials, Partition, Result, Stage
from emo_assets.pipeline.stages import STAGES, specs_of
from emo_assets.pool.dialogues import language_question, study_dialogues
from emo_assets.progress import counted
from emo_assets.store.migrate import open_store
from emo_assets.store.store import is_of_earlier_format
from emo_assets.study.schema import Study

Survey = Mapping[Partition, Sequence[Result]]
READING = "Reading the results of each dialogue"
COUNTING = "Counting the calls for each dialogue"


class Grid(Materials):
    def __init__(
        self, study: Study, like: Materials | None = None, only_reads: bool = False
    ) -> None:
        """With `like`, that one's dialogues and answers are used, and nothing is read."""
        # What study.toml must say before a call may be made.
        self.open_question = ""
        if not like:
            answers = Answers(open_store(study, only_reads))
            like = Materials(study, *study_dialogues(study), answers)
            refuse_borrowed_answers(like.store, study)
            like.recordings.check_presence(like.dialogues.values())
            upgrade = Upgrade(like)
            questions = upgrade.question, language_question(study, like.dialogues.values())
            study, self.open_question = upgrade.study, "\n\n".join(filter(None, questions))
        super().__init__(study, list(like.dialogues.values()), like.categories, like.answers)
        self.specs = specs_of(study)
        self.assets = [spec.asset for spec in self.specs]
        self.calling_assets = [spec.asset for spec in self.specs if spec.entries]

    def refuse_unasked_calls(self) -> None:
        if self.open_question:
            raise InputError(self.open_question)

    def take_in_recordings(self, sample_ids: Iterable[str]) -> None:
        """One step decodes them, and the others find them."""
        if self.study.uses_recordings:
            with self.store.lock("recordings"):
                self.store.refresh()
                self.recordings.take_in(self.dialogues[name] for name in dict.fromkeys(sample_ids))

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

    def seen_through(self, answers: Answers, with_controls: bool = True) -> "Grid":
        """The same dialogues with other answers, such as a forecast's."""
        study = self.study if with_controls else _without_controls(self.study)
        like = Materials(study, list(self.dialogues.values()), self.categories, answers)
        other = Grid(study, like)
        other.constants = self.constants
        return other

    def partitions(
        self, chosen: Sequence[Asset] | None = None, sample_ids: Iterable[str] | None = None
    ) -> Iterator[Partition]:
        """Dialogue by dialogue, so that scarce calls complete whole dialogues."""
        for sample_id in self.dialogues if sample_ids is None else sample_ids:
            for variant in self.study.variants:
                for asset in self.assets if chosen is None else chosen:
                    yield Partition(asset, sample_id, variant)

    def walk(
        self,
        doing: str,
        chosen: Sequence[Asset] | None = None,
        sample_ids: Collection[str] | None = None,
    ) -> Iterator[Partition]:
        """`partitions`, for a look that makes no call and no file. It shows its progress."""
        for sample_id in counted(doing, self.dialogues if sample_ids is None else sample_ids):
            with self.memory.holding_still():
                yield from self.partitions(chosen, [sample_id])

    def stage_of(self, asset: Asset) -> Stage:
        return self.stage(STAGES[asset.stage])

    def results(self, partition: Partition, write: bool = False) -> Sequence[Result]:
        dialogue = self.dialogues[partition.sample_id]
        return self.stage_of(partition.asset).results(
            partition.asset, dialogue, partition.variant, write
        )

    def states(self, partition: Partition) -> Sequence[State]:
        dialogue = self.dialogues[partition.sample_id]
        return self.stage_of(partition.asset).states(partition.asset, dialogue, partition.variant)

    def results_in(self, partitions: Iterable[Partition]) -> list[Result]:
        return [result for partition in partitions for result in self.results(partition)]

    def survey(self) -> Survey:
        return {partition: self.results(partition) for partition in self.walk(READING)}


def _without_controls(study: Study) -> Study:
    judges = {
        name: own.model_copy(update={"controls": False}) for name, own in study.judges.items()
    }
    return study.model_copy(update={"judges": judges})


def grid_for_calls(study: Study, only: Collection[str] = ()) -> Grid:
    """Refuses while a question is open, and a store of an earlier format then stays as it is."""
    for only_reads in (True, False) if is_of_earlier_format(study.data_path) else (False,):
        grid = Grid(study, only_reads=only_reads)
        if questions := grid.questions(only):
            raise InputError("\n\n".join(questions[::-1]))
    return grid


def results_of(stage: type[Stage], survey: Survey) -> list[Result]:
    own = (results for partition, results in survey.items() if partition.asset.stage == stage.name)
    return [result for results in own for result in results]
