# %% [markdown]
# # 15. On watch
#
# **What does it take to run it for a day?**
#
# So far a detector's work has ended in a score. In service it ends on somebody's desk. Today the
# desk is yours. By the end you will be able to
#
# - turn a day's alarms into a queue that one person can read, and judge what is in it;
# - notice, without labels, that the traffic has changed;
# - retrain on your own verdicts, and say how an attacker could use that;
# - argue when a detector may block, and what you may keep about people.
#
# **You need** lessons [11](11_explaining_and_evading.ipynb), [13](13_behaviour_over_time.ipynb) and
# [14](14_the_next_network.ipynb).
# **Time:** about 90 minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice

# %% tags=["set-up"]
from copy import copy

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML
from matplotlib.ticker import PercentFormatter
from scipy import stats

import idslab
from idslab.course.diagrams import watch
from idslab.course.lesson import start
from idslab.course.sliders import slider
from idslab.data import catalogue
from idslab.data.common import COUNTS
from idslab.data.networks import joined, labelled
from idslab.data.recent import COLUMNS, GENERAL, Recent
from idslab.evaluation import plots
from idslab.events import Events, describe, find_events
from idslab.models.mlp import LightweightMLPClassifier
from idslab.progress import progress

lesson = start(uses=["networks"], source=source, size=size, seed=seed, paper_time="5 minutes")

# %% [markdown]
# ## Two days in a small office
#
# The person who reads a detector's output is the **analyst**.

# %%
# Figure: Flows become alarms, and alarms become events. A person judges those, and the verdicts
# lead to action and to retraining.
watch.daily_round()
plt.show()

# %% [markdown]
# We stage an office from three real logs, by sliding each one's day to begin at midnight.
#
# - *Monday* is a rehearsal: one computer, which strangers on the internet probe all day.
# - *Tuesday* is the watch: a similar computer, and the infected device of lesson 14.
#
# We leave out the few flows that have no label. Addresses lead to real people, so ours become
# "computer" and "device", and all others numbered "hosts".

# %% [markdown] slide="Two days in a small office"
# We stage an office from three real logs.
#
# - *Monday* is a rehearsal: one computer, which strangers probe all day.
# - *Tuesday* is the watch: a similar computer, and an infected device.
#
# The detector is a small MLP that learnt from other recordings. The **analyst** is the person who
# reads its output.

# %%
paths, files = lesson.recordings(), catalogue.recordings()
MIDNIGHT, HOUR = pd.Timestamp("2000-01-01"), pd.Timedelta(hours=1)
PAIR = ["source", "destination"]


def staged(**machines: str) -> pd.DataFrame:
    """Lay some recordings over one day, in the order in which their flows end."""
    parts = []
    for machine, name in machines.items():
        log = labelled(paths[name], files[name].kind).dropna(subset="label")
        log[PAIR] = log[PAIR].replace(log[PAIR].stack().mode()[0], machine)
        parts.append(log.assign(hour=(log["time"] - log["time"].min()) / HOUR))
    day = pd.concat(parts).eval("end = hour + duration / 3600").query("end < 24")
    day = day.sort_values("end", kind="stable", ignore_index=True)
    names = {x: f"host {n}" for n, x in enumerate(day[PAIR].stack().unique()) if x not in machines}
    day[PAIR] = day[PAIR].map(lambda address: names.get(address, address))
    hostile = day["label"] != "Benign"
    return idslab.recent(day.assign(time=MIDNIGHT + day["hour"] * HOUR, hostile=hostile))


monday = staged(computer="computer-011")
tuesday = staged(computer="computer-010", device="iot-34-1")

# %% [markdown]
# Our detector, a small MLP, sees each flow's size and its recent past. It learns from the kit's
# other recordings, except for a third such computer and two devices from the infected one's
# network. The publishers' labels are our answer book, which a real analyst never has.

# %%
INPUTS = ["protocol", "duration", *COUNTS, *GENERAL]
others = [x for x in files if not x.startswith(("computer", "iot-34", "iot-42", "iot-44"))]
stock = joined({x: labelled(paths[x], files[x].kind) for x in others}).dropna(subset="label")
stock = stock.sample(frac=1, random_state=seed).groupby(["recording", "label"])
stock = stock.head(lesson.by_size(100, 300, 3000)).eval("hostile = label != 'Benign'")


def learn(rows: pd.DataFrame, seed: int) -> idslab.Detector:
    model = LightweightMLPClassifier((64, 32), 12, batch_size=256, learning_rate=0.01, anneal=True)
    classes = np.where(rows["hostile"], "Attack", "Benign")
    return idslab.Detector(model.set_params(random_state=seed)).fit(rows[INPUTS], classes)


def set_at(detector: idslab.Detector, threshold: float) -> idslab.Detector:
    changed = copy(detector)
    changed.threshold_ = threshold
    return changed


trained = learn(stock, seed)

# %% [markdown]
# ## From alarms to events
#
# Nobody can read thousands of alarms, so we gather them into events, as lesson 9 suggested:
#
# - Alarms from one source to one destination are one event, until 15 minutes pass without one.
# - Once 20 open events share a source, or a destination, they merge into one: a crowd.
#
# ### Exercise 1: count the events
#
# `times` holds the moments of one pair's alarms, in seconds and in order. An alarm opens a new
# event if it is the first, or comes *more* than `quiet` seconds after the alarm before it. Return
# the number of events. For `[0, 600, 1200, 2100, 4000]` and 900 seconds that is 2. There may be no
# alarms at all.


# %% [markdown] slide="From alarms to events"
# Nobody can read thousands of alarms, so we gather them into events.
#
# - Alarms from one source to one destination are one event, until 15 minutes pass without one.
# - Once 20 open events share a source, or a destination, they merge into one: a crowd.


# %% answer="count_events"
def count_events(times: np.ndarray, quiet: float) -> int:
    ### BEGIN SOLUTION
    return int((np.diff(times, prepend=-np.inf) > quiet).sum())
    ### END SOLUTION


# %% check="count_events"
lesson.check("watch.count_events", count_events)

# %% [markdown]
# ## A budget for one person
#
# Lesson 6 set a budget in false alarms. But the analyst reads events, true or false. Suppose that
# you have four hours a day, and each takes ten minutes:
#
# $$
# \text{events a day} \le \frac{\text{minutes on watch}}{\text{minutes an event}}
# = \frac{240}{10} = 24.
# $$
#
# We try some thresholds on Monday, and take the lowest that fits. This needs no labels.
# **Guess first.** As the threshold rises, what happens to the number of events?

# %% [markdown] slide="A budget for one person"
# The analyst reads events, true or false. Suppose that you have four hours a day, and each takes
# ten minutes:
#
# {equation}
#
# We take the lowest threshold that fits on Monday. **Guess first.** As the threshold rises, what
# happens to the number of events?

# %%
BUDGET, THRESHOLDS = 24, [0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999, 0.9999]
queues = {t: find_events(set_at(trained, t), monday) for t in THRESHOLDS}
work = pd.DataFrame({t: {"alarms": q["flows"].sum(), "events": len(q)} for t, q in queues.items()})
threshold = work.loc["events"].clip(lower=BUDGET).idxmin()  # the first to fit, or else the nearest
detector = set_at(trained, threshold)

# %%
fig, ax = plt.subplots(figsize=(8, 3.5))
for name, style, colour in [("alarms", "o-", plots.GREY), ("events", "s-", plots.BLUE)]:
    ax.semilogy(list(map(str, THRESHOLDS)), work.loc[name], style, color=colour, label=name)
ax.axhline(BUDGET, color="black", ls="--", lw=1, label=f"budget: {BUDGET} events")
ax.set(title=f"Monday's work: we choose {threshold}", xlabel="threshold", ylabel="in the day")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()
# Figure: As the threshold rises the alarms fall steadily. The events fall, climb far above the
# budget, and fall again.

# %% [markdown]
# Past a point, a higher threshold makes *more* work. While most of the probes raise alarms, they
# form one crowd that lasts all day. When only some do, it breaks into many small events. The number
# of events falls again only when the threshold is so high that most probes are missed.
# `Detector.choose_threshold` counts false alarms and can't see this, so measure the queue itself.
#
# ## Tuesday, as it happens
#
# A live detector gets flows as they end. We hand it an hour at a time: `Recent` remembers the past,
# and `Events` keeps the open events. A flow that has not ended yet can't be in another's past. So
# the alarms and events may differ a little from those that we get afterwards, from the whole day's
# log.

# %%
past, gathering, ended = Recent(), Events(tuesday.columns), []
for _, block in tuesday.drop(columns=COLUMNS).groupby(tuesday["end"] // 1):
    block = past.add(block)
    classes, scores = detector.predict_with_scores(block)
    raised = scores > threshold
    ended += gathering.add(block[raised], classes[raised], scores[raised])
events = describe(ended + gathering.close(), detector).sort_values("first")

at_once = find_events(detector, tuesday)
live, afterwards = events["flows"].sum(), at_once["flows"].sum()
assert abs(live - afterwards) <= 0.01 * len(tuesday), "Undo your change to the loop."
print(f"{len(tuesday):,} flows, {live:,} alarms, {len(events)} events. The budget was {BUDGET}.")
print(f"From the whole day at once: {afterwards:,} alarms, {len(at_once)} events.")

# %% [markdown] slide="Tuesday, as it happens"
# We hand the detector an hour of flows at a time:
#
# {printed}
#
# Each event then needs a **verdict**: act now, note it or dismiss it. Deciding that quickly is
# **triage**.

# %% [markdown]
# ## Your turn at the desk
#
# Tuesday has more events than our budget: a threshold that fits one day may not fit the next.
# **Triage** is deciding quickly what deserves more time. Each of these six events lists the ports
# that were called, and the inputs that did most to raise its highest score, by lesson 11's
# integrated gradients. Port 80 is the web, 53 is DNS and 6667 is a chat protocol.
#
# Write down a **verdict** for each: *act now*, *note it* or *dismiss it*. Who began it? Would that
# machine have a reason to? What would you look up next?

# %%
book = events.assign(label=tuesday["label"]).sort_values("flows", ascending=False)
wanted = np.where(book["label"] == "Benign", 2, 1)  # the largest of each kind, and one more
cards = book[book.groupby("label").cumcount() < wanted].head(6).sort_values("first")
for letter, card in zip("ABCDEF", cards.itertuples(), strict=False):
    print(f"{letter}  {card.first:%H:%M} to {card.last:%H:%M}, {card.source} to {card.destination}")
    print(f"   alarms: {card.flows:,}   ports: {card.ports}   score: {card.score:.3f}")
    print("".join(f"   - {reason}\n" for reason in card.why.split("; ")))

# %% [markdown]
# When you have six verdicts, open the answer book. It labels each event's highest-scoring flow.

# %%
answers = "<br>".join(f"{x}: {label}" for x, label in zip("ABCDEF", cards["label"], strict=False))
HTML(f"<details><summary>Open the answer book</summary><p>{answers}</p></details>")

# %% [markdown]
# The scores hardly help, and the reasons are much alike. What settles a verdict is what *you* know.
# Strangers probe every computer that they can reach, so note the crowd and move on. But our device
# has no reason to join a chat room, or to call one web server thousands of times in a minute. The
# device's events have one cause, so act now: unplug it. Would you still dismiss an event of that
# device which is labelled benign? A few alarms from the computer to port 443, the encrypted web,
# are easier to dismiss.
#
# Card C's label may surprise you. The publishers call it part of a *horizontal* scan, which tries
# one port on many hosts, though the card shows only one host. An answer book is a judgement too.
#
# Below, each event is a dot, with a line for as long as it lasts. In a running notebook, a slider
# moves the threshold.


# %%
# Figure: On Tuesday one brief flood and a few long events hold nearly all the alarms, and the
# harmless events are small.
def draw_queue(threshold: float = threshold) -> None:
    queue = find_events(set_at(trained, threshold), tuesday)
    first, last = ((queue[when] - MIDNIGHT) / HOUR for when in ["first", "last"])
    fig, ax = plt.subplots(figsize=(9, 3.6))
    for hostile, name, colour in [(True, "hostile", plots.RED), (False, "harmless", plots.BLUE)]:
        ours = tuesday["hostile"][queue.index] == hostile
        ax.hlines(queue["flows"][ours], first[ours], last[ours], color=colour)
        ax.semilogy(first[ours], queue["flows"][ours], "o", ms=4, color=colour, label=name)
    ax.set(title=f"Tuesday's {len(queue)} events at a threshold of {threshold}", xlim=(-0.5, 24))
    ax.set(xlabel="hour of the day", ylabel="alarms in the event", xticks=range(0, 25, 3))
    ax.legend(title="by the labels", loc="center left", bbox_to_anchor=(1, 0.5))


slider(draw_queue, threshold=THRESHOLDS)

# %% [markdown]
# ## How long did it take?
#
# The **time to detection** runs from the start of an attack's first flow until the first alarm on
# it. An alarm comes only when its flow ends. Then it waits for the analyst, who works from nine to
# five.

# %% [markdown] slide="How long did it take?"
# - The **time to detection** runs from the start of an attack's first flow until the first alarm on
#   it.
# - An alarm comes only when its flow ends.
# - Then it waits for the analyst, who works from nine to five.

# %%
scored = tuesday.assign(alarm=detector.alarm_scores(tuesday) > threshold)
attacks = scored.query("hostile and source == 'device'").groupby(["label", "destination"])
waits = attacks.agg(flows=("hour", "size"), began=("hour", "min")).nsmallest(6, "began")
waits["alarmed"] = scored.query("hostile and alarm").groupby(["label", "destination"])["end"].min()
waits["read"] = waits["alarmed"].clip(lower=9).mask(waits["alarmed"] > 17, 24 + 9)

# %%
# Figure: The detector notices each sustained attack within seconds or minutes, and then the alarm
# waits for hours.
fig, ax = plt.subplots(figsize=(9, 3.2))
ax.axvspan(9, 17, color=plots.GREY, alpha=0.15, label="the analyst is at work")
ax.axvspan(24 + 9, 24 + 17, color=plots.GREY, alpha=0.15)
for (label, _), (flows, began, alarmed, read) in waits.iterrows():
    name = f"{label} ({flows:,.0f}) at {MIDNIGHT + began * HOUR:%H:%M}"
    ax.plot([began, read], [name, name], "o-", color=plots.RED, markevery=[0])
    delay = f"alarm after {(alarmed - began) * 3600:.1f} s, read after {read - began:.1f} h"
    said = "no alarm" if np.isnan(alarmed) else delay
    ax.annotate(said, (began, name), (3, 5), textcoords="offset points")
ax.set(title="From each attack's start until someone reads of it", ylim=(len(waits) - 0.5, -0.8))
ax.set(xlabel="hours since Tuesday began", ylabel="the device's attacks (flows)", xlim=(-1, 37))
ax.legend(loc="lower left", frameon=True)
plt.show()

# %% [markdown]
# Of these attacks, only stray single flows go unnoticed. The hours are an accident of our staging,
# but an eight-hour shift always leaves sixteen uncovered. A better model would save minutes, and a
# telephone that rings for the right events would save hours. (Our times take each flow as known
# the moment it ends. On a live pipe the meter first waits to be sure that it is over, so add about
# two minutes to every "alarm after".)
#
# ### Exercise 2: time to detection
#
# One attack's flows have `starts` and `durations` in seconds, in no particular order, and `alarms`
# is True for those that raised an alarm. Return the time to detection, or `np.inf` if the attack
# was missed. Then think: why would the mean time over the detected attacks flatter a detector?


# %% answer="time_to_detection"
def time_to_detection(starts: np.ndarray, durations: np.ndarray, alarms: np.ndarray) -> float:
    ### BEGIN SOLUTION
    # Such a mean leaves out the worst cases. Missing a slow attack altogether would improve it.
    return (starts + durations)[alarms].min(initial=np.inf) - starts.min()
    ### END SOLUTION


# %% check="time_to_detection"
lesson.check("watch.time_to_detection", time_to_detection)

# %% [markdown]
# ## Has the traffic changed?
#
# When traffic moves away from what a detector was set up for, that is **drift**. Without labels we
# can't watch recall, but we can watch the inputs. Let $F(x)$ be the share of a day's flows in which
# some column is at most $x$. The **Kolmogorov-Smirnov distance** between two days is the widest gap
# between their two curves $F$:
#
# $$
# D = \max_x \left| F_\text{Monday}(x) - F_\text{today}(x) \right|.
# $$
#
# It is 0 if they are alike, and 1 if they don't overlap.


# %% [markdown] slide="Has the traffic changed?"
# **Drift** is traffic moving away from what a detector was set up for. Let $F(x)$ be the share of a
# day's flows in which some column is at most $x$.
#
# {equation}
#
# This **Kolmogorov-Smirnov distance** is 0 if two days are alike, and 1 if they don't overlap. It
# needs no labels.


# %%
def distance(before: pd.Series, after: pd.Series) -> float:
    values = np.r_[before, after]
    F, G = (np.searchsorted(np.sort(x), values, side="right") / len(x) for x in (before, after))
    return np.abs(F - G).max()


both = monday["duration"], tuesday["duration"]
theirs = stats.ks_2samp(*both, method="asymp").statistic
assert np.isclose(distance(*both), theirs), "Undo your change to distance."
print("SciPy agrees.")

# %% [markdown]
# We compare Monday with four versions of Tuesday. Two are simulated. In one, a wiring fault hides
# all replies from the sensor. In the other, discreet malware makes only one in a hundred of its
# *calls home*, the flows to its controller. **Guess first.** Which will stand out?

# %% [markdown] slide="Guess first"
# We compare Monday with four versions of Tuesday:
#
# - the computer alone;
# - with discreet malware, which makes one call in a hundred (simulated);
# - with all replies lost to a wiring fault (simulated);
# - with the infected device.
#
# **Which will stand out?**

# %%
computer = tuesday[(tuesday[PAIR] == "computer").any(axis=1)]
calls = tuesday.query("label == 'Command and control'")
versions = {
    "the computer alone": computer,
    "with discreet malware": pd.concat([computer, calls[::100]]).sort_index(),
    "with the replies lost": computer.assign(packets_back=0, bytes_back=0),
    "with the infected device": tuesday,
}
moved = {
    name: {x: distance(monday[x], day[x]) for x in INPUTS[1:]}
    for name, day in zip(versions, map(idslab.recent, versions.values()), strict=True)
}
moved = pd.DataFrame(moved)
WORDS = {"out": "sent", "flows": "number", "unanswered": "share unanswered", "gap": "time apart"}


def worded(column: str) -> str:
    first, _, second = column.partition("_")
    subject = f"the {first}'s recent flows:" if column in COLUMNS else first
    return f"{subject} {WORDS.get(second, second)}"


# %%
fig, ax = plt.subplots(figsize=(9, 3))
for name, column in moved.items():
    ax.plot(column, [name] * len(column), "o", color=plots.BLUE, alpha=0.5)
    ax.text(column.max() + 0.02, name, worded(column.idxmax()), va="center")
ax.set(title="Four Tuesdays against Monday", xlim=(0, 1.3), ylim=(3.5, -0.5))
ax.set_xticks(np.linspace(0, 1, 6))
ax.set_xlabel("distance $D$ (a dot for each input, and the furthest named)")
plt.show()
# Figure: A broken sensor and a noisy infection both move the inputs, while discreet malware looks
# like any other day.

# %% [markdown]
# Even the computer alone is some way from Monday's: flows come in bursts, so a statistical test
# that took them to be independent would cry drift every day. Compare $D$ with its values on days
# that you trust. The fault and the infection stand out about equally, so $D$ doesn't name a cause:
# look at which columns moved. Discreet malware doesn't show at all.
#
# ## Learning from your verdicts
#
# Verdicts are labels that you have already paid for. But an attacker who controls one of your
# machines can choose what you learn from them:
#
# 1. On Monday the attacker makes decoy calls, shaped like the malware's, to a respectable server.
# 2. You look the server up, and dismiss them all at a stroke.
# 3. That night you add every dismissed alarm to the training rows as harmless, and train again.
# 4. On Tuesday the malware calls home.
#
# This is the poisoning of lesson 10, with you as its instrument. Our simulated decoys are copies of
# the device's first calls home, and we test on the later half. The answer book plays the analyst,
# and dismisses each pair that has no hostile alarm.


# %%
def dismissed(decoys: int) -> pd.DataFrame:
    """Return the alarms that Monday's analyst dismisses, if it has so many decoy calls."""
    planted = calls.head(decoys).assign(destination="a respectable server", hostile=False)
    day = idslab.recent(pd.concat([monday, planted]).sort_values("end", ignore_index=True))
    alarms = day[detector.alarm_scores(day) > threshold].sample(frac=1, random_state=seed)
    return alarms[~alarms.groupby(PAIR)["hostile"].transform("any")]


def retrained(rows: pd.DataFrame, seed: int) -> dict[str, float]:
    """Train with some more rows, and return the share flagged of three kinds of Tuesday's flows."""
    taught, later = learn(pd.concat([stock, rows]), seed), calls.tail(len(calls) // 2)
    kinds = {
        "Calls home, answered": later.query("packets_back > 0"),
        "Calls home, unanswered": later.query("packets_back == 0"),
        "Harmless flows": tuesday.query("not hostile"),
    }
    return {x: pd.Series(taught.alarm_scores(kinds[x]) > threshold).mean() for x in kinds}


# %% [markdown]
# As a defence, we also try a limit of five rows from each verdict. **Guess first.** The detector
# has about 5,000 honest training rows. How many decoys will it take to change its mind?

# %% [markdown] slide="Guess first"
# Our decoys are simulated. As a defence, we also try a limit of five rows from each verdict.
#
# The detector has about 5,000 honest training rows.
#
# **How many decoys will it take to change its mind?**

# %%
seeds, trials = range(seed, seed + lesson.by_size(1, 5, 10)), {}
for decoys in progress(lesson.by_size([0, 300], *[[0, 30, 100, 300, 1000]] * 2), "Decoys"):
    rows = dismissed(decoys)
    for way, kept in {"every row": rows, "five a verdict": rows.groupby(PAIR).head(5)}.items():
        trials |= {(way, decoys, s): retrained(kept, s) for s in seeds}
trials = pd.DataFrame(trials).T.rename_axis(["way", "decoys", "seed"])
untaught = pd.DataFrame([retrained(stock[:0], s) for s in seeds]).median()

# %%
fig, axes = plt.subplots(1, 3, figsize=(10, 3.7))
for ax, kind in zip(axes, trials, strict=True):
    for way, style, colour in [("every row", "o-", plots.RED), ("five a verdict", "s-", "#332288")]:
        runs = trials[kind].xs(way).unstack().rename(index=str)
        ax.plot(runs.median(axis=1), style, color=colour, label=way)
        ax.fill_between(runs.index, runs.min(axis=1), runs.max(axis=1), color=colour, alpha=0.15)
    ax.axhline(untaught[kind], color="black", ls="--", lw=1, label="not retrained")
    ax.set(title=kind, xlabel="decoy calls on Monday", ylim=(-0.03, 1.03))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
axes[0].set_ylabel("share flagged on Tuesday")
highest = max(trials["Harmless flows"].max(), untaught["Harmless flows"], 0.01)
axes[2].set(title="Harmless flows (note the scale)", ylim=(0, 1.2 * highest))
axes[2].legend(title=f"median and range of {len(seeds)} seeds", loc="lower center")
plt.show()
# Figure: Honest dismissals cut the false alarms at a small cost in recall. A few hundred decoys can
# hide most of the answered calls home, unless each verdict's rows are limited.

# %% [markdown]
# With no decoys, retraining removes about a third of Tuesday's false alarms (right). It also loses
# a few of the calls home, because a dismissal applies to every flow that looks like it. A hundred
# decoys or more do real harm. How much depends on the seed, as the wide bands show, and five seeds
# are too few to say which number of decoys is worst. In the worst runs, most of the answered calls
# are missed (left), and those are the calls that can carry orders.
#
# Your verdict was *right*: the decoys harmed nobody. But the attacker chose what you would be right
# about. The limit of five rows prevents most of the damage here, since all our decoys go to one
# server and get one verdict. An attacker who calls sixty servers gets sixty verdicts. So also test
# each new detector on a fixed set of known attacks, and keep the old one to go back to.
#
# ### Exercise 3: one verdict, one vote
#
# A limit on each verdict's rows keeps one huge event from drowning the rest. Let us impose it with
# weights. `verdict` holds, for each row, the number of the verdict that it came from. Return a
# weight for each row: a verdict's rows share a total of `most` equally, but no row may weigh more
# than 1. For `[7, 2, 7, 7, 7]` and a `most` of 2, that is `[0.5, 1, 0.5, 0.5, 0.5]`.


# %% answer="verdict_weights"
def verdict_weights(verdict: np.ndarray, most: float) -> np.ndarray:
    ### BEGIN SOLUTION
    _, which, rows = np.unique(verdict, return_inverse=True, return_counts=True)
    return np.minimum(1, most / rows[which])
    ### END SOLUTION


# %% check="verdict_weights"
lesson.check("watch.verdict_weights", verdict_weights)

# %% [markdown]
# ## When may it block?
#
# A detector that blocks traffic by itself is an **intrusion prevention system**. It needn't wait
# for nine o'clock, but its mistakes stop people's work. So try any rule in **shadow mode** first:
# record what it would have blocked, and block nothing. Our rules block a source or a pair for the
# rest of Tuesday, from its first alarm or its twentieth.

# %% [markdown] slide="When may it block?"
# - A detector that blocks traffic by itself is an **intrusion prevention system**. Its mistakes
#   stop people's work.
# - Try any rule in **shadow mode** first: record what it would have blocked, and block nothing.
#
# Our rules block a source or a pair for the rest of Tuesday, from its first alarm or its twentieth.

# %%
blocked = {}
for whom, key in {"source": ["source"], "pair": PAIR}.items():
    for count in 1, 20:
        trigger = scored["alarm"] & (scored.groupby(key)["alarm"].cumsum() == count)
        since = scored.assign(at=scored["end"].where(trigger)).groupby(key)["at"].transform("min")
        cut = scored["hour"] > since
        blocked[f"the {whom}, at alarm {count}"] = cut.groupby(scored["hostile"]).mean()
blocked = pd.DataFrame(blocked).T
lesson.record({"threshold": threshold, "alarms": events["flows"].sum(), "events": len(events)})

# %%
# Figure: Every rule stops most hostile flows, but blocking a whole source also cuts off much of the
# office's harmless traffic.
fig, axes = plt.subplots(1, 2, figsize=(9, 2.7), sharex=True, sharey=True)
sides = [(True, "Hostile flows stopped", plots.RED), (False, "Harmless flows cut", plots.BLUE)]
for ax, (hostile, title, colour) in zip(axes, sides, strict=True):
    ax.bar_label(ax.barh(blocked.index, blocked[hostile], color=colour), fmt="{:.1%}", padding=3)
    ax.set(title=title, xlabel="share of such flows on Tuesday", xlim=(0, 1.15))
axes[0].set(ylabel="what is blocked", ylim=(3.6, -0.6))
plt.show()

# %% [markdown]
# Blocking a source cuts its harmless flows too, and one false alarm can take an innocent computer
# off the network. Blocking only the pair stops as much, and waiting for twenty alarms costs little.
# But most of these hostile flows are one flood and the calls home. No rule stops an attack that
# needs only one flow, and a real attacker would react.
#
# A block is easiest to defend when all of these hold:
#
# - Waiting for a person would do real harm.
# - It is narrow, it expires, and someone is told and can undo it.
# - The blocked address can't have been forged. Otherwise an attacker can send a flood in your
#   resolver's name, and have you block it.
# - The service's owner accepts the mistakes that it made in shadow mode.
#
# ## The people in the flows
#
# Here is a bare count of the flows that Tuesday's computer began. What can you tell about its user?

# %%
# Figure: A bare count of one computer's flows shows when someone started work, and when they
# stopped.
fig, ax = plt.subplots(figsize=(9, 2.8))
ax.hist(tuesday.query("source == 'computer'")["hour"], np.arange(97) / 4, color=plots.BLUE)
ax.set(title="Flows begun by one computer", xlabel="hour of the day", xticks=range(0, 25, 3))
ax.set_ylabel("flows in 15 minutes")
plt.show()

# %% [markdown]
# It looks like a time sheet. The destinations might add someone's bank or doctor. Our names for the
# addresses are **pseudonyms**: anyone who knows the office can still tell whose computer that is.
#
# *How long should flows be kept?* Longer helps you to trace an intrusion that is found late, and
# leaves more to leak or misuse. RFC 8932, written for those who run DNS services, advises:
#
# - Keep logs only as long as the service and the rules require.
# - Show them only to staff who need them, and with pseudonyms where you can.
#
# Give whatever you keep a purpose and a date for deletion. Our detector looks back one hour, and
# retraining needs no addresses once the verdicts are in.
#
# *Whose permission is needed?* Being able to record a network is not being allowed to. Ask:
#
# - whoever is responsible for the network, in writing, for a stated purpose;
# - whoever looks after personal data there, and for research an ethics committee;
# - how its users will be told, and whether they must agree. A shared flat has users too.
#
# The Menlo Report, on research ethics, asks who is affected and whether they consent. The law
# differs from place to place, and this is not legal advice. As one example, the European Union's
# GDPR counts internet addresses among the things that can identify a person. It recognises network
# security as a legitimate interest, so far as the processing is "strictly necessary and
# proportionate".
#
# ### Exercise 4: the standing orders
#
# A college asks you to run this detector on its halls of residence. You would work alone, on
# weekdays. The college wants it to "block anything suspicious, learn every night, and keep
# everything in case it is useful". Write your reply. What will you do about blocking, retraining
# and keeping flows, and what must happen before you start?

# %% [markdown] slide="Keeping flows, and asking first"
# - Keep logs only as long as they are needed, and give each a date for deletion.
# - Show them only to those who need them. **Pseudonyms** help, but anyone who knows the office can
#   see through them.
# - Get written permission from whoever is responsible for the network, and ask whoever looks after
#   personal data.
# - Ask how its users will be told, and whether they must agree.
#
# The law differs from place to place, and this is not legal advice.

# %% [markdown] answer="standing_orders" points=3
# I would run for a month in shadow mode, and choose a threshold whose events I can read, including
# the weekend's. Then I would block only pairs, after many alarms, for an hour, and never the
# resolver or the gateway, whose addresses could be forged. A student who is blocked must be told,
# and have someone to ring. The college must accept the mistakes that the trial showed.
#
# I would retrain when drift or my verdicts call for it, not every night. Any resident can send
# decoys, and can get past a limit on each verdict's rows by calling many servers. So a new detector
# must catch a fixed set of known attacks as well as the old one, which I keep so that I can go
# back.
#
# These flows show when people are at home and what they visit. Before starting I need the college's
# written authority and its data protection officer's advice, and the residents must be told. I
# would propose two weeks for flows and a year for confirmed events, used only for security, with a
# record of who looks. "In case it is useful" is not a purpose.

# %% [markdown]
# ## What we found
#
# - Over twenty thousand alarms made a few dozen events. A higher threshold could make more work, so
#   budget in events.
# - The detector took seconds or minutes to notice an attack, and the alarm then waited for hours.
# - Without labels we saw a broken sensor, but not discreet malware.
# - Retraining on dismissals cut the false alarms, and cost a little recall. One verdict on some
#   decoys could hide most of the malware's answered calls. A limit on each verdict's rows helped.
# - A narrow block did most of the good with little of the harm.
# - Even a count of flows describes a person's day.
#
# This was one staged day, which we studied while writing the lesson. It shows what can happen, and
# not how often.
#
# ## The end of the course
#
# We began with a score that looked like an answer. Our methods will date, but the questions that we
# learnt to ask of it should last:
#
# 1. What is in the rows, and what gives the answer away? (Lessons 1, 6 and 13.)
# 2. Does it beat something simpler, on more than one split? (Lessons 5, 8 and 12.)
# 3. Will it fit where it has to run? (Lesson 7.)
# 4. How many false alarms does it raise, on someone else's network? (Lessons 9 and 14.)
# 5. What happens when the attack is new? (Lesson 10.)
# 6. Why does it fire, and what would it cost to keep it quiet? (Lesson 11.)
# 7. Who will read its alarms, and whom does it watch? (This one.)
#
# For a project, take one published detector, or flows from a network that you are allowed to
# record, and answer all seven. The [capstone](capstone.ipynb) will start you off, and
# `idslab detect --events` keeps a queue like today's from a live log. Report what you find, above
# all where it falls short.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** Your queue is too long, so you raise the threshold. What can you be sure of?
#
# - (a) There will be no more events than before.
# - (b) Attacks will be noticed just as soon.
# - (c) There will be no more alarms than before.
#
# <details><summary>Show the answer</summary>
#
# **(c).** You can only lose alarms. But those may have been an attack's first, or have held one
# long event together.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** Overnight, several inputs move far from their usual values. What should you do first?
#
# - (a) See which moved, and check the sensor.
# - (b) Retrain on the new traffic, so that it becomes the usual.
# - (c) Declare an attack, since harmless traffic doesn't drift.
#
# <details><summary>Show the answer</summary>
#
# **(a).** Drift doesn't name its cause. Retraining at once could teach the detector that a fault,
# or an infection, is normal.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** After retraining on your verdicts, the detector raises fewer alarms. What has that shown?
#
# - (a) It has improved, since a person checked every new label.
# - (b) Little, until you test it on attacks that you know.
# - (c) It has been poisoned by an attacker.
#
# <details><summary>Show the answer</summary>
#
# **(b).** A better detector and a blinded one are both quieter. You checked events, not rows, and
# an attacker may have chosen what you saw.
#
# </details>

# %% [markdown]
# ## Sources
#
# - Rubinstein et al. 2009, "ANTIDOTE: Understanding and Defending against Poisoning of Anomaly
#   Detectors", whose abstract reports poisoning of another kind of network detector.
# - RFC 8932, "Recommendations for DNS Privacy Service Operators", section 5.2, on keeping logs.
# - The Menlo Report, US Department of Homeland Security, 2012: its executive summary.
# - Regulation (EU) 2016/679, the GDPR, recitals 30 and 49.
# - The three logs are the Stratosphere Laboratory's, and the device's is from its IoT-23. The kit's
#   `data/README.md` credits every recording.
