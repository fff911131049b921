"""Reads stored raw replies. It runs after they are safe, so a mistake here costs no call."""

import base64
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from emo_assets.audio import BadAudio, Clip, is_bare_pcm, join, read_clip
from emo_assets.providers.hidden_errors import hidden_error, is_stream, stream_payloads
from emo_assets.providers.http_errors import server_words
from emo_assets.providers.reasoning import separate_reasoning
from emo_assets.providers.session_decoding import live_reply, realtime_reply
from emo_assets.records import Raw, Reply, Usage

# Decoded sound is cached under this number: raise it when a decoder's result changes.
DECODER_VERSION = 3
_USUAL_PCM_RATE = 24_000
_SAFETY_STOP = re.compile(
    r"content.?filter|safety|prohibited|blocklist|spii|recitation|refusal|guardrail|sensitive",
    re.IGNORECASE,
)
_LONGEST_NAME = 300
_TOKEN_LIMIT = ("length", "max_tokens", "model_length")


class Undecodable(Exception):
    def __init__(self, cause: str, words: str) -> None:
        super().__init__(words)
        self.cause = cause


def encode(reply: Reply) -> Raw:
    """A provider's own `Reply`, in the format that workers also send."""
    audio = base64.b64encode(reply.audio).decode() if reply.audio else None
    return Raw("plain", json.dumps(asdict(reply) | {"audio": audio}).encode())


def decode(raw: Raw) -> Reply:
    name, _, pcm_rate = raw.format.partition("/")
    # No provider returns such a reply, but a store may hold some.
    if name in ("chat", "chat-stream") and (error := hidden_error(raw.body)):
        raise Undecodable("server_error", server_words(error[1].decode(errors="replace"))[:2_000])
    try:
        if name == "chat-stream":
            reply = _chat_stream(raw.body, int(pcm_rate))
        elif name == "gemini-live":
            reply = live_reply(raw.body, wants_speech=raw.format == name)
        elif name == "sound":
            reply = _voice(raw.body, int(pcm_rate or _USUAL_PCM_RATE))
        else:
            reply = _DECODERS[name](raw.body)
        return with_reasoning_apart(reply)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Undecodable("malformed", raw.body[:2_000].decode(errors="replace")) from None


def served_model(raw: Raw) -> str | None:
    """The name that a server gave the model which answered."""
    name = raw.format.partition("/")[0]
    if name not in ("chat", "chat-stream", "chat-linked", "gemini", "openai-realtime"):
        return None
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        body = json.loads(raw.body)["reply"].encode() if name == "chat-linked" else raw.body
        for document in stream_payloads(body) if is_stream(body) else [body]:
            fields = json.loads(document)
            fields = fields.get("session") or fields
            # Azure's first event has an empty one.
            if served := fields.get("model") or fields.get("modelVersion"):
                return served.encode(errors="replace").decode()[:_LONGEST_NAME]
    return None


def with_reasoning_apart(reply: Reply) -> Reply:
    answer, reasoning, is_unfinished = separate_reasoning(reply.text)
    answer = "" if is_unfinished and reply.truncated else answer
    reasoning = "\n".join(filter(None, (reply.reasoning.strip(), reasoning)))
    # JSON can carry half of a surrogate pair, which no table or file would take.
    answer, reasoning = (text.encode(errors="replace").decode() for text in (answer, reasoning))
    is_same = answer == reply.text and reasoning == reply.reasoning
    return reply if is_same else replace(reply, text=answer, reasoning=reasoning)


def _plain(body: bytes) -> Reply:
    fields = json.loads(body)
    return Reply(
        fields["text"],
        _sound(fields.get("audio")),
        fields.get("truncated", False),
        fields.get("refused", False),
        Usage(**fields.get("usage", {})),
        fields.get("reasoning", ""),
    )


def _chat(body: bytes) -> Reply:
    response = json.loads(body)
    # Older vLLM-Omni gives the speech as a second choice.
    messages = [choice.get("message") or {} for choice in response["choices"]]
    first = messages[0]
    speech: dict[str, str] = next((m["audio"] for m in messages if m.get("audio")), {})
    text = next(filter(None, (_text(message.get("content")) for message in messages)), "")
    arguments = [call["function"]["arguments"] for call in first.get("tool_calls") or []]
    calls = [value if isinstance(value, str) else json.dumps(value) for value in arguments]
    # The calls come last, where no reasoning in the text can claim them.
    words = [text or speech.get("transcript") or first.get("refusal"), *calls]
    reply = Reply(
        "\n".join(filter(None, words)),
        _sound(speech.get("data")),
        refused=bool(first.get("refusal")),
        usage=_usage(response.get("usage")),
        reasoning=_reasoning(first),
    )
    reply = _finished(reply, response["choices"][0].get("finish_reason"))
    if not (first or reply.refused or reply.truncated):
        raise ValueError("the choice holds no message")
    return reply


def _finished(reply: Reply, reason: str | None) -> Reply:
    is_refused = reply.refused or bool(_SAFETY_STOP.search(reason or ""))
    return replace(reply, truncated=(reason or "").lower() in _TOKEN_LIMIT, refused=is_refused)


def _reasoning(message: dict[str, Any]) -> str:
    content = message.get("content")
    parts = [part.get("thinking") for part in content] if isinstance(content, list) else []
    apart = message.get("reasoning_content") or message.get("reasoning")
    return "".join(_text(words) for words in (apart, *parts) if isinstance(words, str | list))


def _chat_linked(body: bytes) -> Reply:
    envelope = json.loads(body)
    return replace(_chat(envelope["reply"].encode()), audio=_sound(envelope["audio"]))


def _chat_stream(body: bytes, pcm_rate: int) -> Reply:
    content, spoken, reasoning, refusal, chunks, finish, usage = "", "", "", "", [], None, None
    for event in map(json.loads, stream_payloads(body)):
        usage = event.get("usage") or usage
        for choice in event.get("choices") or []:
            finish = choice.get("finish_reason") or finish
            delta = choice.get("delta") or {}
            audio = delta.get("audio") or {}
            if event.get("modality") == "audio":
                audio = delta.get("content") or {}
            else:
                content += _text(delta.get("content"))
                reasoning += _reasoning(delta)
                refusal += delta.get("refusal") or ""
            for call in delta.get("tool_calls") or []:
                content += call["function"].get("arguments") or ""
            audio = {"data": audio} if isinstance(audio, str) else audio
            spoken += audio.get("transcript") or ""
            if chunk := _sound(audio.get("data") or audio.get("audio")):
                chunks.append(chunk)
    reply = Reply(
        content or spoken or refusal,
        _join_chunks(chunks, pcm_rate),
        refused=bool(refusal),
        usage=_usage(usage),
        reasoning=reasoning,
    )
    return _finished(reply, finish)


def _join_chunks(chunks: list[bytes], pcm_rate: int) -> bytes | None:
    """Chunks may split a sample in two. One with a WAV header speaks for those that follow it."""
    files: list[list[bytes]] = []
    for chunk in chunks:
        if chunk.startswith(b"RIFF") or not files:
            files.append([])
        files[-1].append(chunk)
    clips = []
    for pieces in files:
        data = b"".join(pieces)
        try:
            if data.startswith(b"RIFF"):
                clips.append(read_clip(data, is_open_ended=len(pieces) > 1))
            else:
                clips.append(Clip.from_pcm(data, pcm_rate))
        except BadAudio:
            return data  # the caller will name what is wrong with it
    return join(clips, 0, clips[0].rate).wav() if clips else None


def _voice(body: bytes, pcm_rate: int) -> Reply:
    """Some servers send bare samples, whatever format they were asked for."""
    return Reply(audio=Clip.from_pcm(body, pcm_rate).wav() if is_bare_pcm(body) else body)


def _gemini(body: bytes) -> Reply:
    response = json.loads(body)
    counts = response.get("usageMetadata", {})
    usage = Usage(
        counts.get("promptTokenCount", 0), audio_out=counts.get("candidatesTokenCount", 0)
    )
    candidate = (response.get("candidates") or [{}])[0]
    is_blocked = bool(response.get("promptFeedback", {}).get("blockReason"))
    reply = _finished(Reply(refused=is_blocked, usage=usage), candidate.get("finishReason"))
    parts = candidate.get("content", {}).get("parts", [])
    if not (inline := [part["inlineData"] for part in parts if "inlineData" in part]):
        return reply
    if not reply.refused and candidate.get("finishReason", "STOP") != "STOP":
        reply = replace(reply, truncated=True)
    rate = re.search(r"rate=(\d+)", inline[0].get("mimeType", ""))
    chunks = [base64.b64decode(piece["data"]) for piece in inline]
    return replace(reply, audio=_join_chunks(chunks, int(rate[1]) if rate else _USUAL_PCM_RATE))


def _transcript(body: bytes) -> Reply:
    response = json.loads(body)
    counts = response.get("usage") or {}
    heard = (counts.get("input_token_details") or {}).get("audio_tokens") or 0
    read, written = (counts.get(f"{side}_tokens") or 0 for side in ("input", "output"))
    return Reply(response["text"], usage=Usage(read - heard, written, heard))


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def _sound(encoded: str | None) -> bytes | None:
    try:
        return base64.b64decode(encoded) if encoded else None
    except ValueError:
        return b"?"  # unreadable sound must not cost the reply its text


def _usage(counts: dict[str, Any] | None) -> Usage:
    def split(side: str) -> tuple[int, int]:
        total = (counts or {}).get(f"{side}_tokens") or 0
        audio = ((counts or {}).get(f"{side}_tokens_details") or {}).get("audio_tokens") or 0
        return total - audio, audio

    (text_in, audio_in), (text_out, audio_out) = split("prompt"), split("completion")
    # Gemini bills its thinking, and counts it in the total alone.
    unlisted = ((counts or {}).get("total_tokens") or 0) - text_in - audio_in - text_out - audio_out
    return Usage(text_in, text_out + max(0, unlisted), audio_in, audio_out)


_DECODERS: dict[str, Callable[[bytes], Reply]] = {
    "plain": _plain,
    "chat": _chat,
    "chat-linked": _chat_linked,
    "gemini": _gemini,
    "openai-realtime": realtime_reply,
    "transcript": _transcript,
    # From a local voice: mono and 16-bit, so that it needs no second copy.
    "flac": lambda body: Reply(audio=body),
}
