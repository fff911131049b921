"""`emo try`: the fewest calls that prove each entry, and what came of them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from emo_assets.calls.budget import standing_stop, stop_notice
from emo_assets.calls.call import Answer, Call
from emo_assets.calls.state import OK, State
from emo_assets.names import model_id
from emo_assets.pipeline.exchanges import Exchange, Witness
from emo_assets.pipeline.grid import Grid
from emo_assets.pipeline.settle import work_on
from emo_assets.pipeline.stage import Probe, Stage
from emo_assets.pipeline.stages import STAGES
from emo_assets.providers.metered import Metered
from emo_assets.records import Dialogue, Usage, transcript
from emo_assets.store.store import Store

# A part's own markers may be counted even when its content is dropped.
_LEAST_TOKENS = 4


@dataclass(frozen=True)
class Proof:
    probe: Probe
    exchanges: list[Exchange]
    # Why it proves nothing, if it does not.
    problem: str | None
    # What it could neither prove nor disprove.
    doubts: list[str]
    # Each as a label and its text.
    facts: list[tuple[str, str]]


def try_entries(grid: Grid, names: Collection[str]) -> Iterator[Proof]:
    """Stage by stage, so that a judge is tried on the replies that the models just gave."""
    dialogue = _trial_dialogue(grid)
    grid.take_in_recordings([dialogue.id])
    for stage in STAGES.values():

        def probes(view: Grid, stage: type[Stage] = stage) -> list[Probe]:
            return [p for p in view.stage(stage).probes(dialogue) if not names or p.entry in names]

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
            own = [each for each in seen if each.call.entry not in hidden]
            yield _proof(grid, probe, own, _problem(grid.store, state))


def _proof(grid: Grid, probe: Probe, exchanges: list[Exchange], problem: str | None) -> Proof:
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
    return Proof(probe, exchanges, problem, doubts, facts)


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


def _trial_dialogue(grid: Grid) -> Dialogue:
    """A short one is cheap and within every limit. It needs turns enough for two voices."""
    return min(
        grid.dialogues.values(),
        key=lambda s: (not s.takes("respond"), len(s.turns) < 3, len(transcript(s.turns))),
    )


def _problem(store: Store, state: State) -> str | None:
    if state is OK or state.status == "unsupported":
        return None
    for call in state.needs:
        if stop := standing_stop(store, call.entry, call.engine):
            return stop_notice(stop)
    return ": ".join(filter(None, (state.cause or state.status, state.detail)))


class Arrival(NamedTuple):
    # None if that cannot be told.
    has_arrived: bool | None
    words: str


def without_media(exchange: Exchange) -> Call | None:
    """The call to set against it, or None if it needs none."""
    call, answer = exchange.call, exchange.answer
    if not answer or not call.request.media or not isinstance(call.engine, Metered):
        return None
    if answer.usage.audio_in:
        return None
    parts = tuple(part for part in call.request.parts if isinstance(part, str))
    return Call(call.entry, call.engine, replace(call.request, parts=parts or ("?",)))


def arrival(call: Call, answer: Answer, control: Answer | None, was_rejected: bool) -> Arrival:
    """`control` answered the same request without its media."""
    kind = "picture" if call.request.media[0].kind == "image" else "speech"
    if control is None and was_rejected:
        return Arrival(True, f"the server refuses the request without its {kind}")
    if control is None:
        return Arrival(None, f"the request without its {kind} got no answer")
    if not (answer.usage.is_reported and control.usage.is_reported):
        return Arrival(None, f"the server counts no tokens, so the {kind} may not have arrived")
    if (added := _prompt_tokens(answer.usage) - _prompt_tokens(control.usage)) >= _LEAST_TOKENS:
        return Arrival(True, f"the {kind} adds {added} prompt tokens")
    if answer.text == control.text:
        return Arrival(
            False,
            f"the {kind} adds no prompt tokens, and the reply is the same without it. The server "
            "drops it: use a route that takes it, or take it out of `inputs`.",
        )
    return Arrival(
        None,
        f"the {kind} adds no prompt tokens. The reply differs without it, which may be chance: "
        "set the temperature to 0 and try again.",
    )


def _prompt_tokens(usage: Usage) -> int:
    return usage.text_in + usage.audio_in
