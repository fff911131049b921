-- Judges whose win rates rest on another number of verdicts than they gave.
-- blocks: winrate_overall
WITH counted AS (
    SELECT judge, modality, axis, sum(n_verdicts) / 2 AS n_counted
    FROM main.winrate_overall
    GROUP BY judge, modality, axis
)

SELECT judge, axis, n_verdicts, n_counted
FROM main.judge_consistency
LEFT JOIN counted USING (judge, modality, axis)
WHERE n_verdicts <> coalesce(n_counted, 0)
