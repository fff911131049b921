"""Whether a reply denies a label that it names, in languages other than Korean.

Only English is understood. In the others a negation near a label is enough to refuse the reply.
"""

from typing import Literal

import regex

Stance = Literal["plain", "denied", "doubtful"]

_NOT = (
    r"not|no|non|never|neither|nor|none|cannot|without|hardly|barely|than|unlike|\w+n['’]t"
    r"|instead of|far from|free (?:of|from)|(?:lack|lacks|absence|devoid) of|lacks|anything but"
    r"|opposite of|rules? out|as opposed to"
)
# What may stand between a denial and its label: "does not really show any sign of anger".
_BETWEEN = (
    r"a|an|any|the|of|to|be|as|so|it|is|she|he|they|that|much|very|too|at|all|like|really|quite"
    r"|exactly|necessarily|particularly|real|true|clear|strong|signs?|traces?|hints?|sense|think"
    r"|(?:feel|express|show|seem|sound|appear|convey|indicate|suggest|look)(?:s|ing|ed)?|felt"
)
_UNSURE = r"whether|if|unsure|unclear|uncertain|unlikely|doubt|doubtful|little|less"
_ELSEWHERE = (
    r"pas|aucune?|sans|ni|jamais|nicht|kein\w*|ohne|weder|nie|sin|nunca|não|sem|nem|senza|niet|geen"
    r"|не|нет|ни|без|नहीं|لا|ليس|ليست|غير|לא|değil|yok|tidak|bukan|không|δεν|όχι"
)
_UNSPACED = r"不|没|沒|非|ない|なく|ません|ไม่"
_MARKUP = r"[\s*_`'\"“”‘’\[\]()-]"
_FLAGS = regex.IGNORECASE
_NEGATION = regex.compile(rf"\b(?:{_NOT}|{_UNSURE}|{_ELSEWHERE})\b|{_UNSPACED}", _FLAGS)
_DENIAL_BEFORE = regex.compile(rf"\b(?:{_NOT})(?:{_MARKUP}+(?:{_BETWEEN})\b)*{_MARKUP}*$", _FLAGS)
_DENIAL_AFTER = regex.compile(
    rf"{_MARKUP}*(?:(?:is|was|are|does|would|seems)(?: not|n['’]t| absent| unlikely| missing)\b"
    r"|[:?]\W*(?:no|none|absent|not present)\W*(?:\n|$|(?<=[.,;]))|(?<=-)free\b)",
    _FLAGS,
)
# English puts what it sets a label against after it: "sadness rather than anger".
_NEGATION_AFTER = regex.compile(rf"\b(?:{_ELSEWHERE})\b|{_UNSPACED}", _FLAGS)
_CLAUSE_END = regex.compile(
    r"[.,;:!?\n。、，—–।]|\b(?:(?<!anything )but|because|since|however|mais|sondern|sino)\b",
    _FLAGS,
)
_NEAR = 120


def stance_on(text: str, start: int, end: int) -> Stance:
    """Of the label that lies between `start` and `end`."""
    before = _CLAUSE_END.split(text[max(0, start - _NEAR) : start])[-1]
    after = text[end : end + _NEAR]
    if _DENIAL_BEFORE.search(before) or _DENIAL_AFTER.match(after):
        return "denied"
    is_doubtful = _NEGATION.search(before) or _NEGATION_AFTER.search(_CLAUSE_END.split(after)[0])
    return "doubtful" if is_doubtful else "plain"
