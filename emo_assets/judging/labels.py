"""Finds the one category that a Korean reply names."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

from emo_assets.records import UNPARSED

_HANJA = {"정": "情", "한": "恨"}
_THINKING = re.compile(r"<think>.*?(</think>|$)", re.DOTALL)
_MARKUP = r"[\s*_`'\"“”‘’「」\[\]()<>]*"
# What may follow a one-syllable label. 도, 가 and 다 are left out: 정도, 한가, 한다.
_ENDING = (
    r"(?:입니다|이다|이에요|이예요|이요|이야|이네요|이죠|이지요|이었\w*|이겠\w*|이라\w*|이란|이고|이며"
    r"|이지|이지만|이네|이구나|이잖\w*|이니까|이나|인\w*|일|임|으로\w*|에\w*|보다\w*|이|은|을|과)?"
)
# 한 and 정 before another word are usually "one" and "really", unless it is one of these.
_NEXT_WORD = r"또는|혹은|아니면|그리고|및|입니다|이다|이라|같|쪽|중|아닌|아니"
_NEGATED = re.compile(
    rf"{_MARKUP}(?:\([^)]*\))?(?:(?:이|가|은|는|도)?\s*(?:아니(?!면)|아닌|아닙|아님|아냐|없)"
    r"|(?:이라기|라기)?\s*보다)"
)
_ANSWER_CUE = re.compile(
    rf"(?:정답|답변|답|결론|answer)(?:은|는| is)?{_MARKUP}:?{_MARKUP}$", re.IGNORECASE
)
_LIST_GAP = re.compile(
    rf"{_MARKUP}(?:[,/·&+]|과|와|이나|나|또는|혹은|아니면|그리고|및|or|and)?{_MARKUP}"
)


def parse_label(reply: str, categories: Sequence[str]) -> str:
    """The category, or `unparsed` when the reply names none or does not choose."""
    text = _THINKING.sub("", unicodedata.normalize("NFKC", reply)).strip()
    mentions = [
        match
        for match in _pattern(tuple(categories)).finditer(text)
        if not _NEGATED.match(text, match.start() + len(match[0]))
    ]
    if len({match.lastgroup for match in mentions}) > 1:
        mentions = [m for index, m in enumerate(mentions) if _is_the_answer(text, mentions, index)]
    named = {match.lastgroup or "" for match in mentions}
    return categories[int(named.pop()[1:])] if len(named) == 1 else UNPARSED


def mentions_label(text: str, category: str) -> bool:
    return _pattern((category,)).search(unicodedata.normalize("NFKC", text)) is not None


def _is_the_answer(text: str, mentions: list[re.Match[str]], index: int) -> bool:
    """Among several labels: one that a cue announces, or that is alone on the first line."""
    match = mentions[index]
    if index + 1 < len(mentions):
        between = text[match.end() : mentions[index + 1].start()]
        if "\n\n" not in between and _LIST_GAP.fullmatch(re.sub(r"\([^)]*\)", "", between)):
            return False
    first_line = text.partition("\n")[0]
    stands_alone = index == 0 and re.sub(r"\W|입니다", "", first_line) == match[0]
    is_list_item = bool(re.match(r"[-•]|\* ", first_line))
    return (stands_alone and not is_list_item) or bool(_ANSWER_CUE.search(text[: match.start()]))


@cache
def _pattern(categories: tuple[str, ...]) -> re.Pattern[str]:
    others = "|".join(map(re.escape, categories))
    longest_first = sorted(enumerate(categories), key=lambda entry: -len(entry[1]))
    return re.compile(
        "|".join(f"(?P<c{index}>{_mention(label, others)})" for index, label in longest_first),
        re.IGNORECASE,
    )


def _mention(label: str, others: str) -> str:
    word = re.escape(unicodedata.normalize("NFKC", label))
    if not re.fullmatch("[가-힣]+", label):
        return rf"(?<![A-Za-z0-9]){word}(?![A-Za-z0-9])"
    if len(label) > 1:
        return word
    before_word = rf"(?![ \t]+(?!{_NEXT_WORD}|(?:{others})(?![가-힣]))[가-힣\d])"
    # 정의 alone is "definition"; 정의 감정 is the feeling of 정.
    after = rf"(?={_ENDING}(?![가-힣])|의 (?:감정|정서|마음)){before_word}"
    hanja = f"|(?<![一-鿿]){_HANJA[label]}(?![一-鿿])" if label in _HANJA else ""
    return rf"(?<![가-힣])(?<!가능한 ){word}{after}{hanja}"
