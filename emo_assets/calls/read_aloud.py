"""The call that has a voice say a text."""

from emo_assets.calls.call import Call, Phase
from emo_assets.records import Part, Request
from emo_assets.study import engines
from emo_assets.study.schema import Study
from emo_assets.study.wording import NEUTRAL_TONE, Tone, fill

LISTENER = 1
_QWEN_VOICES = ["Chelsie", "Ethan"]


def read_aloud(
    study: Study,
    owner: str,
    voice: engines.Voice,
    text: str,
    speaker: int = LISTENER,
    tone: Tone = NEUTRAL_TONE,
    phase: Phase = Phase.SPEAK,
) -> Call:
    """Only the part of the tone that this voice can use goes in, so no other edit costs a call."""
    engine = study.answering(voice)
    names = voice.voices
    parts: tuple[Part, ...] = (text,)
    options: dict[str, str | float]
    match voice:
        case engines.ModelVoice():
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
    return Call(owner, engine, Request("speak", parts, True, options), phase=phase)
