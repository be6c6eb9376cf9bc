"""Answers to lab 13. The hunt's answer differs by seed, so each finds it by code."""

from collections import defaultdict

import numpy as np
import pandas as pd

import idslab

PAIR = ["source", "destination"]
LOGINS = [21, 22, 23, 3389, 5900]


# One solution is in plain Python and NumPy. Its detector uses neither windows nor steadiness.
def rows_by_pair(day):
    seconds = (day["time"] - day["time"].min()).dt.total_seconds().to_numpy()
    for pair, rows in day.groupby(PAIR).indices.items():
        if len(rows) >= 10:
            yield pair, rows, np.diff(seconds[rows])


def looped_alarms(day):
    ports, answered, found = day["port"].to_numpy(), day["answered"].to_numpy(), []
    for pair, rows, gaps in rows_by_pair(day):
        middle = np.median(gaps)
        is_web = (ports[rows] == 443).sum() >= 30 and middle < 120
        is_clock = np.median(abs(gaps - middle)) < 0.05 * middle
        is_beacon = is_web and (is_clock or answered[rows].mean() < 0.8)
        if is_beacon or len(set(ports[rows])) > 10 or np.isin(ports[rows], LOGINS).any():
            found.append(pair)
    return found


def times_of(day, pair):
    return day.loc[(day["source"] == pair[0]) & (day["destination"] == pair[1]), "time"]


def typed_hunt(day):
    (pair,) = looped_alarms(day)
    return [*pair, f"{times_of(day, pair).iloc[4]:%Y-%m-%d %H:%M}"]


def looped_windows(day, seconds):
    windows = defaultdict(list)
    starts = day["time"].to_numpy().astype("datetime64[s]").astype(int) // seconds * seconds
    columns = [day[name].tolist() for name in [*PAIR, "port", "answered"]]
    for start, source, destination, port, answered in zip(starts, *columns, strict=True):
        windows[source, destination, start].append((port, answered))
    rows = [
        (*key, len(x), len({port for port, _ in x}), sum(not answered for _, answered in x))
        for key, x in windows.items()
    ]
    table = pd.DataFrame(rows, columns=[*PAIR, "window", "flows", "ports", "unanswered"])
    return table.assign(window=pd.to_datetime(table["window"], unit="s"))


def looped_rhythm(day, centre=np.median, first_flow=0):
    rows = []
    for pair, flows, gaps in rows_by_pair(day):
        on_beat = (gaps >= 0.8 * np.median(gaps)) & (gaps <= 1.2 * np.median(gaps))
        rows.append((*pair, len(flows), centre(gaps), on_beat.sum() / (len(gaps) + first_flow)))
    return pd.DataFrame(rows, columns=[*PAIR, "flows", "gap", "steadiness"])


# The other uses pandas in other ways. Its detector catches only the steady beacons.
def grouper_windows(day, seconds):
    groups = day.rename(columns={"time": "window"}).groupby(
        [pd.Grouper(key="window", freq=f"{seconds}s"), "destination", "source"]
    )
    flows = groups.size()
    unanswered = flows - groups["answered"].sum()
    return pd.DataFrame(
        {"unanswered": unanswered, "ports": groups["port"].nunique(), "flows": flows}
    )


def applied_rhythm(day):
    def describe(times):
        gaps = times.diff().dropna()
        steadiness = ((gaps - gaps.median()).abs() <= gaps.median() / 5).mean()
        return {"flows": len(times), "gap": gaps.median().total_seconds(), "steadiness": steadiness}

    found = {pair: describe(x) for pair, x in day.groupby(PAIR)["time"] if len(x) >= 10}
    return pd.DataFrame(found).T.rename_axis(PAIR).astype("float32")


def counting_alarms(day):
    pairs = day.assign(login=day["port"].isin(LOGINS)).groupby(PAIR)
    return pairs.agg({"port": "nunique", "login": "sum"}).query("port >= 25 or login >= 10")


def steady_alarms(day):
    beats = looped_rhythm(day).set_index(PAIR).query("flows >= 30 and gap < 100")
    return pd.concat([counting_alarms(day), beats[beats["steadiness"] > 0.9]])


def ranked_hunt(day):
    """Take the first hypothesis that fits any pair."""
    web = day[day["port"] == 443]
    frequent = looped_rhythm(web).set_index(PAIR).query("flows >= 25 and gap < 150")
    silence = 1 - web.groupby(PAIR)["answered"].mean()[frequent.index]
    beacons = (frequent["steadiness"] + 4 * silence).sort_values(ascending=False)
    pair = [*counting_alarms(day).index, *beacons.index][0]
    return *pair, times_of(day, pair).to_numpy()[3]


RIGHT = [
    {
        "hunt": typed_hunt,
        "windows": looped_windows,
        "rhythm": looped_rhythm,
        "alarms": looped_alarms,
    },
    {
        "hunt": ranked_hunt,
        "windows": grouper_windows,
        "rhythm": applied_rhythm,
        "alarms": steady_alarms,
    },
]


def busiest(day, count):
    return day.groupby(PAIR).size().nlargest(count).index


def swapped(day):
    source, destination, time = typed_hunt(day)
    return destination, source, time


def with_time(change):
    def answer(day):
        source, destination, time = typed_hunt(day)
        return source, destination, change(pd.Timestamp(time))

    return answer


def rounded_windows(day, seconds):
    return grouper_windows(day.assign(time=day["time"].dt.round(f"{seconds}s")), seconds)


def rhythm_with(gaps_of=lambda x: x.dt.total_seconds().dropna(), distance=abs):
    def answer(day):
        rows = []
        for pair, times in day.groupby(PAIR)["time"]:
            if len(times) >= 10:
                gaps = gaps_of(times.diff())
                on_beat = distance(gaps - gaps.median()) <= 0.2 * gaps.median()
                rows.append((*pair, len(times), gaps.median(), on_beat.mean()))
        return pd.DataFrame(rows, columns=[*PAIR, "flows", "gap", "steadiness"])

    return answer


def with_column(name, change):
    def answer(day, seconds):
        table = grouper_windows(day, seconds)
        return table.assign(**{name: change(table)})

    return answer


def flows_in_window(times, seconds):
    oldest = np.searchsorted(times, times - seconds)
    return np.arange(len(times)) - oldest + 1


def pasted_windows(day, seconds):
    """The lesson's sliding window: a row for each flow."""
    times = (day["time"] - day["time"].min()).dt.total_seconds().to_numpy()
    counts = flows_in_window(times, seconds)
    table = day.assign(window=day["time"], flows=counts, ports=1, unanswered=0)
    return table.drop_duplicates([*PAIR, "window"])


def pasted_rhythm(day):
    irregularity = [gaps.std() / max(gaps.mean(), 1e-9) for *_, gaps in rows_by_pair(day)]
    return looped_rhythm(day).assign(steadiness=irregularity)


def regular_means_malware(day):
    return [pair for pair, _, gaps in rows_by_pair(day) if gaps.std() < 0.01 * gaps.mean()]


def every_pair(day):
    return day.groupby(PAIR).size().to_frame("flows").assign(gap=1, steadiness=1)


def all_but_guessing(day):
    return looped_alarms(day[~day["port"].isin(LOGINS)])


WRONG = [
    ("hunt", "constant", lambda day: ("192.168.1.101", "203.0.113.9", "09:30"), "has no flow"),
    ("hunt", "majority", lambda day: (*busiest(day, 1)[0], day["time"][0]), "is harmless"),
    ("hunt", "leak", lambda day: day[day["label"] != "Benign"], "KeyError"),
    ("hunt", "slip", swapped, "Swap the addresses"),
    ("hunt", "slip", with_time(lambda x: x.replace(hour=23, minute=59)), "didn't begin then"),
    ("hunt", "slip", with_time(lambda x: x + pd.Timedelta(days=1)), "both the date and the time"),
    ("hunt", "slip", with_time(lambda x: f"{x:%H:%M}"), "both the date and the time"),
    ("hunt", "slip", with_time(lambda x: f"{x:%d.%m.%Y %H:%M}"), "with the year first"),
    ("hunt", "slip", lambda day: (*typed_hunt(day)[:2], "soon"), "Return three things"),
    ("windows", "constant", lambda day, seconds: grouper_windows(day, 600), "Use `seconds`"),
    ("windows", "slip", rounded_windows, "Round it down"),
    ("windows", "pasted", pasted_windows, "One that you lack"),
    ("windows", "kit", lambda day, seconds: idslab.recent(day), "kit's own"),
    ("windows", "slip", with_column("ports", lambda x: x["flows"]), "only once"),
    ("windows", "slip", with_column("unanswered", lambda x: x.eval("unanswered / flows")), "share"),
    (
        "windows",
        "slip",
        with_column("unanswered", lambda x: x.eval("flows - unanswered")),
        "the an",
    ),
    ("windows", "slip", with_column("ports", lambda x: "many"), "plain numbers"),
    ("rhythm", "pasted", pasted_rhythm, "`steadiness` should be"),
    ("rhythm", "constant", every_pair, "fewer than 10 flows"),
    ("rhythm", "slip", lambda day: looped_rhythm(day, centre=np.mean), "Take the median"),
    ("rhythm", "slip", lambda day: looped_rhythm(day, first_flow=1), "has no gap"),
    ("rhythm", "slip", lambda day: looped_rhythm(day).assign(gap=pd.Timedelta(1)), "total_seconds"),
    ("rhythm", "slip", rhythm_with(lambda x: x.dt.total_seconds().fillna(0)), "has no gap"),
    ("rhythm", "slip", rhythm_with(lambda x: x.dt.seconds.dropna()), "fractions of a second"),
    ("rhythm", "slip", lambda day: looped_rhythm(day).query("flows > 10"), "10 flows too"),
    ("rhythm", "slip", rhythm_with(distance=lambda x: x), "too short"),
    ("alarms", "majority", lambda day: [], "You catch 0 of"),
    ("alarms", "constant", lambda day: [("192.168.1.101", "203.0.113.9")], "has no flow"),
    ("alarms", "constant", lambda day: day, "over the budget"),
    ("alarms", "lazy", lambda day: busiest(day, 2), "You miss over half of"),
    ("alarms", "good", counting_alarms, "over half of: beacon."),
    ("alarms", "slip", all_but_guessing, "over half of: guessing."),
    ("alarms", "pasted", regular_means_malware, "scan 0 of"),
    ("alarms", "leak", lambda day: day.tail(1), "guessing 0 of"),
    ("alarms", "kit", lambda day: idslab.recent(day).query("pair_ports > 9"), "kit's own"),
]
NO_SUCH = {}
