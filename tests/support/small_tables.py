"""A small made-up table for a detector, and where earlier releases' detectors are kept."""

import io

import numpy as np
import pandas as pd
from helpers import ROOT

KEPT = ROOT / "tests" / "fixtures" / "detectors"


def made_up(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 3, rows)
    table = pd.DataFrame(
        {
            "Bytes Sent": rng.lognormal(3 * codes).round(),
            "duration": np.where(rng.random(rows) < codes / 3, np.nan, rng.random(rows).round(3)),
            "state": np.array(["FIN", "INT", "RST"])[(codes + (rng.random(rows) < 0.2)) % 3],
            "history": rng.choice(["ShR", "Shr"], rows),
            "local": rng.random(rows) < 0.5,
        }
    )
    return table, np.array(["Benign", "DoS", "Scan"])[codes]


TABLE, LABELS = made_up()


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()
