"""`emo try`: the fewest calls that prove each entry, and what came of them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from emo_assets.calls.call import Answer, Call
from emo_assets.calls.state import OK, State
from emo_assets.calls.stops import standing_stop, stop_notice
from emo_assets.names import model_id
from emo_assets.records import Sample, transcript
from emo_assets.run.arrival import arrival, without_media
from emo_assets.run.exchanges import Exchange, Witness
from emo_assets.run.grid import Grid
from emo_assets.run.settle import work_on
from emo_assets.stages import STAGES
from emo_assets.stages.stage import Probe, Stage
from emo_assets.store.store import Store


@dataclass(frozen=True)
class Outcome:
    probe: Probe
    exchanges: list[Exchange]
    # Why it proves nothing, if it does not.
    problem: str | None
    # What it could neither prove nor disprove.
    doubts: list[str]
    # Each as a label and its text.
    facts: list[tuple[str, str]]


def try_entries(grid: Grid, names: Collection[str]) -> Iterator[Outcome]:
    """Stage by stage, so that a judge is tried on the replies that the models just gave."""
    sample = _trial_dialogue(grid)
    for stage in STAGES.values():

        def probes(view: Grid, stage: type[Stage] = stage) -> list[Probe]:
            return [p for p in view.stage(stage).probes(sample) if not names or p.entry in names]

        # What failed before is asked again: the user has come to see whether it is mended.
        for probe in probes(grid.seen_through(grid.answers)):
            for retry in probe.look().retry:
                grid.answers.grant_retry(retry)
        list(work_on(grid, probes(grid.seen_through(grid.answers)), lambda probe: [probe.look()]))
        witness = Witness.afresh(grid)
        for probe in probes(witness.grid):
            state, seen = witness.during(probe.look)
            # The turns of a stimulus would bury the call that it was spoken for.
            hidden = {"tts", "intelligibility"} - {probe.entry}
            own = [each for each in seen if each.call.owner not in hidden]
            yield _outcome(grid, probe, own, _problem(grid.store, state))


def _outcome(grid: Grid, probe: Probe, exchanges: list[Exchange], problem: str | None) -> Outcome:
    doubts, facts = [], []
    for exchange in exchanges:
        call, record = exchange.call, grid.store.answers.get((exchange.call.key, 0))
        if record and (served := record["served"]):
            facts.append(("served by", served))
            if call.engine.host and not _are_alike(served, call.engine.account):
                doubts.append(f"{call.engine.account} was asked for, and {served} answered.")
        if problem or not exchange.answer or not (control := without_media(exchange)):
            continue
        found = arrival(call, exchange.answer, *_answer_to(grid, control))
        if found.has_arrived:
            facts.append(("media", found.words))
        elif found.has_arrived is None:
            doubts.append(found.words)
        else:
            problem = found.words
    return Outcome(probe, exchanges, problem, doubts, facts)


def _answer_to(grid: Grid, call: Call) -> tuple[Answer | None, bool]:
    """Its answer, and whether it was rejected."""

    def ask() -> tuple[State, list[Answer]]:
        return grid.answers.ask(call, lambda answer: None)

    list(work_on(grid, [call.key], lambda key: [ask()[0]]))
    state, answers = ask()
    return (answers[-1] if answers else None), bool(state.retry)


def _are_alike(served: str, asked: str) -> bool:
    """A server may add a snapshot's date or a file's ending, and drop a `latest`."""
    one, other = model_id(served), model_id(asked).removesuffix("latest")
    return one in other or other in one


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
