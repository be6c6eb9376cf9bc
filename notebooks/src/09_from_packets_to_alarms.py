# %% [markdown]
# # 9. From packets to alarms
#
# **Does it work on traffic that someone else recorded?**
#
# So far our flows have come ready-made, and our test rows from the same laboratory as our training
# rows. A detector in service gets neither favour. Here we start from raw packets, recorded by
# strangers on other networks, and follow them to an alarm. By the end you will be able to
#
# - read a TCP conversation packet by packet, and turn packets into flows;
# - test a detector on outside traffic, and say how far the result can be trusted;
# - trace a missed attack to the header that caused it.
#
# **You need** lessons [0](00_start_here.ipynb), [2](02_lightweight_mlp.ipynb) and
# [6](06_auditing_a_result.ipynb). **Time:** about 90 minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice

# %% tags=["set-up"]
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import idslab
from idslab.course.diagrams.shares import draw_runs, draw_shares
from idslab.course.lesson import start
from idslab.course.sliders import slider
from idslab.data import catalogue, meter
from idslab.data.captures import packets_of
from idslab.evaluation import plots
from idslab.evaluation.scores import flagged

lesson = start(
    uses=["cicids2017-corrected"],
    captures=True,
    source=source,
    size=size,
    seed=seed,
    paper_time="10 minutes",
)

# %% [markdown]
# ## One web request
#
# We go back to the eight captures of lesson 0, which were recorded between 2010 and 2021. A packet
# has **headers**, which say where it is going and how to handle it, and a **payload**, which is the
# message. The payloads are other people's business, so `packets_of` keeps only their size. The
# smallest capture is a browser fetching one page. Here is how it begins.

# %% tags=["nbval-check-output"]
packets = {name: packets_of(path) for name, path in lesson.captures().items()}
page = packets["one-page"]
page.head(4)

# %% [markdown]
# `protocol` 6 is TCP. The other common one is 17, **UDP**, which sends without a handshake and
# carries name look-ups and calls. Two columns belong to TCP alone:
#
# - `flags` packs eight yes-or-no marks into one number, a bit each. FIN ("I have finished") is 1,
#   SYN 2, RST 4, PSH ("pass this on now") 8 and ACK 16. So 18 is a SYN-ACK, and `flags & 2` is
#   non-zero whenever SYN is set.
# - `window` is how many bytes the sender is ready to receive. The first packet's is called the
#   *initial window*. The sender's software picks it, and any number would do.

# %% [markdown] slide="What a packet's header says"
# - A packet's **headers** say where it is going, and its **payload** is the message.
# - Its protocol is mostly TCP, which opens with a handshake, or **UDP**, which doesn't.
# - TCP has *flags*: SYN opens a connection, ACK acknowledges, RST refuses, and FIN finishes.
# - TCP's first packet also states an *initial window*: how much its sender is ready to receive.

# %%
# Figure: A web request is a handshake, the request itself, and the page sent back in pieces.
fig, ax = plt.subplots(figsize=(7, 1.2 + 0.33 * len(page)))
for row, packet in enumerate(page.itertuples()):
    outward = packet.src_ip == page["src_ip"].iloc[0]
    ink = {"color": plots.BLUE if outward else plots.GREY, "lw": 3 if packet.payload_bytes else 1}
    ax.annotate(
        "", (int(outward), row), (int(not outward), row), arrowprops={"arrowstyle": "->", **ink}
    )
    marks = "-".join(name for name, bit in meter.FLAGS.items() if packet.flags & bit)
    ax.text(0.12, row - 0.17, marks)
    ax.text(0.52, row - 0.17, f"{packet.payload_bytes:,} bytes", ha="right")
    ax.text(0.68, row - 0.17, f"window {packet.window:,}")
elapsed = (page["time"] - page["time"].iloc[0]).dt.total_seconds()
ax.set_yticks(range(len(page)), [f"{1000 * seconds:.1f}" for seconds in elapsed])
ax.set_xticks([0, 1], ["client", "server"])
ax.set(title=f"One web request, in {len(page)} packets", ylim=(len(page) - 0.5, -1))
ax.set_ylabel("milliseconds since the first packet (not to scale)")
ax.spines["right"].set_visible(True)
ax.spines["bottom"].set_visible(False)
plt.show()

# %% [markdown]
# The first three packets are the handshake of lesson 0, and its 30 milliseconds are the trip to the
# server and back. The thick arrows carry the request, and then the page in five pieces. The
# recording stops before either side says FIN. (The windows only seem to shrink: after the first two
# packets they are counted in larger units.)
#
# ### Exercise 1: who is knocking?
#
# `flags` is an array with the flags of some TCP packets. Return True for each packet that opens a
# connection: SYN (2) is set and ACK (16) is not, whatever the other bits are.


# %% answer="is_opening"
def is_opening(flags: np.ndarray) -> np.ndarray:
    ### BEGIN SOLUTION
    return flags & (2 | 16) == 2  # flags == 2 would miss syn-flood-ecn, whose flags are 194
    ### END SOLUTION


# %% check="is_opening"
lesson.check("packets.is_opening", is_opening)

# %% [markdown]
# ## From packets to flows
#
# In a real capture many conversations are interleaved. A program that sorts them out and measures
# each is called a **flow meter**, and its core is one `groupby`. An address and a port make an
# *end*, and a conversation is all the packets of one protocol between two ends. A reply has the two
# ends swapped, so we write the smaller one first. Whoever spoke first defines *forward*.


# %%
def simple_meter(table: pd.DataFrame) -> pd.DataFrame:
    """Turn packets, in time order, into a row for each conversation."""
    sender = table["src_ip"] + " " + table["src_port"].astype(str)
    receiver = table["dst_ip"] + " " + table["dst_port"].astype(str)
    pair = np.where(sender < receiver, sender + " " + receiver, receiver + " " + sender)
    talk = table.groupby([pair, "protocol"], sort=False).ngroup()
    forward = sender == sender.groupby(talk).transform("first")
    times, sizes = table["time"].groupby(talk), table["payload_bytes"]
    return pd.DataFrame(
        {
            "Flow Duration": (times.max() - times.min()) // pd.Timedelta(microseconds=1),
            "Total Fwd Packet": forward.groupby(talk).sum(),
            "Total Bwd packets": (~forward).groupby(talk).sum(),
            "Total Length of Bwd Packet": sizes.where(~forward, 0).groupby(talk).sum(),
            "SYN Flag Count": (table["flags"] & meter.SYN > 0).groupby(talk).sum(),
            "FWD Init Win Bytes": table["window"].groupby(talk).first(),
        }
    )


simple_meter(page)

# %% [markdown] slide="From packets to flows"
# A **flow meter** sorts packets into conversations, and measures each.
#
# {code: sender = ... talk =}
#
# A reply has the two ends swapped, so we write the smaller one first.

# %% [markdown]
# Check this row against the arrows. The odd names are those of the corrected CICIDS2017, which our
# detector will learn from. The package's meter measures 31 of that dataset's features. Does it
# agree with ours on a busier capture?

# %%
flows = {name: meter.to_flows(table) for name, table in packets.items()}
by_hand = simple_meter(packets["news-site"])
assert np.array_equal(by_hand, flows["news-site"][by_hand.columns]), (
    "The two meters differ. If you changed `simple_meter`, undo the change and run its cell again."
)
print(f"{len(packets['news-site']):,} packets, {len(by_hand)} flows, and every number agrees.")

# %% [markdown]
# `idslab.read(path)` takes both steps at once, from a file to its flows.
#
# ### When does a flow end?
#
# Our meter waits for the end of the file, which a live detector can't do. UDP never says goodbye,
# and a TCP connection may stay open for days. So a meter has a **time-out**. The package follows
# the dataset: a packet that comes over 120 seconds after its flow's *first* packet begins a new
# flow, and so does a SYN after the connection has closed.
#
# **Guess first.** A video meeting makes 57 flows by that rule. How many will the same packets make
# with a time-out of one second? In a running notebook, a slider above the figure sets it.

# %% [markdown] slide="When does a flow end?"
# UDP never says goodbye, and TCP may stay open for days. So a meter has a **time-out**: ours begins
# a new flow after 120 seconds.
#
# **Guess first.** A video meeting makes 57 flows. How many will the same packets make with a
# time-out of one second?


# %%
def draw_cuts(timeout_seconds: float = 1) -> None:
    whole, cut = (meter.assign_flows(packets["video-meeting"], x) for x in (1e6, timeout_seconds))
    seconds = (whole["time"] - whole["time"].min()).dt.total_seconds()
    longest = seconds.groupby(whole["flow"]).agg(np.ptp).nlargest(10).index
    _, ax = plt.subplots(figsize=(9, 3.4))
    for row, talk in enumerate(longest, 1):
        times, pieces = seconds[whole["flow"] == talk], cut["flow"][whole["flow"] == talk]
        ends = times.groupby(pieces).agg(["min", "max"])
        ax.barh(
            row,
            ends["max"] - ends["min"] + 0.8,
            left=ends["min"] - 0.4,
            color="#BFDCEC",
            ec=plots.BLUE,
        )
        ax.plot(times, [row] * len(times), ".-", ms=3, lw=0.3, color="black")
    ax.set_title(
        f"A time-out of {timeout_seconds:g} s cuts the meeting into {cut['flow'].nunique()} flows"
    )
    ax.set(
        xlabel="seconds (a line is a conversation, a dot a packet, and a box a flow)",
        xlim=(-2, None),
    )
    ax.set(ylabel="the longest conversations", yticks=[], ylim=(len(longest) + 0.7, 0.3))


slider(draw_cuts, timeout_seconds=[1, 3, 10, 30, 60, 120])
# Figure: With a time-out of one second, each long conversation falls into several flows.

# %% [markdown]
# Not one packet has changed, yet there are nearly four times as many flows. Each is shorter and
# smaller, and most of the pieces lack the handshake. Slide to 120 seconds and the conversations are
# whole, but an alarm may then be two minutes late. A flow is something that a meter decides, so a
# detector must be fed by the same rules that made its training rows.
#
# ### Exercise 2: the time-out
#
# Write the part that `simple_meter` lacks. `times` holds the seconds at which one conversation's
# packets came, in order. A packet begins a new flow if it comes *more than* `timeout` seconds after
# the first packet of the current flow. Return each packet's flow number, counting from 0.


# %% answer="flow_numbers"
def flow_numbers(times: np.ndarray, timeout: float) -> np.ndarray:
    ### BEGIN SOLUTION
    numbers, number, began = [], 0, times[0]
    for time in times:
        if time - began > timeout:
            number, began = number + 1, time
        numbers.append(number)
    return np.array(numbers)
    ### END SOLUTION


# %% check="flow_numbers"
lesson.check("packets.flow_numbers", flow_numbers)

# %% [markdown]
# ## Meeting the strangers
#
# Now the detectors. We train a forest and the MLP of lesson 2 on ten splits of the corrected
# CICIDS2017, with the columns that our meter can supply. They include the destination port, which
# may flatter the scores at home. To save time, the forest has only thirty trees, and the MLP takes
# fewer and larger steps than in its paper. `anneal` lowers its learning rate as it goes.

# %%
corrected = lesson.load("cicids2017-corrected", max_rows=None)  # all the rows, at every size
n_splits = lesson.by_size(5, 10, 10)
columns = [name for name in flows["one-page"] if name in corrected.features]
mlp = idslab.LightweightMLPClassifier()
if size != "paper":
    mlp.set_params(epochs=lesson.by_size(1, 4, 4), batch_size=256, learning_rate=0.02, anneal=True)
models = {"forest": RandomForestClassifier(lesson.by_size(5, 30, 100)), "MLP": mlp}

# %% [markdown]
# `compare` trains both on each split. We keep the trained detectors, to try them on the captures.


# %%
def train_all(features: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each split and model: its scores, the trained detector, its test rows."""

    def keep(detector: idslab.Detector, rows: pd.DataFrame, truth: pd.Series) -> dict:
        return {"trained": detector, "benign rows": rows[truth == "Benign"]}

    data = replace(corrected, features=features)
    return idslab.compare(models, data, n_splits, seed, measure=keep)


runs = train_all(corrected.features[columns])
runs.groupby("detector")[["accuracy", "false_alarm_rate"]].agg(["min", "max"]).round(4)

# %% [markdown] slide="At home, both detectors are nearly perfect"
# We train a forest and an MLP on ten splits of the corrected CICIDS2017. These are their scores on
# its test rows.
#
# {table}

# %% [markdown]
# At home, both are nearly perfect on every split. Now we take the first split's pair abroad. Nobody
# has labelled the captures' single flows, so we count any alarm on the five ordinary captures as
# false, and any flow of the scan and the two floods as hostile. (The floods' captures lack the
# victim's replies.)
#
# **Guess first.** At home, false alarms are mostly counted in thousandths. What will they be on
# strangers' browsing and calls?

# %% [markdown] slide="Guess first"
# We take the first split's pair abroad, to five ordinary captures, a scan and two floods. Any alarm
# on an ordinary capture counts as false.
#
# At home, false alarms are mostly counted in thousandths.
#
# **What will they be on strangers' browsing and calls?**

# %%
ordinary = {x: flows[x] for x, about in catalogue.captures().items() if about.kind == "ordinary"}
all_ordinary, first = pd.concat(ordinary), runs[runs["split"] == 0].set_index("detector")
harmless = {
    "benign test rows": first["benign rows"].iloc[0],
    **ordinary,
    "all together": all_ordinary,
}
del harmless["one-page"]  # one flow is too few for a row of its own

fig, ax = plt.subplots(figsize=(8, 3.8))
on_harmless = {
    model: {name: flagged(detector, table) for name, table in harmless.items()}
    for model, detector in first["trained"].items()
}
draw_shares(ax, on_harmless)
ax.set_title("False alarms at home and abroad")
fig.legend(loc="outside lower center", ncols=2)
plt.show()
# Figure: Both detectors raise more false alarms on strangers' ordinary traffic than on their own
# benign test rows.

# %% [markdown]
# Abroad they are counted in hundredths (`one-page` has one flow, and shows only in the total), and
# in lesson 6's day of a million flows, each hundredth is ten thousand alarms.
#
# Even these wide intervals are likely to be too narrow. They treat flows as independent, but a
# capture is mostly one device, for three minutes at most, doing the same things again and again.
# For a question about the next network, our sample is five captures, not 565 flows.
#
# ## Do they catch the attacks?
#
# For the attacks we ask all twenty detectors. Those of one kind differ only in their split and
# their seed.
#
# **Guess first.** All of them are nearly perfect at home. Will they agree about a flood?


# %% [markdown] slide="Guess first"
# We have ten forests and ten MLPs, which differ only in their split and their seed. All are nearly
# perfect at home.
#
# **Will they agree about a flood?**


# %%
attacks = {name: table for name, table in flows.items() if name not in ordinary}
outside = {"ordinary": all_ordinary, **attacks}
repeats = {name: table[columns].value_counts(dropna=False) for name, table in outside.items()}
distinct = {name: copies.index.to_frame(index=False) for name, copies in repeats.items()}


def share_flagged(detector: idslab.Detector, name: str) -> float:
    """Ask about each distinct row once, and count the answer as often as that row occurs."""
    return np.average(flagged(detector, distinct[name]), weights=repeats[name])


def abroad(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each model, add the share of each capture's flows that each of its detectors flags."""
    shares = [{name: share_flagged(d, name) for name in outside} for d in results["trained"]]
    return dict(list(results.join(pd.DataFrame(shares)).groupby("detector", sort=False)))


tried = abroad(runs)
missed = (tried["forest"]["syn-flood"] < 0.5).sum()
draw_runs(tried, list(attacks), f"A dot a split: {missed} of {n_splits} forests miss syn-flood")
plt.show()
if not missed:
    print("No forest lost the flood in this run. The text describes one in which some do.")
# Figure: On one flood the forests fall into two groups, which flag nearly all of it or none.

# %% [markdown]
# Most of the dots are a triumph: nearly every flow of three attacks, on networks that no model has
# met. But several of the forests flag *none* of `syn-flood`. MLPs lose floods too, but the
# forests' votes are easier to read. Why all or nothing? Here is the commonest row of each attack,
# without the columns of zeros.

# %%
typical = pd.DataFrame([repeats[name].index[0] for name in attacks], list(attacks), columns)
typical.loc[:, typical.any()].astype(int).assign(copies=[repeats[name].max() for name in attacks])

# %% [markdown] slide="To the detector, a flood is one row"
# Each attack's commonest row, and its copies. A flood asks one question, so count captures and
# events as well as flows.
#
# {table: Dst Port; Total Fwd Packet; FWD Init Win Bytes; copies}

# %% [markdown]
# To the detector, `syn-flood` is *one row*, over 37,000 times. We have asked one question, so an
# interval from 37,000 answers would be nonsense. For the same reason, all those alarms should reach
# a person as one **event**.
#
# ## Why a flood can vanish
#
# No forest missed the other flood, whose row differs in its port, in two flags that concern
# congestion (CWR and ECE), and in `FWD Init Win Bytes`, the initial window. To test a suspect,
# change it and nothing else. We give the row of `syn-flood` other windows, and watch each forest's
# score.

# %% [markdown] slide="To test a suspect, change it and nothing else"
# No forest missed the other flood. Its row differs in its port, in two flags, and in its initial
# window.
#
# We give the row of `syn-flood` other windows, and watch each forest's score.

# %%
# Figure: Each forest's score for the flood's row is near one half with a window of 0 and well above
# it with any other; in the dataset, a window of 0 mostly means a benign flow that is not TCP.
WINDOW = "FWD Init Win Bytes"
windows = [0, 1024, 8192, 29200, 65535]
variants = typical.loc[["syn-flood"] * len(windows)].assign(**{WINDOW: windows})
seen = corrected.features[WINDOW].where(lambda x: x.isin(windows), -1).astype(int)
kinds = np.where(corrected.features["Protocol"] == meter.TCP, "Benign, TCP", "Benign, not TCP")
tally = pd.crosstab(seen, np.where(corrected.labels == "Benign", kinds, "Attack"))

fig, (left, right) = plt.subplots(1, 2, figsize=(10, 3.4))
for detector in tried["forest"]["trained"]:
    votes = detector.alarm_scores(variants)
    left.plot(list(map(str, windows)), votes, "o-", ms=4, lw=1, alpha=0.6, color=plots.BLUE)
left.axhline(0.5, color="black", ls="--", lw=1)
left.set(title="The flood's row with other windows", xlabel="initial window", ylim=(0, 1))
left.set_ylabel("score, a line for each forest")
inks = {"Attack": plots.RED, "Benign, TCP": plots.BLUE, "Benign, not TCP": plots.GREY}
tally = tally.reindex([*windows, -1], fill_value=0).rename({-1: "other"})
tally.rename_axis(columns=None).plot.bar(stacked=True, color=inks, rot=0, ax=right)
right.set(title="Initial windows in the dataset", xlabel="initial window", ylabel="flows")
right.set_ylim(0, 1.08 * tally.sum(axis=1).max())
right.legend(loc="upper left")
plt.show()

# %% [markdown]
# With any other of these windows, every forest raises the alarm. With 0 their scores straddle one
# half, and luck decides. The right panel shows why. UDP has no window, so the dataset writes 0, and
# all its UDP flows in our sample are benign. Many trees learnt "window 0, so harmless", which
# served on the test rows. Then comes a flood tool that puts 0 in a TCP packet.
#
# The column is a shortcut. A window reflects the sender's software and not its intent, and an
# attacker can set it at will. So we drop it, and train everything again.

# %% [markdown] slide="A shortcut: \"window 0, so harmless\""
# - UDP has no window, so the dataset writes 0.
# - All the UDP flows in our sample are benign, and many trees learnt that.
# - One flood's tool puts 0 in a TCP packet. The scores straddle one half: luck decides.
#
# We drop the column, and train everything again.

# %%
retried = abroad(train_all(corrected.features[columns].drop(columns=WINDOW)))
versions = tried | {f"{model}, no window": results for model, results in retried.items()}
costs = pd.DataFrame(
    {
        "test accuracy": table["accuracy"].median(),
        "false alarms at home": table["false_alarm_rate"].median(),
        "false alarms abroad": table["ordinary"].median(),
        "splits that miss an attack": (table[list(attacks)] < 0.5).any(axis=1).sum(),
    }
    for table in versions.values()
).set_axis(list(versions))
lesson.record({f"{row.replace(',', '')} {name}": x for (row, name), x in costs.stack().items()})
costs.round(4)

# %% [markdown] slide="What it costs to drop the window"
# The test rows hardly notice. We chose the column after seeing the captures, so only new ones can
# test the repair.
#
# {table}

# %% [markdown]
# The rates are medians over the splits. The test rows hardly notice. Abroad, the forests now catch
# all three attacks on every split, though their false alarms go from about 1% to about 2%. But it
# is no general cure: many MLPs still lose a whole attack.
#
# And we picked the column *after* seeing which capture failed, so the captures have become
# validation data. (The package's meter was written with them at hand too, and we looked at them to
# see how few trees would do.) Only new captures can say whether the repair holds.
#
# ### Exercise 3: ready for the campus?
#
# A colleague has read this far and writes: "Without the window column, the forest catches 99.5%
# of 37,669 flood flows, give or take 0.1%, and flags only about 2% of ordinary traffic. Let it
# block flows on the campus network." Give three objections. Then describe a trial that could change
# your mind.

# %% [markdown] answer="campus" points=3
# First, those flows are nearly all one row, so the margin means nothing: the forest has passed on
# two floods. Second, we removed the column because of one of them, which therefore can't test the
# repair. Third, the 2% comes from a few minutes of five captures, and even if it held, it would
# block 20,000 honest flows in every million.
#
# For a trial, I would fix the detector and its threshold, and agree a budget of false events a day.
# With the university's permission I would run it for some weeks without blocking, through the same
# meter, beside a simple rule that counts connections. Attacks would come from captures that we
# haven't seen, made by several tools. I would count events and not flows, and report each day and
# each tool apart. It should keep to the budget, and find something that the rule misses.

# %% [markdown]
# ## What one row can't show
#
# With or without the window, what makes a flood isn't in its row at all. One unanswered SYN is no
# attack, but thousands in a second are. A **signature IDS**, such as Snort or Suricata, runs rules
# that people write, and those can count. The floods forge (**spoof**) a new source for nearly every
# packet, so a rule must count by target.

# %%
openings = {name: table[table["SYN Flag Count"] > 0] for name, table in flows.items()}
seconds = {
    name: x.groupby(["Dst IP", x["Timestamp"].dt.floor("s")]) for name, x in openings.items()
}
pd.Series({name: x.size().max() for name, x in seconds.items()}).to_frame("most in one second")

# %% [markdown] slide="What one row can't show"
# A **signature IDS** runs rules that people write, such as "alarm if over 20 connections are opened
# to one machine in a second".
#
# {table}

# %% [markdown]
# A limit of 20 connections a second would catch all three attacks, with no training and no false
# alarm, though we say so having seen the answers. It would also take a crowd for a flood, and miss
# a patient attacker. [Lesson 13](13_behaviour_over_time.ipynb) hands such counts to a model.
#
# ### Exercise 4: a better counter
#
# Our rule counts by the clock's seconds, so 20 SYNs just before a tick and 20 just after it raise
# no alarm. Close the gap. `times` holds the times of one or more SYNs, in any order. Return the
# most that fit in one stretch of `seconds`, wherever it begins. A stretch includes its start but
# not its end.


# %% answer="busiest"
def busiest(times: np.ndarray, seconds: float) -> int:
    ### BEGIN SOLUTION
    starts = np.sort(times)  # a best stretch can always be slid until it begins at a SYN
    ends = np.searchsorted(starts, starts + seconds)
    return int((ends - np.arange(len(starts))).max())
    ### END SOLUTION


# %% check="busiest"
lesson.check("packets.busiest", busiest)

# %% [markdown]
# ## Optional: your own traffic
#
# > **Record only your own traffic, on your own machine.** To record other people's you need their
# > permission and that of the network's owner. Without it, it is against the law in many places.
# > The same goes for scanning. `idslab` only reads files, and never records or sends.
#
# Install Wireshark on your own computer (Binder won't do). Its `dumpcap` may need an
# administrator's rights. List your network interfaces, record a minute on one of them while you
# browse, and then train a detector and run it:
#
# ```
# dumpcap -D
# dumpcap -i 1 -p -s 128 -a duration:60 -w my.pcapng
# idslab train cicids2017-corrected --columns-of my.pcapng --out ids.detector
# idslab detect ids.detector my.pcapng
# ```
#
# Put your interface's number after `-i`. `-p` leaves out packets meant for other machines, and
# `-s 128` keeps only the first 128 bytes of each. The file still shows which sites you visited, so
# don't share it. `detect` sums up its alarms into events. Expect a few, and remember the base rate.

# %% [markdown] slide="Record only your own traffic"
# To record other people's traffic you need their permission, and that of the network's owner.
# Without it, it is against the law in many places.
#
# The same goes for scanning. `idslab` only reads files, and never records or sends.


# %% [markdown]
# ## What we found
#
# - A flow is made by a meter. Its time-out and its conventions all reach the model.
# - Our detectors mostly caught strangers' scans and floods, but with many more false alarms than
#   their test rows promised.
# - Nearly perfect forests caught or missed a whole flood, depending on the seed, because a window
#   of 0 meant "UDP" in training. Only outside traffic could show it.
# - Flows of one capture are not independent. Count captures and events too.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** A detector flags 99.5% of the 37,669 flows in a capture of one flood. How well do we know
# its recall on floods?
#
# - (a) To about 0.1%, since there are so many flows.
# - (b) Poorly, since we have tried it on just one flood.
# - (c) Exactly, since none of those flows was in training.
#
# <details><summary>Show the answer</summary>
#
# **(b).** Nearly all those flows are the same row, so we asked one question many times. An interval
# from the count of flows needs them to be independent. Being unseen makes a test fair, but doesn't
# make it large.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** Two tables of flows have the same column names, but come from different meters. Can a
# detector that learnt from one be trusted on the other?
#
# - (a) Yes, since the same name means the same measurement.
# - (b) Yes, if both were made from the very same packets.
# - (c) Not before it has been tested on the other meter's rows.
#
# <details><summary>Show the answer</summary>
#
# **(c).** Time-outs, conventions and faults all reach the numbers, and a name shows none of them.
# With another time-out, the very same packets made flows of other lengths and sizes.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** Ten forests all score over 99.8% on their test rows. One of them catches a stranger's
# flood. What does that tell you about the other nine?
#
# - (a) Little, since the test rows never asked them about such a row.
# - (b) They will catch it too, since their scores are the same.
# - (c) Each will catch about 99.8% of the flood's flows.
#
# <details><summary>Show the answer</summary>
#
# **(a).** Models that agree on all the rows that they have met can differ on one that they haven't.
# And a flood is one row many times over, so each of them catches nearly all of it or none.
#
# </details>

# %% [markdown]
# ## Sources
#
# - `one-page`, `news-site` and `syn-scan`: Chris Sanders (chrissanders/packets), free to use with
#   credit.
# - `syn-flood` and `syn-flood-ecn`: L. F. Haaijer, DDoS Packet Capture Collection, 2022, free to
#   use for DDoS protection.
# - `voice-assistant`, `video-meeting` and `internet-call`: NFStream's test captures (LGPL-3.0
#   repository).
# - Lesson 1 gives the sources of CICIDS2017 and its correction. The companion
#   `papers/corrected_cicids2017` shows what a change of meter does to a detector.
# - Suricata's manual, "Thresholding Keywords", for rules that count, and Wireshark's for `dumpcap`.
