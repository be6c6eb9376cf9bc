# %% [markdown]
# # 12. Rare classes and fewer columns
#
# **What rescues a rare class, and how few columns are enough?**
#
# So far we have mostly changed the network. Today we change what it is shown: more of some rows,
# and fewer of the columns. Both are easy to do, and easy to fool yourself with. By the end you will
# be able to
#
# - write out class weights, copies, SMOTE and focal loss;
# - compare them at the same rate of false alarms;
# - spot a score that was inflated by resampling before the split;
# - choose columns in three ways, and say how far to trust the list.
#
# **You need** the training loop of [lesson 2](02_lightweight_mlp.ipynb) and the thresholds of
# [lesson 6](06_auditing_a_result.ipynb). One section returns to [lesson 3](03_mlp_as.ipynb).
# **Time:** about 90 minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice

# %% tags=["set-up"]
from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.metrics import f1_score, recall_score
from torch.nn import functional as F

import idslab
from idslab.course.lesson import start
from idslab.course.sliders import slider
from idslab.data.prepare import Prepared
from idslab.data.splits import TEST, TRAIN
from idslab.evaluation import plots, published
from idslab.export import DeviceModel
from idslab.models import balance
from idslab.models.mlp import LightweightMLP
from idslab.models.training import adamw, seeded, train

lesson = start(
    uses=["unsw-nb15", "cicids2017"], source=source, size=size, seed=seed, paper_time="10 minutes"
)

# %% [markdown]
# ## A class that is never named
#
# A worm is a program that spreads by itself, so we would like to hear of the first one. Our sample
# of UNSW-NB15 has 44 in 25,000 flows. We make three splits. Every network gets about the same
# number of steps, so that adding rows buys no extra training.

# %% [markdown] slide="A class that is never named"
# - Our sample of UNSW-NB15 has 44 worms in 25,000 flows.
# - The loss is an average over rows, so a network can ignore every worm and hardly feel it.
#
# We try five remedies, each on three splits and with about the same number of steps.

# %%
flows = lesson.load("unsw-nb15", max_rows=lesson.by_size(1_500, 25_000, None))
classes, codes = np.unique(flows.labels, return_inverse=True)
normal, worms = np.searchsorted(classes, ["Normal", "Worms"])
seeds, steps = range(seed, seed + lesson.by_size(2, 3, 5)), lesson.by_size(20, 600, 3_000)
splits = {
    k: idslab.prepare(flows.features, codes, "quantile", "codes", validation=0.2, seed=k)
    for k in seeds
}


def fit(
    X: np.ndarray,
    y: np.ndarray,
    k: int,
    loss: Callable = F.cross_entropy,
    penalty: Callable | None = None,
) -> LightweightMLP:
    with seeded(k):
        network = LightweightMLP(X.shape[1], len(classes))
        total = (lambda *batch: loss(*batch) + penalty(network)) if penalty else loss
        rows, epochs = (torch.tensor(X), torch.tensor(y)), round(steps * 256 / len(y))
        train(network, total, *rows, epochs, 256, adamw(network, 0.01), anneal=True)
    return network


def chances(network: LightweightMLP, X: np.ndarray) -> np.ndarray:
    return network(torch.tensor(X)).detach().double().softmax(dim=1).numpy()  # (rows, classes)


# %% [markdown]
# ## Weights, or a lower bar
#
# The loss is an average over rows, so a network can ignore every worm and hardly feel it. Lesson 5
# answered with class weights. With $n$ rows in $K$ classes, of which $n_c$ are in class $c$, the
# weighted loss of a row is
#
# $$
# -\frac{n}{K \, n_c} \log p_c,
# $$
#
# where $p_c$ is the probability given to its true class. Every class now weighs the same in total.
#
# There is a lazier way. A class's probability is proportional to how well the flow fits it, times
# its *prior*: how common it is. (That is Bayes' rule.) To pretend that all classes are equally
# common, we can keep the plain network and divide its answers by the counts:
#
# $$
# p'_c \;\propto\; p_c \,/\, n_c.
# $$
#
# This **prior shift** only lowers the bar for a rare class: it takes $\log n_c$ from each logit.
#
# **Guess first.** How much of the weights' effect can we get in this way, with no new training?

# %% [markdown] slide="Class weights"
# With $n$ rows in $K$ classes, of which $n_c$ are in class $c$, the weighted loss of a row is
#
# {equation}
#
# where $p_c$ is the probability given to its true class. Every class now weighs the same in total.

# %% [markdown] slide="A prior shift"
# A **prior shift** keeps the plain network, and divides its answers by the classes' counts:
#
# {equation: 2}
#
# It only lowers the bar for a rare class. **Guess first.** How much of the weights' effect can we
# get in this way, with no new training?

# %%
from copy import deepcopy
from functools import partial

plain, weighted, shifted = {}, {}, {}
for k, data in splits.items():
    counts = torch.tensor(data.y_train).bincount()
    weighted_loss = partial(F.cross_entropy, weight=counts.sum() / (len(counts) * counts))
    plain[k] = fit(data.X_train, data.y_train, k)
    weighted[k] = fit(data.X_train, data.y_train, k, weighted_loss)
    shifted[k] = deepcopy(plain[k])
    shifted[k].classify.bias.data -= counts.log()

# %%
first, simple = splits[seed], {"plain": plain, "weights": weighted, "prior shift": shifted}
named = {name: classes[chances(x[seed], first.X_test).argmax(axis=1)] for name, x in simple.items()}
plots.recalls(classes[first.y_test], named, "UNSW-NB15, on the first split")
plt.gcf().set_size_inches(9, 4.8)
plt.show()
# Figure: Weights and the prior shift do much the same: both find worms, and both lose normal flows.

# %% [markdown]
# Nearly all of it. The plain network names few worms or none, yet it knew about them: they only
# never came first. Now read the top row. Every normal flow that is lost is a false alarm.
#
# ### Exercise 1: back to the real world
#
# A network that was shown too many rare rows overstates their classes. Undo that with a prior
# shift. `probabilities` has shape (rows, classes). `shown` holds each class's count as the network
# saw it, and `real` its count in real traffic. Return corrected probabilities, which sum to 1 in
# each row.


# %% answer="correct"
def correct(probabilities: np.ndarray, shown: np.ndarray, real: np.ndarray) -> np.ndarray:
    ### BEGIN SOLUTION
    odds = probabilities / shown * real
    return odds / odds.sum(axis=1, keepdims=True)
    ### END SOLUTION


# %% check="correct"
lesson.check("rare.correct", correct)

# %% [markdown]
# ## Copies and SMOTE
#
# With 26 of the 44 worms to train on, most batches hold none, and under class weights the odd one
# gives the network a violent shove. We would rather that worms came often and gently.
#
# **Oversampling** adds rows to a rare class: copies, or inventions. **SMOTE** (synthetic minority
# oversampling) takes a row $a$ and one of its five nearest neighbours $b$ in the class, and invents
# a point between them:
#
# $$
# x = a + u \, (b - a), \qquad u \text{ drawn evenly from 0 to 1}.
# $$
#
# We top up each small class to the average size of a class. That is milder than the weights were,
# since normal flows stay in the lead.


# %% [markdown] slide="Copies and SMOTE"
# **Oversampling** adds rows to a rare class: copies, or inventions. **SMOTE** invents a point
# between a row $a$ and one of its five nearest neighbours $b$ in the class:
#
# {equation}
#
# We top up each small class to the average size of a class.


# %%
def copy_rows(rows: np.ndarray, n: int, rng: np.random.RandomState) -> np.ndarray:
    return rows[np.resize(rng.permutation(len(rows)), n)]  # round and round, until there are n


def smote(rows: np.ndarray, n: int, rng: np.random.RandomState) -> np.ndarray:
    a = copy_rows(rows, n, rng)
    nearest = np.linalg.norm(a[:, None] - rows, axis=2).argsort(axis=1)[:, :6]  # the first is a
    b = rows[nearest[np.arange(n), rng.randint(1, nearest.shape[1], n)]]
    return a + rng.rand(n, 1) * (b - a)


real = np.unique(first.X_train[first.y_train == worms], axis=0)
invented = smote(real, 400, np.random.RandomState(seed))
packaged = balance.smote(real, 400, np.random.RandomState(seed))
assert np.allclose(invented, packaged, atol=1e-6), "Restore copy_rows and smote, and run again."

# %%
# Figure: SMOTE's worms lie on straight lines between real ones, wherever those lines may lead.
pair = [first.columns.index(name) for name in ("sbytes", "dbytes")]
fig, ax = plt.subplots(figsize=(7.5, 3.6))
ax.plot(
    *first.X_train[first.y_train != worms][:3000, pair].T, ".", c="#CCCCCC", label="other flows"
)
ax.plot(*invented[:, pair].T, ".", c=plots.ORANGE, ms=4, label="invented worms")
ax.plot(*real[:, pair].T, "D", c=plots.colour("Worms"), ms=5, label="real worms")
ax.set(title="Two of the 42 columns", xlabel="rank of bytes sent", ylabel="rank of bytes received")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %% [markdown]
# Could the orange flows exist? A flow's packets times their mean size must come to its bytes, give
# or take rounding. We turn the ranks back into raw values, and look at the worst invented row
# beside a real one.

# %%
both = first.preprocessor["scale"].inverse_transform(np.vstack([real[:1], invented]))
raw = pd.DataFrame(both, columns=first.columns)[["spkts", "smean", "sbytes"]]
raw.columns = ["packets sent", "mean size", "bytes sent"]
raw["packets × size"] = raw["packets sent"] * raw["mean size"]
error = np.abs(np.log(raw["packets × size"] / raw["bytes sent"]))[1:]
print(f"In {(error > 0.05).mean():.0%} of the invented rows the sum is out by over 5%.")
raw.loc[[0, error.idxmax()]].set_axis(["a real worm", "an invented one"]).map("{:,.5g}".format)

# %% [markdown] slide="Could an invented flow exist?"
# Packets times their mean size must come to the bytes. In SMOTE's worst row they are far from it.
#
# {table}

# %% [markdown]
# No wire ever carried that flow: its bytes don't fit its packets. SMOTE knows nothing of the rules
# that tie columns together. Its rows may be useful to learn from, but they are not evidence about
# worms.
#
# ## Focal loss
#
# The last remedy looks at difficulty instead of class. Thousands of easy rows, each with a tiny
# loss, can together outweigh a few hard ones. **Focal loss** turns the easy ones down:
#
# $$
# -(1 - p_c)^2 \, \log p_c.
# $$
#
# A row that is given 0.9 for its true class counts a hundredth as much as before, while one that is
# given 0.1 keeps four fifths of its loss.


# %% [markdown] slide="Focal loss"
# Thousands of easy rows can together outweigh a few hard ones. **Focal loss** turns the easy ones
# down:
#
# {equation}
#
# A row that is given 0.9 for its true class counts a hundredth as much as before.


# %%
def focal(logits: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    usual = F.cross_entropy(logits, y, reduction="none")  # -log p, for each row
    return ((1 - (-usual).exp()) ** 2 * usual).mean()


def topped_up(X: np.ndarray, y: np.ndarray, k: int, way: str = "copies") -> tuple:
    return balance.top_up(X, y, way, np.random.RandomState(k))  # our functions, class by class


networks = simple | {
    "copies": {k: fit(*topped_up(x.X_train, x.y_train, k), k) for k, x in splits.items()},
    "SMOTE": {k: fit(*topped_up(x.X_train, x.y_train, k, "smote"), k) for k, x in splits.items()},
    "focal loss": {k: fit(x.X_train, x.y_train, k, focal) for k, x in splits.items()},
}

# %% [markdown]
# ## At the same false-alarm rate
#
# Any detector finds more if it may cry wolf more often. So we compare the six twice.
#
# First each network names its likeliest class. Then each names its likeliest attack whenever its
# probability for Normal is under a threshold, set to flag 2% of the normal *validation* rows. For
# the plain one, that is merely moving the threshold. We take three scores:
#
# - *attacks flagged*, the share of attacks that raise an alarm under any name;
# - *mean recall*, over the nine attack classes, for which the name must be right;
# - *macro F1*, which also counts it against a class when its name is given wrongly.


# %% [markdown] slide="Three scores, compared twice"
# - *Attacks flagged:* the share that raise an alarm under any name.
# - *Mean recall* over the nine attacks, where the name must be right.
# - *Macro F1*, which also counts a name that is given wrongly.
#
# Any detector finds more if it may cry wolf more often. So first each network names its likeliest
# class, and then all are held to 2% false alarms.


# %%
def decide(ask: Callable, data: Prepared, benign: int, rate: float | None) -> np.ndarray:
    """Name each test row's class. `ask` turns rows into probabilities."""
    p = ask(data.X_test)
    if rate is None:
        return p.argmax(axis=1)
    threshold = np.quantile(ask(data.X_validation[data.y_validation == benign])[:, benign], rate)
    attacks = np.where(np.arange(p.shape[1]) == benign, -1, p)
    return np.where(p[:, benign] < threshold, attacks.argmax(axis=1), benign)


def judge(network: LightweightMLP, data: Prepared, rate: float | None) -> dict:
    truth, said = data.y_test, decide(partial(chances, network), data, normal, rate)
    return {
        "false alarms": np.mean(said[truth == normal] != normal),
        "attacks flagged": np.mean(said[truth != normal] != normal),
        "mean recall": np.delete(recall_score(truth, said, average=None), normal).mean(),
        "macro F1": f1_score(truth, said, average="macro"),
    }


# %%
def results(rate: float | None) -> pd.DataFrame:
    found = {(x, k): judge(networks[x][k], splits[k], rate) for x in networks for k in seeds}
    return pd.DataFrame(found).T


def draw_scores(table: pd.DataFrame, title: str) -> np.ndarray:
    height = 1.4 + 0.3 * len(table) / len(seeds)
    fig, axes = plt.subplots(1, table.shape[1], figsize=(10, height), sharey=True)
    for ax, score in zip(axes, table, strict=True):
        plots.dots(dict(list(table[score].groupby(level=0, sort=False))), "", score, ax)
        ax.locator_params(axis="x", nbins=4)
    fig.suptitle(f"{title} (a dot for each split)")
    return axes


def contest(false_alarm_rate: float | None = 0.02) -> None:
    rule = f"is held to {false_alarm_rate:.1%} false alarms" if false_alarm_rate else None
    title = f"Each {rule or 'names its likeliest class'}"
    draw_scores(results(false_alarm_rate), title)[0].axvline(0, color="black", lw=0.8)


# %%
# Figure: Left to themselves, weights and the prior shift flag the most attacks, and raise several
# times the false alarms.
contest(None)
plt.show()

# %% [markdown]
# A report of the two middle panels would crown the weights or the prior shift. **Guess first.**
# With false alarms held equal, which remedy will flag more attacks than the plain network?

# %% [markdown] slide="Guess first"
# Weights and the prior shift flag the most attacks, and raise the most false alarms.
#
# **With false alarms held equal, which remedy will flag more attacks than the plain network?**

# %%
slider(contest, false_alarm_rate=[0.005, 0.01, 0.02, 0.05, 0.1, 0.15])
# Figure: At equal false alarms no remedy flags more attacks than the plain network, but all except
# focal loss name them better.

# %%
equal = results(0.02).groupby(level=0, sort=False).mean()
lesson.record(equal["macro F1"].add_suffix(" macro F1"))
equal.round(3)

# %% [markdown] slide="Better names, but no more attacks flagged"
# The means of three splits, with thresholds set on the validation rows to raise 2% false alarms.
#
# {table}

# %% [markdown]
# None, and the weights flag fewer. The extra attacks had been bought with false alarms, which
# moving the threshold does at least as well. What survives is better *naming*: four remedies add
# about ten points of mean recall, and one of the four is the prior shift, which cost nothing.
# Copies and SMOTE have the best macro F1, and three splits can't tell them apart. Focal loss does
# little, perhaps because these classes overlap, so that the large ones have plenty of hard rows
# too.
#
# Move the slider to see whether that holds at other rates. Then we need one remedy to carry
# forward, and the test rows must not choose it.

# %%
for name, by_split in networks.items():
    said = [(x.y_validation, chances(by_split[k], x.X_validation)) for k, x in splits.items()]
    f1 = np.mean([f1_score(truth, p.argmax(axis=1), average="macro") for truth, p in said])
    print(f"{name:12} macro F1 on the validation rows: {f1:.3f}")

# %% [markdown]
# The same two lead, and we take copies, as the simpler. (We also planned this lesson on these
# splits, which may flatter it a little.) In the kit that is
# `LightweightMLPClassifier(balance="copies")`, or `idslab train --balance copies`. The other
# networks take it too, as they do `"smote"`, and it is saved with the detector.
#
# ## Resampling before the split
#
# It is tempting to balance the whole table once, and split it afterwards. We now do so, wrongly and
# on purpose, with SMOTE. Its rows are not twins, so lesson 1's check for twins would let them by.
# **Guess first.** What will the F1 for worms become?

# %% [markdown] slide="Guess first"
# It is tempting to balance the whole table once, and split it afterwards. We do so with SMOTE,
# wrongly and on purpose.
#
# **What will the F1 for worms become?**

# %%
leak = {}
for k, data in splits.items():
    X, y = topped_up(data.preprocessor.transform(flows.features), codes, k, "smote")
    sides = idslab.split(X, y, validation=0.2, seed=k, ignore_twins=True)
    leaky, tested = fit(X[sides == TRAIN], y[sides == TRAIN], k), sides == TEST
    is_real = tested & (np.arange(len(y)) < len(codes))
    for name, network, rows, truth in [
        ("split first", networks["SMOTE"][k], data.X_test, data.y_test),
        ("SMOTE first, real test rows", leaky, X[is_real], y[is_real]),
        ("SMOTE first, all test rows", leaky, X[tested], y[tested]),
    ]:
        said = chances(network, rows).argmax(axis=1)
        recall, f1 = (x(truth, said, average=None) for x in (recall_score, f1_score))
        leak[name, k] = {"recall of worms": recall[worms], "F1 of worms": f1[worms]}
        leak[name, k]["macro F1"] = f1.mean()
draw_scores(pd.DataFrame(leak).T, "The order of two steps")
plt.show()
# Figure: SMOTE before the split makes the worms look solved, and inflates macro F1 with them.

# %% [markdown]
# Two things went wrong. The middle row shows the leak: the nine or so real test worms each have
# dozens of offspring among the training rows, so they are easy to recall. The bottom row adds a
# larger error. Hundreds of invented worms are now being *tested*, and they drown out the flows that
# are wrongly called worms. That score describes a world in which worms are common. Split first, and
# resample only the training rows.
#
# ### Exercise 2: how leaky?
#
# A rare row is copied until it stands in the table `times` times. Each of those rows then goes,
# independently, to the test side with probability `test`, and otherwise to training. Given that one
# of them is a test row, what is the probability that it has a twin in training?


# %% [markdown] slide="Split first, and then resample"
# - *A leak:* each real test worm has dozens of offspring among the training rows.
# - *A false world:* hundreds of invented worms are being tested, and they drown out the flows that
#   are wrongly called worms.
#
# Resample only the training rows.


# %% answer="twin_chance"
def twin_chance(times: int, test: float) -> float:
    ### BEGIN SOLUTION
    # It is safe only if all the others are test rows too. At three times and 20%, 96% have leaked.
    return 1 - test ** (times - 1)
    ### END SOLUTION


# %% check="twin_chance"
lesson.check("rare.twin_chance", twin_chance)

# %% [markdown]
# ## Beside MLP-AS, on the botnet
#
# The paper of lesson 3 rescues rare classes with convolutions and attention. On CICIDS2017's
# botnet, machines under an attacker's remote control, it reports a gain in F1 of 0.189 over a plain
# MLP. Lesson 3 had no room for such a gain: the botnet is common in our sample, and the plain MLP
# already scored nearly 0.9.
#
# So let us give the claim room, and keep only 40 botnet flows for training. As in lesson 3, MLP-AS
# and its plain rival get ten epochs each. We add a plain MLP that trains for longer, and one with
# copies, whose epochs are longer. All are held to 2% false alarms.

# %%
# Figure: With the botnet made rare, MLP-AS is far ahead of the plain MLP at equal epochs, and
# copies or longer training catch up with it.
cicids = lesson.load("cicids2017", "mlp-as", class_rows=9_000)
families, their_codes = np.unique(cicids.labels, return_inverse=True)
benign, bot = np.searchsorted(families, ["Benign", "Botnet ARES"])
model, botnet = partial(idslab.MLPASClassifier, epochs=lesson.by_size(1, 10, 10)), {}
for k in seeds:
    data = idslab.prepare(
        cicids.features, their_codes, "quantile", prune=True, validation=0.2, seed=k
    )
    spare = np.random.default_rng(k).permutation(np.flatnonzero(data.y_train == bot))[40:]
    for name, rival in {
        "MLP": model("MLP"),
        "MLP-AS": model("AS"),
        "MLP, 5 × epochs": model("MLP", epochs=5 * model().epochs),
        "MLP with copies": model("MLP", balance="copies"),
    }.items():
        rival.set_params(random_state=k)
        rival.fit(np.delete(data.X_train, spare, axis=0), np.delete(data.y_train, spare))
        found = data.y_test == bot, decide(rival.predict_proba, data, benign, 0.02) == bot
        botnet[name, k] = {"botnet recall": recall_score(*found), "botnet F1": f1_score(*found)}
draw_scores(pd.DataFrame(botnet).T, "Trained on 40 botnet flows")
plt.show()

# %%
means = pd.DataFrame(botnet).T.groupby(level=0, sort=False).mean()
gains = (means - means.loc["MLP"]).drop("MLP").add_prefix("gain in ")
gains.loc["MLP-AS, in the paper"] = list(
    published.MLP_AS_GAINS.loc["Botnet ARES", ["recall", "f1"]]
)
print(f"Each split tests about {found[0].sum()} botnet flows.")
lesson.beside_paper(gains.round(3))

# %% [markdown] slide="Gains over the plain MLP, on a rare botnet"
# We keep 40 botnet flows for training. The paper used all the data and a larger network, and makes
# no claim against copies.
#
# {table}

# %% [markdown]
# This time we find what the paper found: at equal epochs, MLP-AS is well ahead of the plain MLP.
# Our gain is larger, since after ten short epochs the plain MLP usually doesn't name the botnet at
# all. But copies do about as much, with no convolutions or attention, and so does longer training.
#
# That is no refutation. The paper makes no claim at equal time or against copies, and it used all
# the data and a much larger network. We also left the botnet common among the test rows, which
# flatters every F1 here. But before building a larger model for a rare class, try the cheap remedy.
#
# ## Three ways to rank columns
#
# Back to UNSW-NB15. A sensor must measure every column for every flow, so which could it do
# without? **Feature selection** ranks them and keeps the best. It reads the labels, so it too
# belongs inside the split, on training rows alone.
#
# - A **filter** scores each column by itself. Ours is the F score (no relation to F1): how far
#   apart the classes' means lie, compared with the spread within a class.
# - A forest's **importances** say how much its questions about each column unmixed the classes.
# - A **group lasso** lets the network choose, by charging it for each column that it reads.
#
# Input $j$ reaches the network only through column $j$ of the first layer's weights $W$. The group
# lasso adds the length of each such column to the loss, times a price $\lambda$:
#
# $$
# \text{loss} + \lambda \sum_j \sqrt{\textstyle\sum_i W_{ij}^2}.
# $$
#
# Unlike the pull of weight decay, this one doesn't weaken as a column shrinks. An input that earns
# less than it costs is driven towards zero, all its weights together.


# %% [markdown] slide="Three ways to rank columns"
# **Feature selection** ranks the columns and keeps the best. It reads the labels, so it belongs
# inside the split.
#
# - A **filter** scores each column by itself.
# - A forest's **importances** say how much each column unmixed the classes.
# - A **group lasso** charges the network for each column that it reads.

# %% [markdown] slide="The group lasso"
# Input $j$ reaches the network only through column $j$ of the first layer's weights. We add each
# column's length to the loss, at a price $\lambda$:
#
# {equation}
#
# An input that earns less than it costs is driven towards zero.


# %%
def lengths(network: LightweightMLP) -> torch.Tensor:
    return network.linear[0].weight.norm(dim=0)  # (inputs,)


rankings, lassoed = {}, {}
for k, data in splits.items():
    X, y = topped_up(data.X_train, data.y_train, k)
    lassoed[k] = fit(X, y, k, penalty=lambda network: 0.01 * lengths(network).sum())
    varied = X + np.random.default_rng(k).normal(0, 1e-6, X.shape)  # a constant's F would be 0/0
    merits = {
        "filter": f_classif(varied, y)[0],
        "forest": RandomForestClassifier(20, random_state=k).fit(X, y).feature_importances_,
        "group lasso": lengths(lassoed[k]).detach().numpy(),
    }
    rankings |= {(name, k): np.argsort(-merit) for name, merit in merits.items()}

# %%
# Figure: Left alone, the network spreads its weights over every input, and under the group lasso it
# gathers them on a few.
fig, axes = plt.subplots(1, 2, figsize=(9, 2.6))
for ax, name, x in [(axes[0], "No penalty", networks["copies"]), (axes[1], "Group lasso", lassoed)]:
    ax.bar(range(len(first.columns)), lengths(x[seed]).detach().sort(descending=True).values)
    ax.set(title=name, xlabel="inputs, longest first", ylabel="length of its weights")
plt.show()

# %% [markdown]
# ## How few are enough?
#
# We train the kit's detector, with copies, on the best 4, 8 and 16 columns of each ranking. We also
# count the bytes that lesson 7's export would store: the weights, and for each column a table of
# ranks. For comparison, we try hidden layers a quarter as wide. **Guess first.** How many of the 42
# columns do we need?


# %% [markdown] slide="Guess first"
# We train the detector on the best 4, 8 and 16 columns of each ranking, and count the bytes that it
# would need on a device.
#
# **How many of the 42 columns do we need?**


# %%
def trial(k: int, kept: np.ndarray, hidden: tuple = (128, 64)) -> dict:
    X, y, sides = (
        flows.features[[splits[k].columns[j] for j in kept]],
        flows.labels,
        splits[k].sides,
    )
    mlp = idslab.LightweightMLPClassifier(hidden, lesson.by_size(2, 5, 20), 512, 0.02, anneal=True)
    detector = idslab.Detector(mlp.set_params(balance="copies", random_state=k), text="codes")
    detector.fit(X[sides == TRAIN], y[sides == TRAIN])
    f1 = f1_score(y[sides == TEST], detector.predict(X[sides == TEST]), average="macro")
    return {"columns": len(kept), "kB": DeviceModel(detector).n_bytes / 1000, "macro F1": f1}


tried = []
for (name, k), order in rankings.items():
    tried += [{"way": name, **trial(k, order[:n])} for n in (4, 8, 16)]
    if name == "group lasso":
        tried += [{"way": name, **trial(k, order)}]
        tried += [{"way": f"{name}, narrow", **trial(k, x, (32, 16))} for x in (order[:8], order)]
trials = pd.DataFrame(tried)

# %%
fig, axes = plt.subplots(1, 2, figsize=(10, 3.4), sharey=True)
for (way, rows), marker in zip(trials.groupby("way"), "os^D", strict=True):
    mean = rows.groupby("columns", as_index=False)[["kB", "macro F1"]].mean()
    for ax, price in zip(axes, ["columns", "kB"], strict=True):
        (line,) = ax.plot(mean[price], mean["macro F1"], marker=marker, label=way)
        ax.plot(rows[price], rows["macro F1"], ".", color=line.get_color(), alpha=0.4)
axes[0].set(title="Score against columns", xlabel="columns kept", ylabel="macro F1 (a dot a split)")
axes[1].set(title="Score against bytes", xlabel="kB of weights and tables", xlim=(0, None))
axes[0].legend()
plt.show()
# Figure: Eight well-chosen columns keep most of the score and sixteen keep it all, while the filter
# chooses badly.

# %% [markdown]
# With the forest's or the lasso's choice, 16 columns do as well as 42, and eight come close. The
# filter trails badly. It compares only means, one column at a time, so it can't see a narrow band
# like lesson 8's, or that two columns say the same thing.
#
# With all 42 columns the tables of ranks outweigh the network, so keeping the lasso's 16 halves the
# bytes for nothing. After that the hidden layers are most of what is left. Narrow layers on eight
# columns come to under 20 kB, but on this short training they cost five to ten points. To pick a
# point for a real device, draw these curves with validation rows.
#
# ## Does the choice hold still?

# %%
# Figure: The best columns change a little from split to split, and a lot from method to method.
places = pd.DataFrame({key: x.argsort() + 1 for key, x in sorted(rankings.items())}, first.columns)
places = places[(places <= 8).any(axis=1)].sort_values(("group lasso", seed)).T
fig, ax = plt.subplots(figsize=(10, 4.2))
ax.imshow(places <= 8, cmap="Blues", vmax=2.5, aspect="auto")
for (row, column), place in np.ndenumerate(places):
    ax.text(column, row, place, ha="center", va="center", size=9)
ax.set_yticks(range(len(places)), [f"{name}, split {k - seed + 1}" for name, k in places.index])
ax.set_xticks(range(places.shape[1]), places.columns, rotation=35, ha="right")
ax.set_title("Each column's place in each ranking, with the best eight shaded")
plt.show()
for name in merits:
    always = set.intersection(*(set(rankings[name, k][:16]) for k in seeds))
    print(f"{name}: {len(always)} of the best 16 columns are the same on every split")

# %% [markdown]
# The lists move little between splits, and mostly at their lower ends. But our splits share most of
# their rows, so this is a gentle test. And steady doesn't mean right: the filter is as steady as
# any, yet puts `smean` near the bottom, where the other two put it near the top. Report *a* set
# that is enough, and never *the* features of an attack.
#
# Notice that `sttl` is on every list. It is a counter in each packet's header, which tells of the
# sender's system and route, not of what the flow does. Selection keeps whatever predicts, shortcuts
# included.
#
# ### Exercise 3: put a number on it
#
# The overlap of two lists is the number of columns that are in both, divided by the number that are
# in either. Given two or more lists of column names, return the mean overlap of all the pairs.


# %% answer="overlap"
def overlap(lists: list[list[str]]) -> float:
    ### BEGIN SOLUTION
    sets = [set(names) for names in lists]
    return np.mean([len(a & b) / len(a | b) for at, a in enumerate(sets) for b in sets[:at]])
    ### END SOLUTION


# %% check="overlap"
lesson.check("rare.overlap", overlap)

# %% [markdown]
# ### Exercise 4: referee a result
#
# A report says: "We balanced the dataset with SMOTE, kept the ten best columns by a forest, and
# split it 80/20. Recall on the rarest attack rose from 20% to 99%, so these ten columns define that
# attack." What is wrong, and what experiment would you ask for?

# %% [markdown] answer="referee" points=3
# Both SMOTE and the forest saw the test rows, and most of the rare test rows are invented. I would
# split first, do both on the training rows, and test on real rows at their real shares, with the
# count and an interval. Recall alone can be bought with false alarms, so I would hold those equal
# with a threshold set on validation rows, and compare with the plain model, a prior shift and
# copies. Lastly, one list shows at most that ten columns are enough here. I would repeat the
# selection on several splits, report the overlap, and look for shortcuts among the survivors.

# %% [markdown]
# ## What we found
#
# - Class weights did no more than a prior shift, and SMOTE no more than copies.
# - At equal false alarms, most remedies named UNSW-NB15's attacks better, but flagged no more.
# - Resampling before the split makes a rare class look solved.
# - On a rare botnet, MLP-AS beat the plain MLP at equal epochs, and copies did about as well.
# - Sixteen columns of 42 were enough, but which ones depends on the method.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** With class weights, a detector flags 99% of attacks instead of 92%. What do you ask next?
#
# - (a) Whether still larger weights would reach 100%.
# - (b) What the plain one flags at the same false-alarm rate.
# - (c) Whether the gain holds when the experiment is run with another seed.
#
# <details><summary>Show the answer</summary>
#
# **(b).** Moving the plain detector's threshold may buy the same gain at the same price. Another
# seed would only repeat the unfair comparison, and larger weights would raise more false alarms.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** SMOTE turns 26 worms into 1,500. What do you now have?
#
# - (a) The same 26 worms' worth of evidence, shown more often.
# - (b) Enough worms to spare some for a precise test.
# - (c) New flows that a worm could have sent.
#
# <details><summary>Show the answer</summary>
#
# **(a).** Each new row is a blend of two old ones. Testing on them tests the training rows again,
# and many of them break rules that every real flow obeys.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** A group lasso drops a column, and the score stays the same. What follows?
#
# - (a) The column says nothing about the classes.
# - (b) The column will be dropped on every other split as well.
# - (c) The other columns can do without it.
#
# <details><summary>Show the answer</summary>
#
# **(c).** It may say a great deal that another column says too. On the next split, that other
# column may be the one to go.
#
# </details>

# %% [markdown]
# ## Sources
#
# - Chawla, Bowyer, Hall and Kegelmeyer, "SMOTE: Synthetic Minority Over-sampling Technique",
#   Journal of Artificial Intelligence Research 16 (2002), doi:10.1613/jair.953. They also thin out
#   the common class, which we don't.
# - Lin, Goyal, Girshick, He and Dollár, "Focal Loss for Dense Object Detection", ICCV 2017. It was
#   made for pictures, in which easy background swamps the objects.
# - Scardapane, Comminiello, Hussain and Uncini, "Group Sparse Regularization for Deep Neural
#   Networks", Neurocomputing 241 (2017), arXiv:1607.00485.
# - Zhao et al., "Research on intrusion detection model based on improved MLP algorithm", Scientific
#   Reports 15, 5159 (2025), doi:10.1038/s41598-025-89798-0, for MLP-AS. We read its gains as
#   points.
