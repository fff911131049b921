-- Aggregates over one row per cluster of equal dialogues, where `total` sums its `n` scores.
-- interval_low and interval_high are Python: emo_assets/stats/intervals.py.
-- Rounding hides the last bits, which depend on the order of a parallel sum.

CREATE TEMP MACRO rate(total, n) AS round(sum(total) / nullif(sum(n), 0), 12);

CREATE TEMP MACRO n_dialogues(n) AS count(nullif(n, 0));

CREATE TEMP MACRO clustered_se(total, n) AS round(
    sqrt(
        n_dialogues(n) / nullif(n_dialogues(n) - 1, 0)
        * round(abs(
            sum(total * total)
            - 2 * sum(total * n) * sum(total) / nullif(sum(n), 0)
            + sum(n * n) * pow(sum(total) / nullif(sum(n), 0), 2)
        ), 9)
    ) / nullif(sum(n), 0),
    12
);

CREATE TEMP MACRO low_at(total, n, alpha) AS
    interval_low(rate(total, n), coalesce(clustered_se(total, n), 0), n_dialogues(n), alpha);

CREATE TEMP MACRO high_at(total, n, alpha) AS
    interval_high(rate(total, n), coalesce(clustered_se(total, n), 0), n_dialogues(n), alpha);

CREATE TEMP MACRO rate_low(total, n) AS low_at(total, n, 0.05);

CREATE TEMP MACRO rate_high(total, n) AS high_at(total, n, 0.05);

CREATE TEMP MACRO score_of(verdict) AS
    (CASE verdict WHEN '1' THEN 1 WHEN 'tie' THEN 0.5 WHEN '2' THEN 0 END)::DOUBLE;

-- 1 for a win, 0 for a tie and -1 for a loss, however soft.
CREATE TEMP MACRO side_of(score) AS sign(round(score - 0.5, 9));

-- Tastes may differ, so this asks only for more agreement than careless raters reach.
CREATE TEMP MACRO raters_agree(n_units, alpha, agreement) AS
    coalesce(n_units >= 10 AND (alpha >= 0.2 OR agreement >= 0.8), false);
