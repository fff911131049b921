"""Chat Completions, with text, pictures and speech in, and text and speech out."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

import pybase64
from pydantic import model_validator

from emo_assets.audio import load_clip
from emo_assets.providers.asking import Question, verdict_function
from emo_assets.providers.base import CallFailed
from emo_assets.providers.dialects import Dialect, known_hearing_limit
from emo_assets.providers.endpoint import CompatibleEndpoint
from emo_assets.providers.engine import CANNOT_SPEAK, Check, Count, Positive, Site, Use
from emo_assets.providers.hidden_errors import is_stream
from emo_assets.providers.http_client import OpenAIProvider
from emo_assets.providers.media_bucket import MediaBucket, MediaStorage, with_downloaded_speech
from emo_assets.records import Media, Part, Raw, Request

# For the chat template and the answer.
_FURTHER_TOKENS = 400
_PICTURE_TOKENS = 2_000
_STREAM_END = re.compile(rb'data: ?\[DONE\]|"finish_reason": ?"\w')


class ChatEndpoint(CompatibleEndpoint):
    DECISIVE = ("model", "params", "speaker")

    kind: Literal["openai"]
    speaker: str | None = None
    # Each of these overrides what the dialect assumes.
    structured: Literal["tool", "schema", "text"] | None = None
    image_format: Literal["data-url", "base64"] | None = None
    stream_audio: bool | None = None
    pcm_rate: Count = 24_000
    max_audio_seconds: Positive | None = None
    context_tokens: Count | None = None
    storage: MediaStorage | None = None

    @model_validator(mode="after")
    def _omniserve_has_storage(self) -> Self:
        if self.dialect == "omniserve" and self.storage is None:
            raise ValueError("omniserve takes media by URL. Add `storage = {bucket = ...}`.")
        return self

    @property
    def needs_audio(self) -> bool:
        """OpenAI's audio models refuse a request that has no speech in or out."""
        return self.model.rpartition("/")[2].startswith("gpt-audio")

    @cached_property
    def quirks(self) -> Dialect:
        overrides = (
            "structured",
            "image_format",
            "stream_audio",
            "max_audio_seconds",
            "context_tokens",
        )
        chosen = self.model_dump(include=set(overrides), exclude_none=True)
        if self.structured:
            chosen["structured_after_hearing"] = None
        return replace(super().quirks, **chosen)

    @property
    def hearing_limit(self) -> float | None:
        return self.quirks.max_audio_seconds or known_hearing_limit(self.model)

    @property
    def bare_sample_rate(self) -> int:
        return self.pcm_rate

    @property
    def secret_variables(self) -> list[str]:
        own = [self.storage.access_key_env, self.storage.secret_key_env] if self.storage else []
        return super().secret_variables + own

    def misuse(self, use: Use) -> str | None:
        if use.speaks and not self.quirks.can_speak:
            return CANNOT_SPEAK
        if use.is_judge and self.needs_audio and not use.hears:
            return "gpt-audio models refuse a request without audio. Use a text model."
        return None

    def model_request(self, question: Question) -> Request | None:
        stimulus = question.values["dialogue"]
        hears = isinstance(stimulus, Media) and stimulus.kind == "audio"
        if self.needs_audio and not (hears or question.want_audio):
            return None
        if question.want_audio and self.quirks.speaks_when_asked:
            values = {**question.values, "ask_for_speech": question.ask_for_speech}
            question = replace(
                question, template=question.template + " {ask_for_speech}", values=values
            )
        return super().model_request(question)

    def connect(self, site: Site) -> "OpenAIChat":
        return OpenAIChat(self)

    def check(self, site: Site, use: Use) -> Iterator[Check]:
        if "qwen2.5-omni" in self.model.lower() and use.speaks and not use.has_system:
            fix = "Set `system` as docs/providers.md shows."
            yield Check("warning", "its speech needs its maker's system message", fix)
        if self.storage and self.storage.endpoint_url and not self.storage.shared_with_server:
            finding = "signed URLs are too long for an OmniServe on MinIO or SeaweedFS"
            fix = "Put the bucket on OmniServe's store, and set storage.shared_with_server = true."
            yield Check("warning", finding, fix)
        if self.dialect in ("vllm", "vllm-omni") and use.is_judge and use.hears:
            finding = "vLLM may move both clips to the front of the prompt, away from their labels"
            yield Check("warning", finding, "Serve with --interleave-mm-strings.")
        if self.storage:
            MediaBucket(self.storage).check()
        yield from super().check(site, use)


class OpenAIChat(OpenAIProvider):
    def __init__(self, endpoint: ChatEndpoint) -> None:
        super().__init__(endpoint)
        self._endpoint = endpoint
        self._dialect = endpoint.quirks
        by_url = self._dialect.media_by_url
        self._bucket = MediaBucket(endpoint.storage) if by_url and endpoint.storage else None

    def answer(self, request: Request) -> Raw:
        self._refuse_past_context(request)
        raw = self.receive(self.post("/chat/completions", self._body(request)), "chat")
        reply = raw.body
        # Some servers stream whether or not they were asked to.
        if is_stream(reply):
            if not _STREAM_END.search(reply):
                raise CallFailed("cut_stream", "the stream ended early", passing=True)
            return replace(raw, format=f"chat-stream/{self._endpoint.pcm_rate}")
        if not reply.rstrip().endswith((b"}", b"]")):
            raise CallFailed("cut_stream", "the reply ended early", passing=True)
        if self._bucket and request.want_audio:
            return with_downloaded_speech(reply, self._endpoint.timeout)
        return raw

    def _refuse_past_context(self, request: Request) -> None:
        """By a count that is rather too high, since the server's tokenizer is not known."""
        text = request.text + request.options.get("system", "")
        tokens = _FURTHER_TOKENS + len(text.encode()) / 2.5
        tokens += sum(32 * own.seconds if own.seconds else _PICTURE_TOKENS for own in request.media)
        if (limit := self._dialect.context_tokens) and tokens > limit:
            detail = (
                f"the prompt and its answer may take {tokens:.0f} tokens, and context_tokens is "
                f"{limit}. Raise the server's context, and set that key to it."
            )
            raise CallFailed("too_long", detail, rejected=True)

    def _body(self, request: Request) -> dict[str, Any]:
        dialect = self._dialect
        content = [self._part(part) for part in request.parts] if request.media else request.text
        messages = [{"role": "user", "content": content}]
        if system := request.options.get("system"):
            messages.insert(0, {"role": "system", "content": system})
        hears = any(media.kind == "audio" for media in request.media)
        extra = dict(dialect.always)
        if request.want_audio:
            extra |= dialect.spoken(request.options.get("voice") or self._endpoint.speaker)
            extra |= {"stream": True} if dialect.stream_audio else {}
        else:
            extra |= dialect.written
            extra |= dialect.written_after_hearing if hears else {}
        if "axes" in request.options:
            structured = (hears and dialect.structured_after_hearing) or dialect.structured
            extra |= _verdict_format(structured, request.options)
        if (extra | self.params).get("stream"):
            extra["stream_options"] = {"include_usage": True}
            if "audio" in extra and dialect.streamed_format:
                extra["audio"] |= {"format": dialect.streamed_format}
        params = {dialect.renames.get(name, name): value for name, value in self.params.items()}
        body = {"model": self._endpoint.model, "messages": messages} | extra | params
        # TOML has no null, and a strict server may refuse to be asked for its usage.
        return {
            key: value for key, value in body.items() if (key, value) != ("stream_options", False)
        }

    def _part(self, part: Part) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        address = self._bucket.url_of(part) if self._bucket else self._encoded(part)
        if part.kind == "image":
            return {"type": "image_url", "image_url": {"url": address}}
        return {"type": "input_audio", "input_audio": {"data": address, "format": "wav"}}

    def _encoded(self, media: Media) -> str:
        if media.kind == "audio" and self._dialect.input_rate:
            data = load_clip(media.path).at(self._dialect.input_rate).wav()
        else:
            data = media.path.read_bytes()
        as_data_url = media.kind == "image" and self._dialect.image_format == "data-url"
        # On megabytes of speech, it is many times as fast as the module base64.
        encoded = pybase64.b64encode_as_string(data)
        if (most := self._dialect.most_encoded_bytes) and len(encoded) > most:
            detail = f"the {media.kind} is over the endpoint's limit of {most / 1e6:g} MB"
            raise CallFailed("too_long", detail, rejected=True)
        if media.kind == "audio":
            return self._dialect.audio_prefix + encoded
        return f"data:image/png;base64,{encoded}" if as_data_url else encoded


def _verdict_format(structured: str, options: Mapping[str, Any]) -> dict[str, Any]:
    function = verdict_function(options)
    if structured == "tool":
        return {
            "tools": [{"type": "function", "function": function}],
            "tool_choice": {"type": "function", "function": {"name": function["name"]}},
        }
    if structured == "schema":
        closed = function["parameters"] | {"additionalProperties": False}
        named = {"name": function["name"], "strict": True, "schema": closed}
        return {"response_format": {"type": "json_schema", "json_schema": named}}
    return {}
