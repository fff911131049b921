"""Decodes stored replies. What is slow to decode is kept in the store."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from emo_assets.audio import BadAudio, audible, load_clip, read_speech
from emo_assets.calls.as_text import excerpt_of
from emo_assets.calls.call import Answer, call_key_of
from emo_assets.providers.decoding import DECODER_VERSION, Undecodable, decode
from emo_assets.recent import Recent
from emo_assets.records import MAX_REPLY_CHARACTERS, Usage, digest
from emo_assets.store.journal import Record
from emo_assets.store.store import Store

QUOTED_CHARACTERS = 200
_CLIPS_AT_HAND, _ANSWERS_AT_HAND = 32, 20_000


class _Lost(Exception):
    """The file of a raw reply is damaged or gone."""


def _at_rate(record: Record, pcm_rate: int | None) -> Record:
    """`pcm_rate` is the entry's rate today, which corrects the one of the day of the call."""
    name = record["format"].partition("/")[0]
    if pcm_rate and name in ("chat-stream", "sound"):
        return record | {"format": f"{name}/{pcm_rate}"}
    return record


def _note_of(record: Record, version: int = DECODER_VERSION) -> str:
    """The key under which the store keeps what this answer decodes to."""
    return digest("decoded", version, record["key"], record["attempt"], record["format"])


class Readings:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._sound_answers = Recent[tuple[str, int, str], Answer](_ANSWERS_AT_HAND)
        # A turn is checked and then joined for each task, all within moments.
        self.clip_in = lru_cache(_CLIPS_AT_HAND)(load_clip)

    def awaited_note(self, record: Record, pcm_rate: int | None) -> str | None:
        """The key of its decoding, if that is slow and nobody has stored it yet."""
        key = _note_of(_at_rate(record, pcm_rate))
        return key if "blob" in record and key not in self.store.notes else None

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
            for version in range(DECODER_VERSION, 0, -1):
                with suppress(AttributeError, LookupError, TypeError, ValueError):
                    fields = self.store.notes[_note_of(record, version)]
                    kept = self._answer(fields, call_key)
                    is_whole = self._is_readable(fields)
                    return kept if is_whole else replace(kept, audio_problem="damaged")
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
            return fields | {"text": reply.text[:QUOTED_CHARACTERS], "problem": "too_large"}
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
