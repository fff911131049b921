"""Chat Completions, with text, pictures and speech in, and text and speech out."""

import re
from typing import Any

import pybase64

from emo_assets.audio import load_clip
from emo_assets.providers.base import CallFailed
from emo_assets.providers.dialects import dialect_of
from emo_assets.providers.hidden_errors import is_stream
from emo_assets.providers.http_client import HttpProvider
from emo_assets.providers.media_bucket import MediaBucket, with_downloaded_speech
from emo_assets.records import Media, Part, Raw, Request
from emo_assets.study.engines import ChatEndpoint

_VERDICT = "record_verdict"
_STREAM_END = re.compile(rb'data: ?\[DONE\]|"finish_reason": ?"\w')


class OpenAIChat(HttpProvider):
    def __init__(self, endpoint: ChatEndpoint) -> None:
        super().__init__(endpoint)
        self._endpoint = endpoint
        self._dialect = dialect_of(endpoint)
        by_url = self._dialect.media_by_url
        self._bucket = MediaBucket(endpoint.storage) if by_url and endpoint.storage else None

    def answer(self, request: Request) -> Raw:
        body = self._body(request)
        reply = self.send("/chat/completions", body)
        # Some servers stream whether or not they were asked to.
        if is_stream(reply):
            if not _STREAM_END.search(reply):
                raise CallFailed("cut_stream", "the stream ended early", passing=True)
            return Raw(f"chat-stream/{self._endpoint.pcm_rate}", reply)
        if not reply.rstrip().endswith((b"}", b"]")):
            raise CallFailed("cut_stream", "the reply ended early", passing=True)
        if self._bucket and request.want_audio:
            return with_downloaded_speech(reply, self._endpoint.timeout)
        return Raw("chat", reply)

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
            extra |= _verdict_format(structured, request.options["axes"])
        if (extra | self.params).get("stream"):
            extra["stream_options"] = {"include_usage": True}
        body = {"model": self._endpoint.model, "messages": messages} | extra | self.params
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
        return f"data:image/png;base64,{encoded}" if as_data_url else encoded


def _verdict_format(structured: str, axes: list[str]) -> dict[str, Any]:
    choice = {"type": "string", "enum": ["1", "2", "tie"]}
    properties = {"reason": {"type": "string"}, **dict.fromkeys(axes, choice)}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    if structured == "tool":
        function = {"name": _VERDICT, "description": "Record the verdict.", "parameters": schema}
        return {
            "tools": [{"type": "function", "function": function}],
            "tool_choice": {"type": "function", "function": {"name": _VERDICT}},
        }
    if structured == "schema":
        closed = schema | {"additionalProperties": False}
        named = {"name": _VERDICT, "strict": True, "schema": closed}
        return {"response_format": {"type": "json_schema", "json_schema": named}}
    return {}
