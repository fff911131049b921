"""Finds replies that say whose they are."""

import re
from collections.abc import Iterator

from emo_assets.people.ballots import PairBallot, ScoreBallot
from emo_assets.people.draw import Draw
from emo_assets.records import HUMAN
from emo_assets.study.schema import Study

# Words in a model's name that name no maker or family.
_COMMON = {"audio", "base", "chat", "flash", "instruct", "large", "latest", "mini", "model", "omni"}
_COMMON |= {"preview", "realtime", "seed", "small", "speech", "track", "turbo", "voice", "live"}
# What a family calls itself, beside the word in its model's name.
_ALSO_CALLED = {
    "kanana": "카나나 kakao 카카오",
    "hcx": "hyperclova clova 클로바 naver 네이버",
    "hyperclovax": "hyperclova clova 클로바 naver 네이버",
    "qwen": "큐원 큐웬 alibaba 알리바바 通义",
    "minicpm": "openbmb modelbest",
    "gpt": "chatgpt openai 챗지피티 챗gpt 오픈에이아이",
    "gemini": "제미나이 제미니",
    "gemma": "젬마",
}


def self_naming(draw: Draw) -> Iterator[str]:
    """A warning for each model that does."""
    texts: dict[str, set[str]] = {}
    for ballot in draw.by_key.values():
        for side in ballot.sides if isinstance(ballot, PairBallot | ScoreBallot) else ():
            texts.setdefault(side.model, set()).add(side.text or "")
    for model in sorted(texts.keys() - {HUMAN}):
        names = "|".join(map(re.escape, _names_of(draw.grid.study, model)))
        pattern = re.compile(rf"(?<![a-z])(?:{names})(?![a-z])", re.IGNORECASE)
        if found := [match[0] for text in sorted(texts[model]) if (match := pattern.search(text))]:
            yield f"{len(found)} reply(s) of {model} say '{found[0]}', so a rater can tell whose."


def _names_of(study: Study, model: str) -> list[str]:
    served = study.models[model].engine.account.rpartition("/")[2]
    words = set(re.findall("[a-z]{3,}", f"{model} {served}".lower())) - _COMMON
    return [model, *words, *(own for word in words for own in _ALSO_CALLED.get(word, "").split())]
