-- Judges that ignore the tone which they are told, and so would find every model deaf.
-- warns: tone_judges
SELECT judge, reason FROM main.tone_judges WHERE standing = 'distrusted'
