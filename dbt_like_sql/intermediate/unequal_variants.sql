-- One row per oriented pair of variants that differ in modality, and also in what they tell.
SELECT
    own.variant, other.variant AS opponent_variant,
    format(
        '{} gave the situation and {} did not',
        if(own.tells_situation, own.variant, other.variant),
        if(own.tells_situation, other.variant, own.variant)
    ) AS warning
FROM staging.variants AS own
JOIN staging.variants AS other
    ON own.modality <> other.modality AND own.tells_situation <> other.tells_situation
