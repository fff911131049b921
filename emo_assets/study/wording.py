"""Prompts, and the default rubrics and tones.

A default is part of the key of every call that uses it: editing one here makes users pay again.
"""

from collections.abc import Mapping
from functools import cache
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from emo_assets.providers.asking import PLACEHOLDER, SCORES
from emo_assets.settings import Settings


def check_placeholders(name: str, template: str, required: set[str], optional: set[str]) -> None:
    found = set(PLACEHOLDER.findall(template))
    if unknown := found - required - optional:
        allowed = ", ".join(f"{{{key}}}" for key in sorted(required | optional))
        raise ValueError(f"{{{min(unknown)}}} in the {name} prompt is unknown. Use: {allowed}.")
    if absent := required - found:
        raise ValueError(f"the {name} prompt needs {{{min(absent)}}}. Add it.")


# Of each prompt: those that it must have, and those that it may.
_PLACEHOLDERS = {
    **{
        f"{name}{form}": ({"dialogue"}, {"situation", "categories", "descriptions"})
        for name in ("classify", "classify_tone")
        for form in ("", "_utterance", "_last_turn")
    },
    "respond": ({"dialogue"}, {"situation"}),
    "respond_utterance": ({"dialogue"}, {"situation"}),
    "read_aloud": ({"text"}, {"tone"}),
    "judge": ({"dialogue", "reply_1", "reply_2"}, {"rubric", "situation"}),
    "judge_tone": ({"dialogue", "tone", "reply_1", "reply_2"}, {"rubric"}),
    "score": ({"dialogue", "reply"}, {"rubric", "situation"}),
    "tone_control": ({"tone"}, set()),
}


def check_prompts(templates: Mapping[str, str]) -> None:
    for name in templates.keys() & _PLACEHOLDERS:
        check_placeholders(name, templates[name], *_PLACEHOLDERS[name])


class Prompts(Settings):
    """Each in place of the language's own."""

    classify: str | None = None
    respond: str | None = None
    judge: str | None = None
    score: str | None = None
    classify_tone: str | None = None
    judge_tone: str | None = None
    # No prompt, but a reply that fits one tone: the known answer of a judge of tone.
    tone_control: str | None = None
    read_aloud: str | None = None
    # Added to `respond` for a server that speaks only when the prompt asks it to.
    ask_for_speech: str | None = None

    @model_validator(mode="after")
    def _placeholders_are_known(self) -> Self:
        check_prompts(self.model_dump(exclude_none=True))
        return self


class Axis(Settings):
    """One criterion, worded for reading and for listening. Without `text` it needs ears."""

    text: str | None = None
    audio: str | None = None
    # A transcript cannot show it, so a judge that reads transcripts leaves it empty.
    voice_only: bool = False
    # The controls whose better reply a sound judge must prefer on this axis.
    detects: list[Literal["mismatch", "degraded"]] = []
    # What the scores 1, 3 and 5 mean, or all five.
    anchors: list[str] = ["not at all", "barely", "in part", "mostly", "fully"]
    # In place of its wording on the rating page. No judge gets it.
    for_raters: str | None = None

    @field_validator("anchors")
    @classmethod
    def _span_the_scale(cls, anchors: list[str]) -> list[str]:
        if len(anchors) not in (3, 5):
            raise ValueError("takes three texts, for the scores 1, 3 and 5, or all five.")
        return anchors

    @property
    def anchored(self) -> dict[str, str]:
        """By score."""
        return dict(zip(SCORES[:: 4 // (len(self.anchors) - 1)], self.anchors, strict=True))


_FITS = "fits the situation and what was said before"
_BETTER = "the better reply, all things considered"
_EMPATHIC = "what it says shows understanding of the speaker's feelings"
_OVERALL = Axis(
    text=_BETTER,
    audio=_BETTER,
    detects=["mismatch", "degraded"],
    anchors=["of no use, or hurtful", "acceptable", "what a caring person would say"],
)
_OF_EMPATHY = [
    "ignores or dismisses the feeling",
    "is kind, but would suit any feeling",
    "responds to this very feeling and its cause",
]
_OF_SPEECH = ["hard to follow", "clear, but plainly artificial", "like a native speaker"]
_SUITS_THE_TONE = "responds to the feeling that was in the speaker's voice"
# The one axis on which replies are compared across tones.
TONE_AXES = {
    "tone": Axis(text=_SUITS_THE_TONE, audio=f"{_SUITS_THE_TONE}, in its words or in how it sounds")
}

RUBRICS = {
    "reference": {
        "empathy": Axis(
            text=_EMPATHIC,
            audio="its words and its tone of voice show understanding of the speaker's feelings",
            anchors=_OF_EMPATHY,
        ),
        "naturalness": Axis(
            text="reads as natural {language}",
            audio="natural prosody and clear pronunciation",
            voice_only=True,
            detects=["degraded"],
            anchors=_OF_SPEECH,
        ),
        "context": Axis(
            text=_FITS,
            audio=_FITS,
            detects=["mismatch"],
            anchors=[
                "no answer to this dialogue",
                "on topic, but generic",
                "builds on its details",
            ],
        ),
        "overall": _OVERALL,
    },
    # The reference rubric counts prosody twice. This one counts each thing once.
    "separated": {
        "content": Axis(
            text=f"{_EMPATHIC} and {_FITS}",
            audio=f"{_EMPATHIC} and {_FITS}; ignore how it sounds",
            detects=["mismatch"],
            anchors=_OF_EMPATHY,
        ),
        "emotional_tone": Axis(
            audio="the emotion in the voice suits the moment; ignore the words and sound quality",
            voice_only=True,
            anchors=["jars with the moment", "neither suits nor jars", "just right for the moment"],
        ),
        "speech_quality": Axis(
            audio="clear, fluent and free of noise; ignore the words and the emotion",
            voice_only=True,
            detects=["degraded"],
            anchors=_OF_SPEECH,
        ),
        "overall": _OVERALL,
    },
}


@cache
def built_in_rubric(name: str, language: str) -> dict[str, Axis]:
    return {
        axis_name: axis.model_copy(
            update={"text": axis.text and axis.text.format(language=language)}
        )
        for axis_name, axis in RUBRICS[name].items()
    }


def as_scored(wording: str) -> str:
    """One reply alone is not the better one."""
    return "a good reply, all things considered" if wording == _BETTER else wording


class Tone(Settings):
    """An instruction for a voice that follows one; pitch and rate for a voice that cannot."""

    instruction: str
    pitch: float = Field(default=1.0, ge=0.2, le=2)
    rate: float = Field(default=1.0, ge=0.6, le=2)


NEUTRAL_TONE = Tone(instruction="Speak naturally, as in everyday conversation.")

# KoED's own labels, grouped by the pitch and rate that stand in for them.
_KOED_PROSODY = {
    (1.4, 1.1): "joyful excited proud impressed surprised anticipating hopeful confident",
    (0.6, 0.85): "sad devastated disappointed lonely guilty ashamed",
    (1.2, 1.2): "angry furious annoyed disgusted jealous",
    (1.3, 1.15): "afraid terrified anxious apprehensive embarrassed",
    (1.1, 0.92): "grateful caring trusting faithful sentimental nostalgic content prepared",
}
_CATEGORY_TONES = {
    "기쁨 joy": Tone(instruction="Speak brightly and quickly, with a smile.", pitch=1.4, rate=1.1),
    "슬픔 sadness": Tone(
        instruction="Speak softly and slowly, close to tears.", pitch=0.6, rate=0.85
    ),
    "분노 anger": Tone(instruction="Speak sharply and forcefully, in anger.", pitch=1.2, rate=1.2),
    "중립 neutral": Tone(instruction="Speak evenly and calmly, without emotion."),
    "정 jeong": Tone(
        instruction="Speak warmly and fondly, as of someone long dear.", pitch=1.1, rate=0.92
    ),
    "한 han": Tone(
        instruction="Speak low and slowly, holding back an old grief.", pitch=0.4, rate=0.8
    ),
}

TONES = {
    **{name: tone for names, tone in _CATEGORY_TONES.items() for name in names.split()},
    **{
        label: Tone(instruction=f"Speak like someone who is {label}.", pitch=pitch, rate=rate)
        for (pitch, rate), labels in _KOED_PROSODY.items()
        for label in labels.split()
    },
}
