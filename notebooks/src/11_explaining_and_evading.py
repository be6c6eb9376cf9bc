# %% [markdown]
# # 11. Explaining and evading
#
# **Why did it fire, and what would fool it?**
#
# An analyst who is handed an alarm asks why it was raised. An attacker asks what would have kept it
# quiet. These are one question: whatever a detector leans on is what an attacker will change. We
# explain one alarm, and then use what we learn to make it go away. By the end you will be able to
#
# - explain an alarm in the flow's own units, with integrated gradients;
# - state a threat model, and test a detector against it;
# - tell an attack on a row of numbers from one that packets could carry out.
#
# We attack only our own detector, and only on tables in memory. Nothing is sent, and no changed
# capture is saved. To test anyone else's detector or network you need their permission.
#
# **You need** lessons [2](02_lightweight_mlp.ipynb), [6](06_auditing_a_result.ipynb) and
# [9](09_from_packets_to_alarms.ipynb). **Time:** about 90 minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice

# %% tags=["set-up"]
from collections.abc import Callable
from functools import cache, partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import Tensor

import idslab
from idslab.course.diagrams.evasion import two_attacks
from idslab.course.lesson import start
from idslab.course.sliders import slider
from idslab.data.captures import packets_of
from idslab.data.meter import CONTEXT, TCP, assign_flows, to_flows
from idslab.data.splits import TEST, TRAIN
from idslab.evaluation import plots, scores
from idslab.progress import progress

lesson = start(
    uses=["cicids2017-corrected"],
    source=source,
    size=size,
    seed=seed,
    captures=True,
    paper_time="3 minutes",
)

# %% [markdown]
# ## The detector on trial
#
# We train lesson 2's MLP, with quantile scaling, on the corrected CICIDS2017. It gets the columns
# that our meter can measure, less the destination port, and raises the alarm above a score of one
# half. Remembering lesson 9, we train several, each on its own split. To save time we use larger
# batches and a larger learning rate, which `anneal` lowers steadily to 0.

# %%
cic, paths = lesson.load("cicids2017-corrected"), lesson.captures()
columns = list(to_flows(packets_of(paths["one-page"])).columns.drop([*CONTEXT, "Dst Port"]))
features, labels = cic.features[columns], cic.labels
hostile = labels != "Benign"
seeds = range(seed, seed + lesson.by_size(2, 5, 5))
sides = {s: idslab.split(features, labels, seed=s) for s in seeds}


def fit(chosen: np.ndarray, s: int) -> idslab.Detector:
    epochs = lesson.by_size(10, 12, 100)
    model = idslab.LightweightMLPClassifier(
        epochs=epochs, batch_size=256, learning_rate=0.01, anneal=True, random_state=s
    )
    return idslab.Detector(model, scaling="quantile").fit(features[chosen], labels[chosen])


flagged = partial(scores.flagged, above=0.5)
detectors = {s: fit(sides[s] == TRAIN, s) for s in progress(seeds, "Training")}
first, in_training, in_test = detectors[seed], sides[seed] == TRAIN, sides[seed] == TEST
for name, chosen in {"attack": in_test & hostile, "benign": in_test & ~hostile}.items():
    count = flagged(first, features[chosen]).sum()
    print(f"The first detector flags {count:,} of {chosen.sum():,} {name} test rows.")

# %% [markdown]
# ## The gradient, turned round
#
# In training we held the flow still, and asked how the loss changes with each parameter. Now we
# hold the parameters still, and ask how the score changes with each input. The same backward pass
# gives the answer.
#
# The alarm score $p$ is an awkward thing to ask about, since it hardly moves once it is near 0
# or 1. We use its **log-odds**, $F(x) = \log \frac{p}{1 - p}$, which is positive exactly when the
# alarm is raised. Here $x$ is the scaled row, which holds each feature's rank.

# %% [markdown] slide="The gradient, turned round"
# - In training we held the flow still, and asked how the loss changes with each parameter.
# - Now we hold the parameters still, and ask how the score changes with each input.
# - The score $p$ hardly moves near 0 or 1, so we use its **log-odds**,
#   $F(x) = \log \frac{p}{1 - p}$.
#
# "Why did it fire?" needs a "compared with what?". That is the **baseline**: here, a typical benign
# flow.

# %%
Score = Callable[[Tensor], Tensor]  # (rows, inputs) -> (rows,)


def log_odds(detector: idslab.Detector, wanted: np.ndarray) -> Score:
    """Return F for the classes that are True in `wanted`, against all the others."""

    def score(x: Tensor) -> Tensor:
        logits = detector.model_.network_(x)
        # The softmax's denominator cancels in p / (1 - p), which leaves two sums of exponentials.
        return logits[:, wanted].logsumexp(dim=1) - logits[:, ~wanted].logsumexp(dim=1)

    return score


def gradient(score: Score, x: Tensor) -> Tensor:
    """(rows, inputs) -> the slope of each row's score along each of its inputs."""
    x = x.clone().requires_grad_()
    return torch.autograd.grad(score(x).sum(), x)[0]  # no row affects another's score


# %% [markdown]
# "Why did it fire?" is half a question. The other half is "compared with what?", and the answer is
# called the **baseline**. We take a test flow from the port scan, and as its baseline a typical
# benign TCP flow: the training row that is nearest to their median. Then we walk in a straight line
# from one to the other. **Guess first.** Where on that walk will the score change fastest: at the
# scan's end, or somewhere else?

# %%
alarm = log_odds(first, first.classes_ != "Benign")
probe = features[in_test & (labels == "PortScan")].head(1)
benign_tcp = features[in_training & ~hostile & (features["Protocol"] == TCP)]

x_probe, x_benign = torch.tensor(first.inputs(probe)), torch.tensor(first.inputs(benign_tcp))
typical = int((x_benign - x_benign.median(dim=0).values).abs().sum(dim=1).argmin())
x_typical = x_benign[[typical]]

# %%
along = torch.linspace(0, 1, 200)
on_line = alarm(x_typical + along[:, None] * (x_probe - x_typical)).detach()

fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3))
left.plot(along, on_line.sigmoid())
left.axhline(0.5, color=plots.GREY, ls="--")
left.set(title="The alarm score (dashed: the threshold)", ylabel="$p$")
right.plot(along, on_line)
right.axhline(0, color=plots.GREY, ls="--")
right.set(title="Its log-odds", ylabel="$F$")
fig.supxlabel("the way from the benign flow (0) to the scan's flow (1)", size=10)
plt.show()
# Figure: On the line from the benign flow to the scan's, the alarm score is flat at both ends,
# while its log-odds goes on changing, at a slope that varies.

# %% [markdown]
# At the scan's end, $p$ is flat: its gradient would say that no feature matters. $F$ is better, but
# its slope changes as ReLU units switch on and off. The gradient at one point describes only the
# last stretch of the walk.
#
# ## Integrated gradients
#
# So we use the whole walk. Cut it into small steps. In each, $F$ changes by the sum, over the
# features, of slope times distance moved. Keep a separate account for each feature, and you have
# its **attribution**. With $x'$ for the baseline,
#
# $$
# A_i = (x_i - x'_i) \int_0^1 \frac{\partial F}{\partial x_i}\big(x' + t\,(x - x')\big)\, dt .
# $$
#
# That is the distance that feature $i$ moves, times its average slope on the way. The method is
# called **integrated gradients**. Every bit of the climb is in some feature's account, so
# $\sum_i A_i = F(x) - F(x')$, which gives us a test.


# %% [markdown] slide="Integrated gradients"
# Walk in a straight line from the baseline $x'$ to the flow $x$. A feature's **attribution** is the
# distance that it moves, times its average slope:
#
# {equation}
#
# The attributions add up to the whole change in $F$, which gives us a test.


# %%
def integrated_gradients(score: Score, x: Tensor, baseline: Tensor, steps: int = 300) -> Tensor:
    """Share out score(x) - score(baseline) among the inputs. Returns (rows, inputs)."""
    midpoints = (torch.arange(steps) + 0.5) / steps
    slopes = sum(gradient(score, baseline + t * (x - baseline)) for t in midpoints)
    return (x - baseline) * slopes / steps


# %% [markdown] slide="Integrated gradients, in three lines"
# {code: midpoints = ... return}
#
# We take the slope at the middle of each small step, and average.

# %%
attributions = pd.Series(integrated_gradients(alarm, x_probe, x_typical)[0].numpy(), columns)
before, after = alarm(x_typical).item(), alarm(x_probe).item()

error = abs(attributions.sum() - (after - before))
assert error < 0.02 * attributions.abs().sum(), "The sum is off. Use more steps."
print(
    f"F changes by {after - before:.2f}, and the attributions add up to {attributions.sum():.2f}."
)

by_package = first.explain(probe, baseline=benign_tcp.iloc[[typical]]).iloc[0]
apart = (by_package - attributions).abs().sum() / attributions.abs().sum()
assert apart < 0.05, "Undo any change to integrated_gradients."
print(f"The package's Detector.explain, which takes raw rows, differs from ours by {apart:.1%}.")

# %% [markdown]
# They agree, but for the small error of finite steps.
#
# ### Exercise 1: one unit, by hand
#
# For a single unit, $F(x) = \mathrm{ReLU}(w \cdot x + b)$, the integral can be done exactly. Return
# the attributions, in NumPy. `w`, `x` and `baseline` have one number for each input, and
# $w \cdot x$ differs from $w \cdot x'$. Ask yourself what the slope is while the unit is on, and
# for what share of the line it is on. It may be on at either end, at both, or at neither. With one
# input, `w = [2]` and `b = -2`, the line from 0 to 4 is on for three quarters of its length, and
# the attribution is 6.


# %% answer="one_unit"
def one_unit(w: np.ndarray, b: float, x: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    ### BEGIN SOLUTION
    begin, end = w @ baseline + b, w @ x + b
    share_on = (max(end, 0) - max(begin, 0)) / (end - begin)
    return (x - baseline) * w * share_on
    ### END SOLUTION


# %% check="one_unit"
lesson.check("explaining.one_unit", one_unit)

# %% [markdown]
# ## Why it fired
#
# Each input is one column of the table, so we can label its attribution with values that an analyst
# would recognise. Our probe is a SYN to a closed port, and the refusal that came back.
#
# **Guess first.** What does the network find suspicious in it: the refusal, the sizes or the
# timing?

# %% [markdown] slide="Guess first"
# Our probe is a SYN to a closed port, and the refusal that came back.
#
# **What does the network find suspicious: the refusal, the sizes or the timing?**

# %%
largest = attributions[attributions.abs().nlargest(8).index].sort_values(ascending=False)
UNITS = {"IAT": " µs", "Duration": " µs", "Length": " bytes"}
bars = {}
for column, value in largest.items():
    unit = next((UNITS[word] for word in UNITS if word in column), "")
    was, now = benign_tcp[column].iloc[typical], probe[column].item()
    bars[f"{column}: {was:,.0f} → {now:,.0f}{unit}"] = value
bars[f"the other {len(columns) - 8} together"] = attributions.drop(largest.index).sum()

fig, ax = plt.subplots(figsize=(9, 3.6))
colours = [plots.RED if value > 0 else plots.BLUE for value in bars.values()]
ax.bar_label(ax.barh(list(bars), bars.values(), color=colours), fmt="%+.1f", padding=3)
ax.set(title=f"What takes the log-odds from {before:.1f} to {after:.1f}", xlabel="attribution")
ax.set(ylabel="benign flow → scan's flow", xmargin=0.12)
ax.invert_yaxis()
plt.show()
# Figure: Short gaps and empty packets do most to raise the log-odds from the benign flow's to the
# scan's.

# %% [markdown]
# Bars to the right argue for the alarm, and bars to the left against it. The refusal (`RST`) is not
# among the main reasons for it. The longest bars make a sentence: *it fired because the packets
# came microseconds apart and carried nothing*. The second reason is a fair account of a scan. The
# first should worry us. This flow's only gap (`IAT`) is the time that the target took to answer.
# That measures the laboratory's network, not the scanner.
#
# An attribution tells us what the *network* used, not what makes a flow hostile. It also depends on
# the baseline, and no baseline is the true one, so try others before you quote it.

# %%
picked = np.random.default_rng(seed).choice(len(x_benign), 200)
leading = integrated_gradients(alarm, x_probe, x_benign[picked]).argmax(dim=1).numpy()
pd.Series(np.take(columns, leading)).value_counts().head().to_frame(
    "baselines against which it leads"
)

# %% [markdown] slide="An explanation depends on its baseline"
# The leading feature of the same alarm, against 200 benign flows picked at random.
#
# {table}

# %% [markdown]
# The mean gap leads most often, but far from always. Now read the explanation as an attacker would.
# The reply is not the sender's to choose. But a sender can fill its own packets, and make a long
# gap by sending twice.
#
# ## A threat model
#
# Now we change sides. The attacks in our datasets took no notice of the detector. An attacker who
# knows of it will try to slip past it, which is called **evasion**. "Can it be evaded?" has no
# answer until we say by whom, and that statement is a **threat model**. Here are two.
#
# | | First attack | Second attack |
# |---|---|---|
# | Goal | A hostile flow raises no alarm | The same, and the packets still do their job |
# | Knowledge | The weights and the scaling | Whether a trial raises the alarm |
# | Control | Every number in the row | The size and timing of their own packets |
# | Cost | How far each rank moves | Extra bytes, and time |
#
# Neither attacker can touch the training rows; lesson 10 covers that.

# %% [markdown] slide="A threat model"
# Slipping past a detector is **evasion**. A **threat model** says by whom: their goal, knowledge,
# control and cost.
#
# - *The first attacker* knows the weights, and may change every number in the row.
# - *The second* sees only whether a trial raises the alarm, and controls only the size and timing
#   of their own packets.

# %%
# Figure: The first attack edits the row of features, on the defender's side of the meter, and the
# second changes the packets, on the sender's side.
two_attacks()
plt.show()

# %% [markdown]
# ## First attack: a step downhill
#
# Suppose that each input may move by at most $\varepsilon$. If $F$ were linear, the best move would
# be to push every input the whole way, against its slope:
#
# $$
# \tilde{x} = x - \varepsilon \, \mathrm{sign}\big(\nabla F(x)\big).
# $$
#
# This is the **fast gradient sign method**, and $\tilde{x}$ is an **adversarial example**. We turn
# the ranks back into bytes and microseconds, and give the detector the new table. As a control, we
# also take steps of the same size with random signs.
#
# **Guess first.** Ranks run from 0 to 1. How many attacks will a step of 0.1 hide?


# %% [markdown] slide="First attack: a step downhill"
# Let each input move by at most $\varepsilon$. The **fast gradient sign method** pushes every one
# the whole way, against its slope:
#
# {equation}
#
# The result is an **adversarial example**. **Guess first.** How many attacks will a step of 0.1 in
# rank hide?


# %%
def step(detector: idslab.Detector, rows: pd.DataFrame, epsilon: float, way: str) -> pd.DataFrame:
    """Move every rank by epsilon, and return the rows in their own units."""
    x = torch.tensor(detector.inputs(rows))
    if way == "gradient signs":
        slopes = gradient(log_odds(detector, detector.classes_ != "Benign"), x)
    else:
        slopes = torch.randn(x.shape, generator=torch.Generator().manual_seed(seed))
    moved = (x - epsilon * slopes.sign()).clamp(0, 1).numpy()
    return pd.DataFrame(detector.preprocessor_["scale"].inverse_transform(moved), columns=columns)


shares = {"random signs": [], "gradient signs": []}
for s, detector in detectors.items():
    rows = features[(sides[s] == TEST) & hostile]
    for way in shares:
        shares[way].append(flagged(detector, step(detector, rows, 0.1, way)).mean())
ax = plots.dots(shares, "Attack test rows, after a step of 0.1", "share flagged, a dot a detector")
ax.set_xlim(0, 1.02)
plt.show()
lesson.record({f"flagged after {way.split()[0]} step": np.median(x) for way, x in shares.items()})
# Figure: A step along the gradient hides far more attack rows than a random step of the same size.

# %% [markdown]
# Random moves largely cancel. The gradient makes thirty small moves all push the same way, and
# typically hides about half of the attacks.
#
# Before we panic, let us read the rows that got through. A flow's features are all measured from
# the same packets, so they obey some arithmetic. We write down four rules, with a little slack for
# rounding. The table is for the first detector alone.


# %%
def broken_rules(rows: pd.DataFrame) -> pd.DataFrame:
    """Say which rules each row breaks. "Fwd" is the direction of whoever began the flow."""
    low, mean, high = (rows[f"Fwd Packet Length {name}"] for name in ["Min", "Mean", "Max"])
    sent, total = rows["Total Fwd Packet"], rows["Total Length of Fwd Packet"]
    gaps, duration = sent + rows["Total Bwd packets"] - 1, rows["Flow Duration"]
    holds = {
        "smallest ≤ mean ≤ largest packet": (low <= mean + 1) & (mean <= high + 1),
        "bytes = packets × mean size": np.isclose(total, sent * mean, 0.05, 1),
        "longest gap ≤ duration": rows["Flow IAT Max"] <= 1.05 * duration + 1,
        "duration = gaps × mean gap": np.isclose(duration, gaps * rows["Flow IAT Mean"], 0.05, 1),
    }
    broken = ~pd.DataFrame(holds)
    return broken.assign(**{"any of the four": broken.any(axis=1)})


untouched = features[in_test & hostile]
stepped = step(first, untouched, 0.1, "gradient signs")
groups = {"attack test rows": untouched, "got through at 0.1": stepped[~flagged(first, stepped)]}
impossible = {f"{name} ({len(x):,})": broken_rules(x).sum() for name, x in groups.items()}
pd.DataFrame(impossible).rename_axis("rows that break the rule")

# %% [markdown] slide="Could any packets make those rows?"
# Real flows keep these rules. Nearly all the rows that got past the first detector break one.
#
# {table}

# %% [markdown]
# The real rows keep the rules. (Simulated rows often don't.) Of the stepped rows that got through,
# at least nine in ten break one: they describe flows that no packets could make. The rest have
# passed only four tests. The step also rewrites the *target's* replies, which are not the
# attacker's to choose.
#
# So the first threat model was too generous. Its result shows neither that we are in danger nor
# that we are safe.
#
# ### Exercise 2: a step that only adds
#
# A sender can add bytes and time, but only to some features, and can't take any away. `x` is one
# scaled row, `slopes` is the gradient of $F$ there, and `may_rise` is True for the inputs that the
# sender controls. Raise by `size` each of those whose rise would lower $F$, but never above 1.
# Return the new row. (Must it be a possible flow?)


# %% answer="upward_step"
def upward_step(x: np.ndarray, slopes: np.ndarray, may_rise: np.ndarray, size: float) -> np.ndarray:
    ### BEGIN SOLUTION
    # It may still be impossible: nothing makes the total rise in step with the mean.
    return np.minimum(x + size * (may_rise & (slopes < 0)), 1)
    ### END SOLUTION


# %% check="upward_step"
lesson.check("explaining.upward_step", upward_step)

# %% [markdown]
# ## Second attack: only what a sender controls
#
# A fairer test changes the packets, and lets the meter work out the row. We take the first thousand
# packets of each of our three hostile captures, a scan and two floods. Nearly all are lone, empty
# SYNs. We give their sender two moves:
#
# - **Padding**: add some bytes of payload to each packet.
# - **Delay**: a flow of one packet has no gap to stretch, so wait, and then send the packet again,
#   as any computer does when it gets no answer.
#
# We assume that the target's replies stay as they were recorded. Since we send nothing, we can't
# confirm it.
#
# **Guess first.** How many bytes will it take to hide the scan? How long a delay? In a running
# notebook, two sliders above the next figure set them.


# %% [markdown] slide="Second attack: only what a sender controls"
# We change the packets of a scan and two floods, and let the meter work out the row.
#
# - **Padding**: add some bytes of payload to each packet.
# - **Delay**: wait, and then send the packet again.
#
# **Guess first.** How many bytes will it take?


# %%
def disguise(packets: pd.DataFrame, padding: int = 0, delay: float = 0) -> pd.DataFrame:
    """Return a new packet table, with the sender's packets padded, and repeated after a delay."""
    packets = assign_flows(packets)
    sent = packets["forward"]
    packets = packets.assign(payload_bytes=packets["payload_bytes"] + padding * sent)
    again = packets[sent].assign(time=packets["time"][sent] + pd.Timedelta(seconds=delay))
    return pd.concat([packets, again]) if delay else packets


attacks = {x: packets_of(paths[x]).head(1000) for x in ["syn-scan", "syn-flood", "syn-flood-ecn"]}


@cache  # so that moving one slider leaves the other panels alone
def caught(padding: int, delay: float) -> pd.DataFrame:
    """Return the share flagged, with a row for each detector and a column for each capture."""
    rows = pd.concat({x: to_flows(disguise(attacks[x], padding, delay)) for x in attacks})
    alarms = pd.DataFrame({s: flagged(one, rows) for s, one in detectors.items()})
    return alarms.groupby(level=0, sort=False).mean().T


# %%
def draw_disguise(padding_bytes: int = 1, delay_seconds: float = 1) -> None:
    moves = {
        "As recorded": (0, 0),
        f"{padding_bytes:,}-byte padding": (padding_bytes, 0),
        f"A delay of {delay_seconds:g} s": (0, delay_seconds),
    }
    _, axes = plt.subplots(1, 3, figsize=(9.5, 2.4), sharey=True)
    for ax, (title, move) in zip(axes, moves.items(), strict=True):
        plots.dots(caught(*move), title, f"flagged, by each of {len(seeds)} detectors", ax)
        ax.set(xlim=(-0.05, 1.05), xticks=[0, 0.5, 1])


slider(
    draw_disguise, padding_bytes=[0, 1, 4, 16, 64, 1024], delay_seconds=[0, 0.001, 0.01, 0.1, 1, 60]
)
# Figure: One byte of padding, or a delay of a second, hides nearly all of the scan and of both
# floods from most detectors.

# %% [markdown]
# These rows come from a meter, so packets could make them, and the detectors still fail. Just
# *one byte* of padding hides nearly everything. A repeat after a second does the same. That doubles
# the packets, but hardly slows the attack, since all the flows can wait at once. As in lesson 9,
# each detector catches nearly all of a capture or nearly none, and may miss one even as recorded.
# So our evidence is five detectors, not a thousand flows.

# %%
cheap = {"one byte": caught(1, 0), "one second": caught(0, 1)}
lesson.record({f"flagged after {move}": x.mean(axis=None) for move, x in cheap.items()})

# %% [markdown]
# How can one byte do so much? We ask the first detector to explain a padded probe, with the same
# probe unpadded as its baseline.

# %%
bare, padded = (to_flows(disguise(attacks["syn-scan"], x))[columns].head(1) for x in (0, 1))
x_bare, x_padded = torch.tensor(first.inputs(bare)), torch.tensor(first.inputs(padded))
one_byte = {
    "value": [f"{a:g} → {b:g}" for a, b in zip(bare.iloc[0], padded.iloc[0], strict=True)],
    "rank": [f"{a:.2f} → {b:.2f}" for a, b in zip(x_bare[0], x_padded[0], strict=True)],
    "attribution": integrated_gradients(alarm, x_padded, x_bare)[0].tolist(),
}
print(f"One byte takes F from {alarm(x_bare).item():.1f} to {alarm(x_padded).item():.1f}.")
never_empty = in_training & (features["Fwd Packet Length Min"] > 0)
print(f"{never_empty.sum():,} training rows send no empty packet.", end=" ")
not_tcp = never_empty & ~hostile & (features["Protocol"] != TCP)
print(f"Of those, {not_tcp.sum():,} are benign and not TCP.")
pd.DataFrame(one_byte, columns)[bare.iloc[0] != padded.iloc[0]].round(2)

# %% [markdown] slide="How can one byte do so much?"
# The smallest change in bytes is a huge one in ranks. In training, a flow with no empty packet is
# almost always benign UDP.
#
# {table}

# %% [markdown]
# The smallest change in bytes is a huge one in ranks. A TCP connection opens with empty packets, so
# its smallest packet has no payload. In the training rows, a flow whose smallest packet carries
# anything is almost always UDP, and almost always benign. One byte lifts our probe past nearly nine
# rows in ten, and into that company.
#
# Our first attack could never have made this move, with its limit of 0.1. Distance in the network's
# inputs is a poor measure of what a change costs the attacker.
#
# ### Exercise 3: a choosier attacker
#
# Our sender made the same change to every flow. A better one chooses for each flow separately.
# `alarms[i, j]` is True if flow `i` is flagged after change `j`, which costs `costs[j]`. The costs
# are in no order, and one is 0. Return the share of flows that are still caught, if the sender can
# spend up to and including `budget` on each.


# %% answer="still_caught"
def still_caught(alarms: np.ndarray, costs: np.ndarray, budget: float) -> float:
    ### BEGIN SOLUTION
    return alarms[:, costs <= budget].all(axis=1).mean()
    ### END SOLUTION


# %% check="still_caught"
lesson.check("explaining.still_caught", still_caught)

# %% [markdown]
# ## What would last?
#
# The obvious repair is **adversarial training**: add padded flows to the training rows, rightly
# labelled, and train again. But an attacker will turn to a move that we didn't train on, such as
# delay. Nor is it free. To a meter, a padded probe is a small packet that nobody answered, and so
# are many harmless flows.
#
# While a detector leans on size and timing, the sender can move them. A lasting defence has to
# measure something that the attack can't do without.

# %% [markdown] slide="What would last?"
# - **Adversarial training** adds an attacker's rows to the training set, rightly labelled.
# - But the attacker will use the move that we didn't train on, and harmless flows may look like the
#   new rows.
# - A lasting defence measures something that the attack can't do without.

# %% [markdown]
# ### Exercise 4: something that the attacker needs
#
# A scan can do without empty packets, but it can't do without trying many ports. A colleague
# proposes a new feature: the number of different ports that the flow's source has tried in the last
# minute. Write a threat model for it. What are the cheapest ways round it, and what do they cost?
# How would you measure that, and the false alarms, without sending a packet?

# %% [markdown] answer="ports" points=3
# The goal is to learn which of 1,000 ports are open, with no alarm. Assume that the attacker knows
# the feature and its threshold, and controls the size, timing and source of their own packets.
# Padding and repeating leave the count as it is. Slowing down works: under a limit of 20 ports a
# minute the scan takes 50 minutes, where it took seconds. So does sharing the ports among 50
# addresses, which must be real ones, since the replies have to come back. To measure this, stretch
# the times or deal out the addresses in the packet table, compute the feature again, and plot
# detection against minutes and against addresses, for several detectors. Choose the threshold on
# one set of ordinary captures and count false alarms on another, including a calling app, which
# tries many peers for good reasons. The feature does nothing against a flood with forged sources.

# %% [markdown]
# ## What we found
#
# - Integrated gradients shares a change in the score among the features, relative to a baseline.
#   Our scan's alarm rested on sizes and gaps, which a sender can move.
# - A gradient step hides many attacks, but nearly all the rows that it gets through are impossible.
# - Changes that a sender really controls were enough: a byte or so of padding, or a second's delay.
#   We showed this for scans and SYN floods, the only attacks that we tried.
#
# [Lesson 13](13_behaviour_over_time.ipynb) measures what an attack can't do without.
#
# In [lab 11](labs/lab11_attack_and_defend.ipynb) you evade a detector, and then defend it.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** Integrated gradients gives one feature by far the largest attribution for an alarm. What
# does that tell you?
#
# - (a) This network leant on it, relative to this baseline.
# - (b) That feature is what makes the flow an attack.
# - (c) That feature would lead against any other baseline too.
#
# <details><summary>Show the answer</summary>
#
# **(a).** An attribution describes the network, and the network may be using a shortcut. It shares
# out a *difference* in score, so with another baseline another feature can lead.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** One attack moves every scaled input by 0.1. Another moves only a few, but one of them by
# over 0.8. Which is cheaper for a real attacker?
#
# - (a) The first, since a small change in the inputs is a cheap one.
# - (b) The second, since the cost is the number of inputs changed.
# - (c) We can't tell until we know what the packets must do.
#
# <details><summary>Show the answer</summary>
#
# **(c).** Neither the size of a move nor the number of inputs is what a sender pays. Our small step
# mostly made rows that no packets could produce, while one byte of padding moved one rank most of
# the way.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** Suppose that after adversarial training on padded flows, padding no longer hides an attack.
# What have you shown?
#
# - (a) That the detector now stands up to evasion in general.
# - (b) That it resists padding, at a price still to be counted.
# - (c) That it has improved for free, if the test score is the same.
#
# <details><summary>Show the answer</summary>
#
# **(b).** An attacker will turn to a move that you didn't train on, such as delay. And a test score
# can hide the price, so count false alarms on other people's traffic too.
#
# </details>

# %% [markdown]
# ## Sources
#
# - Sundararajan, Taly and Yan 2017, "Axiomatic Attribution for Deep Networks", arXiv:1703.01365, on
#   integrated gradients. The package's tests compare our function with that of the Captum library,
#   <https://captum.ai/api/integrated_gradients.html>.
# - Goodfellow, Shlens and Szegedy 2014, "Explaining and Harnessing Adversarial Examples",
#   arXiv:1412.6572, on the fast gradient sign method.
# - Carlini et al. 2019, "On Evaluating Adversarial Robustness", arXiv:1902.06705, on threat models.
# - Tramèr and Boneh 2019, "Adversarial Training and Robustness for Multiple Perturbations",
#   NeurIPS, on defences that hold against only one kind of change.
# - The captures are from Chris Sanders, L. F. Haaijer and NFStream: see lesson 9.
