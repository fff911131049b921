"""The calls that have Whisper write down what it hears."""

from collections.abc import Sequence

from emo_assets.calls.answers import Answers
from emo_assets.calls.call import Call, Phase
from emo_assets.providers.engine import Engine
from emo_assets.records import Media, Request
from emo_assets.study.languages import Language


def transcribe(
    answers: Answers, owner: str, ears: Engine, clips: Sequence[Media], language: Language
) -> list[str]:
    requests = (Request("transcribe", (clip,), options=language.request_options) for clip in clips)
    calls = [Call(owner, ears, request, phase=Phase.TRANSCRIBE) for request in requests]
    return [answer.text for answer in answers.require_all(calls, lambda answer: answer.problem)]
