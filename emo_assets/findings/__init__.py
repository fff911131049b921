"""The results in sentences, each no stronger than its evidence. They are the table `findings`."""

# The tables that they are made from, by the name under which `Evidence` has them.
FINDINGS_READ = {
    "models": "main.models",
    "judges": "main.judges",
    "trust": "main.judge_trust",
    "consistency": "main.judge_consistency",
    "pairs": "intermediate.pairs",
    "rates": "main.winrate_overall",
    "corrected": "main.winrate_corrected",
    "equal_length": "main.winrate_length_controlled",
    "leaderboard": "main.leaderboard",
    "contrasts": "main.variant_contrasts",
    "between_variants": "main.winrate_between_variants",
    "input_effects": "main.input_effects",
    "content_vs_voice": "main.content_vs_voice",
    "labels": "intermediate.labels",
    "settings": "staging.settings",
}
