"""The calls that turn text into speech and speech into text."""

from collections.abc import Callable, Sequence

from emo_assets.audio import Clip
from emo_assets.records import Media, Request, digest
from emo_assets.steps.answers import Answers
from emo_assets.steps.cells import Call
from emo_assets.store.store import Store
from emo_assets.study import engines
from emo_assets.study.schema import Study
from emo_assets.study.wording import NEUTRAL_TONE, Tone, fill

LISTENER = 1
_SPEAK_STAGE, _TRANSCRIBE_STAGE = 0, 1
ASK_STAGE, VOICE_STAGE = 2, 3
_QWEN_VOICES = ["Chelsie", "Ethan"]


def speech_call(
    study: Study,
    owner: str,
    voice: engines.Voice,
    text: str,
    speaker: int = LISTENER,
    tone: Tone = NEUTRAL_TONE,
    stage: int = _SPEAK_STAGE,
) -> Call:
    """Only the part of the tone that this voice can use goes in, so no other edit costs a call."""
    engine: engines.Engine = voice
    names = voice.voices
    parts: tuple[str | Media, ...] = (text,)
    options: dict[str, str | float]
    match voice:
        case engines.ModelVoice():
            engine = study.models[voice.model].engine
            names = names or (_QWEN_VOICES if engine.kind == "qwen-omni" else [])
            parts = fill(study.prompts.read_aloud, {"text": text, "tone": tone.instruction})
            options = {}
        case engines.Espeak():
            options = {"pitch": tone.pitch, "rate": tone.rate}
        case engines.Supertonic():
            options = {"rate": tone.rate}
        case _:
            options = {"instruction": tone.instruction}
    if names:
        options["voice"] = names[speaker % len(names)]
    return Call(owner, engine, Request("speak", parts, True, options), stage=stage)


def transcribe(
    answers: Answers, owner: str, ears: engines.Whisper, clips: Sequence[Media]
) -> list[str]:
    requests = (Request("transcribe", (clip,)) for clip in clips)
    calls = [Call(owner, ears, request, stage=_TRANSCRIBE_STAGE) for request in requests]
    return [answer.text for answer in answers.require_all(calls, lambda answer: answer.problem)]


def derived_clip(store: Store, recipe: Sequence[object], make: Callable[[], Clip]) -> Media:
    """Made once and kept, so that a new resampler cannot change what a paid call heard."""

    def stored() -> dict[str, object]:
        clip = make()
        return store.put_media("audio", clip.wav(), clip.seconds)

    return store.media(store.derive(digest(*recipe), stored))
