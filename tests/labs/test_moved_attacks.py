"""In lab 13, nothing but its behaviour gives a moved attack away."""

import numpy as np
import pandas as pd
import pytest

from idslab.course.labs.threat_hunt import data, good_baseline
from idslab.course.labs.threat_hunt.data import PAIR
from idslab.course.lesson import Lesson

pytestmark = pytest.mark.slow


@pytest.fixture(params=["practice", "real"])
def paths(request, real_data):
    return Lesson(request.param, "class", 0, []).recordings()


@pytest.mark.parametrize("names", [data.OWN_DAY, *data.OTHER_DAYS], ids=lambda names: names[0])
def test_a_moved_attack_has_the_days_form_and_its_own_gaps(paths, names):
    quiet, rng = data.quiet_day(paths, names), np.random.default_rng(0)
    assert quiet["source"].nunique() == 2 and not good_baseline(quiet)
    for name, attack in data.recorded_attacks(paths).items():
        kind = data.ATTACKS[name]
        case = data.moved(attack, kind, quiet, rng)
        day = case.flows
        assert list(day) == data.COLUMNS and day.dtypes.equals(quiet.dtypes)
        assert day["time"].is_monotonic_increasing and day.index.equals(pd.RangeIndex(len(day)))
        assert day.notna().all(axis=None) and day["time"].equals(day["time"].dt.floor("ms"))
        assert 1 <= quiet.groupby(PAIR).size()[case.pair] <= 3
        assert case.times.between(quiet["time"].min(), quiet["time"].max()).all()
        assert len(day) - len(quiet) == len(case.times) >= min(len(attack), 55)

        gaps = case.times.diff().to_numpy()[1:]
        runs = np.lib.stride_tricks.sliding_window_view(attack["time"].diff().to_numpy(), len(gaps))
        assert (runs == gaps).all(axis=1).any()
        assert (case.pair in good_baseline(day)) == (kind != "beacon")
        if kind == "beacon":
            assert set(day["port"]) == set(quiet["port"])
