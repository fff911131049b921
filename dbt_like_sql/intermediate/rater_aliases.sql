-- One row per rater, with the pseudonym that stands in all that leaves the study.
SELECT rater, alias FROM raw.pseudonyms
