"""Lab 13: find an attack in a quiet day, and then write a detector for other days."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import pandas as pd

from idslab.course.exercises import Answer, expect
from idslab.course.labs.lab import Lab
from idslab.course.labs.threat_hunt import data
from idslab.course.labs.threat_hunt.answers import as_finding, as_pairs, as_table, expect_equal
from idslab.course.labs.threat_hunt.data import PAIR, AttackedDay

BUDGET = 2  # harmless pairs that a detector may flag in one day
LOGIN_PORTS = [21, 22, 23, 3389, 5900]
NEAR = pd.Timedelta(minutes=10)
Pairs = set[tuple[str, str]]


def lazy_baseline(day: pd.DataFrame) -> Pairs:
    """Spend the budget on the busiest pairs."""
    return set(day.groupby(PAIR).size().nlargest(BUDGET).index)


def good_baseline(day: pd.DataFrame) -> Pairs:
    """Flag a pair with 20 different ports, or with 8 flows to login ports, in the whole day."""
    ports = day.groupby(PAIR)["port"].nunique()
    logins = day[day["port"].isin(LOGIN_PORTS)].groupby(PAIR).size()
    return {*ports.index[ports >= 20], *logins.index[logins >= 8]}


class ThreatHuntLab(Lab):
    """The student's own day has one attack. The checks have two other days, and other attacks."""

    def day(self) -> pd.DataFrame:
        """Return a copy of the student's flows, in order of time and with no labels."""
        return self._own.flows.copy()

    def judge_hunt(self, hunt: Answer) -> str:
        own = self._own
        pair, time = as_finding(hunt(own.flows))
        flows = own.flows.groupby(PAIR).size()
        expect(pair[::-1] != own.pair, "Swap the addresses: give the machine that calls first.")
        expect(pair in flows.index, f"Your day has no flow from {pair[0]} to {pair[1]}.")
        expect(
            pair == own.pair,
            f"That pair is harmless. It is number {_place(flows, pair)} of {len(flows)} by its "
            "flows, but an attack need not be busy. Compare the pairs by their ports, their "
            "share of answers and their gaps.",
        )
        is_near = ((own.times.head(10) - time).abs() <= NEAR).any()
        expect(
            is_near or data.MIDNIGHT < time < data.MIDNIGHT + pd.Timedelta(days=1),
            "That is the pair. Now give both the date and the time of day, with the year first, "
            'as in "2024-03-04 09:30".',
        )
        expect(
            is_near,
            "That is the pair, but the attack didn't begin then. The pair has a few harmless flows "
            "too. Look at all its rows, and find where the repeated calls begin.",
        )
        what = f"{len(own.times)} flows, from {own.times.min():%H:%M:%S}"
        return f"That is the attack ({own.kind}): {what}. {_baselines_on(own)}"

    def judge_windows(self, window_counts: Answer) -> str:
        case = self._first_case("scan")
        day, keys = case.flows, [*PAIR, "window"]
        for seconds in (600, 60):
            marked = day.assign(window=day["time"].dt.floor(f"{seconds}s"))
            windows = marked.assign(unanswered=~day["answered"]).groupby(keys)
            wanted = windows.agg(
                flows=("port", "size"), ports=("port", "nunique"), unanswered=("unanswered", "sum")
            )
            found = as_table(window_counts(day, seconds), keys, list(wanted))
            nearest = day.groupby([*PAIR, day["time"].dt.round(f"{seconds}s")]).size()
            fixed = day.groupby([*PAIR, day["time"].dt.floor("600s")]).size()
            slips = [
                ("rows", nearest, "You round each time to the nearest window. Round it down."),
                ("rows", fixed, "Your windows are still 600 seconds long. Use `seconds`."),
                ("ports", wanted["flows"], "Count each different port only once."),
                ("unanswered", windows["unanswered"].mean(), "Give a count, and not a share."),
                ("unanswered", windows["answered"].sum(), "You count the answered flows."),
            ]
            found = found[found["flows"] != 0]  # `resample` also gives the empty windows
            expect_equal(found, wanted, slips, f"With windows of {seconds} seconds, ")
        by_ports = _place(wanted["ports"].groupby(PAIR).max(), case.pair)
        return (
            f"On another day, a scan is number {by_ports} among the pairs by its most ports in one "
            f"minute. {_baselines_on(case)}"
        )

    def judge_rhythm(self, rhythm: Answer) -> str:
        # One pair has exactly 10 flows, so that "more than 10" fails on any data.
        case = data.with_a_pair_of(10, self._first_case("beacon"))
        day = case.flows[case.flows.groupby(PAIR)["port"].transform("size") >= 10]
        pairs = [day["source"], day["destination"]]
        gaps = day.groupby(PAIR)["time"].diff().dt.total_seconds()
        usual = gaps.groupby(pairs).transform("median")

        def share_within(limit: pd.Series) -> pd.Series:
            return ((gaps - usual).abs() <= limit)[gaps.notna()].groupby(pairs).mean()

        wanted = pd.DataFrame({"flows": gaps.groupby(pairs).size()})
        wanted["gap"] = gaps.groupby(pairs).median()
        wanted["steadiness"] = share_within(0.2 * usual)
        found = as_table(rhythm(case.flows), PAIR, list(wanted))
        flows = case.flows.groupby(PAIR).size().reindex(found.index)
        expect(not (flows < 10).any(), "Leave out the pairs with fewer than 10 flows.")

        # Rounding decides on which side of the limit a gap falls, if it is exactly on the limit.
        low, high = (share_within(0.2 * usual + x).reindex(found.index) for x in (-1e-6, 1e-6))
        is_close = found["steadiness"].between(low - 1e-6, high + 1e-6)
        found.loc[is_close, "steadiness"] = wanted["steadiness"]
        of_flows = wanted["steadiness"] * (wanted["flows"] - 1) / wanted["flows"]
        one_sided = (gaps - usual <= 0.2 * usual)[gaps.notna()].groupby(pairs).mean()
        no_gap = "A pair's first flow has no gap, so don't count it."
        slips = [
            ("rows", wanted["flows"][wanted["flows"] > 10], "Keep the pairs with 10 flows too."),
            ("flows", wanted["flows"] - 1, "You count the gaps, which are one fewer."),
            ("gap", gaps.groupby(pairs).mean(), "That is the mean. Take the median."),
            ("gap", gaps.fillna(0).groupby(pairs).median(), no_gap),
            ("gap", (gaps // 1).groupby(pairs).median(), "Keep the fractions of a second."),
            ("steadiness", of_flows, no_gap),
            ("steadiness", one_sided, "A gap can be too short, as well as too long."),
        ]
        expect_equal(found, wanted, slips, "On another day, ")
        return (
            f"On another day, a beacon is number {_place(wanted['steadiness'], case.pair)} of "
            f"{len(wanted)} pairs by its steadiness. {_baselines_on(case)}"
        )

    def judge_alarms(self, alarms: Answer) -> str:
        caught, false_alarms = self._score(lambda day: as_pairs(alarms(day), day))
        (lazy, _), (good, _) = self._baseline_scores
        total = Counter(case.kind for case in self._cases)
        by_kind = ", ".join(f"{kind} {caught[kind]} of {total[kind]}" for kind in total)
        standing = (
            f"You catch {caught.total()} of {total.total()} attacks ({by_kind}). The lazy baseline "
            f"catches {lazy.total()}, and the good baseline {good.total()}. False alarms on your "
            f"worst day: {false_alarms}, of {BUDGET} allowed."
        )
        expect(
            false_alarms <= BUDGET,
            f"{standing} That is over the budget. Run your detector on your own day, and find out "
            "what the harmless pairs that it flags, or nearly flags, have in common.",
        )
        weak = [kind for kind in total if 2 * caught[kind] < total[kind]]
        expect(
            not weak,
            f"{standing} You miss over half of: {', '.join(weak)}. Make up such an attack from the "
            "table of kinds, add it to your day, and see which step of your detector loses it.",
        )
        expect(caught.total() > good.total(), f"{standing} Catch more than the good baseline.")
        return standing

    def _score(self, detector: Callable[[pd.DataFrame], Pairs]) -> tuple[Counter[str], int]:
        """Count the attacks caught, by kind, and the false alarms on the worst day."""
        caught: Counter[str] = Counter()
        false_alarms = [detector(day) for day in self._other_days]
        for case in self._cases:
            flagged = detector(case.flows)
            if case.pair in flagged:
                caught[case.kind] += 1
            false_alarms.append(flagged - {case.pair})
        return caught, max(map(len, false_alarms))

    @cached_property
    def _baseline_scores(self) -> list[tuple[Counter[str], int]]:
        return [self._score(lazy_baseline), self._score(good_baseline)]

    @cached_property
    def _paths(self) -> dict[str, Path]:
        return self.lesson.recordings()

    @cached_property
    def _attacks(self) -> dict[str, pd.DataFrame]:
        return data.recorded_attacks(self._paths)

    @cached_property
    def _own_attack(self) -> str:
        names = [name for name in self._attacks if name != data.IMITATION]
        return str(self.rng("own attack").choice(names))

    @cached_property
    def _own(self) -> AttackedDay:
        return self._moved(self._own_attack, data.quiet_day(self._paths, data.OWN_DAY), "own day")

    @cached_property
    def _other_days(self) -> list[pd.DataFrame]:
        return [data.quiet_day(self._paths, names) for names in data.OTHER_DAYS]

    @cached_property
    def _cases(self) -> list[AttackedDay]:
        """Move each attack that the student hasn't met into each of the other days."""
        names = [name for name in self._attacks if name != self._own_attack]
        days = list(enumerate(self._other_days))
        return [self._moved(name, day, f"{name} {at}") for name in names for at, day in days]

    def _moved(self, name: str, day: pd.DataFrame, purpose: str) -> AttackedDay:
        return data.moved(self._attacks[name], data.ATTACKS[name], day, self.rng(purpose))

    def _first_case(self, kind: str) -> AttackedDay:
        return next(case for case in self._cases if case.kind == kind)


def _place(values: pd.Series, pair: tuple[str, str]) -> int:
    """Return 1 for the pair with the largest value, 2 for the next, and so on."""
    return int((values > values[pair]).sum()) + 1


def _baselines_on(case: AttackedDay) -> str:
    place = _place(case.flows.groupby(PAIR).size(), case.pair)
    result = "catches" if case.pair in good_baseline(case.flows) else "misses"
    return (
        f"The lazy baseline counts only flows, and puts it in place {place}. "
        f"The good baseline {result} it."
    )
