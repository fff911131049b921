"""Tells a model's reasoning from its answer, where a server sends both as one text."""

import json
import re
from typing import NamedTuple

_TAG = r"(?:think|thinking|thought|seed:think)"
# gpt-oss's channels come whole, or with their special tokens removed.
_OPENS = (
    rf"<{_TAG}>|\[THINK\]|<\|channel>thought|◁think▷"
    r"|(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>|\Aanalysis(?=(?-i:[A-Z가-힣]))"
)
_CLOSES = (
    rf"</{_TAG}>|\[/THINK\]|<channel\|>|◁/think▷|assistantfinal"
    r"|(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final[^<]*(?:<\|constrain\|>[^<]*)?"
    r"<\|message\|>"
)
_MARKER = re.compile(rf"(?P<opens>{_OPENS})|{_CLOSES}", re.IGNORECASE)
_END_OF_TURN = re.compile(r"<\|(?:return|end)\|>\s*\Z")


class Separated(NamedTuple):
    answer: str
    reasoning: str = ""
    # The text ended inside its reasoning.
    is_unfinished: bool = False


def separate_reasoning(text: str) -> Separated:
    text = text.strip()
    # Structured output holds no reasoning, though a judge's reason may quote a tag.
    if not _MARKER.search(text) or (text.startswith("{") and _is_json(text)):
        return Separated(text)
    answer: list[str] = []
    reasoning: list[str] = []
    is_inside, position = False, 0
    for marker in _MARKER.finditer(text):
        (reasoning if is_inside else answer).append(text[position : marker.start()])
        if not marker["opens"] and not is_inside:
            # The chat template opened it in the prompt, so all that came before was reasoning.
            reasoning, answer = reasoning + answer, []
        is_inside, position = bool(marker["opens"]), marker.end()
    (reasoning if is_inside else answer).append(_END_OF_TURN.sub("", text[position:]))
    thoughts = "\n".join(filter(None, (piece.strip() for piece in reasoning)))
    return Separated("".join(answer).strip(), thoughts, is_inside)


def _is_json(text: str) -> bool:
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    return True
