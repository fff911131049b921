"""Whether Whisper can make out each stimulus and each spoken reply."""

from dataclasses import replace

from emo_assets.audio import load_clip
from emo_assets.judging import speech_faults
from emo_assets.records import digest
from emo_assets.steps.answers import Answers
from emo_assets.steps.cells import Blocked, SpeechCheck
from emo_assets.steps.speech import transcribe
from emo_assets.study.engines import Whisper

STIMULUS = "(stimuli)"


def measured(answers: Answers, ears: Whisper, check: SpeechCheck, text: str) -> SpeechCheck:
    if (speech := check.audio) is None:
        return check
    try:
        [heard] = transcribe(answers, "intelligibility", ears, [speech])
    except Blocked as blocked:
        return replace(check, state=blocked.state)
    signal = answers.store.derive(
        digest("signal", speech.sha256),
        lambda: speech_faults.signal_faults(load_clip(speech.path)),
    )
    measures = signal | {
        "character_error_rate": speech_faults.character_error_rate(text, heard),
        "stops_early": speech_faults.stops_early(text, heard, speech.seconds or 0),
    }
    return replace(check, heard=heard, measures=measures)
