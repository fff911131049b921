-- The model of `pin_ratings_to`, if no judge has compared it. Check its spelling.
-- warns: leaderboard
SELECT pin_ratings_to
FROM staging.settings
WHERE pin_ratings_to IS NOT NULL AND EXISTS (SELECT 1 FROM main.leaderboard)
    AND pin_ratings_to NOT IN (SELECT model FROM main.leaderboard)
