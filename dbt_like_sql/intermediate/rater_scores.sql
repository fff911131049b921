-- One row per score that a named person gave a reply, from 0 to 1.
SELECT judge, modality, axis, model, variant, sample_id, rater, (score - 1) / 4 AS share
FROM main.scores
WHERE rater IS NOT NULL AND control IS NULL AND score IS NOT NULL
ORDER BY ALL
