"""The local baselines, which score what they are given by a rule and write nothing."""

from typing import Literal

from emo_assets.providers.asking import Match, Question, fill
from emo_assets.providers.engine import Count, Use
from emo_assets.providers.local import Local
from emo_assets.records import Request


class Embedding(Local):
    IS_BASELINE = SCORES_FIT = True

    kind: Literal["embedding"]
    model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    batch_size: Count = 64

    def misuse(self, use: Use) -> str | None:
        return "this baseline reads no prompt. Remove prompts." if use.has_prompts else None

    def model_request(self, question: Question) -> Request:
        text = f"{question.values['situation']}{question.values['dialogue']}"
        return Request(question.task, (text,), options={"categories": dict(question.categories)})

    def judge_request(self, match: Match) -> Request:
        return Request("judge", (match.said, *match.replies), options={"axes": match.axes})


class Likelihood(Local):
    IS_BASELINE = SCORES_FIT = True

    kind: Literal["likelihood"]
    batch_size: Count = 64

    def model_request(self, question: Question) -> Request:
        blank = {**question.values, "dialogue": question.small_talk, "situation": ""}
        prompts = (*fill(question.template, question.values), *fill(question.template, blank))
        return Request(question.task, prompts, options={"categories": list(question.categories)})

    def judge_request(self, match: Match) -> Request:
        return Request("judge", (*match.openings, *match.replies), options={"axes": match.axes})


class SpeechProbe(Local):
    """Only its encoder. `pipeline/answer/fitted.py` has the head."""

    ROLES = ("model",)
    IS_BASELINE = IS_FITTED = True

    kind: Literal["probe"]
    model: str = "openai/whisper-tiny"
    batch_size: Count = 64
