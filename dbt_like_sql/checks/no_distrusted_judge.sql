-- Judges that failed a check, on the axes where they failed it.
-- warns: judge_trust
SELECT judge, axis, reason
FROM main.judge_trust
WHERE NOT trusted
