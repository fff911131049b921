"""Looks calls up in the store. Nothing here makes one."""

from dataclasses import replace

from emo_assets.calls.as_text import prompt_of
from emo_assets.calls.call import Answer, Call, Fault, call_key_of
from emo_assets.calls.derived import Derived
from emo_assets.calls.provenance import Provenance
from emo_assets.calls.readings import QUOTED_CHARACTERS, Readings
from emo_assets.calls.state import (
    OK,
    WAITING,
    Blocked,
    State,
    due,
    given_up,
    impossible,
    unanswered,
)
from emo_assets.calls.trace import Tracer
from emo_assets.providers.engine import Engine
from emo_assets.providers.metered import NOT_IN_A_REQUEST
from emo_assets.records import MAX_REPLY_CHARACTERS
from emo_assets.store.journal import Record
from emo_assets.store.store import Store


def setup_of(engine: Engine) -> str:
    """A rejection stands only while all that could have caused it is unchanged."""
    return engine.digest_of_settings(without=NOT_IN_A_REQUEST)


def needs_text(answer: Answer) -> str | None:
    nothing = "token_limit" if answer.truncated else "empty"
    return answer.problem or (None if answer.text else nothing)


def is_written_reply(call: Call, answer: Answer) -> bool:
    """A reply that lacks only its speech is still of use."""
    return call.request.task == "respond" and not needs_text(answer)


def needs_speech(answer: Answer) -> str | None:
    return answer.problem or answer.audio_problem or (None if answer.audio else "no_audio")


def needs_whole_speech(answer: Answer) -> str | None:
    return needs_speech(answer) or ("token_limit" if answer.truncated else None)


def _explanation(cause: str | None, answer: Answer) -> str | None:
    if cause in ("token_limit", "truncated"):
        return "the token limit cut it off. Raise the limit in params, or switch thinking off."
    if cause == "damaged":
        return "its file in the store is damaged or gone. Restore it, or pay for it again."
    if cause == "stops_early" and answer.audio:
        return f"{answer.audio.seconds:.1f} s of speech cannot hold the text of its turn"
    if cause == "too_large":
        return f"the reply is over the limit of {MAX_REPLY_CHARACTERS} characters"
    is_telling = answer.text and cause in ("refused", "malformed", "server_error")
    return answer.text[:QUOTED_CHARACTERS] if is_telling else None


class Answers:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.tracer = Tracer()
        self.provenance = Provenance(store)
        self.readings = Readings(store)
        self.derived = Derived(store, self.tracer)
        self._best_of: dict[str, tuple[Call, State]] = {}

    def best_of(self) -> dict[str, tuple[Call, State]]:
        """Of each entry whose calls were looked up: `OK` if any was of use, else its best news."""
        return self._best_of.copy()

    def imagined_verdicts_decide(self) -> bool:
        """Only a forecast has any."""
        return False

    def ask(self, call: Call, fault: Fault, tries: int = 1) -> tuple[State, list[Answer]]:
        """The state of a call, and its answers so far. When it is ok, the last one is good.

        It is asked until `tries` answers have a fault, and once more for each granted retry.
        """
        state, answers = self._look_up(call, fault, tries)
        self.tracer.found(call, answers)
        for need in state.needs:
            self.tracer.missed((need.key, need.attempt))
        _, best = self._best_of.setdefault(call.entry, (call, state))
        if best is not OK:
            own = OK if any(is_written_reply(call, answer) for answer in answers) else state
            if own is OK or (own.cause and not best.cause):
                self._best_of[call.entry] = call, own
        return state, answers

    def log_request(self, call: Call) -> None:
        clip = next((media.sha256 for media in call.request.media if media.kind == "audio"), None)
        self.store.log_request(call.key, prompt_of(call, self.store.relative), clip)

    def _look_up(self, call: Call, fault: Fault, tries: int) -> tuple[State, list[Answer]]:
        if limit := call.engine.hearing_limit:
            seconds = max((media.seconds or 0 for media in call.request.media), default=0)
            if seconds > limit:
                detail = f"{seconds:.0f} s of audio, and max_audio_seconds is {limit:g}"
                return impossible("too_long", detail), []
        answers: list[Answer] = []
        while record := self.store.answers.get((call.key, len(answers))):
            if self.provenance.is_another_models(call, record):
                detail = f"{record['served']} answered, in place of another model"
                return State("pending", "other_model", detail), []
            pcm_rate = call.engine.bare_sample_rate
            # Otherwise every step below would decode the same speech at the same moment.
            is_anothers = self.tracer.is_anothers((call.key, len(answers)))
            if is_anothers and (note := self.readings.awaited_note(record, pcm_rate)):
                self.tracer.missed((note, 0))
                return WAITING, []
            answers.append(self.readings.decoded(record, pcm_rate))
            if fault(answers[-1]) is None:
                return OK, answers
        following = call.as_attempt(len(answers), fault)
        last_granted_attempt = self.store.retries.get(call.key, {}).get("attempt", 0)
        if following.attempt >= tries and following.attempt > last_granted_attempt:
            cause = fault(answers[-1])
            return given_up(following, cause, _explanation(cause, answers[-1])), answers
        return self._without_answer(following), answers

    def require_all(self, calls: list[Call], fault: Fault) -> list[Answer]:
        return self.require_each([(call, fault) for call in calls])

    def require_each(self, calls: list[tuple[Call, Fault]]) -> list[Answer]:
        results = [self.ask(call, fault) for call, fault in calls]
        blocked = [state for state, _ in results if state is not OK]
        if not blocked:
            return [answers[-1] for _, answers in results]
        # One lost link makes the others not worth paying for.
        lost = next((state for state in blocked if state.settled), None)
        if lost:
            raise Blocked(replace(lost, retry=sum((state.retry for state in blocked), ())))
        raise Blocked(replace(blocked[0], needs=sum((state.needs for state in blocked), ())))

    def grant_retry(self, call: Call) -> None:
        error = self.store.errors.get(call.key, {})
        self.store.add("retry", key=call.key, attempt=call.attempt, after=error.get("at"))

    def failed_call_key(self, state: State) -> str | None:
        """Of the call that left a result in this state without an answer."""
        calls = (call for call in (*state.needs, *state.retry) if self._standing_error(call))
        return next((call_key_of(call.key, call.attempt) for call in calls), None)

    def is_back(self, call: Call) -> bool:
        """Whether it has been answered or rejected, as by another process."""
        is_answered = (call.key, call.attempt) in self.store.answers
        return is_answered or self._without_answer(call).settled

    def _without_answer(self, call: Call) -> State:
        if not (error := self._standing_error(call)):
            return due(call)
        ending = given_up if error["rejected_with"] else unanswered
        return ending(call, error["cause"], error["detail"])

    def _standing_error(self, call: Call) -> Record | None:
        """This attempt's last error, unless a retry or a change of settings has waived it."""
        error = self.store.errors.get(call.key)
        if not error or error["attempt"] != call.attempt:
            return None
        is_retry_granted = self.store.retries.get(call.key, {}).get("after") == error["at"]
        is_setup_changed = error["rejected_with"] not in (None, setup_of(call.engine))
        return None if is_retry_granted or is_setup_changed else error
