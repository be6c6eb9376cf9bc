"""One parser reads every time, and guesses no date."""

import numpy as np
import pandas as pd
import pytest
from logs import FLOWS

import idslab
from idslab.data.times import read_times
from idslab.errors import IdslabError

SECONDS = np.random.default_rng(0).integers(10**9, 2 * 10**9, 50)
TIMES = pd.Series(pd.to_datetime(SECONDS, unit="s"))
FORMS = ["%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M:%S.%f", "%Y-%m-%d %H:%M:%S,%f", "%d.%m.%Y %H:%M:%S"]
FORMS += ["%d/%m/%Y %I:%M:%S %p", "%m/%d/%Y %H:%M:%S", " %m-%d-%Y, %I:%M:%S %p "]
FORMS += ["%m/%d/%Y %I:%M:%S.%f %p", "%b %d, %Y @ %H:%M:%S.%f"]
WRITTEN = {form: TIMES.dt.strftime(form) for form in FORMS}
WRITTEN |= {f"1e{power}": pd.Series(SECONDS * 10**power) for power in (0, 3, 6, 9)}
WRITTEN["comma"] = pd.Series(SECONDS).astype("str") + ",0"
WRITTEN["zone"] = TIMES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
WRITTEN["categories"] = WRITTEN[FORMS[0]].astype("category")


@pytest.mark.parametrize("form", WRITTEN)
def test_a_time_is_the_same_however_it_is_written(form):
    assert read_times(WRITTEN[form]).tolist() == TIMES.tolist()
    assert read_times(WRITTEN[form].astype("str")).tolist() == TIMES.tolist()


def test_a_table_of_the_common_columns_may_hold_seconds():
    flows = idslab.common(FLOWS)
    in_seconds = flows.assign(time=flows["time"].astype("int64") / 1e6)
    assert idslab.recent(in_seconds).equals(idslab.recent(flows))


def test_the_layout_settles_only_dates_that_its_meter_wrote():
    def start(written, **options):
        return str(idslab.common(FLOWS.assign(Timestamp=written), **options)["time"][0])

    assert start("04/07/2010 08:24:00 PM") == start("4.7.2010 20:24") == "2010-07-04 20:24:00"
    assert start("7/4/2010 20:24", day_first=False) == "2010-07-04 20:24:00"
    assert start("7/7/2010 20:24") == "2010-07-07 20:24:00"
    with pytest.raises(IdslabError, match="'7/4/2010 20:24' in column 'Timestamp' is ambiguous"):
        start("7/4/2010 20:24")
    with pytest.raises(IdslabError, match="ambiguous"):
        read_times(pd.Series(["04/07/2010 08:24:00 PM"]))


@pytest.mark.parametrize("bad", ["soon", "", "16551579761655158020.07", "4/13/2010", "7/4/10"])
def test_what_is_no_time_is_named_or_left_empty(bad):
    column = pd.Series(["13/4/2010", bad])
    assert read_times(column, refuse=False).isna().tolist() == [False, True]
    with pytest.raises(IdslabError, match=f"'{bad}'.*not a time"):
        read_times(column)
