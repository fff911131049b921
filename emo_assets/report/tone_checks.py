"""The table `tone_checks` in sentences, for the terminal and the report."""

from collections.abc import Callable, Iterable
from typing import Any

from emo_assets.pipeline.measure.speech_checks import STIMULUS

# By whether it is a stimulus, and whether its tones are separable.
_SENTENCES = {
    (True, True): "The tones of {variant} differ in: {how}.",
    (True, False): "The tones of {variant} cannot be told apart.",
    (False, True): "With the tone in {variant}, the speech of {model} changes in: {how}.",
    (False, False): "We cannot tell that the speech of {model} changes with the tone in {variant}.",
}


def tone_check_sentences(
    checks: Iterable[dict[str, Any]], say: Callable[..., str] = str.format
) -> list[str]:
    """Where both tasks' stimuli come out alike, one sentence stands for them."""
    sentences: dict[object, str] = {}
    for check in checks:
        if check["is_separable"] is not None:
            outcome = check["model"], check["variant"], check["is_separable"]
            sentences.setdefault(outcome, _sentence(check, say))
    return list(sentences.values())


def _sentence(check: dict[str, Any], say: Callable[..., str]) -> str:
    names = ("speaking rate" if name == "rate" else name for name in check["separated_by"])
    how = ", ".join(say(name.replace("_", " ")) for name in names)
    said = _SENTENCES[check["model"] == STIMULUS, check["is_separable"]]
    figures = say(
        "Acoustic measures name the tone of {accuracy} of the clips, and guessing {chance}.",
        accuracy=f"{check['accuracy']:.2f}",
        chance=f"{check['chance']:.2f}",
    )
    return f"{say(said, variant=check['variant'], model=check['model'], how=how)} {figures}"
