"""Reads stored raw replies. It runs after they are safe, so a mistake here costs no call."""

import base64
import json
import re
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from emo_assets.audio import BadAudio, Clip, join, read_clip
from emo_assets.records import Raw, Reply, Usage

# Decoded sound is cached under this number: raise it when a decoder's result changes.
DECODER_VERSION = 1
_GEMINI_RATE = 24_000


class Undecodable(Exception):
    pass


def encode(reply: Reply) -> Raw:
    """A provider's own `Reply`, in the format that workers also send."""
    audio = base64.b64encode(reply.audio).decode() if reply.audio else None
    return Raw("plain", json.dumps(asdict(reply) | {"audio": audio}).encode())


def decode(raw: Raw) -> Reply:
    name, _, pcm_rate = raw.format.partition("/")
    try:
        if name == "chat-stream":
            reply = _chat_stream(raw.body, int(pcm_rate))
        else:
            reply = _DECODERS[name](raw.body)
        # JSON can carry half of a surrogate pair, which no table or file would take.
        return replace(reply, text=reply.text.encode(errors="replace").decode())
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Undecodable(raw.body[:2_000].decode(errors="replace")) from None


def _plain(body: bytes) -> Reply:
    fields = json.loads(body)
    return Reply(
        fields["text"],
        _sound(fields.get("audio")),
        fields.get("truncated", False),
        fields.get("refused", False),
        Usage(**fields.get("usage", {})),
    )


def _chat(body: bytes) -> Reply:
    response = json.loads(body)
    # Older vLLM-Omni gives the speech as a second choice.
    messages = [choice["message"] for choice in response["choices"]]
    first = messages[0]
    speech: dict[str, str] = next((m["audio"] for m in messages if m.get("audio")), {})
    text = next(filter(None, (_text(message.get("content")) for message in messages)), "")
    arguments = [call["function"]["arguments"] for call in first.get("tool_calls") or []]
    calls = [value if isinstance(value, str) else json.dumps(value) for value in arguments]
    finish = response["choices"][0].get("finish_reason")
    words = [*calls, text or speech.get("transcript") or first.get("refusal")]
    return Reply(
        "\n".join(filter(None, words)),
        _sound(speech.get("data")),
        truncated=finish == "length",
        refused=bool(first.get("refusal")) or finish == "content_filter",
        usage=_usage(response.get("usage")),
    )


def _chat_linked(body: bytes) -> Reply:
    envelope = json.loads(body)
    return replace(_chat(envelope["reply"].encode()), audio=_sound(envelope["audio"]))


def _chat_stream(body: bytes, pcm_rate: int) -> Reply:
    payloads = (line[5:].strip() for line in body.splitlines() if line.startswith(b"data:"))
    events = [json.loads(payload) for payload in payloads if payload not in (b"", b"[DONE]")]
    if any("error" in event for event in events):
        raise ValueError("the stream holds an error")
    content, spoken, chunks, finish, usage = "", "", [], None, None
    for event in events:
        usage = event.get("usage") or usage
        for choice in event.get("choices") or []:
            finish = choice.get("finish_reason") or finish
            delta = choice.get("delta") or {}
            audio = delta.get("audio") or {}
            if event.get("modality") == "audio":
                audio = delta.get("content") or {}
            else:
                content += delta.get("content") or ""
            for call in delta.get("tool_calls") or []:
                content += call["function"].get("arguments") or ""
            audio = {"data": audio} if isinstance(audio, str) else audio
            spoken += audio.get("transcript") or ""
            if chunk := _sound(audio.get("data") or audio.get("audio")):
                chunks.append(chunk)
    return Reply(
        content or spoken,
        _join_chunks(chunks, pcm_rate),
        truncated=finish == "length",
        refused=finish == "content_filter",
        usage=_usage(usage),
    )


def _join_chunks(chunks: list[bytes], pcm_rate: int) -> bytes | None:
    """Chunks are raw PCM, which may split a sample in two, or else whole files."""
    clips, pcm = [], b""
    for chunk in chunks:
        if not chunk.startswith(b"RIFF"):
            pcm += chunk
            continue
        if pcm:
            clips.append(Clip.from_pcm(pcm, pcm_rate))
        try:
            clips.append(read_clip(chunk))
        except BadAudio:
            return chunk  # the caller will name what is wrong with it
        pcm = b""
    if pcm:
        clips.append(Clip.from_pcm(pcm, pcm_rate))
    return join(clips, 0, clips[0].rate).wav() if clips else None


def _gemini(body: bytes) -> Reply:
    response = json.loads(body)
    counts = response.get("usageMetadata", {})
    usage = Usage(
        counts.get("promptTokenCount", 0), audio_out=counts.get("candidatesTokenCount", 0)
    )
    candidate = (response.get("candidates") or [{}])[0]
    parts = candidate.get("content", {}).get("parts", [])
    inline = next((part["inlineData"] for part in parts if "inlineData" in part), None)
    if inline is None:
        return Reply(refused=True, usage=usage)
    sound = base64.b64decode(inline["data"])
    if not sound.startswith(b"RIFF"):
        rate = re.search(r"rate=(\d+)", inline.get("mimeType", ""))
        sound = Clip.from_pcm(sound, int(rate[1]) if rate else _GEMINI_RATE).wav()
    return Reply(audio=sound, truncated=candidate.get("finishReason") == "MAX_TOKENS", usage=usage)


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
    return Usage(text_in, text_out, audio_in, audio_out)


_DECODERS: dict[str, Callable[[bytes], Reply]] = {
    "plain": _plain,
    "chat": _chat,
    "chat-linked": _chat_linked,
    "gemini": _gemini,
    "sound": lambda body: Reply(audio=body),
}
