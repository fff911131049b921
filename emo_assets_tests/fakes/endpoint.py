"""A loopback server that speaks OpenAI's protocol, with planted models and judges.

The request's `model` chooses the behaviour. Contestants: `good` and `weak`, and `hoarse`, which
says what `good` would in the voice of `weak`. Judges: `faithful`, `first`, `random`, `longer`.
"""

import base64
import email
import hashlib
import io
import json
import re
import sys
import threading
import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import soundfile
import soxr

RATE = 24_000
GOOD, WEAK = "정말 마음이 쓰였겠다", "그렇구나, 그런데 오늘 날씨 얘기를 좀 해 보자"
MODELS = ["good", "weak", "hoarse", "faithful", "first", "random", "longer", "voice"]
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


@dataclass
class Response:
    body: bytes | dict
    status: int = 200
    headers: dict = field(default_factory=dict)
    # Promise the whole body, send this many bytes, and hang up.
    cut_at: int | None = None
    # Send the body a byte at a time, with this many seconds between.
    drip: float = 0
    # In place of its single bytes.
    pieces: list | None = None
    # Promise more than the body, and keep the connection open.
    lingers: bool = False


@dataclass
class Call:
    path: str
    body: dict
    headers: dict
    at: float

    @property
    def model(self):
        return self.body.get("model")

    @property
    def parts(self):
        content = self.body["messages"][-1]["content"] if "messages" in self.body else []
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    @property
    def text(self):
        return self.body.get("input") or "".join(part.get("text", "") for part in self.parts)

    @cached_property
    def sounds(self):
        encoded = (part["input_audio"]["data"] for part in self.parts if "input_audio" in part)
        return [base64.b64decode(data) for data in encoded]

    @property
    def task(self):
        if "messages" not in self.body or "aloud" in self.text:
            return "speak"
        if "Reply 1:" in self.text:
            return "judge"
        if "whole number from 1 to 5" in self.text:
            return "score"
        return "classify" if "기쁨, 슬픔" in self.text or "하나를 골라" in self.text else "respond"

    @cached_property
    def digest(self):
        return short_hash(json.dumps([self.model, self.parts, self.body.get("input")]))


def short_hash(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def wav_of(samples, rate=RATE):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, format="WAV", subtype="PCM_16")
    return buffer.getvalue()


def noise(seed, seconds=0.3):
    generator = np.random.default_rng(int(short_hash(seed), 16))
    return generator.integers(-8000, 8000, round(seconds * RATE), dtype=np.int16)


def time_to_say(text):
    """About the least that is not taken for speech that stops early."""
    return 0.1 + len(re.findall("[가-힣]", text)) / 12 + len(re.findall("[A-Za-z]", text)) / 25


def _voiceprint(samples, rate):
    opening = soxr.resample(samples[: rate // 100].astype(np.float32), rate, 16_000)[16:112]
    return round(len(samples) / rate, 2), opening / (np.linalg.norm(opening) or 1)


def b64(data):
    return base64.b64encode(data).decode()


def completion(text, wav=None, finish="stop", **extra):
    message = {"role": "assistant", "content": text, **extra}
    if wav is not None:
        message |= {"content": None, "audio": {"data": b64(wav), "transcript": text}}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return Response({"id": "1", "model": "planted", "choices": [choice], "usage": USAGE})


def event_stream(*events, done=True):
    lines = [f"data: {json.dumps(event)}\n\n" for event in events] + ["data: [DONE]\n\n"] * done
    return Response("".join(lines).encode(), headers={"Content-Type": "text/event-stream"})


def error(status, code="", **headers):
    return Response({"error": {"code": code, "message": code}}, status, headers)


def _as_openai_refuses(call):
    hears = any("input_audio" in part for part in call.parts)
    has_audio = hears or "audio" in call.body.get("modalities", [])
    if "tools" in call.body and not has_audio and call.body.get("reasoning_effort") != "none":
        return "This model takes no function tools here while it reasons."
    if call.model.startswith("gpt-audio") and not has_audio:
        return "This model requires that either input content or output modality contain audio."
    return None


def _as_served(response, call):
    """A completion names the model that was asked for, and counts the media that it got."""
    if not isinstance(response.body, dict) or response.body.get("model") != "planted":
        return response
    body = response.body | {"model": call.model}
    if body.get("usage") is USAGE and (n_media := sum("text" not in part for part in call.parts)):
        counts = ("prompt_tokens", "total_tokens")
        body["usage"] = USAGE | {name: USAGE[name] + 50 * n_media for name in counts}
    return replace(response, body=body)


class Endpoint:
    def __init__(self, latency=0.0, keep_calls=True):
        self.latency = latency
        self.calls = []
        self.n_calls = 0
        self.first_call_at = None
        # Given a call, a Response in place of the planted one, or None.
        self.override = lambda call: None
        self._keep_calls = keep_calls
        self._by_last_turn = {}
        self._true_replies = {}
        self._spoken = {}
        self._counting = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def learn(self, pool):
        """The truth that `good` classifies by and `faithful` judges by."""
        for sample in pool:
            texts = [turn if isinstance(turn, str) else turn["text"] for turn in sample["turns"]]
            gold = sample["category"]
            self._by_last_turn[texts[-1]] = gold[-1] if isinstance(gold, list) else gold
            self._true_replies.setdefault(texts[-1], []).append(texts[-2])

    def take(self):
        """The calls since the last take."""
        calls, self.calls = self.calls, []
        return calls

    def respond(self, call):
        with self._counting:
            self.n_calls += 1
            self.first_call_at = self.first_call_at or call.at
            self.calls += [call] * self._keep_calls
        time.sleep(self.latency)
        return _as_served(self.override(call) or self.planted(call), call)

    def planted(self, call):
        if call.path.endswith("/audio/speech"):
            return Response(self.speak(call.text, 0, json.dumps(call.body), time_to_say(call.text)))
        if refusal := _as_openai_refuses(call):
            return error(400, refusal)
        if call.task == "judge":
            return self._judge(call)
        if call.task == "score":
            return self._score(call)
        if call.task == "classify":
            last_turn = re.findall(r"^\w: (.*)$", call.text, re.MULTILINE)[-1:] or [""]
            truth = self._by_last_turn.get(last_turn[0]) if call.model == "good" else None
            return completion(f"정답은 {truth or '슬픔'}입니다.")
        text = (
            f"{WEAK if call.model == 'weak' else GOOD} {call.digest[: 3 + ord(call.digest[7]) % 5]}"
        )
        wants_speech = "audio" in call.body.get("modalities", [])
        seconds = time_to_say(call.text.rpartition("\n\n")[2]) if call.task == "speak" else None
        speech = self.speak(text, call.model == "good", seconds=seconds) if wants_speech else None
        return completion(text, speech)

    def speak(self, text, charm, seed="", seconds=None):
        samples = noise(f"{text}{charm}{seed}", seconds or 0.1 + len(text) / 100)
        length, opening = _voiceprint(samples, RATE)
        self._spoken.setdefault(length, {})[opening.tobytes()] = opening, (text, charm)
        return wav_of(samples)

    def _recognised(self, samples, rate):
        """At any level and rate. A clip that was never spoken here is padded or degraded."""
        length, opening = _voiceprint(samples, rate)
        known = list(self._spoken.get(length, {}).values())
        return next((said for other, said in known if opening @ other > 0.99), ("", -9))

    def _judge(self, call):
        if sounds := call.sounds:
            clips = [soundfile.read(io.BytesIO(sound), dtype="int16") for sound in sounds]
            replies = [self._recognised(*clip) for clip in clips]
            lengths = [len(samples) / rate for samples, rate in clips]
        else:
            found = re.search(r"Reply 1:\n(.*)\n\nReply 2:\n(.*)\n\nAnswer", call.text, re.DOTALL)
            replies = [(text, 0) for text in found.groups()]
            lengths = [len(text) for text in found.groups()]
        first, second = {
            "faithful": [self._merit(text, call.text) + charm for text, charm in replies],
            "first": (1, 0),
            "random": (int(call.digest, 16) % 2, 0.5),
            "longer": lengths,
        }[call.model]
        verdict = "tie" if first == second else "1" if first > second else "2"
        return _on_every_axis(call, verdict)

    def _score(self, call):
        """`faithful` goes by merit, and every other judge gives 4."""
        if call.sounds:
            text, charm = self._recognised(
                *soundfile.read(io.BytesIO(call.sounds[0]), dtype="int16")
            )
        else:
            text, charm = re.search(r"Reply:\n(.*)\n\nAnswer", call.text, re.DOTALL)[1], 0
        score = max(1, 1 + self._merit(text, call.text) + charm)
        return _on_every_axis(call, score if call.model == "faithful" else 4)

    def _merit(self, reply, prompt):
        if "그러니까 내 말은" in reply:
            return -1
        if reply.startswith((GOOD, WEAK)):
            return 3 if reply.startswith(GOOD) else 1
        return 2 * any(turn in prompt for turn in self._true_replies.get(reply, []))


def _on_every_axis(call, choice):
    axes = re.findall(r"^- (\w+):", call.text, re.MULTILINE)
    ruling = json.dumps({"reason": f"planted {choice}"} | dict.fromkeys(axes, choice))
    if "tools" in call.body:
        return completion(None, tool_calls=[{"function": {"arguments": ruling}}])
    return completion(ruling)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """Clients are killed on purpose; anything else is a bug in this fake."""
        if not isinstance(sys.exception(), ConnectionError | json.JSONDecodeError):
            super().handle_error(request, client_address)


def _form_fields(kind, body):
    form = email.message_from_bytes(f"Content-Type: {kind}\n\n".encode() + body)
    fields = {}
    for part in form.get_payload():
        value = part.get_payload(decode=True)
        name = part.get_param("name", header="content-disposition")
        fields[name] = value if part.get_filename() else value.decode()
    return fields


def _handler(endpoint):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            listing = Response({"data": [{"id": name} for name in MODELS]})
            call = Call(self.path, {}, dict(self.headers), time.monotonic())
            self._send(endpoint.override(call) or listing)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            kind = self.headers["Content-Type"]
            body = _form_fields(kind, body) if kind.startswith("multipart") else json.loads(body)
            headers = {name.lower(): value for name, value in self.headers.items()}
            self._send(endpoint.respond(Call(self.path, body, headers, time.monotonic())))

        def _send(self, response):
            body = response.body
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(response.status)
            for name, value in ({"Content-Type": "application/json"} | response.headers).items():
                self.send_header(name.replace("_", "-"), str(value))
            self.send_header("Content-Length", str(len(body) + response.lingers))
            self.end_headers()
            dripped = response.pieces or (bytes([byte]) for byte in body)
            for piece in dripped if response.drip else [body[: response.cut_at]]:
                self.wfile.write(piece)
                time.sleep(response.drip)
            self.close_connection = response.cut_at is not None

        def log_message(self, *_):
            pass

    return Handler
