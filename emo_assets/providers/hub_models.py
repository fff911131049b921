"""Chat models and Whisper, as transformers loads them."""

from typing import Literal

from pydantic import JsonValue

from emo_assets.providers.asking import SCORES, Assessment, Match, fill
from emo_assets.providers.dialects import known_hearing_limit
from emo_assets.providers.engine import CANNOT_SPEAK, Count, Positive, Use
from emo_assets.providers.local import Local
from emo_assets.records import Request


class Transformers(Local):
    DECISIVE = (*Local.DECISIVE, "processor_params", "template_options")

    kind: Literal["transformers"]
    processor_params: dict[str, JsonValue] = {}
    template_options: dict[str, JsonValue] = {}
    max_audio_seconds: Positive | None = None
    batch_size: Count = 24

    @property
    def hearing_limit(self) -> float | None:
        return self.max_audio_seconds or known_hearing_limit(self.model)

    def misuse(self, use: Use) -> str | None:
        return CANNOT_SPEAK if use.speaks else None

    def judge_request(self, match: Match) -> Request:
        # The axis comes last, so that all of a call's questions share every token before it.
        ask = "\n\nAnswer 1, 2 or tie. Which reply is better on {}?"
        options = {**match.options, "questions": {name: ask.format(name) for name in match.axes}}
        return Request("judge", fill(match.template, match.values), options=options)

    def score_request(self, assessment: Assessment) -> Request:
        ask = "\n\nAnswer with one digit from 1 to 5. What is its score on {}?"
        questions = {name: ask.format(name) for name in assessment.axes}
        options = {**assessment.options, "questions": questions, "choices": SCORES}
        return Request("judge", fill(assessment.template, assessment.values), options=options)


class Whisper(Local):
    ROLES = ("ears",)

    kind: Literal["whisper"] = "whisper"
    batch_size: Count = 12
