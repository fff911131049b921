"""The report's words in one language, with plain labels in place of the names in study.toml."""

import copy
import re
from collections.abc import Iterable

from emo_assets.records import HUMAN
from emo_assets.report.about import About
from emo_assets.report.sheet import Sheet
from emo_assets.translation import phrases

VARIANT_LABELS = {
    "text-bare": "text",
    "text-ctx": "text with the situation",
    "image-bare": "picture",
    "image-ctx": "picture with the situation",
    "audio-neutral": "neutral speech",
    "audio-emotion": "emotional speech",
    "audio-recorded": "recorded speech",
    "audio-crossed": "speech in each tone",
}
CRITERIA = {
    "overall": "overall quality",
    "context": "fit to the dialogue",
    "emotional_tone": "emotional tone",
    "speech_quality": "speech quality",
}
# Their cells hold names from study.toml, and none of the users' other text.
_NAMING_COLUMNS = {
    "pair",
    "model",
    "opponent",
    "variant",
    "variants",
    "baseline",
    "difference",
    "minus",
}
# Their cells hold our own words.
_WORDED_COLUMNS = {
    "criterion",
    "task",
    "by",
    "standing",
    "separable",
    "what",
    "takes",
    "gives",
    "check",
}
_SENTENCE_END = re.compile(r"(?<=[.]) ")


class Words:
    def __init__(self, code: str, about: About, has_dialogues: bool) -> None:
        self.code, self._phrases = code, phrases(code, "report")
        self._labels = {name: self.say(label) for name, label in VARIANT_LABELS.items()}
        self._labels |= about.labels
        # In imported verdicts it may be anyone.
        self._labels |= {HUMAN: self.say("the dataset")} if has_dialogues else {}
        names = "|".join(map(re.escape, sorted(self._labels, key=len, reverse=True)))
        self._names = re.compile(rf"(?<![\w./-])({names})(?:-(\d+))?(?![\w/-]|\.\w)")

    def say(self, phrase: str, **values: object) -> str:
        own = self._phrases.get(phrase, phrase)
        return own.format(**values) if values else own

    def labelled(self, text: str) -> str:
        """With each variant's label for its name."""
        return self._names.sub(lambda m: " ".join(filter(None, (self._labels[m[1]], m[2]))), text)

    def criterion(self, axis: str) -> str:
        return self.say(CRITERIA.get(axis, axis))

    def listed(self, names: Iterable[str], most: int = 8) -> str:
        *first, last = names = list(names)
        if len(names) > most:
            first, last = names[: most - 1], self.say("{count} more", count=len(names) - most + 1)
        return self.say("{first} and {last}", first=", ".join(first), last=last) if first else last

    def prose(self, text: str) -> str:
        """Sentence by sentence, and within "A: b; c." part by part."""
        return " ".join(self._sentence(sentence) for sentence in _SENTENCE_END.split(text))

    def _sentence(self, sentence: str) -> str:
        opening, _, parts = sentence.partition(": ")
        if sentence in self._phrases or f"{opening}:" not in self._phrases:
            return self.say(sentence)
        said = "; ".join(map(self.say, parts.removesuffix(".").split("; ")))
        return f"{self.say(f'{opening}:')} {said}."

    def sheet(self, sheet: Sheet) -> Sheet:
        if sheet.is_users_own:
            return sheet
        worded = copy.copy(sheet)
        worded.title, worded.note = self.say(sheet.title), self.prose(sheet.note)
        worded.columns = [self.say(self._labels.get(name, name)) for name in sheet.columns]
        worded.rows = [
            [
                cell._replace(text=self._in(name, cell.text))
                for name, cell in zip(sheet.columns, row, strict=True)
            ]
            for row in sheet.rows
        ]
        return worded

    def _in(self, column: str, text: str) -> str:
        if column in _NAMING_COLUMNS:
            return self.say(text) if text == "all" else self.labelled(text)
        return self.say(text) if column in _WORDED_COLUMNS else text
