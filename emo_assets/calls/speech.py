"""The calls that have a voice speak, and ears write down what they hear."""

from collections.abc import Mapping, Sequence

from emo_assets.calls.answers import Answers
from emo_assets.calls.call import Call, Phase
from emo_assets.providers.asking import Line, fill
from emo_assets.providers.engine import Engine
from emo_assets.records import Media, Request, Turn
from emo_assets.study.language import Language
from emo_assets.study.schema import Study
from emo_assets.study.wording import NEUTRAL_TONE, Tone

LISTENER = 1


def read_aloud(
    study: Study,
    entry: str,
    voice: Engine,
    text: str,
    speaker: int = LISTENER,
    tone: Tone = NEUTRAL_TONE,
    phase: Phase = Phase.SPEAK,
) -> Call:
    language = study.wording
    line = Line(
        text,
        speaker,
        tone.instruction,
        tone.pitch,
        tone.rate,
        language.code,
        language.request_options,
        usual_voices=language.voices.get(voice.kind, []),
    )
    if not voice.reader:
        return Call(entry, voice, voice.voice_request(line), phase=phase)
    reader = study.models[voice.reader]
    parts = fill(study.prompt(reader, "read_aloud"), {"text": text, "tone": tone.instruction})
    speakers = getattr(voice, "voices", None) or reader.engine.own_speakers
    request = Request("speak", parts, True, reader.request_options | line.voice_among(speakers))
    return Call(entry, reader.engine, request, phase=phase)


def audible_turns(turns: Sequence[Turn]) -> list[Turn]:
    """A turn such as "..." has no sound."""
    return [turn for turn in turns if any(character.isalnum() for character in turn.text)]


def read_dialogue(
    study: Study, entry: str, voice: Engine, turns: Sequence[Turn], tones: Mapping[str, Tone]
) -> list[Call]:
    """A call for each turn, or one for all from a voice that can speak a whole dialogue.

    `tones` is by speaker.
    """
    speakers, spoken = list(dict.fromkeys(turn.speaker for turn in turns)), audible_turns(turns)
    calls = []
    for turn in spoken:
        speaker = speakers.index(turn.speaker)
        calls.append(read_aloud(study, entry, voice, turn.text, speaker, tones[turn.speaker]))
    if len(calls) < 2 or not voice.speaks_whole_dialogues:
        return calls
    instructions = [tones[turn.speaker].instruction for turn in spoken]
    options: dict[str, object] = {"voices": [call.request.options["voice"] for call in calls]}
    if len(set(instructions)) > 1:
        options["instructions"] = instructions
    else:
        options["instruction"] = instructions[0]
    request = Request("speak", tuple(call.request.text for call in calls), True, options)
    return [Call(entry, voice, request, phase=Phase.SPEAK)]


def transcribe(
    answers: Answers, entry: str, ears: Engine, clips: Sequence[Media], language: Language
) -> list[str]:
    requests = (Request("transcribe", (clip,), options=language.request_options) for clip in clips)
    calls = [Call(entry, ears, request, phase=Phase.TRANSCRIBE) for request in requests]
    return [answer.text for answer in answers.require_all(calls, lambda answer: answer.problem)]
