"""Spells a text and its transcript alike, wherever both stand for the same speech."""

import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

import regex

_NOT_SPOKEN = regex.compile(r"[^\p{L}\p{M}\p{N}]")
_NUMBER = regex.compile(r"\d{1,3}(?:,\d{3}){1,4}(?!\d)|\d{1,15}")
_FULL_HOUR = regex.compile(r"(?<=\d):00\b|\bo['’]clock\b")


def letters_of(text: str) -> str:
    """Spacing and punctuation are Whisper's choice, not the speaker's. Vowel signs are letters."""
    return _NOT_SPOKEN.sub("", unicodedata.normalize("NFC", text)).lower()


def comparable(text: str, heard: str, language: str) -> tuple[str, str]:
    if language == "en":
        # It would drop what stands in brackets, which a voice reads out.
        plain = (regex.sub(r"[()\[\]<>]", " ", _FULL_HOUR.sub("", own)) for own in (text, heard))
        text, heard = (_english()(own.replace("’", "'")) for own in plain)
        return letters_of(text), letters_of(heard)
    return _with_number_words(text, heard, language), _with_number_words(heard, text, language)


@cache
def _english() -> Callable[[str], str]:
    """The normaliser of Whisper's own paper."""
    from whisper_normalizer.english import EnglishTextNormalizer

    return EnglishTextNormalizer()


def _with_number_words(text: str, other: str, language: str) -> str:
    """A number may have several readings, as 25 has in Korean. The other text says which."""
    others = letters_of(other)

    def in_words(number: regex.Match[str]) -> str:
        if not (speller := _speller(language)):
            return number[0]
        spelt = speller.format_number(int(number[0].replace(",", "")))
        readings = sorted(map(letters_of, spelt.text_by_ruleset.values()), key=len, reverse=True)
        is_in_digits = number[0] in _NUMBER.findall(other)
        return next((own for own in readings if own in others and not is_in_digits), spelt.text)

    return letters_of(_NUMBER.sub(in_words, text))


@cache
def _speller(language: str) -> Any:
    """By the rules of Unicode's CLDR. None for a language that they lack."""
    from unicode_rbnf import RbnfEngine

    is_known = language in RbnfEngine.get_supported_languages()
    return RbnfEngine.for_language(language) if is_known else None
