-- Findings that something known keeps from being decided. Each sentence says what would settle it.
-- warns: findings
SELECT withheld, sentence
FROM main.findings
WHERE withheld IS NOT NULL
