"""The calls that have a voice say a text, or a dialogue."""

from collections.abc import Sequence

from emo_assets.calls.call import Call, Phase
from emo_assets.records import Part, Request, Turn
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
    names: Sequence[str] = voice.voices or []
    parts: tuple[Part, ...] = (text,)
    options: dict[str, str | float]
    match voice:
        case engines.ModelVoice():
            names = names or (_QWEN_VOICES if engine.kind == "qwen-omni" else [])
            reader = study.models[voice.model]
            parts = fill(
                study.prompt(reader, "read_aloud"), {"text": text, "tone": tone.instruction}
            )
            options = reader.request_options
        case engines.Espeak():
            code = study.wording.code
            names = names or study.wording.voices.get("espeak") or [f"{code}+m3", f"{code}+f3"]
            options = {"pitch": tone.pitch, "rate": tone.rate}
        case engines.Piper():
            names = names or study.wording.voices["piper"]
            options = {"rate": tone.rate}
        case engines.Supertonic():
            options = {"rate": tone.rate, **study.wording.request_options}
        case _:
            options = {"instruction": tone.instruction}
    if names:
        options["voice"] = names[speaker % len(names)]
    return Call(owner, engine, Request("speak", parts, True, options), phase=phase)


def audible_turns(turns: Sequence[Turn]) -> list[Turn]:
    """A turn such as "..." has no sound."""
    return [turn for turn in turns if any(character.isalnum() for character in turn.text)]


def read_dialogue(
    study: Study, owner: str, voice: engines.Voice, turns: Sequence[Turn], tone: Tone
) -> list[Call]:
    """A call for each turn, or one for all from a voice that can speak a whole dialogue."""
    speakers = list(dict.fromkeys(turn.speaker for turn in turns))
    calls = [
        read_aloud(study, owner, voice, turn.text, speakers.index(turn.speaker), tone)
        for turn in audible_turns(turns)
    ]
    if len(calls) < 2 or not getattr(voice, "whole_dialogue", False):
        return calls
    texts = tuple(call.request.text for call in calls)
    voices = [call.request.options["voice"] for call in calls]
    request = Request("speak", texts, True, {"instruction": tone.instruction, "voices": voices})
    return [Call(owner, voice, request, phase=Phase.SPEAK)]
