# %% [markdown]
# # 13. Behaviour over time
#
# **What can't one flow show?**
#
# Someone connects to a server, gives a wrong password and leaves. Doing it thirty times in a minute
# is an attack, yet each of the thirty flows is as innocent as the first. So far our models have
# judged one flow at a time. Today we give them a memory. By the end you will be able to
#
# - recognise a beacon, password guessing and a scan on a time line;
# - tell what a machine did from the way that a meter wrote it down;
# - describe a pair's recent past in five numbers, or let a GRU learn its own summary;
# - say what an attacker hides with random delays, with encryption and with a tunnel.
#
# **You need** lessons [2](02_lightweight_mlp.ipynb) and [9](09_from_packets_to_alarms.ipynb).
# **Time:** about 90 minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from scipy import stats
from torch import nn

import idslab
from idslab.course.diagrams import sequences
from idslab.course.lesson import start
from idslab.course.sliders import slider
from idslab.data import catalogue
from idslab.data.attempts import attempts
from idslab.data.captures import packets_of
from idslab.data.networks import labelled
from idslab.data.recent import FLOWS, SECONDS
from idslab.evaluation import plots
from idslab.models.training import adamw, to_tensor, train
from idslab.progress import progress

lesson = start(uses=["networks"], source=source, size=size, seed=seed, paper_time="5 minutes")

# %% [markdown]
# ## One flow at a time
#
# A shuffled table has no past, so we need whole **recordings**, with every flow's time and
# addresses. Some of ours are packet captures. Ten are logs from **Zeek**, a widely used flow meter
# that watches a network and writes a line for each flow. Six of those ten, from the IoT-23
# collection, follow small devices infected with real **malware**, or hostile software. The labels
# are the publishers'. In a packet capture, all flows have the same label. We put related recordings
# in one group. `quiet-day` and `apps` hold only ordinary traffic.

# %%
paths = lesson.recordings()
groups = {
    "computers": ["computer-008", "computer-010", "computer-011"],  # probed from the internet
    "iot-20-1, 21-1": ["iot-20-1", "iot-21-1"],
    **{name: [name] for name in ["iot-8-1", "iot-34-1", "iot-42-1", "iot-44-1", "quiet-day"]},
    "apps": [name for name in paths if name.startswith("app-")],
    "fast scans": ["syn-scan", "udp-scan"],
    "imitation beacon": ["beacon"],
    **{name: [name] for name in ["ftp-guessing", "ssh-guessing", "dns-tunnel"]},
}
logged = pd.concat(
    labelled(paths[name], catalogue.recordings()[name].kind).assign(recording=name, group=group)
    for group, names in groups.items()
    for name in names
).sort_values("time", kind="stable", ignore_index=True)
print(f"{len(logged):,} rows, {logged['recording'].nunique()} recordings, {len(groups)} groups")

# %% [markdown]
# A **pair** is one source and one destination. Here is a typical row from each of eight busy pairs,
# with its duration in seconds and its bytes of payload. The code names them, so skip to its table
# and guess: which are hostile?

# %%
PAIR = ["recording", "source", "destination"]
SIZES = ["duration", "packets_out", "packets_back", "bytes_out", "bytes_back"]
wanted = {
    "A: asking the time (NTP)": "recording == 'iot-8-1' and port == 123",
    "B: malware calling home": "recording == 'iot-8-1' and label != 'Benign'",
    "C: other malware calling": "recording == 'iot-34-1' and port == 6667",
    "D: an imitation beacon": "recording == 'beacon'",
    "E: looking up names (DNS)": "recording == 'quiet-day' and port == 53",
    "F: guessing passwords": "recording == 'ftp-guessing'",
    "G: a fast scan": "recording == 'syn-scan'",
    "H: a slow scan": "recording == 'computer-008' and label == 'Probe'",
}


def busiest_pairs(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    by_pair = {name: table.query(query).groupby(PAIR) for name, query in wanted.items()}
    return {name: found.get_group(found.size().idxmax()) for name, found in by_pair.items()}


as_logged = busiest_pairs(logged)
typical = pd.DataFrame({name[0]: pair[SIZES].median() for name, pair in as_logged.items()}).T
typical.round(2).astype(dict.fromkeys(SIZES[1:], int))

# %% [markdown] slide="Guess first: which of these eight flows are hostile?"
# {table}

# %% [markdown]
# You may have suspected the flows that got no answer, though a server that is down causes those
# too. D and F look like any short visit. Now see the same pairs over five minutes.

# %%
# Figure: Beacons (malware's calls home), password guessing and scans all repeat themselves, but so
# does the harmless time service.
fig, ax = plt.subplots(figsize=(9, 3.8))
for row, pair in enumerate(as_logged.values()):
    since = (pair["time"] - pair["time"].iloc[len(pair) // 10]).dt.total_seconds()
    colour = plots.BLUE if pair["label"].iloc[0] == "Benign" else plots.RED
    ax.vlines(since[since.between(0, 300)], row - 0.3, row + 0.3, color=colour, lw=1)
ax.set_yticks(range(len(as_logged)), list(as_logged))
ax.set(title="A stroke for each row (blue: benign, orange: hostile)", xlabel="seconds")
ax.invert_yaxis()
plt.show()

# %% [markdown]
# Only A and E are harmless. Malware takes its orders from an attacker's server, which is called
# **command and control**. Firewalls mostly refuse calls from outside, so the infected machine calls
# the server, again and again. That call is a **beacon**. B and C are real ones. D is only an
# imitation: the program `curl`, calling a web server every two seconds. F tries passwords on a file
# server. G tries a thousand ports in five seconds, and H spreads some eight hundred over hours.
#
# ## A row is not an attempt
#
# B seems to call in bursts of four. Before we explain that, let us check that it is true. A machine
# usually picks a new source port for each connection. So we print B's first rows, with their source
# ports.

# %%
calls_of_b = as_logged["B: malware calling home"].head(8)
seconds_in = (calls_of_b["time"] - calls_of_b["time"].min()).dt.total_seconds().round(1)
first_rows = calls_of_b[["source_port", "packets_out", "packets_back"]].astype(int)
first_rows.set_index(seconds_in.rename("seconds"))

# %% [markdown] slide="B's first rows: does it call in bursts?"
# A machine usually picks a new source port for each connection.
#
# {table}

# %% [markdown]
# Each burst has a single source port, so it is one **attempt** to connect. B's server never
# answers. When no answer comes, TCP sends its first packet again, and waits about twice as long
# each time. Here it tries at about 0, 1, 3, 7, 16 and 32 seconds. Each repeat is a
# **retransmission**, or a retry. The operating system does this, and the malware takes no part in
# it.
#
# Zeek waits only five seconds for an answer, so the first three tries share a row. Then it forgets
# the connection, and takes each later retry for a new flow. The bursts are an **artefact**: a
# pattern that comes from the way we measure. The kit's own meter waits two minutes, and would have
# written one row.
#
# The package's `attempts` removes this artefact. It joins the unanswered TCP rows that have the
# same addresses and ports, if they begin within two minutes. For the rest of this lesson, a flow
# means one whole attempt.

# %% [markdown] slide="A row is not an attempt"
# - With no answer, TCP sends its first packet again. Each repeat is a **retransmission**.
# - Zeek gives up after five seconds, and logs each later one as a new flow.
# - So the bursts are an **artefact** of the meter. We join such rows into one **attempt**.

# %%
# Figure: Beacon B's rows have uneven gaps, but its attempts are always 80
# seconds apart. Beacon C's gaps vary even between attempts.
flows = attempts(logged).reset_index(drop=True)
pairs = busiest_pairs(flows)

fig, axes = plt.subplots(1, 2, figsize=(9.5, 3.2))
for ax, name in zip(axes, ["B: malware calling home", "C: other malware calling"], strict=True):
    times = pairs[name]["time"].iloc[len(pairs[name]) // 10 :].head(16)
    row_times = as_logged[name]["time"]
    for what, shown, style, colour in [
        ("rows", row_times[row_times.between(times.min(), times.max())], "x", plots.GREY),
        ("attempts", times, "o-", plots.RED),
    ]:
        clock = (shown - times.min()).dt.total_seconds()
        ax.plot(clock, clock.diff(), style, color=colour, mfc="none", label=f"between {what}")
    ax.set(title=name, xlabel="seconds", ylabel="gap since the last (s)", ylim=(0, None))
axes[1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %% [markdown]
# B has no bursts at all. It makes one attempt every 80 seconds, all day. C really is irregular. Its
# server answers some calls and ignores others, and C's wait before its next call depends on whether
# it got an answer.
#
# The rows would have given us a false fact about B. A model trained on them could have learnt
# Zeek's time-out, and then failed on another meter. When a pattern surprises you, look at the rows
# behind it, and ask how they were made.
#
# ## The recent past
#
# To turn a time line into columns, stand at one flow and look back over a **time window**. The
# pair's flows in that window, this one included, are its **recent past**. Five numbers describe the
# recent past: the number of flows, the number of different destination ports, the share unanswered,
# the mean of the gaps $g$ between their starts, and the **irregularity** of those gaps:
#
# $$
# \text{irregularity} = \frac{\text{standard deviation of } g}{\text{mean of } g}.
# $$
#
# It is 0 for a perfect clock of any speed, about 1 for flows that arrive by pure chance, and higher
# for bursts. With under three flows we call it 1.


# %% [markdown] slide="The recent past"
# - A *pair* is one source and one destination.
# - Stand at one flow, and look back over a **time window**. The pair's flows in it are the **recent
#   past**.
# - Five numbers describe it: the flows, their distinct ports, the share unanswered, the mean gap
#   between them, and their irregularity.

# %% [markdown] slide="Irregularity"
# Take the gaps $g$ between the starts of a pair's flows:
#
# {equation}
#
# It is 0 for a perfect clock, about 1 for flows that arrive by pure chance, and higher for bursts.


# %%
def look_back(pair: pd.DataFrame, at: int, seconds: float, most: int = 10**6) -> pd.Series:
    """Describe the recent past of a pair's flow number `at`, keeping at `most` so many flows."""
    past = pair.iloc[: at + 1].tail(most)
    past = past[past["time"] >= past["time"].iloc[-1] - pd.Timedelta(seconds=seconds)]
    gaps = past["time"].diff().dt.total_seconds().iloc[1:]
    found = {
        "pair_flows": len(past),
        "pair_ports": past["port"].nunique(),
        "pair_unanswered": (past["packets_back"] == 0).mean(),
        "pair_gap": gaps.mean() if len(gaps) > 0 else seconds,
        "pair_irregularity": gaps.std(ddof=0) / max(gaps.mean(), 1e-9) if len(gaps) > 1 else 1,
    }
    return pd.Series(found)


# %% [markdown]
# Guess again: which pair is the most regular? And how long must the window be before the slow scan
# shows ten ports? In a running notebook, a slider above the figure sets the window.


# %% [markdown] slide="Guess first"
# Malware calls its controller again and again. Each call is a **beacon**.
#
# **Which of the eight pairs is the most regular?**
#
# **How long must the window be before the slow scan shows ten ports?**


# %%
def draw_window(window_seconds: int = 600) -> None:
    fig, axes = plt.subplots(1, 3, figsize=(9.5, 3.4), sharey=True)
    for name, pair in reversed(pairs.items()):
        places = np.linspace(0, len(pair) - 1, 9, dtype=int)
        past = pd.DataFrame([look_back(pair, at, window_seconds) for at in places]).median()
        colour = plots.BLUE if pair["label"].iloc[0] == "Benign" else plots.RED
        for ax, what in zip(axes, ["flows", "ports", "irregularity"], strict=True):
            bar = ax.barh(name, past[f"pair_{what}"], color=colour)
            ax.bar_label(bar, fmt="%.3f" if what == "irregularity" else "%d", padding=3)
            ax.set(xlabel=f"{what} (log scale above 2)", xscale="symlog")
            ax.set_xlim(0, 40 if what == "irregularity" else 9000)
    fig.suptitle(f"The recent past of a typical flow, with a window of {window_seconds:,} s")


slider(draw_window, window_seconds=[1, 10, 60, 600, 3600])
# Figure: Over ten minutes both scans show many ports. Beacon B is even more regular than the time
# service, while beacon C is irregular.

# %% [markdown]
# The steadiest pair is the real beacon B. Next comes a harmless one: **NTP**, the protocol by which
# machines set their clocks, asks about once a minute. Now try the rule "regular means malware".
# Flag a pair whose irregularity is under 0.01: that catches B and leaves NTP alone, which is a real
# success. A limit of 0.1 catches D, but flags NTP too. Both limits miss C. A steady beat shows that
# a program is calling. It doesn't show what the program wants.
#
# No window suits everything. One second exposes the fast scan, but the slow one needs minutes, and
# an attacker can always go slower. A long window costs memory, so the package limits both the time
# and the number of flows. `idslab.recent` does every row at once, and counts a retry with its
# attempt. It also describes the recent flows of each source, of each destination, and of each
# source to one port.

# %%
COUNTS = ["pair_flows", "pair_ports", "pair_unanswered", "pair_gap", "pair_irregularity"]
for pair in pairs.values():
    places = np.linspace(0, len(pair) - 1, 30, dtype=int)
    ours = pd.DataFrame([look_back(pair, at, SECONDS, FLOWS) for at in places])
    theirs = idslab.recent(pair)[COUNTS].iloc[places]
    assert np.allclose(ours, theirs, rtol=1e-3, atol=1e-4), "Undo your change to look_back."
print(f"The package agrees. It keeps the last {FLOWS} flows, for up to {SECONDS:,} seconds.")

# %% [markdown]
# One caution: we sorted the flows by their starts. A live meter writes a flow only when it ends, so
# a long flow joins the others' past later than it does here.
#
# ### Exercise 1: count the window
#
# `times` holds the starts of one pair's flows, in seconds, each later than the last. For every
# flow, return how many flows are in its window: itself, and those that began at most `seconds`
# before it. For `[0, 4, 10, 11, 30]` and 10 seconds, that is `[1, 2, 3, 3, 1]`.


# %% answer="flows_in_window"
def flows_in_window(times: np.ndarray, seconds: float) -> np.ndarray:
    ### BEGIN SOLUTION
    oldest = np.searchsorted(times, times - seconds)  # the first flow in each window
    return np.arange(len(times)) - oldest + 1
    ### END SOLUTION


# %% check="flows_in_window"
lesson.check("behaviour.flows_in_window", flows_in_window)

# %% [markdown]
# ## A network with a memory
#
# Our five numbers lose the order of events. How long C waits depends on whether its last call was
# answered, and all that we keep of this is "irregular". Could a network find its own summary? A
# **recurrent network** reads a sequence one item at a time. It carries a few numbers, its
# **state**, from each step to the next, and uses the same weights at every step. Ours reads a
# pair's last eight flows.

# %% [markdown] slide="Could a network find its own summary?"
# - A **recurrent network** reads a sequence one item at a time.
# - It carries a few numbers, its **state**, from each step to the next.
# - It uses the same weights at every step.
#
# Ours reads a pair's last eight flows.

# %%
# Figure: A recurrent network updates one state with each flow in turn, and judges the newest flow
# from the final state.
STEPS, INPUTS, HIDDEN = 8, 9, 16
sequences.recurrent(STEPS, INPUTS, HIDDEN)
plt.show()

# %% [markdown]
# If every step rewrote the whole state, early flows would soon be forgotten. The **gated recurrent
# unit**, or **GRU**, learns when to keep its state. A **gate** is a layer that ends in the sigmoid
# $\sigma$, so that it gives a share between 0 and 1 for each number of the state. A GRU computes
# two gates and a candidate from the flow $x$ and the old state $h$, and then blends:
#
# $$
# \begin{aligned}
# r &= \sigma(W_r x + U_r h), \qquad z = \sigma(W_z x + U_z h), \\
# n &= \tanh(W_n x + r \odot U_n h), \\
# h' &= z \odot h + (1 - z) \odot n.
# \end{aligned}
# $$
#
# The update gate $z$ says how much of the old state to keep, and the reset gate $r$ how much of it
# goes into the candidate $n$. Here $\odot$ multiplies number by number, and each $W$ and $U$ is a
# linear layer, with a bias.


# %% [markdown] slide="The gated recurrent unit (GRU)"
# A **gate** gives a share from 0 to 1 for each number of the state. From the flow $x$ and the old
# state $h$, a **GRU** computes
#
# {equation}
#
# Gate $z$ says how much of the old state to keep, and gate $r$ how much goes into the candidate
# $n$. Here ⊙ multiplies number by number.


# %%
class GRU(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.W = nn.Linear(INPUTS, 3 * HIDDEN)  # three layers side by side: for r, z and n
        self.U = nn.Linear(HIDDEN, 3 * HIDDEN)

    def forward(self, sequence: torch.Tensor) -> torch.Tensor:
        """(rows, STEPS, INPUTS), oldest first -> the final state, (rows, HIDDEN)."""
        h = torch.zeros(len(sequence), HIDDEN)
        for x in sequence.unbind(dim=1):
            (Wr, Wz, Wn), (Ur, Uz, Un) = self.W(x).chunk(3, dim=1), self.U(h).chunk(3, dim=1)
            r, z = torch.sigmoid(Wr + Ur), torch.sigmoid(Wz + Uz)
            n = torch.tanh(Wn + r * Un)
            h = z * h + (1 - z) * n
        return h


# %% [markdown] slide="The GRU, in code"
# {code: r, z = ... h = z}
#
# A loop runs these lines for each flow, oldest first. `Wr` is $W_r x$, and `Ur` is $U_r h$.

# %%
torch.manual_seed(seed)
written, built_in = GRU(), nn.GRU(INPUTS, HIDDEN, batch_first=True)
written.W.weight, written.W.bias = built_in.weight_ih_l0, built_in.bias_ih_l0
written.U.weight, written.U.bias = built_in.weight_hh_l0, built_in.bias_hh_l0
noise = torch.randn(5, STEPS, INPUTS)
assert torch.allclose(written(noise), built_in(noise)[1][0], atol=1e-5), "Undo your change to GRU."
print(f"PyTorch's GRU agrees. Each has {sum(p.numel() for p in written.parameters()):,} weights.")

# %% [markdown]
# ### Exercise 2: what the gate remembers
#
# Suppose that the update gates `z` and the candidates `n` of one sequence are already known. Both
# have shape (steps, hidden), with the oldest step first. Start from a state of zeros, and return
# the state after the last step. Then think: which gates would carry the first flow's candidate to
# the end unchanged?


# %% answer="final_state"
def final_state(z: np.ndarray, n: np.ndarray) -> np.ndarray:
    ### BEGIN SOLUTION
    # A gate of 0 at the first step lets the candidate in, and 1 at every later step keeps it.
    h = np.zeros(z.shape[1])
    for keep, candidate in zip(z, n, strict=True):
        h = keep * h + (1 - keep) * candidate
    return h
    ### END SOLUTION


# %% check="final_state"
lesson.check("behaviour.final_state", final_state)

# %% [markdown]
# ## Counts against the GRU
#
# Three small models compete, and none is told an address or a port's number:
#
# - *Alone* is an MLP that sees one flow's duration, packets and bytes, and whether it is TCP.
# - *Counts* is the same MLP, with our five numbers added.
# - *GRU* sees eight flows: for each, *Alone*'s six numbers, the gap before it and whether the port
#   changed.
#
# Where a pair has had fewer than eight flows, zeros fill the sequence, and a ninth input marks the
# real steps. We compute the past on whole recordings and only then sample, since sampling first
# would stretch every gap. Flows labelled as floods or as downloads of malware are left out.


# %%
def inputs_for(flows: pd.DataFrame, rows: pd.Index) -> dict[str, torch.Tensor]:
    """Return each contestant's inputs for some rows. Logarithms over 4 are mostly 0 to 2."""
    pair = flows.groupby(PAIR).ngroup()
    flows = flows[pair.isin(pair[rows])]  # other pairs are no part of their past
    at = flows.index.get_indexer(rows)
    alone = np.c_[np.log1p(flows[SIZES]) / 4, flows["protocol"] == "tcp"]
    past = idslab.recent(flows)
    amounts = np.log1p(past[["pair_flows", "pair_ports", "pair_gap"]]) / 4
    counts = np.c_[alone, amounts, past[["pair_unanswered", "pair_irregularity"]].clip(upper=3)]
    by_pair = flows.groupby(PAIR)
    gap = by_pair["time"].diff().dt.total_seconds().fillna(SECONDS).clip(upper=SECONDS)
    new_port = by_pair["port"].diff().fillna(0) != 0
    steps = pd.DataFrame(np.c_[alone, np.log1p(gap) / 4, new_port, np.ones(len(flows))])
    steps = steps.groupby(by_pair.ngroup().to_numpy())
    last = np.stack([steps.shift(k, fill_value=0).loc[at] for k in reversed(range(STEPS))], 1)
    found = {"alone": alone[at], "counts": counts[at], "GRU": last}
    return {name: to_tensor(values) for name, values in found.items()}


# %%
each = lesson.by_size(30, 300, 2000)  # the most benign rows of a group, and the most hostile
sample = flows[flows["label"].notna() & ~flows["label"].isin(["Flood", "Download"])]
sample = sample.assign(hostile=sample["label"] != "Benign").sample(frac=1, random_state=seed)
sample = sample.groupby(["group", "hostile"]).head(each).reset_index(names="row")
X, y = inputs_for(flows, sample["row"]), to_tensor(sample[["hostile"]].to_numpy())
print({name: tuple(values.shape) for name, values in X.items()})

# %% [markdown]
# A random split would be worthless here. Neighbouring flows share seven of their eight steps, so
# nearly every test row would have a near copy in training. We leave out one whole group at a time,
# and train on the rest. Relatives stay together: the three computers were probed by some of the
# same strangers, and `iot-20-1` and `iot-21-1` call the same server.
#
# In training we repeat the rows of small groups, so that eleven guesses at a password weigh as much
# as a day of malware. An alarm is a score above one half. Guess which of the three will win.


# %% [markdown] slide="Guess first"
# Neighbouring flows share seven of their eight steps, so a random split would be worthless.
#
# We leave out one whole group of related recordings at a time, and train on the rest.
#
# **Which will win: alone, counts or the GRU?**


# %%
def fit(name: str, left_out: str) -> nn.Module:
    sides = sample[sample["group"] != left_out].groupby(["group", "hostile"])
    rows = sides.sample(each, replace=True, random_state=seed).index.tolist()
    torch.manual_seed(seed)
    if name == "GRU":
        model = nn.Sequential(GRU(), nn.Linear(HIDDEN, 1))
    else:
        model = nn.Sequential(nn.Linear(X[name].shape[1], 64), nn.ReLU(), nn.Linear(64, 1))
    loss, optimiser = nn.BCEWithLogitsLoss(), adamw(model, learning_rate=0.05)
    epochs, batch_size = lesson.by_size((12, 128), (8, 256), (12, 256))
    train(model, loss, X[name][rows], y[rows], epochs, batch_size, optimiser, anneal=True)
    return model


def share_flagged(tested: pd.DataFrame, inputs: dict[str, torch.Tensor]) -> pd.DataFrame:
    """Score each group with the models that never saw it: a column for each contestant."""
    found = {name: {} for name in inputs}
    for (hostile, group), rows in tested.groupby(["hostile", "group"]).indices.items():
        for name, values in inputs.items():
            alarms = models[name, group](values[rows]) > 0  # a logit of 0 is a score of one half
            found[name]["hostile" if hostile else "benign", group] = alarms.float().mean().item()
    return pd.DataFrame(found)


models = {(name, group): fit(name, group) for group in progress(groups, "Groups") for name in X}
flagged = share_flagged(sample, X)

# %%
# Figure: On recordings left out of training, only the counts catch most password guessing, the GRU
# is best on fast scans, and all three can raise many false alarms.
fig, axes = plt.subplots(1, 2, figsize=(10, 4.2))
for ax, side, what in zip(axes, ["hostile", "benign"], ["Caught", "False alarms"], strict=True):
    shares = flagged.loc[side].sort_values("alone")
    tested = sample.loc[sample["hostile"] == (side == "hostile"), "group"].value_counts()
    heights = np.arange(len(shares))
    looks = zip(X, [0.22, 0, -0.22], "osD", [plots.GREY, plots.GREEN, "#332288"], strict=True)
    for name, shift, marker, colour in looks:
        ax.plot(shares[name], heights + shift, marker, color=colour, ms=5, label=name)
    ax.set_yticks(heights, [f"{group} ({tested[group]})" for group in shares.index])
    ax.set(title=what, xlabel=f"share of {side} flows flagged", xlim=(-0.04, 1.04))
    ax.hlines(heights[1:] - 0.5, -0.04, 1.04, color="#E4E4E4", lw=1)
axes[0].set_ylabel("group left out (flows tested)")
axes[1].legend(loc="lower right", frameon=True)
plt.show()

# %% [markdown]
# Judged alone, a guess at a password or a call of the imitation beacon passes unnoticed. The counts
# catch most of the guesses, and here nearly all of the calls. The real malware (the `iot-` rows) is
# mostly caught without any memory, but then its calls mostly went unanswered. A server that
# answered would take that clue away.
#
# The GRU wins on the fast scans. The counts miss most of those, perhaps because they trained on
# slow ones. But the GRU misses most of the guessing. We handed the counts the idea of rhythm, while
# the GRU must discover it from a handful of attacks, which it could as well tell by their sizes. It
# also sees fewer flows. A memory can do harm, too: both catch less of `iot-34-1` than *Alone* does,
# and with some seeds far fewer of the computers' probes.
#
# None of the three is fit for service: look at the false alarms. Repeating the small groups adds to
# them, since their attacks resemble ordinary visits. (The false alarms on `iot-42-1` are mostly
# calls to one port, a third of them unanswered. They are labelled benign, and we can't tell whether
# that is right.)
#
# ### How sure are we?
#
# Three hundred calls of one beacon are one example, seen three hundred times. So we take a
# difference for each group, and put a 95% interval round their mean.

# %%
# Figure: With so few groups the intervals are wide, and they don't settle whether the counts catch
# more than the GRU.
fig, axes = plt.subplots(1, 2, figsize=(9, 2.6), sharex=True, sharey=True)
for ax, side, what in zip(axes, ["hostile", "benign"], ["Caught", "False alarms"], strict=True):
    for row, rival in enumerate(["GRU", "alone"]):
        lead = flagged.loc[side, "counts"] - flagged.loc[side, rival]
        reach = stats.t.ppf(0.975, len(lead) - 1) * lead.sem()
        ax.plot(lead, np.full(len(lead), row + 0.2), "o", color=plots.GREY, alpha=0.5)
        ax.errorbar(lead.mean(), row, xerr=reach, fmt="s", color="black", capsize=4)
    ax.axvline(0, color="black", ls="--", lw=1)
    ax.set(title=f"{what}: {len(lead)} groups", xlabel="difference in share (a dot a group)")
axes[0].set_yticks([0, 1], ["counts minus GRU", "counts minus alone"])
axes[0].set_ylim(-0.4, 1.6)
plt.show()

# %%
means = flagged.groupby(level=0).mean().stack()
lesson.record({f"{name}_{side}_flagged": share for (side, name), share in means.items()})
means.unstack().rename({"hostile": "mean share caught", "benign": "mean false alarms"}).round(2)

# %% [markdown] slide="The means over the groups"
# The counts lead on both, but none is fit for service. We tried drafts on these recordings, so new
# ones must test it.
#
# {table}

# %% [markdown]
# On average the counts catch the most and raise the fewest false alarms, so their lead isn't bought
# with a laxer threshold. But the intervals reach zero or nearly so, and even they are too hopeful.
# The groups are few and no random sample, and their models share training rows. We also tried
# drafts of this experiment on the same recordings, and chose to repeat the small groups after
# seeing one. Read it as a demonstration, which new recordings must test.
#
# ## What jitter costs
#
# An attacker who knows that we look for rhythm can break it. **Jitter** multiplies each wait by a
# random factor between $1 - j$ and $1 + j$. On average the calls come as often as before, so it
# costs the attacker next to nothing. A perfect clock then has
#
# $$
# \text{irregularity} = j / \sqrt{3}.
# $$
#
# We simulate it by moving the recorded flows in time, and ask the same models again. Guess first:
# which loses more, the counts or the GRU?


# %% [markdown] slide="What jitter costs"
# **Jitter** multiplies each wait by a random factor between $1 - j$ and $1 + j$, at next to no cost
# to the attacker. A perfect clock then has
#
# {equation}
#
# We simulate it by moving the recorded flows in time. **Guess first.** Which loses more, the counts
# or the GRU?


# %%
def jittered(flows: pd.DataFrame, j: float) -> pd.DataFrame:
    by_pair = flows.groupby(PAIR)
    gaps = by_pair["time"].diff().dt.total_seconds().fillna(0)
    gaps *= np.random.default_rng(seed).uniform(1 - j, 1 + j, len(gaps))
    since_first = pd.to_timedelta(gaps.groupby(by_pair.ngroup()).cumsum(), unit="s")
    return flows.assign(time=by_pair["time"].transform("first") + since_first)


jitters = lesson.by_size([0, 1], [0, 0.1, 0.25, 0.5, 1], [0, 0.1, 0.25, 0.5, 0.75, 1])
attacks = sample[sample["hostile"]]
shaken = {
    j: share_flagged(attacks, inputs_for(jittered(flows, j), attacks["row"])) for j in jitters
}
shaken = pd.concat(shaken, names=["j", "side", "group"]).xs("hostile", level="side")

# %%
steady = {"imitation beacon": "o-", "ftp-guessing": "s-", "ssh-guessing": "D-"}
fig, axes = plt.subplots(1, 2, figsize=(9.5, 3.4), sharey=True)
for ax, name in zip(axes, ["counts", "GRU"], strict=True):
    curves = shaken[name].unstack()
    others = ax.plot(curves.drop(columns=list(steady)), color="#BBBBBB", lw=1)
    for (group, style), colour in zip(
        steady.items(), ["#332288", plots.ORANGE, plots.GREEN], strict=True
    ):
        ax.plot(curves[group], style, color=colour, label=group, mfc="none")
    ax.set(title=f"Jitter against the {name}", xlabel="jitter $j$")
others[0].set_label("each other group")
axes[0].set_ylabel("share of hostile flows caught")
axes[1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()
# Figure: Strong jitter hides the imitation beacon and much of the guessing from the counts. It
# costs the GRU nothing, since the GRU had hardly caught them.

# %% [markdown]
# Strong jitter takes away much of what the counts had won. The GRU loses nothing, but only because
# it had hardly caught these three to begin with. (On the right, their lines lie near 0, and hide
# one another.) The other attacks are caught much as before. Waiting differently doesn't change how
# many ports you try, or whether anyone answers. The sturdiest clues are those that an attack can't
# do without.
#
# ### Exercise 3: one long pause
#
# Even without jitter, one long pause inflates the standard deviation of a beacon's gaps. Medians
# don't mind one odd value. Given a pair's start `times`, in order, find the median gap $m$. Return
# the median of the distances $|g - m|$ over all the gaps $g$, divided by $m$. Would this measure
# resist jitter too?


# %% answer="sturdy_irregularity"
def sturdy_irregularity(times: np.ndarray) -> float:
    ### BEGIN SOLUTION
    # It wouldn't. Jitter moves every gap, and raises this measure to about j / 2.
    gaps = np.diff(times)
    middle = np.median(gaps)
    return np.median(np.abs(gaps - middle)) / middle
    ### END SOLUTION


# %% check="sturdy_irregularity"
lesson.check("behaviour.sturdy_irregularity", sturdy_irregularity)

# %% [markdown]
# ## What encryption leaves
#
# Most web traffic is encrypted by **TLS**, the S in HTTPS, and malware can use it too. The network
# must still deliver each packet, so a good deal stays in view:
#
# | TLS hides | TLS leaves |
# |---|---|
# | Which page was asked for | Both addresses and ports, and often the server's name |
# | Passwords, orders and stolen files | The size and direction of each packet |
# | The text that a signature would match | When each packet was sent, and whether it was answered |
#
# The imitation beacon uses TLS. Here are three of its calls, with nothing decrypted.

# %%
# Figure: Three encrypted calls of the imitation beacon have almost the same sizes in almost the
# same order.
packets = packets_of(paths["beacon"]).query("payload_bytes > 0")
calls = packets.groupby(packets[["src_port", "dst_port"]].max(axis=1), sort=False)
fig, axes = plt.subplots(1, 3, figsize=(9.5, 2.9), sharex=True, sharey=True)
for number, (ax, (port, call)) in enumerate(zip(axes, calls, strict=False), start=1):
    sizes = call["payload_bytes"].where(call["src_port"] == port, -call["payload_bytes"])
    ax.bar(range(1, len(call) + 1), sizes, color=np.where(sizes > 0, plots.RED, plots.GREY))
    ax.set(title=f"Call {number}", xlabel="packets with a payload, in order")
    ax.locator_params(axis="x", integer=True)
axes[0].set_ylabel("bytes (up: sent, down: received)")
plt.show()

# %% [markdown]
# The content is secret, and the repetition is plain. Every input that we used today survives TLS.
# To hide those, a sender must pad and delay its packets, or put many conversations inside one.
#
# ## A tunnel gets past both
#
# **DNS** turns names into addresses. A machine puts its question to a nearby **resolver**, which
# passes it on to whoever owns the name. Nearly every network allows this. In a **DNS tunnel** the
# attacker owns the name, the questions spell out stolen data, and the answers carry orders.

# %%
# Figure: In a DNS tunnel, data travels in the names that a machine asks its own resolver about.
sequences.tunnel()
plt.show()

# %% [markdown]
# Our recording is of the tool dnscat2, in a laboratory. It sends thousands of look-ups from one
# port, so the meter sees a single conversation, and cuts it into a flow at each time-out.

# %%
# Figure: Most of the tunnel's flows are far larger than any ordinary look-up, yet the models miss
# them.
lookups = flows[(flows["port"] == 53) & (flows["label"] == "Benign")]
tunnel = flows[flows["label"] == "Tunnel"]
fig, ax = plt.subplots()
for rows, name, colour in [(lookups, "benign DNS", plots.BLUE), (tunnel, "tunnel", plots.RED)]:
    both_ways = rows["packets_out"] + rows["packets_back"], rows["bytes_out"] + rows["bytes_back"]
    ax.loglog(*both_ways, "o", color=colour, ms=4, alpha=0.6, label=f"{name}: {len(rows):,} flows")
caught = flagged.loc["hostile", "dns-tunnel"]
ax.set_title("Tunnel flows caught: " + ", ".join(f"{x} {caught[x]:.0%}" for x in X))
ax.set(xlabel="packets in the flow (log scale)", ylabel="payload bytes (log scale)")
ax.legend(loc="lower right")
plt.show()

# %% [markdown]
# The tunnel gets past both the counts and the GRU. Its repetition is *inside* its flows, and they
# look only *between* flows. They see a few answered conversations, between two machines that have
# every reason to talk. You spot it because you compared DNS with DNS. Our models don't know the
# port, and learnt from no attack like this. The best evidence, the names themselves, is not in a
# table of flows at all.
#
# ### Exercise 4: catch the tunnel
#
# A colleague looks at the last figure and proposes a rule: "Flag any DNS flow of over 200 packets."
# How could the tunnel's author get past it, and at what cost? Propose a measure over time that
# would be harder to dodge, and say what you would have to record for it. How would you test it?

# %% [markdown] slide="Why the tunnel gets past"
# - Its repetition is *inside* its flows, and both memories look only *between* flows.
# - Our models don't know the port, and learnt from no attack like this.
# - The best evidence, the names themselves, is not in a table of flows.

# %% [markdown] answer="tunnel" points=3
# The author can send each look-up from a new source port, so that each is a flow of two packets.
# That costs almost nothing. It would raise the pair's count of flows, but a busy browser does that
# too. Going slower would hide even this, at the price of moving less data.
#
# What the tunnel can't avoid is that new data needs new names, under a domain that the attacker
# owns. I would record the resolver's questions, and for each machine and domain add up the length
# of the distinct names over a day. Jitter and new ports don't change that sum. Spreading over many
# domains does, but they cost money. The names show what people visit, so I would need permission,
# and would keep only the sums. It fails if the machine can use an encrypted resolver elsewhere.
#
# I would set the threshold on some networks' ordinary days, and count false alarms a day on other
# networks, including antivirus programs that ask their questions through DNS. I would test on other
# tunnel tools at several speeds, and count tunnels caught, not flows. This recording gave us the
# idea, so it can't be the test.

# %% [markdown]
# ## What we found
#
# - One flow of password guessing or of a steady beacon looks innocent. Five numbers about the
#   pair's recent past caught most of the guessing.
# - A row is not an attempt. Zeek logged one beacon's retries as bursts, which hid its perfect beat.
# - Regularity is a clue, and no proof. One real beacon was steadier than the time service, and the
#   other was irregular.
# - With so few attacks to learn from, a GRU clearly beat the counts only on fast scans. Ten groups
#   of attacks are too few to rank the two.
# - Jitter is nearly free, and strong jitter removes the clue of rhythm. It leaves the ports tried
#   and the calls unanswered.
# - Encryption leaves sizes and times in view. A DNS tunnel still got past both memories, by
#   repeating itself inside a few flows.
#
# Some networks got far more false alarms than others. [Lesson 14](14_the_next_network.ipynb) asks
# why.
#
# In [lab 13](labs/lab13_threat_hunt.ipynb) you hunt for an attack in a quiet day.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** A log shows four unanswered TCP rows in half a minute, all from one source port to one port
# of one server. This repeats every 80 seconds. What does that tell you?
#
# - (a) The device is infected, since only a beacon is so regular.
# - (b) A program tries once every 80 seconds, and may be harmless.
# - (c) A program calls in bursts of four, perhaps to hide its rhythm.
#
# <details><summary>Show the answer</summary>
#
# **(b).** The same two ports mean one attempt, and the other three rows are its retries. The beat
# tells a program from a person. But clocks and update checks keep a beat too, so you still need to
# know whom it calls, and why.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** A GRU catches 99% of one beacon's 8,000 flows, after a random split. What has that shown?
#
# - (a) That it knows this one beacon again.
# - (b) That it catches beacons, to within about 1%.
# - (c) That it has learnt to measure the rhythm of calls.
#
# <details><summary>Show the answer</summary>
#
# **(a).** Each test sequence overlaps training sequences of the same beacon, and its sizes alone
# could give it away. There is one example here, not 8,000. Leave the whole recording out.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** Jitter lowers one detector's recall and leaves another's unchanged. Which is the better?
#
# - (a) The second, since an attacker can't move it.
# - (b) The first, since it must have learnt the timing.
# - (c) We can't say until we see how much each catches.
#
# <details><summary>Show the answer</summary>
#
# **(c).** A detector that never caught the beacon loses nothing to jitter. Compare what each still
# catches, and its false alarms, not how far it fell.
#
# </details>

# %% [markdown]
# ## Sources
#
# - PyTorch's manual, under `torch.nn.GRU`, for the equations of the GRU of Cho et al. (2014).
# - Rescorla 2018, RFC 8446, appendix E.3, on what lengths and timing give away under TLS 1.3.
# - The README of dnscat2 (iagox86/dnscat2 on GitHub), on how its tunnel travels.
# - Zeek's manual, under `conn.log` and `tcp_attempt_delay`.
# - The logs, IoT-23 among them, and the imitation beacon are the Stratosphere Laboratory's. The
#   kit's `data/README.md` credits every recording.
