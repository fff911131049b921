"""The results in sentences, each no stronger than its evidence. They are the table `findings`.

A module for each kind puts claims forward, `gate.py` alone decides them, and `finding.py` words
them.
"""

# The tables that they are made from, by the name under which `Evidence` has them.
FINDINGS_READ = {
    "settings": "staging.settings",
    "dialogues": "staging.dialogues",
    "variants": "staging.variants",
    "unequal_variants": "intermediate.unequal_variants",
    "same_stimuli": "intermediate.same_stimuli",
    "loudness_gaps": "intermediate.loudness_gaps",
    "cut_replies": "intermediate.cut_replies",
    "models": "main.models",
    "model_ids": "staging.model_ids",
    "judges": "main.judges",
    "trust": "main.judge_trust",
    "consistency": "main.judge_consistency",
    "pairs": "intermediate.pairs",
    "outcomes": "intermediate.outcomes",
    "stops": "intermediate.stops",
    "label_outcomes": "intermediate.label_outcomes",
    "hearing": "main.hearing",
    "hearing_gains": "main.hearing_gains",
    "hearing_units": "intermediate.hearing_units",
    "tone_checks": "main.tone_checks",
    "tone_judges": "main.tone_judges",
    "score_outcomes": "intermediate.score_outcomes",
    "rater_scores": "intermediate.rater_scores",
    "raters": "main.raters",
    "votes": "intermediate.votes",
    "corrected": "main.winrate_corrected",
    "equal_length": "main.winrate_length_controlled",
    "equal_length_between_variants": "intermediate.equal_length_between_variants",
}
