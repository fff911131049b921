"""Gemini's Live API. It always speaks, so its text is the transcript of its speech.

It cannot judge: its streams of text and speech keep no order between them, so two clips would
lose their labels.
"""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

from pydantic import field_validator

from emo_assets.audio import load_clip
from emo_assets.providers.base import CallFailed, Stopped
from emo_assets.providers.engine import Site
from emo_assets.providers.network import own_headers
from emo_assets.providers.session import Recording, Session, SessionEndpoint
from emo_assets.records import Part, Request

_RATE = 16_000
# The transcript's end and the usage may follow the end of the turn.
_LINGER_SECONDS = 0.5


class LiveEndpoint(SessionEndpoint):
    ROLES = ("model",)
    EXTRA, MODULE = "gemini", "google.genai"

    kind: Literal["gemini-live"]
    base_url: str = "https://generativelanguage.googleapis.com/v1beta"

    @field_validator("base_url")
    @classmethod
    def _suits_the_sdk(cls, url: str) -> str:
        if not url.startswith("https://") or url.count("/") < 3 or "?" in url:
            raise ValueError("takes an https address that ends in its version, such as /v1beta.")
        return url

    @property
    def own_speakers(self) -> Sequence[str]:
        return "Kore", "Puck"

    @property
    def listing_url(self) -> str:
        return f"{self.host}/openai"

    def connect(self, site: Site) -> "LiveSession":
        return LiveSession(self)


class LiveSession(Session):
    def __init__(self, endpoint: LiveEndpoint) -> None:
        super().__init__(endpoint)
        from google import genai

        try:
            genai.types.LiveConnectConfig(**self.params)
        except ValueError as error:
            raise Stopped("bad_params", f"params: {' '.join(str(error).split())[:300]}") from None
        address, _, version = endpoint.host.rpartition("/")
        options = genai.types.HttpOptions(
            base_url=address,
            api_version=version,
            headers=own_headers(endpoint),
            async_client_args=self.socket_options,
        )
        self._sdk = genai.Client(api_key=self.key, vertexai=False, http_options=options)

    def decoder(self, request: Request) -> str:
        return "gemini-live" if request.want_audio else "gemini-live/text"

    async def converse(self, request: Request, recording: Recording) -> None:
        from websockets.exceptions import ConnectionClosedOK

        inputs = [own for part in request.parts for own in _inputs(part)]
        live = self._sdk.aio.live
        async with live.connect(model=self.endpoint.model, config=self._setup(request)) as session:
            recording.begin()
            for own in ({"activity_start": {}}, *inputs, {"activity_end": {}}):
                await session.send_realtime_input(**own)
            # The SDK has no way to give an event unparsed.
            socket: Any = session._ws
            while not self._ends_turn(recording.add(await socket.recv(decode=False)), recording):
                pass
            with suppress(TimeoutError, ConnectionClosedOK):
                while True:
                    # Before its usage, a drop may have cost the transcript its end.
                    recording.is_whole = b"usageMetadata" in recording.body
                    recording.add(
                        await asyncio.wait_for(socket.recv(decode=False), _LINGER_SECONDS)
                    )
            recording.is_whole = True

    def _ends_turn(self, event: dict[str, Any], recording: Recording) -> bool:
        if "error" in event:
            raise self.refusal(event["error"])
        content = event.get("serverContent", {})
        if content.get("interrupted"):
            raise CallFailed("cut_stream", "the model was interrupted", passing=True)
        if any("inlineData" in part for part in content.get("modelTurn", {}).get("parts", [])):
            recording.sounded()
        status = content.get("interactionStatus")
        is_over = content.get("turnComplete") and status != "IN_PROGRESS"
        return bool(is_over or (status == "IDLE" and b"turnComplete" in recording.body))

    def _setup(self, request: Request) -> Any:
        voice = request.options.get("voice") or self.endpoint.speaker or "Kore"
        setup = {
            "response_modalities": ["AUDIO"],
            "speech_config": {"voice_config": {"prebuilt_voice_config": {"voice_name": voice}}},
            "system_instruction": request.options.get("system"),
            "output_audio_transcription": {},
            # Otherwise the pause between two turns would end the input.
            "realtime_input_config": {"automatic_activity_detection": {"disabled": True}},
        }
        return setup | self.params

    def close(self) -> None:
        self._sdk.close()


def _inputs(part: Part) -> Iterator[dict[str, Any]]:
    if isinstance(part, str):
        yield {"text": part}
    elif part.kind == "image":
        yield {"video": {"data": part.path.read_bytes(), "mime_type": "image/png"}}
    else:
        samples = load_clip(part.path).at(_RATE).samples
        for start in range(0, len(samples), _RATE):
            second = samples[start : start + _RATE].tobytes()
            yield {"audio": {"data": second, "mime_type": f"audio/pcm;rate={_RATE}"}}
