-- Pairs whose two win rates do not add up to 1.
-- blocks: winrate_overall
SELECT a.judge, a.model, a.opponent, a.axis, a.winrate, b.winrate AS reverse_winrate
FROM main.winrate_overall AS a
LEFT JOIN main.winrate_overall AS b
    ON a.judge = b.judge AND a.modality = b.modality AND a.axis = b.axis
    AND a.model = b.opponent AND a.opponent = b.model
WHERE b.winrate IS NULL OR abs(a.winrate + b.winrate - 1) > 1e-9
