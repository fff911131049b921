"""Finds the one category that a reply chooses. Its reasoning is already removed."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import TypeAlias

import regex

from emo_assets.pool.negation import Stance, stance_on
from emo_assets.pool.word_forms import forms_of
from emo_assets.records import UNPARSED

Mention: TypeAlias = regex.Match[str]

_HANJA = {"정": "情", "한": "恨"}
_MARKUP = r"(?:[\s*_`'\"“”‘’「」\[\]()<>{}$]|\\boxed|\\text)*"
_ASIDE = r"\([^)]*\)"
_OPTION_NUMBER = r"(?:(?:\d|[A-H])(?:[.)]|번)" + _MARKUP + ")?"
# What may follow a one-syllable label. 도, 가 and 다 are left out: 정도, 한가, 한다.
_ENDING = (
    r"(?:입니다|이다|이에요|이예요|이요|이야|이네요|이죠|이지요|이었\w*|이겠\w*|이라\w*|이란|이고|이며"
    r"|이지|이지만|이네|이구나|이잖\w*|이니까|이나|인\w*|일|임|으로\w*|에\w*|보다\w*|이|은|을|과는?)?"
)
# Bare 한 and 정 before another word are usually "one" and "really", unless it is one of these.
_NEXT_WORD = r"또는|혹은|아니면|그리고|및|입니다|이다|이라|같|쪽|중|아닌|아니"
_DENIED_AFTER = re.compile(
    rf"{_MARKUP}(?:{_ASIDE})?(?:적)?(?:"
    r"(?:이|가|은|는|도)?\s*(?:아니(?!면)|아닌|아닙|아님|아냐)|(?:이라기|라기)?\s*보다"
    r"|(?:을|를)\s*넘어|(?:과|와)는?\s*(?:\w+\s+)?(?:다르|다른|다릅|달리|달라|멀|멉)"
    r"|(?:이|가|은|는|도|을|를|이?라고는?|으?로는?)?\s*(?:전혀 |크게 |거의 |별로 )?"
    r"(?:(?:느끼|느껴지|드러나|나타나|보이|맞|이)지[는도]?\s*(?:않|못)|없|(?:보|하)기[는가]? 어렵))"
)
# Scripts that put no space between words, or in Hangul's case before a particle.
_UNSPACED = r"\p{Hangul}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_IN_A_WORD = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]"
_LIST_GAP = re.compile(
    rf"{_MARKUP}(?:[,/·&+]|과|와|이나|나|또는|혹은|아니면|그리고|및|or|and|nor)?{_MARKUP}"
)


def _cue(words: str) -> re.Pattern[str]:
    said = rf"(?:{words})(?:은|는| is)?{_MARKUP}[:：]?{_MARKUP}{_OPTION_NUMBER}$"
    return re.compile(said, re.IGNORECASE)


_ANNOUNCES_ANSWER = _cue(r"정답|답변|(?<![가-힣])답|결론|answer|label")
_NAMES_EMOTION = _cue(r"감정|emotion")
# No cue is longer, and a long reply must not be searched again for each mention.
_CUE_CHARACTERS = 60


def parse_label(reply: str, categories: Sequence[str]) -> str:
    """The category, or `unparsed` when the reply names none or does not choose.

    The strongest kind of evidence that the reply has decides, and must name one category.
    """
    text = unicodedata.normalize("NFKC", reply).strip()
    stances = [(group, _stance(text, group)) for group in _lists(text, categories)]
    stances = [(group, stance) for group, stance in stances if stance != "denied"]
    plain = [group for group, stance in stances if stance == "plain"]
    for evidence in (
        [group for group in plain if _follows(_ANNOUNCES_ANSWER, text, group)],
        [group for group in plain if _stands_alone(text, group)],
        [group for group in plain if _follows(_NAMES_EMOTION, text, group)],
        # One that may be denied is no choice, and still stands against any other.
        [group for group, _ in stances if plain],
    ):
        if named := {mention.lastgroup or "" for group in evidence for mention in group}:
            return categories[int(named.pop()[1:])] if len(named) == 1 else UNPARSED
    return UNPARSED


def category_in(reply: str, names: Mapping[str, str]) -> str:
    """`names` has each category as the prompt called it."""
    by_name = {name: category for category, name in names.items()}
    return by_name.get(parse_label(reply, list(by_name)), UNPARSED)


def mentions_label(text: str, category: str) -> bool:
    return _pattern((category,)).search(unicodedata.normalize("NFKC", text)) is not None


def _lists(text: str, categories: Sequence[str]) -> Iterator[list[Mention]]:
    """Mentions, with those of "A, B or C" together: a cue or a denial is about them all."""
    group: list[Mention] = []
    for mention in _pattern(tuple(categories)).finditer(text):
        if group:
            gap = re.sub(_ASIDE, "", text[group[-1].end() : mention.start()])
            if "\n" in gap or gap.count("(") > gap.count(")") or not _LIST_GAP.fullmatch(gap):
                yield group
                group = []
        group.append(mention)
    if group:
        yield group


def _stance(text: str, group: list[Mention]) -> Stance:
    if _DENIED_AFTER.match(text, group[-1].end()):
        return "denied"
    return stance_on(text, group[0].start(), group[-1].end())


def _follows(cue: re.Pattern[str], text: str, group: list[Mention]) -> bool:
    start = group[0].start()
    return bool(cue.search(text, max(0, start - _CUE_CHARACTERS), start))


def _stands_alone(text: str, group: list[Mention]) -> bool:
    """It is a whole line or sentence, apart from markup, an aside and "it is"."""
    before = re.split(r"\n|(?<=\D[.!])\s", text[: group[0].start()][-_CUE_CHARACTERS:])[-1]
    after = re.split(r"\n|[.!](?:\s|$)", text[group[-1].end() :][:200])[0]
    is_heading = ":" in after
    rest = re.sub(rf"{_ASIDE}|입니다|이다|이?에요|예요|[^\w?]|_", "", after)
    return bool(re.fullmatch(rf"#*{_MARKUP}{_OPTION_NUMBER}", before)) and not (rest or is_heading)


@cache
def _pattern(categories: tuple[str, ...]) -> regex.Pattern[str]:
    others = "|".join(map(regex.escape, categories))
    longest_first = sorted(enumerate(categories), key=lambda entry: -len(entry[1]))
    mentions = []
    for index, label in longest_first:
        forms = (_mention(form, others) for form in forms_of(label, categories))
        mentions.append(f"(?P<c{index}>{'|'.join(forms)})")
    return regex.compile("|".join(mentions), regex.IGNORECASE | regex.VERSION1)


def _mention(label: str, others: str) -> str:
    label = unicodedata.normalize("NFKC", label)
    word = r"[\s_\-]+".join(map(regex.escape, re.split(r"(?<=\w)[\s_-]+(?=\w)", label)))
    if not re.fullmatch("[가-힣]+", label):
        is_unspaced = regex.fullmatch(f"[{_UNSPACED}ー]+", label)
        return word if is_unspaced else f"(?<!{_IN_A_WORD}){word}(?!{_IN_A_WORD})"
    if len(label) > 1:
        return word
    before_word = rf"(?![ \t]+(?!{_NEXT_WORD}|(?:{others})(?![가-힣]))[가-힣\d])"
    # 정의 alone is "definition"; 정의 감정 is the feeling of 정.
    after = rf"(?={_ENDING}(?![가-힣])|의 (?:감정|정서|마음)){before_word}"
    # 아는 한 and 가능한 한 are "as far as".
    not_a_limit = r"(?<!가능한 )(?!(?<=[아있없않하]는 )한[, ])"
    hanja = f"|(?<![一-鿿]){_HANJA[label]}(?![一-鿿])" if label in _HANJA else ""
    return rf"(?<![가-힣]){not_a_limit}{word}{after}{hanja}"
