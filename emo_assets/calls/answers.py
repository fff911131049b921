"""Looks calls up in the store. Nothing here makes one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial

from emo_assets.audio import BadAudio, Clip, audible, load_clip, read_speech
from emo_assets.calls.as_text import excerpt_of, prompt_of
from emo_assets.calls.call import Answer, Call, Fault, call_key_of
from emo_assets.calls.provenance import Provenance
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
from emo_assets.loudness import TARGET_LUFS, matched
from emo_assets.providers.decoding import DECODER_VERSION, Undecodable, decode
from emo_assets.providers.engine import Engine
from emo_assets.providers.metered import Metered
from emo_assets.records import MAX_REPLY_CHARACTERS, Media, Usage, digest
from emo_assets.store.journal import Record
from emo_assets.store.store import Store

_QUOTED_CHARACTERS = 200
_CLIPS_AT_HAND = 32


class _Lost(Exception):
    """The file of a raw reply is damaged or gone."""


def setup_of(engine: Engine) -> str:
    """A rejection stands only while all that could have caused it is unchanged."""
    rationing = {*Metered.model_fields, "timeout", "api_key_env"}
    return engine.digest_of_settings(without=rationing)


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
    return answer.text[:_QUOTED_CHARACTERS] if is_telling else None


def _at_rate(record: Record, pcm_rate: int | None) -> Record:
    """`pcm_rate` is the entry's rate today, which corrects the one of the day of the call."""
    name = record["format"].partition("/")[0]
    if pcm_rate and name in ("chat-stream", "sound"):
        return record | {"format": f"{name}/{pcm_rate}"}
    return record


def _note_of(record: Record) -> str:
    """The key under which the store keeps what this answer decodes to."""
    return digest("decoded", DECODER_VERSION, record["key"], record["attempt"], record["format"])


class Answers:
    # Whether verdicts that are only imagined are taken to decide their pair.
    is_hopeful = False

    def __init__(self, store: Store) -> None:
        self.store = store
        self.provenance = Provenance(store)
        # Of each owner whose calls were looked up: `OK` if any was of use, else its best news.
        self.best_of: dict[str, tuple[Call, State]] = {}
        # While it is not None, the key and attempt of all that was looked for in vain is put here.
        self.missed: list[tuple[str, int]] | None = None
        self._sound_answers: dict[tuple[str, int, str], Answer] = {}
        # While it is not None, every call that is looked up is put here, by key.
        self.witnessed: dict[str, tuple[Call, list[Answer]]] | None = None
        # Whether the step that made this attempt is still at work, and will decode it.
        self.is_anothers: Callable[[tuple[str, int]], bool] = lambda attempt: False
        # A turn is checked and then joined for each task, all within moments.
        self.clip_in = lru_cache(_CLIPS_AT_HAND)(load_clip)

    def ask(self, call: Call, fault: Fault, tries: int = 1) -> tuple[State, list[Answer]]:
        """The state of a call, and its answers so far. When it is ok, the last one is good.

        It is asked until `tries` answers have a fault, and once more for each granted retry.
        """
        state, answers = self._look_up(call, fault, tries)
        if (witnessed := self.witnessed) is not None:
            witnessed[call.key] = call, answers
        self._miss(*((need.key, need.attempt) for need in state.needs))
        self._keep_request(call)
        own = OK if any(is_written_reply(call, answer) for answer in answers) else state
        _, best = self.best_of.setdefault(call.owner, (call, own))
        if best is not OK and (own is OK or (own.cause and not best.cause)):
            self.best_of[call.owner] = call, own
        return state, answers

    def _miss(self, *attempts: tuple[str, int]) -> None:
        if (missed := self.missed) is not None:
            missed += attempts

    @contextmanager
    def unwitnessed(self) -> Iterator[None]:
        """For a look at the calls of other slots."""
        witnessed, self.witnessed = self.witnessed, None
        try:
            yield
        finally:
            self.witnessed = witnessed

    def _keep_request(self, call: Call) -> None:
        """A call that was stored without its request gets it while the study can still build it."""
        record = self.store.answers.get((call.key, 0)) or self.store.errors.get(call.key)
        if record and not record.get("is_logged"):
            self.store.derive(f"logged-{call.key}", partial(self.log_request, call))

    def log_request(self, call: Call) -> None:
        self.store.log_request(call.key, prompt_of(call, self.store.relative))

    def _look_up(self, call: Call, fault: Fault, tries: int) -> tuple[State, list[Answer]]:
        seconds = max((media.seconds or 0 for media in call.request.media), default=0)
        if seconds and (limit := call.engine.hearing_limit) and seconds > limit:
            detail = f"{seconds:.0f} s of audio, and max_audio_seconds is {limit:g}"
            return impossible("too_long", detail), []
        answers: list[Answer] = []
        while record := self.store.answers.get((call.key, len(answers))):
            if self.provenance.is_another_models(call, record):
                detail = f"{self.provenance.served_by(record)} answered, in place of another model"
                return State("pending", "other_model", detail), []
            pcm_rate = call.engine.bare_sample_rate
            if "blob" in record and self.is_anothers((call.key, len(answers))):
                # Otherwise every step below would decode the same speech at the same moment.
                note = _note_of(_at_rate(record, pcm_rate))
                if note not in self.store.notes:
                    self._miss((note, 0))
                    return WAITING, []
            answers.append(self.decoded(record, pcm_rate))
            if fault(answers[-1]) is None:
                return OK, answers
        following = replace(call, attempt=len(answers), fault=fault)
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

    def derived(
        self,
        key: str,
        suffix: str,
        make: Callable[[], Record],
        now: bool = True,
        holds: Callable[[Record], bool] | None = None,
    ) -> Record:
        """A picture or a clip that costs no call. It is made once and kept, so that a new font or
        resampler cannot change what a paid call saw. Without `now`, one that is not made waits.

        `holds` says whether its file is still there, if that is not simply a blob of the store.
        """
        self.wait_unless_made(key, now)
        return self.store.derive(key, make, holds=holds or self.store.has_whole)

    def wait_unless_made(self, key: str, makes_it: bool) -> None:
        """A derived value is made by one step, and every other waits for it."""
        if not makes_it and key not in self.store.notes:
            self._miss((key, 0))
            raise Blocked(WAITING)

    def derived_clip(self, recipe: Sequence[object], make: Callable[[], Clip]) -> Media:
        def stored() -> Record:
            clip = make()
            return self.store.put_media("audio", clip.wav(), clip.seconds)

        return self.store.media(self.derived(digest(*recipe), ".wav", stored))

    def as_wav(self, speech: Media | None) -> Media | None:
        """A voice's speech in the form in which a judge or a table gets it."""
        if not speech or speech.path.suffix == ".wav":
            return speech
        return self.derived_clip(("wav", speech.sha256), partial(load_clip, speech.path))

    def at_matched_loudness(self, speech: Media) -> Media:
        recipe = ("matched", TARGET_LUFS, speech.sha256)
        return self.derived_clip(recipe, lambda: matched(load_clip(speech.path)))

    def decoded(self, record: Record, pcm_rate: int | None = None) -> Answer:
        record = _at_rate(record, pcm_rate)
        place = record["key"], record["attempt"], record["format"]
        answer = self._sound_answers.get(place) or self._read(record)
        if "damaged" not in (answer.problem, answer.audio_problem):
            self._sound_answers[place] = answer
        return answer

    def _read(self, record: Record) -> Answer:
        call_key = call_key_of(record["key"], record["attempt"])
        try:
            if "body" in record and record["task"] in ("classify", "judge", "transcribe"):
                return self._answer(self._decode(record), call_key)
            decode_it = partial(self._decode, record)
            fields = self.store.derive(_note_of(record), decode_it, holds=self._is_readable)
            return self._answer(fields, call_key)
        except _Lost:
            # Its text, and the name of its speech, were kept if it was ever decoded.
            with suppress(AttributeError, LookupError, TypeError, ValueError):
                kept = self._answer(self.store.notes[_note_of(record)], call_key)
                return replace(kept, audio_problem="damaged")
            return Answer(problem="damaged", call_key=call_key)

    def raw_reply(self, record: Record, answer: Answer) -> str | None:
        raw = self.store.raw(record) if "body" in record else None
        return excerpt_of(raw) if raw else answer.raw_excerpt

    def _answer(self, fields: Record, call_key: str | None = None) -> Answer:
        audio = self.store.media(fields["audio"]) if fields.get("audio") else None
        typed: Record = {"audio": audio, "usage": Usage(**fields.get("usage", {}))}
        return Answer(**fields | typed, call_key=call_key)

    def _is_readable(self, fields: Record) -> bool:
        try:
            answer = self._answer(fields)
        except (AttributeError, LookupError, TypeError, ValueError):
            return False
        # It may be bare samples, which an earlier decoder could not read.
        if answer.audio_problem == "unreadable_audio":
            return False
        return isinstance(answer.text, str) and (
            not answer.audio or self.store.has_whole(fields["audio"])
        )

    def _decode(self, record: Record) -> Record:
        if (raw := self.store.raw(record)) is None:
            raise _Lost
        fields: Record = {} if "body" in record else {"raw_excerpt": excerpt_of(raw)}
        try:
            reply = decode(raw)
        except Undecodable as error:
            return fields | {"text": str(error), "problem": error.cause}
        fields |= {
            "text": reply.text.strip(),
            "reasoning": reply.reasoning[:MAX_REPLY_CHARACTERS],
            "truncated": reply.truncated,
            "usage": vars(reply.usage),
            "problem": "refused" if reply.refused else None,
        }
        if len(reply.text) > MAX_REPLY_CHARACTERS:
            return fields | {"text": reply.text[:_QUOTED_CHARACTERS], "problem": "too_large"}
        if reply.audio is None:
            return fields
        try:
            if raw.format == "flac" and "blob" in record:
                clip = audible(self.clip_in(self.store.blob_path(record["blob"])))
                return fields | {"audio": {"blob": record["blob"], "seconds": clip.seconds}}
            clip = read_speech(reply.audio)
        except BadAudio as error:
            return fields | {"audio_problem": error.cause}
        return fields | {"audio": self.store.put_media("audio", clip.wav(), clip.seconds)}

    def failed_call_key(self, state: State) -> str | None:
        """Of the call that left a cell in this state without an answer."""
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
