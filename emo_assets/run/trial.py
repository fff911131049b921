"""`emo try`: the fewest calls that prove each entry, and what came of them."""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from emo_assets.calls.answers import Answers, Fault
from emo_assets.calls.call import Answer, Call
from emo_assets.calls.state import OK, State
from emo_assets.calls.stops import standing_stop, stop_notice
from emo_assets.records import Sample, transcript
from emo_assets.run.grid import Grid
from emo_assets.run.settle import work_on
from emo_assets.stages import STAGES
from emo_assets.stages.stage import Probe, Stage
from emo_assets.store.store import Store


@dataclass(frozen=True)
class Exchange:
    """One call of a probe, and its last answer if there is one."""

    call: Call
    answer: Answer | None = None
    seconds: float | None = None
    was_stored: bool = False


@dataclass(frozen=True)
class Outcome:
    probe: Probe
    exchanges: list[Exchange]
    # Why it proves nothing, if it does not.
    problem: str | None


class _Witness(Answers):
    """Notes each call that is looked up."""

    def __init__(self, store: Store, since: float) -> None:
        super().__init__(store)
        self._since = since
        self.seen: dict[str, Exchange] = {}

    def ask(self, call: Call, fault: Fault, tries: int = 1) -> tuple[State, list[Answer]]:
        state, answers = super().ask(call, fault, tries)
        self.seen[call.key] = Exchange(call)
        if record := self.store.answers.get((call.key, len(answers) - 1)):
            is_old = record["at"] < self._since
            self.seen[call.key] = Exchange(call, answers[-1], record.get("seconds"), is_old)
        return state, answers


def try_entries(grid: Grid, names: Collection[str]) -> Iterator[Outcome]:
    """Stage by stage, so that a judge is tried on the replies that the models just gave."""
    sample = _trial_dialogue(grid)
    started = time.time()
    for stage in STAGES.values():

        def probes(view: Grid, stage: type[Stage] = stage) -> list[Probe]:
            return [p for p in view.stage(stage).probes(sample) if not names or p.entry in names]

        # What failed before is asked again: the user has come to see whether it is mended.
        for probe in probes(grid.seen_through(grid.answers)):
            for retry in probe.look().retry:
                grid.answers.grant_retry(retry)
        list(work_on(grid, probes(grid.seen_through(grid.answers)), lambda probe: [probe.look()]))
        witness = _Witness(grid.store, started)
        for probe in probes(grid.seen_through(witness)):
            witness.seen.clear()
            state = probe.look()
            # The turns of a stimulus would bury the call that it was spoken for.
            own = [
                e for e in witness.seen.values() if e.call.owner != "tts" or probe.entry == "tts"
            ]
            yield Outcome(probe, own, _problem(grid.store, state))


def _trial_dialogue(grid: Grid) -> Sample:
    """A short one is cheap and within every limit. It needs turns enough for two voices."""
    return min(grid.samples.values(), key=lambda s: (len(s.turns) < 3, len(transcript(s.turns))))


def _problem(store: Store, state: State) -> str | None:
    if state is OK or state.status == "unsupported":
        return None
    for call in state.needs:
        if stop := standing_stop(store, call.owner, call.engine):
            return stop_notice(stop)
    return ": ".join(filter(None, (state.cause or state.status, state.detail)))
