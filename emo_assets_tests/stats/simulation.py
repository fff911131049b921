"""Studies with a known true rate, scored by the product's own SQL."""

import duckdb
import numpy as np
import pandas as pd
from scipy.special import ndtri

from emo_assets import bundle
from emo_assets.stats import intervals


def simulated_totals(rate, dialogues, correlation, studies, variants=4, orders=2):
    """Each dialogue's sum of unit scores. Its verdicts share one latent term."""
    generator = np.random.default_rng([round(100 * rate), dialogues, round(100 * correlation)])
    shared = generator.normal(size=(studies, dialogues, 1, 1))
    own = generator.normal(size=(studies, dialogues, variants, orders))
    latent = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    return (latent < ndtri(rate)).mean(axis=3).sum(axis=2)


def coverage(rate, dialogues, correlation, studies=4000, variants=4, orders=2):
    totals = simulated_totals(rate, dialogues, correlation, studies, variants, orders)
    rows = pd.DataFrame({"study": np.arange(studies).repeat(dialogues), "total": totals.ravel()})
    with duckdb.connect() as db:
        for function in (intervals.interval_low, intervals.interval_high):
            db.create_function(
                function.__name__, function, ["DOUBLE", "DOUBLE", "BIGINT", "DOUBLE"], "DOUBLE"
            )
        db.execute((bundle.SQL_DIR / "macros.sql").read_text())
        db.register("dialogues", rows.assign(n=variants))
        ends = db.sql(
            "SELECT rate_low(total, n), rate_high(total, n) FROM dialogues GROUP BY study"
        )
        return np.mean([low <= rate <= high for low, high in ends.fetchall()])
