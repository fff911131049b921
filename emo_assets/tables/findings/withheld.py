"""The names in `findings.withheld`, and what each means where there is no room for a sentence."""

MEANINGS = {
    "failed_judge": "the judge failed a check",
    "missed_control": "the judge missed the mark in a check with a known answer",
    "own_model": "the judge is one of the contestants",
    "unchecked_raters": "the raters are unchecked",
    "unequal_information": "only one side was given the situation",
    "failed_manipulation": "the two variants hardly differ",
    "inseparable_tones": "the tones of the speech cannot be told apart",
    "unequal_loudness": "one side was heard much louder",
    "unshared_variants": "the models share no variant",
    "missing_categories": "whole categories have no answer",
    "unbalanced_order": "the order of the replies is unbalanced",
    "missing_data": "missing results could turn it",
    "unfinished": "calls are left",
}
SEPARATOR = ", "


def rules_in(withheld: str | None) -> list[str]:
    return withheld.split(SEPARATOR) if withheld else []
