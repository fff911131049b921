"""The table `tone_checks` in sentences, for the terminal and the report."""

from collections.abc import Iterable
from typing import Any

from emo_assets.names import listed
from emo_assets.pipeline.measure.speech_checks import STIMULUS


def tone_check_sentences(checks: Iterable[dict[str, Any]]) -> list[str]:
    """Where both tasks' stimuli come out alike, one sentence stands for them."""
    sentences: dict[object, str] = {}
    for check in checks:
        if check["is_separable"] is not None:
            outcome = check["model"], check["variant"], check["is_separable"]
            sentences.setdefault(outcome, _sentence(check))
    return list(sentences.values())


def _sentence(check: dict[str, Any]) -> str:
    how = listed([name.replace("_", " ") for name in check["separated_by"]] or ["nothing"])
    figures = (
        f"acoustic measures name the tone of {check['accuracy']:.2f} of the clips, where guessing "
        f"names {check['chance']:.2f}"
    )
    if check["model"] == STIMULUS:
        said = f"differ in {how}" if check["is_separable"] else "cannot be told apart"
        return f"The tones of {check['variant']} {said}: {figures}."
    whose = f"{check['model']}'s own speech"
    if check["is_separable"]:
        return f"{whose} changes in {how} with the tone in {check['variant']}: {figures}."
    return f"We cannot tell that {whose} changes with the tone in {check['variant']}: {figures}."
