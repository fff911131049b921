"""OpenAI's Realtime API, as a model or a judge."""

from collections.abc import Sequence
from typing import Any, Literal

import pybase64

from emo_assets.audio import load_clip
from emo_assets.providers.asking import verdict_function
from emo_assets.providers.base import CallFailed
from emo_assets.providers.engine import Site
from emo_assets.providers.http_client import only_these_headers
from emo_assets.providers.network import own_headers
from emo_assets.providers.session import Recording, Session, SessionEndpoint
from emo_assets.records import Part, Request

# The only rate that it takes.
_PCM = {"type": "audio/pcm", "rate": 24_000}
# Without any, the server adds instructions of its own, on how warm to sound among other things.
_INSTRUCTIONS = "Do what the user asks."


class RealtimeEndpoint(SessionEndpoint):
    EXTRA, MODULE = "realtime", "websockets"

    kind: Literal["openai-realtime"]

    @property
    def own_speakers(self) -> Sequence[str]:
        return "marin", "cedar"

    def connect(self, site: Site) -> "RealtimeSession":
        return RealtimeSession(self)


class RealtimeSession(Session):
    def __init__(self, endpoint: RealtimeEndpoint) -> None:
        super().__init__(endpoint)
        import httpx2
        import openai

        # It makes no HTTP request, so it need not look for a proxy or load certificates.
        unused = httpx2.AsyncClient(transport=httpx2.AsyncBaseTransport())
        self._sdk = openai.AsyncOpenAI(api_key=self.key, base_url=endpoint.host, http_client=unused)
        bearer = {"Authorization": f"Bearer {self.key}"} if endpoint.key_variable else {}
        self._headers = only_these_headers(self._sdk, bearer | own_headers(endpoint))

    async def converse(self, request: Request, recording: Recording) -> None:
        item: Any = {"type": "message", "role": "user", "content": list(map(_part, request.parts))}
        async with self._sdk.realtime.connect(
            model=self.endpoint.model,
            extra_query=self.endpoint.query,
            extra_headers=self._headers,
            websocket_connection_options=self.socket_options,
        ) as connection:
            # If the settings are refused, nothing must be asked under the server's own.
            await connection.session.update(session=self._settings(request))
            await self._until("session.updated", connection, recording)
            recording.begin()
            await connection.conversation.item.create(item=item)
            await connection.response.create()
            response = (await self._until("response.done", connection, recording))["response"]
            if error := (response.get("status_details") or {}).get("error"):
                raise self.refusal(error)
            if response.get("status") not in ("completed", "incomplete"):
                raise CallFailed(
                    "cut_stream", f"it ended as {response.get('status')}", passing=True
                )
            recording.is_whole = True

    async def _until(self, kind: str, connection: Any, recording: Recording) -> dict[str, Any]:
        while (event := recording.add(await connection.recv_bytes())).get("type") != kind:
            if event.get("type") == "error":
                raise self.refusal(event.get("error"))
            if event.get("type") == "response.output_audio.delta":
                recording.sounded()
        return event

    def _settings(self, request: Request) -> Any:
        voice = request.options.get("voice") or self.endpoint.speaker or "marin"
        settings: dict[str, Any] = {
            "type": "realtime",
            "instructions": request.options.get("system") or _INSTRUCTIONS,
            "output_modalities": ["audio" if request.want_audio else "text"],
            "audio": {
                "input": {"format": _PCM, "turn_detection": None},
                "output": {"format": _PCM, "voice": voice},
            },
            # Otherwise a long input loses its beginning.
            "truncation": "disabled",
        }
        if "axes" in request.options:
            settings["tools"] = [{"type": "function"} | verdict_function(request.options)]
            settings["tool_choice"] = "required"
        return settings | self.params


def _part(part: Part) -> dict[str, str]:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    if part.kind == "image":
        encoded = pybase64.b64encode_as_string(part.path.read_bytes())
        return {"type": "input_image", "image_url": f"data:image/png;base64,{encoded}"}
    samples = load_clip(part.path).at(24_000).samples
    return {"type": "input_audio", "audio": pybase64.b64encode_as_string(samples.tobytes())}
