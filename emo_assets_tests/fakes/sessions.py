"""Stand-ins for OpenAI Realtime and Gemini Live, on loopback.

Each validates what it gets with its maker's request types, and makes its events from that maker's
response types. Both say `GOOD`, and name 기쁨.
"""

import json
import ssl
import threading
import time

import trustme
from google.genai import types as gemini
from openai.types import realtime
from pydantic import BaseModel, TypeAdapter
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from emo_assets_tests.fakes.endpoint import GOOD, b64, noise

SPEECH = noise("a reply", 0.9).tobytes()
# The middle one ends inside a sample.
CHUNKS = [SPEECH[:10_000], SPEECH[10_000:20_001], SPEECH[20_001:]]
_CLIENT_EVENT = TypeAdapter(realtime.RealtimeClientEvent)


def trusted_tls(folder, monkeypatch=None):
    """A server's context. Only with `monkeypatch` do clients know its authority."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    if monkeypatch:
        authority.cert_pem.write_to_path(folder / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(folder / "authority.pem"))
    return context


def assert_no_unknown_key(value):
    """OpenAI's types keep a key that they do not know."""
    if isinstance(value, BaseModel):
        assert not value.model_extra, value.model_extra
        value = list(vars(value).values())
    for member in value if isinstance(value, list) else []:
        assert_no_unknown_key(member)


class SessionServer:
    def __init__(self, tls=None):
        # For each session, what it was sent.
        self.sessions, self.requests, self.errors = [], [], []
        # Given the socket and the reply's events, those to send. It may close the socket.
        self.tamper = lambda socket, events: events
        self.status = None
        self._server = serve(
            self._handle, "127.0.0.1", 0, ssl=tls, process_request=self._admit, max_size=None
        )
        port = self._server.socket.getsockname()[1]
        self.url = f"https://127.0.0.1:{port}/v1beta" if tls else f"http://127.0.0.1:{port}/v1"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()
        assert self.errors == []

    def _admit(self, socket, request):
        self.requests.append(request)
        return self.status and socket.respond(self.status, "No.")

    def _handle(self, socket):
        self.sessions.append(sent := [])
        try:
            for event in self.tamper(socket, self.reply_to(socket, sent)):
                self.send(socket, event)
            socket.recv()
        except ConnectionClosed:
            pass
        except Exception as error:
            self.errors.append(error)


class Realtime(SessionServer):
    def send(self, socket, event):
        socket.send(event.to_json())

    def reply_to(self, socket, sent):
        session = realtime.RealtimeSessionCreateRequest(
            type="realtime", model="gpt-realtime-x-0101"
        )
        self.send(
            socket,
            realtime.SessionCreatedEvent(event_id="e", session=session, type="session.created"),
        )
        for kind in ("session.update", "conversation.item.create", "response.create"):
            sent.append(event := _CLIENT_EVENT.validate_json(socket.recv()))
            assert_no_unknown_key(event)
            assert event.type == kind
            if kind == "session.update":
                updated = realtime.SessionUpdatedEvent(
                    event_id="e", session=session, type="session.updated"
                )
                self.send(socket, updated)
        return self._events(sent[0].session, sent[1].item.content)

    def _events(self, session, content):
        at = {
            "event_id": "e",
            "item_id": "i",
            "response_id": "r",
            "content_index": 0,
            "output_index": 0,
        }
        text = "기쁨" if "기쁨, 슬픔" in "".join(part.text or "" for part in content) else GOOD
        events, output = [], []
        if session.tools:
            choices = dict.fromkeys(session.tools[0].parameters["required"], "1")
            call = {"name": session.tools[0].name, "arguments": json.dumps(choices)}
            output = [realtime.RealtimeConversationItemFunctionCall(**call, type="function_call")]
        elif session.output_modalities == ["text"]:
            events += [
                realtime.ResponseTextDeltaEvent(**at, delta=d, type="response.output_text.delta")
                for d in text
            ]
        else:
            said = "response.output_audio_transcript.delta"
            events += [
                realtime.ResponseAudioTranscriptDeltaEvent(**at, delta=d, type=said) for d in text
            ]
            sound = "response.output_audio.delta"
            events += [
                realtime.ResponseAudioDeltaEvent(**at, delta=b64(c), type=sound) for c in CHUNKS
            ]
        heard = 50 * sum(part.type == "input_audio" for part in content)
        usage = realtime.RealtimeResponseUsage(
            input_tokens=100 + heard,
            output_tokens=30,
            input_token_details={"audio_tokens": heard, "text_tokens": 100},
            output_token_details={"audio_tokens": 20, "text_tokens": 10},
        )
        return [*events, done("completed", output=output, usage=usage)]


def done(status, **fields):
    response = realtime.RealtimeResponse(status=status, **fields)
    return realtime.ResponseDoneEvent(event_id="e", response=response, type="response.done")


def realtime_error(code, message, kind="invalid_request_error"):
    error = realtime.RealtimeError(type=kind, code=code, message=message)
    return realtime.RealtimeErrorEvent(event_id="e", error=error, type="error")


def content(**fields):
    return gemini.LiveServerMessage(server_content=gemini.LiveServerContent(**fields))


class Live(SessionServer):
    def send(self, socket, event):
        # Google sends binary frames of indented JSON.
        socket.send(event.model_dump_json(by_alias=True, exclude_none=True, indent=2).encode())

    def reply_to(self, socket, sent):
        first = json.loads(socket.recv())
        # The SDK sends this key, and its type for the message lacks it.
        config = gemini.RealtimeInputConfig(**first["setup"].pop("realtimeInputConfig"))
        assert config.automatic_activity_detection.disabled
        sent.append(gemini.LiveClientMessage.model_validate_json(json.dumps(first)).setup)
        self.send(socket, gemini.LiveServerMessage(setup_complete={}))
        while len(sent) == 1 or sent[-1].activity_end is None:
            sent.append(gemini.LiveClientMessage.model_validate_json(socket.recv()).realtime_input)
        assert sent[1].activity_start is not None
        text = "기쁨" if "기쁨, 슬픔" in "".join(own.text or "" for own in sent[1:]) else GOOD
        blobs = (gemini.Blob(data=chunk, mime_type="audio/pcm;rate=24000") for chunk in CHUNKS)
        heard = 50 * any(own.audio for own in sent[1:])
        usage = gemini.UsageMetadata(
            prompt_token_count=100 + heard,
            response_token_count=30,
            prompt_tokens_details=[{"modality": "AUDIO", "token_count": heard}],
            response_tokens_details=[{"modality": "AUDIO", "token_count": 20}],
        )
        return [
            content(output_transcription={"text": text[:1]}),
            *(content(model_turn={"parts": [{"inline_data": blob}]}) for blob in blobs),
            content(turn_complete=True),
            content(output_transcription={"text": text[1:]}),
            gemini.LiveServerMessage(usage_metadata=usage),
        ]


def slowly(seconds):
    def tamper(socket, events):
        time.sleep(seconds)
        return events

    return tamper
