# %% [markdown]
# # 14. The next network
#
# **It scores 99% here. What happens next door?**
#
# A detector is built on the networks that we have, and used on one that we don't. We follow real
# malware through a day's log, train a detector that seems to have mastered it, and then move house.
# By the end you will be able to
#
# - read a line of a Zeek log, and name the stages of an infection;
# - test a detector on networks that it never met, and find out why it fails;
# - choose among three repairs, knowing what each costs and buys;
# - say how sure you can be about the next network.
#
# **You need** lessons [6](06_auditing_a_result.ipynb) and [13](13_behaviour_over_time.ipynb).
# **Time:** about 90 minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice

# %% tags=["set-up"]
import textwrap
from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import idslab
from idslab.course.diagrams.networks import draw_history, draw_rates, draw_stages
from idslab.course.lesson import start
from idslab.data import catalogue
from idslab.data.common import COUNTS
from idslab.data.networks import joined, labelled
from idslab.data.recent import GENERAL
from idslab.data.splits import TEST
from idslab.evaluation import plots, scores
from idslab.models.mlp import LightweightMLPClassifier
from idslab.progress import progress

lesson = start(uses=["networks"], source=source, size=size, seed=seed, paper_time="10 minutes")

# %% [markdown]
# ## A day in the life of a bot
#
# A camera or a router is a small computer that is always on, and often still has its factory
# password. Malware, a program that works for an attacker, can make it one of a botnet. In 2016
# Mirai held 600,000 such devices. Defenders describe what it does in the words of **ATT&CK**,
# MITRE's catalogue of attackers' behaviour: a *tactic* is an aim, and a *technique* a way to reach
# it.

# %%
# Figure: An attacker finds a device and guesses its password; then the device itself fetches the
# malware, calls home and attacks.
draw_stages()
plt.show()

# %% [markdown]
# The Stratosphere Laboratory in Prague ran real malware on a Raspberry Pi, recorded its traffic and
# labelled the flows. We load eleven of the kit's recordings, with the recent past of lesson 13, and
# look at `iot-34-1`, a day with a kind of Mirai. The researchers started it themselves, so the
# first two stages are missing. Here each row of a log counts as a flow again, as it does for a
# detector. Only the recent past counts attempts.

# %%
files = catalogue.recordings()
paths = lesson.recordings()
networks = [x for x in files if files[x].kind in ["device", "computer", "quiet", "server"]]


def flows_of(names: list[str]) -> pd.DataFrame:
    table = joined({name: labelled(paths[name], files[name].kind) for name in names})
    return table.dropna(subset="label").assign(attack=lambda x: x["label"] != "Benign")


flows = flows_of(networks)
bot = flows[flows["recording"] == "iot-34-1"]

# %%
# Figure: The infected device makes web requests in its first minutes, calls its controller for
# hours, and attacks in a few short bursts.
fig, ax = plt.subplots(figsize=(9, 3.2))
activities = bot.groupby(["attack", "label", "protocol", "port"], sort=False)
for (attack, label, protocol, port), rows in activities:
    if len(rows) >= 40:
        hours = (rows["time"] - bot["time"].min()) / pd.Timedelta(hours=1)
        name = f"{label}: {protocol.upper()} port {port} ({len(rows):,})"
        ax.plot(hours, [name] * len(rows), "|", ms=12, c=plots.RED if attack else plots.BLUE)
ax.set(
    title="One infected device: a stroke where each flow begins", xlabel="hours since the log began"
)
ax.set_ylabel("publisher's label (flows)")
ax.invert_yaxis()
plt.show()

# %% [markdown]
# The device begins by fetching a dozen files from a web server (port 80). Within minutes it is
# calling that same machine on port 6667, which belongs to IRC, an old chat protocol. This is
# command and control: the bot asks its *controller* for orders. The attacks take hardly any time,
# and over 14,000 of the flood's flows fall in half a minute. All along the device also asks the
# time (port 123) and looks up names (UDP port 53). Notice that the downloads are labelled benign.
#
# ## One line of a Zeek log
#
# Zeek writes a line for each flow in `conn.log`. Here is the first call that got a message back
# from the controller.

# %%
calls = idslab.read(paths["iot-34-1"]).query("`id.resp_p` == 6667 and resp_bytes > 0")
line = calls.convert_dtypes().iloc[0]
print(textwrap.fill("  ".join(f"{name}={value}" for name, value in line.fillna("-").items()), 90))

# %% [markdown]
# A line of `conn.log` answers five questions, with `-` where Zeek has nothing to say.
#
# - *When?* `ts` is the start, in seconds since 1970, and `duration` the length. `uid` names the
#   flow.
# - *Who?* `id.orig_h` and `id.orig_p` are the address and port of the *originator*, who spoke
#   first. `resp` is the *responder*. `local_orig` and `local_resp` say whether each is one of our
#   own.
# - *What?* `proto` is the protocol, `service` what Zeek recognised inside it, and `tunnel_parents`
#   any flow that carried this one.
# - *How much?* Each way, `pkts` counts packets, `bytes` payload, and `ip_bytes` headers too.
#   `missed_bytes` is what Zeek failed to see.
# - *How did it go?* `history` has a letter for each kind of packet, a capital if the originator
#   sent it. `conn_state` sums it up: `SF` is a normal end, `S0` no reply, and `S3` a goodbye from
#   the responder alone.
#
# The labels at the end were added by the laboratory. Your own logs will have none.

# %% [markdown] slide="One line of a Zeek log"
# Zeek writes a line for each flow. It answers five questions:
#
# - *When?* The start and the duration.
# - *Who?* The address and port of the originator, who spoke first, and of the responder.
# - *What?* The protocol, and the service inside it.
# - *How much?* Packets and bytes, each way.
# - *How did it go?* `history` has a letter for each kind of packet, a capital if the originator
#   sent it.

# %%
# Figure: In this call the controller accepts the connection, speaks first, hears from the device,
# and hangs up.
draw_history("ShAdDaf")
plt.show()

# %% [markdown]
# ### Exercise 1: did anybody answer?
#
# Three in four of the log's lines about the controller have the history `S`: nobody answered. Many
# are retries, as in lesson 13, so the share of *attempts* that failed is lower: about three in
# five.
#
# Given a list of histories, return a list that says for each whether the responder sent anything at
# all. You will meet other letters, such as `r` for a refusal, and two signs that aren't packets:
# `-` for no history, and `^` where Zeek swapped the two ends.


# %% answer="answered"
def answered(histories: list[str]) -> list[bool]:
    ### BEGIN SOLUTION
    return [any(letter.islower() for letter in history) for history in histories]
    ### END SOLUTION


# %% check="answered"
lesson.check("networks.answered", answered)

# %% [markdown]
# ## Ninety-nine per cent
#
# We call each of our eleven recordings a network:
#
# - six infected devices (`iot-`);
# - three computers that are open to the internet, and probed from it all day;
# - two with no attack: a computer's quiet day, and a minute of a busy DNS server.
#
# The detector is a small MLP. It sees a flow's size, duration and protocol, and the recent past of
# its source, destination and pair. It sees no address or port. It learns from at most 500 flows of
# each class in each recording, so that no flood drowns the rest. Each seed draws its own sample.

# %% [markdown] slide="Eleven networks, one detector"
# - Six infected devices (`iot-`).
# - Three computers that are probed from the internet all day.
# - Two with no attack: a quiet day, and a busy DNS server.
#
# A small MLP sees each flow's size, duration, protocol and recent past, but no address or port.


# %%
def inputs(rows: pd.DataFrame) -> np.ndarray:
    amounts = np.log1p(rows[["duration", *COUNTS, *GENERAL]].to_numpy("float32"))
    return np.c_[amounts, rows["protocol"] == "tcp", rows["protocol"] == "udp"]


# %%
def capped(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    shuffled = rows[["recording", "label"]].sample(frac=1, random_state=seed)
    chosen = shuffled.groupby(["recording", "label"]).head(lesson.by_size(60, 500, 5_000))
    return rows.loc[chosen.index]


seeds = [seed + k for k in range(lesson.by_size(1, 3, 5))]
samples = {s: capped(flows, s) for s in seeds}


def learn(rows: pd.DataFrame, seed: int, forest: bool = False) -> Callable:
    """Train on some rows. Return a function that gives other rows a score from 0 to 1."""
    epochs, batch_size = lesson.by_size((12, 256), (8, 512), (12, 512))
    model = LightweightMLPClassifier((32,), epochs, batch_size, learning_rate=0.05, anneal=True)
    if forest:
        model = RandomForestClassifier(lesson.by_size(5, 20, 100))
    fitted = make_pipeline(StandardScaler(), model.set_params(random_state=seed))
    fitted.fit(inputs(rows), rows["attack"])
    return lambda new: pd.Series(fitted.predict_proba(inputs(new))[:, 1], new.index)


# %% [markdown]
# To test every flow, we use **cross-validation**: put the flows in groups, and let each group be
# scored by a detector that learnt from the others. First we deal them into five groups at random. A
# score above one half is an alarm.


# %%
def held_out_alarms(
    groups: pd.Series, pool: pd.DataFrame = samples[seed], forest: bool = False
) -> pd.Series:
    """Flag each group's flows, having learnt from the rows of `pool` in the other groups."""
    found = []
    for group in progress(groups.unique(), "Groups"):
        score = learn(pool[groups[pool.index] != group], seed, forest)
        found.append(score(flows[groups == group]))
    return pd.concat(found)[flows.index] > 0.5


dealt = pd.Series(np.random.default_rng(seed).integers(5, size=len(flows)), flows.index)
at_random = held_out_alarms(dealt)
print(f"Right on {(at_random == flows['attack']).mean():.1%} of {len(flows):,} flows")

# %% [markdown] slide="Ninety-nine per cent"
# **Cross-validation** puts the flows in groups, and scores each by a detector that learnt from the
# others. With five random groups:
#
# {printed}

# %% [markdown]
# ## Leave a network out
#
# Each of the bot's calls was tested by a detector that had studied hundreds like it. The choice of
# groups decides which question a score answers.
#
# - *Random groups:* how well do we know more flows from the same days?
# - **Leave one network out**, with each network as a group: how well do we know a new one?
#
# We try a random forest too. **Guess first.** Will every network get a little worse, or will a few
# get much worse?


# %% [markdown] slide="Leave a network out"
# The choice of groups decides which question a score answers.
#
# - *Random groups:* how well do we know more flows from the same days?
# - **Leave one network out:** how well do we know a new one?
#
# **Guess first.** Will every network get a little worse, or will a few get much worse?


# %%
def tally(alarms: pd.Series) -> pd.DataFrame:
    """Count each network's hostile and benign flows, and the alarms on each."""
    attack = flows["attack"][alarms.index]
    counts = {
        "hostile": attack,
        "caught": alarms & attack,
        "benign": ~attack,
        "false": alarms & ~attack,
    }
    return pd.DataFrame(counts).groupby(flows["recording"]).sum()


left_out = held_out_alarms(flows["recording"])
by_forest = held_out_alarms(flows["recording"], forest=True)

# %%
tests = {"random\ngroups": at_random, "network\nleft out": left_out, "left out,\nforest": by_forest}
right = [(alarms == flows["attack"]).mean() for alarms in (at_random, left_out)]
title = f"The MLP's accuracy: {right[0]:.1%} in random groups, {right[1]:.1%} on new networks"
draw_rates({name: tally(alarms) for name, alarms in tests.items()}, title)
plt.show()
# Figure: When its network is left out of training, six results hardly change. The MLP fails badly
# on two networks, and misses some of the few attacks on three more.

# %% [markdown]
# Darker is worse, and on most networks little changes. But on `iot-34-1`, our bot, the MLP misses
# most of the hostile flows, which sinks the accuracy. On `iot-42-1` both models flag about one
# benign flow in three. Recall also falls on most of the four networks with under 30 hostile flows,
# though so few say little.
#
# The package makes the same splits, for `idslab.compare`:

# %%
loaded = idslab.load(flows.drop(columns="attack").iloc[::20], label="label")
for name, sides in idslab.split_by_recording(loaded).items():
    is_ours = loaded.context["recording"] == name
    assert (is_ours == (sides == TEST)).all(), "The splits differ. Run the cells above again."
print("The package agrees.")

# %% [markdown]
# ### Exercise 2: one network, one vote
#
# A total over all flows is mostly about the largest network. Find each network's false positive
# rate, and return their plain mean. The three arrays have a value for each flow: its network's
# name, and True or False for `attack` and `alarm`. Leave out a network that has no benign flow.


# %% answer="mean_false_rate"
def mean_false_rate(network: np.ndarray, attack: np.ndarray, alarm: np.ndarray) -> float:
    ### BEGIN SOLUTION
    names = np.unique(network[~attack])
    return np.mean([alarm[(network == name) & ~attack].mean() for name in names])
    ### END SOLUTION


# %% check="mean_false_rate"
lesson.check("networks.mean_false_rate", mean_false_rate)

# %% [markdown]
# ## Four ways to fail
#
# ### A shortcut
#
# Each computer scores almost perfectly when left out. But its two relatives stay in training, as
# they didn't in lesson 13, and all their attacks are our diagram's first stage: strangers knocking.
# One rule gives every label away: flag whatever begins outside (Zeek's `local_orig`). Let us try it
# everywhere, taking a network's own machine to be its commonest address. Beside it we put an MLP
# that learns only from the computers.

# %% [markdown] slide="A shortcut"
# All the attacks on the three computers are strangers knocking. So one rule gives every label away:
#
# **Flag whatever begins outside.**
#
# We try it on every network, beside an MLP that learns only from the computers.

# %%
# Figure: A rule and an MLP that are almost perfect on all three computers both flag the server. On
# the devices the rule catches nothing, and the MLP is erratic.
computers = flows[flows["recording"].isin([x for x in files if files[x].kind == "computer"])]
ends = flows.groupby("recording")[["source", "destination"]]
own = ends.apply(lambda addresses: addresses.stack().mode()[0])
from_outside = flows["source"] != flows["recording"].map(own)
narrow = held_out_alarms(flows["recording"], pool=capped(computers, seed))
shortcuts = {"rule: begun\noutside": tally(from_outside), "MLP from\ncomputers": tally(narrow)}
draw_rates(shortcuts, "What three similar networks teach")
plt.show()

# %% [markdown]
# The rule catches nothing on the devices, because a bot begins its own flows. The MLP catches
# little on most of them, and on several it flags more harmless traffic than our first detector did.
# Both shares vary widely with the seed. Had we owned only the three computers, leaving each out
# would have shown us nothing wrong. A test can't expose a shortcut that all its networks share.
#
# ### A busy server
#
# The worst false alarms in that figure are on the DNS server. Being called by strangers is its job.
# The MLP never sees `local_orig`, but the recent past holds the same clue: how many different
# sources have just called this destination? Our first detector, which learnt from ten networks,
# flagged far less of the server's traffic. Was that because the server *answers*? To find out, we
# hide its replies, as a sensor that sees one direction would.

# %%
server = flows[flows["recording"] == "dns-server"]
one_way = idslab.recent(server.assign(packets_back=0, bytes_back=0))
wide = [learn(samples[s].query("recording != 'dns-server'"), s) for s in seeds]
flagged = {
    "three computers": [(learn(capped(computers, s), s)(server) > 0.5).mean() for s in seeds],
    "ten networks": [(score(server) > 0.5).mean() for score in wide],
    "ten networks,\nreplies hidden": [(score(one_way) > 0.5).mean() for score in wide],
}

# %%
# Figure: A busy server has as many callers as a computer under attack, and only its replies save it
# from being flagged.
fig, (left, beside) = plt.subplots(1, 2, figsize=(10, 3.2))
callers = {"computers: benign": computers[~computers["attack"]], "DNS server: benign": server}
callers["computers: probes"] = computers[computers["attack"]]
for (name, rows), colour in zip(
    callers.items(), [plots.BLUE, plots.GREY, plots.GREEN], strict=True
):
    shares = np.full(len(rows), 1 / len(rows))
    left.hist(
        rows["destination_sources"],
        range(1, 54, 4),
        weights=shares,
        color=colour,
        histtype="step",
        lw=2,
        label=name,
    )
left.set(
    title="How many are calling?",
    xlabel="the destination's recent sources",
    ylabel="share of flows",
)
left.legend()
plots.dots(flagged, "False alarms on the server", "share flagged (a dot a seed)", beside)
beside.set(ylabel="learnt from", xlim=(-0.05, 1.05))
plt.show()

# %% [markdown]
# With its replies hidden, the harmless server typically has almost every flow flagged. Where the
# sensor stands is part of what makes a network new.
#
# ### A new kind of attack
#
# Which of the bot's stages did we miss, and had the other networks anything to teach about them?

# %%
# Figure: The MLP misses nearly all of the bot's flood, a class that the other ten networks barely
# contain.
hostile = bot.loc[bot["attack"], "label"]
elsewhere = flows["label"].drop(bot.index).value_counts()
caught = pd.DataFrame({"MLP": left_out, "forest": by_forest}).groupby(hostile).mean()
here = hostile.value_counts()
caught.index = [f"{x}\n{here[x]:,} here, {elsewhere.get(x, 0):,} elsewhere" for x in caught.index]
ax = caught.plot.barh(figsize=(8, 2.8), color=[plots.RED, plots.GREY], xlim=(0, 1))
ax.set(title="iot-34-1, left out", xlabel="share caught", ylabel="class, and its flows")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
ax.invert_yaxis()
plt.show()

# %% [markdown]
# The loudest stage is the one that the MLP misses. The other ten networks hold a single flow
# labelled as a flood, so nothing told it what to do with thousands of flows a millisecond apart.
# (They are odd in another way: Zeek took most of their packets for damaged, and didn't count them.)
# The forest had no more to go on, and happens to guess right. As in lesson 6, catching a family
# that was left out is largely luck. Even command and control is only partly caught: another bot has
# other habits.
#
# ### Labels in doubt
#
# That leaves the false alarms. Before blaming the model, see where they go.

# %%
# Figure: Most of the false alarms are one infected device's calls to an address very like a known
# controller's, so their label is in doubt.
false = flows[left_out & ~flows["attack"]]
top = false.value_counts(["recording", "destination", "port"]).head(4)
bars = {f"{name} to {address}, port {port}": count for (name, address, port), count in top.items()}
controller = bot.loc[bot["label"] == "Command and control", "destination"].mode()[0]
ax = pd.Series(bars | {"all the rest": len(false) - top.sum()}).plot.barh(figsize=(8, 2.4))
ax.bar_label(ax.containers[0], fmt="{:,.0f}", padding=3)
ax.set(
    title=f"iot-34-1's controller is {controller}", xlabel="false alarms", ylabel="where they go"
)
ax.invert_yaxis()
plt.show()

# %% [markdown]
# Most of them are one infected device calling one machine's port 4975, about 2,000 times in two
# hours, with no answer to half. That machine's address differs from our bot's controller's only in
# its last number. On `iot-34-1`, the "false" alarms include the downloads from the controller
# itself. The detector may be right and the labels wrong. Flows alone can't settle it, so we keep
# the publishers' labels. If we changed those that our model disputes, it would be marking its own
# work.
#
# ## Three repairs
#
# Suppose that the new network is ours. There are three things to try, in order of cost.
#
# 1. *A local threshold.* Record some quiet traffic, and let 1% of it raise alarms. Nothing is
#    trained, but someone must vouch that it was quiet.
# 2. *More networks.* Find other people's labelled recordings, and train again. We add the kit's 30
#    short captures of floods, scans, password guessing and ordinary applications.
# 3. *Fifty labels.* Have an analyst judge fifty local flows, drawn at random, and train again with
#    ten copies of each.
#
# A repair may use only the past. So we cut each network at the moment when half of its benign flows
# have begun, repair on the earlier part, and test on the later. Each repair is tried alone. The
# publishers' labels stand in for the analyst, and for the person who vouches.


# %% [markdown] slide="Three repairs"
# Suppose that the new network is ours.
#
# - *A local threshold:* let 1% of some quiet traffic raise alarms.
# - *More networks:* add other people's labelled recordings.
# - *Fifty labels:* have an analyst judge fifty local flows.
#
# We repair on each network's earlier part, and test on the later.
#
# **Guess first.** Which repair will find the bot's flood? Could any make things worse?

# %%
captures = flows_of([x for x in files if x not in networks])
more = {s: capped(captures, s) for s in seeds}


def repairs(name: str, seed: int) -> pd.DataFrame:
    """Return the alarms on one network's later flows, with a column for each repair."""
    local = flows[flows["recording"] == name]
    others = samples[seed][samples[seed]["recording"] != name]
    now = local.loc[~local["attack"], "time"].median()
    earlier, later = local[local["time"] <= now], local[local["time"] > now]
    score = learn(others, seed)
    threshold = score(earlier[~earlier["attack"]]).quantile(0.99, interpolation="higher")
    fifty = earlier.sample(50, random_state=seed)
    unrepaired = score(later)
    alarms = {
        "no\nrepair": unrepaired > 0.5,
        "local\nthreshold": unrepaired > threshold,
        "more\nnetworks": learn(pd.concat([others, more[seed]]), seed)(later) > 0.5,
        "fifty\nlabels": learn(pd.concat([others] + [fifty] * 10), seed)(later) > 0.5,
    }
    return pd.DataFrame(alarms)


# %% [markdown]
# **Guess first.** Which repair will find the bot's flood? Could any of them make things worse?

# %%
runs = [pd.concat(repairs(name, s) for name in networks) for s in progress(seeds, "Seeds")]
repaired = {
    way: pd.concat(tally(run[way]) for run in runs).groupby("recording").median().astype(int)
    for way in runs[0]
}

# %%
draw_rates(repaired, f"The later part of each network (median of {len(seeds)} seeds)")
plt.show()
# Figure: A local threshold cuts the worst false alarms but blinds us to the bot, more networks find
# the bot's flood, and fifty labels cut the false alarms but don't find the flood.

# %% [markdown]
# What each repair buys, on the two networks that needed one:
#
# - *The local threshold* holds false alarms under 10% everywhere, and teaches the model
#   nothing. On `iot-34-1` the "quiet" traffic includes calls to the controller's web server, so the
#   threshold rises above them and we catch almost nothing.
# - *More networks* bring floods to learn from, and the bot's recall rises to about 90% or more.
#   But other networks can't teach what is ordinary on `iot-42-1`, so over half of its false alarms
#   stay. On the DNS server, false alarms even rise.
# - *Fifty labels* remove nearly all the false alarms on `iot-42-1`. But if the calls to port 4975
#   were malware, we have just taught the detector to ignore it. And we still miss the bot's flood.
#   The flood came later, so none of the fifty flows is part of it.
#
# Where the detector was already quiet, aiming at 1% lowers the threshold, and *adds* false alarms.
#
# ### Exercise 3: which fifty?
#
# We might do better by asking about the flows on which the detector is least sure. `scores` and
# `times` have a number for each flow. Among the flows that began before `now`, find the `count`
# whose scores are nearest to 0.5, or all if there are fewer. Return their positions in `scores`, in
# any order. Then think: which mistakes would this never bring to light?


# %% [markdown] slide="What each repair buys"
# - *A local threshold* buys quiet. But the bot's "quiet" traffic includes calls to its controller,
#   so we then catch almost nothing.
# - *More networks* bring floods to learn from. They can't know what is ordinary on `iot-42-1`.
# - *Fifty labels* teach what is ordinary here, and no attack that is still to come. If the doubtful
#   calls were malware, we have just taught the detector to ignore it.


# %% answer="worth_asking"
def worth_asking(scores: np.ndarray, times: np.ndarray, now: float, count: int) -> np.ndarray:
    ### BEGIN SOLUTION
    # The confident ones: an attack that scores 0.01 is never asked about. So draw some at random.
    earlier = np.flatnonzero(times < now)
    return earlier[np.abs(scores[earlier] - 0.5).argsort()[:count]]
    ### END SOLUTION


# %% check="worth_asking"
lesson.check("networks.worth_asking", worth_asking)

# %% [markdown]
# ## How sure are we?
#
# Take the unrepaired detector. If network $k$ has $n_k$ benign flows and $a_k$ false alarms,
# the false positive rate over all $K$ networks is
#
# $$
# r = \frac{a_1 + \dots + a_K}{n_1 + \dots + n_K}.
# $$
#
# The usual interval for $r$ takes every flow for an independent trial, and we have nearly 40,000.
# But flows of one network succeed and fail together. What would $r$ have been with eleven *other*
# networks? The **bootstrap** imitates that: draw eleven of ours at random, allowing repeats, work
# out $r$, and do it many times. The middle 95% of the results is the interval.

# %% [markdown] slide="How sure are we?"
# If network $k$ has $n_k$ benign flows and $a_k$ false alarms, the false positive rate over all $K$
# networks is
#
# {equation}
#
# Flows of one network fail together. So the **bootstrap** draws eleven *networks* from ours,
# allowing repeats, and works out $r$ many times.

# %%
a, n = tally(left_out)[["false", "benign"]].to_numpy().T
draws = np.random.default_rng(seed).integers(len(n), size=(10_000, len(n)))
over_networks = np.quantile(a[draws].sum(axis=1) / n[draws].sum(axis=1), [0.025, 0.975])
over_flows = scores.wilson_interval(a.sum(), n.sum())
accuracies = {"random_accuracy": right[0], "left_out_accuracy": right[1]}
lesson.record(
    accuracies | {"false_rate_low": over_networks[0], "false_rate_high": over_networks[1]}
)

# %%
# Figure: The interval over flows is narrow and describes hardly any network, while the interval
# over networks is many times wider.
fig, ax = plt.subplots(figsize=(8.5, 2.5))
for name, (low, high) in {"flows": over_flows, "networks": over_networks}.items():
    ax.plot(
        [low, high], [f"95% interval over {name}"] * 2, lw=6, c=plots.RED, solid_capstyle="butt"
    )
    ax.text(high + 0.005, f"95% interval over {name}", f"{low:.1%} to {high:.1%}", va="center")
ax.plot(a / n, [f"each of the {len(n)} networks"] * len(n), "o", color=plots.BLUE, alpha=0.5)
ax.set(title="How many false alarms?", xlabel="false positive rate, left out", ylim=(2.5, -0.5))
ax.xaxis.set_major_formatter("{x:.0%}")
plt.show()

# %% [markdown]
# Our sample size is eleven. More days from the same places would shrink the first interval, and
# hardly touch the second. And both are about an average: a single network can lie far outside. If
# the next is drawn as ours were, it has about one chance in twelve of being the worst yet.
#
# Even this flatters us. Ten of the eleven come from one laboratory, and we looked at all of them
# while designing the lesson, so they are no longer a clean test of its repairs.
#
# ### Exercise 4: the brochure
#
# A vendor writes: "Tested on ten million flows from three university networks, each left out in
# turn. False alarms: 0.10%, give or take 0.002%." You run a hospital's network, with servers and
# hundreds of medical devices. What is wrong with that claim as a forecast for you? Plan a month's
# trial: what would you repair, in what order, and how would you know that a repair had done no
# harm?

# %% [markdown] slide="Our sample size is eleven"
# - More days from the same places would hardly touch the interval over networks.
# - The next network has about one chance in twelve of being the worst yet, if it is drawn as ours
#   were.
# - Ten of the eleven come from one laboratory, and we looked at all of them while designing the
#   lesson.

# %% [markdown] answer="brochure" points=3
# The interval counts flows, but there are only three networks, so I would ask for each one's
# figures, with the recall of each attack. All three are universities. Leaving one out can't expose
# a shortcut that they share, and none need have servers or devices like mine.
#
# With permission, I would record two weeks, and check that the sensor sees both directions. First I
# would set the threshold on that traffic, after reading its highest-scoring flows in case something
# is already infected. Then I would ask for a detector trained on servers and devices too. Last, an
# analyst would label fifty local flows, some doubtful and some at random.
#
# The other two weeks would judge each step, and choose nothing. I would count false alarms for
# servers and devices apart. Silence is easy to buy, so I would also score recordings of known
# attacks before and after each repair, and reject one that loses them.

# %% [markdown]
# ## On your own network
#
# The same steps, in a terminal, for the logs or captures of a network that you may monitor:
#
# - `idslab train networks --out ids.detector` learns from the kit's recordings, in a minute or
#   so.
# - `idslab calibrate ids.detector quiet.log --false-alarms-a-day 20 --out ours.detector` sets a
#   local threshold.
# - `idslab evaluate ours.detector later.log` scores it on flows that you have labelled, file by
#   file.
#
# Our eleven networks shaped that detector, so only yours can test it.
# [Lesson 15](15_on_watch.ipynb) puts one on watch for a day.

# %% [markdown]
# ## What we found
#
# - A random split scored 99%. With each network left out, six held up, two failed badly, and three
#   had too few attacks to judge.
# - We met four causes: a shortcut that similar networks share, a busy server, a new kind of attack,
#   and labels in doubt.
# - A local threshold buys quiet, and can hide an infection. More networks buy new kinds of attack.
#   Fifty labels buy quiet too, and are only as good as the labeller. No one repair did both jobs.
# - The uncertainty is over networks, and eleven is a small sample.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** A detector is almost perfect on each of three offices when that office is left out. What
# has been shown?
#
# - (a) It has learnt no shortcut, since each test was on a new network.
# - (b) It will do as well on any network with the same meter.
# - (c) It travels well among offices that are like these.
#
# <details><summary>Show the answer</summary>
#
# **(c).** A shortcut that all three share passes every one of those tests. Our three computers
# vouched for each other, and what they taught flagged most of a harmless server.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** You set the threshold on last week's traffic, and the alarms nearly stop. What should you
# check first?
#
# - (a) That known attacks still score above the new threshold.
# - (b) Nothing, since a local threshold can only help.
# - (c) That the model has now learnt the local attacks from that week.
#
# <details><summary>Show the answer</summary>
#
# **(a).** A threshold teaches the model nothing. It trades recall for quiet, and if last week held
# an infection, it rises until that infection passes.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** You want to know better how a detector will do on a new network. Which test data helps
# most?
#
# - (a) Ten million more flows from the networks you have.
# - (b) A few thousand flows from each of twenty other networks.
# - (c) The same flows, split at random many more times.
#
# <details><summary>Show the answer</summary>
#
# **(b).** Networks differ far more than two samples from one of them. More flows only sharpen the
# rates that you already know, and random splits never test a new network.
#
# </details>

# %% [markdown]
# ## Sources
#
# - Garcia, Parmisano and Erquiaga 2020, IoT-23, doi:10.5281/zenodo.4743746, for the infected
#   devices. The computers are the Stratosphere Laboratory's too, and the DNS server is from ICANN's
#   dns-stats/compactor. The kit's `data/README.md` credits every recording.
# - MITRE ATT&CK for Enterprise, attack.mitre.org: techniques T1595, T1110, T1105, T1071 and T1498.
#   Matching them to this log is our own reading.
# - Zeek's `base/protocols/conn/main.zeek`, which documents each field of `conn.log`.
# - Antonakakis et al. 2017, "Understanding the Mirai Botnet", USENIX Security Symposium.
