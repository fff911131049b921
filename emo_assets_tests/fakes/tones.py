"""A voice whose tones differ in pitch, and models and judges that hear it or do not.

Contestants: `listener` follows the tone, and `reader` goes by the length of the words. Judges:
`attentive` prefers the reply that names the tone which it is told.
"""

import io
import json
import re

import numpy as np
import soundfile

from emo_assets.study.wording import TONES
from emo_assets_tests.fakes.endpoint import (
    RATE,
    Response,
    completion,
    short_hash,
    time_to_say,
    wav_of,
)

PITCHES = {"중립": 150, "기쁨": 260, "슬픔": 100, "분노": 200}


def hum(hertz, seconds, seed=""):
    """With overtones, and a little higher or lower for each seed."""
    hertz *= 1 + int(short_hash(seed), 16) % 100 / 3_000
    phase = 2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE
    return wav_of(sum(np.sin(n * phase) / n**2 for n in range(1, 9)) / 4)


def heard(sound):
    """The tone of its opening, and its length in samples."""
    samples, rate = soundfile.read(io.BytesIO(sound))
    hertz = np.abs(np.fft.rfft(samples[: rate // 10], rate)).argmax()
    return min(PITCHES, key=lambda tone: abs(PITCHES[tone] - hertz)), len(samples)


def with_tones(lab):
    lab.hosted_voice()
    lab.endpoint.override = respond
    return lab


def respond(call):
    if call.task == "speak":
        told = (tone for tone in PITCHES if TONES[tone].instruction == call.body["instructions"])
        return Response(hum(PITCHES[next(told, "중립")], time_to_say(call.text), call.text))
    if call.model == "attentive":
        told = re.search(r"tone of voice: (\w+)", call.text)[1]
        first, second = (
            told in reply for reply in call.text.split("Reply 1:")[1].split("Reply 2:")
        )
        return completion(json.dumps({"tone": "tie" if first == second else "1" if first else "2"}))
    if call.model not in ("listener", "reader"):
        return None
    tone, length = heard(call.sounds[0]) if call.sounds else ("중립", 0)
    named = (
        tone if call.model == "listener" else list(PITCHES)[int(short_hash(str(length)), 16) % 4]
    )
    if call.task == "classify":
        return completion(named)
    text = f"{named} 같네 {length}"
    speaks = "audio" in call.body.get("modalities", [])
    return completion(text, hum(PITCHES[named], 0.6, text) if speaks else None)
