# %% [markdown]
# # 10. Attacks that nobody has labelled
#
# **Can we catch an attack that we have never seen?**
#
# A classifier learns the attacks that it is shown, and lesson 6 showed that catching a family which
# was left out is largely luck. Tomorrow's attack is always left out. Ordinary traffic, though, is
# plentiful. So let us turn the problem round: learn what ordinary looks like, and raise an alarm at
# anything else. This is **anomaly detection**. By the end you will be able to
#
# - write an autoencoder, and use its error as an alarm;
# - compare detectors fairly, at the same false positive rate;
# - read a ROC curve, and say what its area hides;
# - explain why unusual is not the same as hostile.
#
# **You need** lessons [2](02_lightweight_mlp.ipynb) and [6](06_auditing_a_result.ipynb). **Time:**
# about 90 minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice
dataset = None  # another catalogue name, or the path of your own files
label = None  # the label column, if that is a table of your own
benign = None  # the class of harmless traffic, or a list of them, if the names leave any doubt

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import auc, roc_curve
from sklearn.neighbors import NearestNeighbors
from torch import nn

import idslab
from idslab.course.diagrams.autoencoder import autoencoder as draw_autoencoder
from idslab.course.diagrams.shares import draw_families
from idslab.course.lesson import start
from idslab.data.prepare import TEST, TRAIN, VALIDATION, make_preprocessor
from idslab.evaluation import plots
from idslab.models.training import adamw, to_tensor, train
from idslab.progress import progress

lesson = start(
    uses=["nsl-kdd", "cicids2017-corrected"],
    source=source,
    size=size,
    seed=seed,
    dataset=dataset,
    label=label,
    benign=benign,
    paper_time="10 minutes",
)

# %% [markdown]
# ## Only benign rows
#
# We begin with NSL-KDD, and keep at most 3,000 rows of each attack family. The detector learns from
# benign training rows, and its threshold comes from benign validation rows. Attacks serve only to
# judge it.
#
# With no labels to say which columns matter, the scaling decides what counts as far from ordinary.
# Quantile scaling won't do: it turns every value beyond the largest it has seen into 1, and those
# are the values that we are looking for. Min-max alone would let one huge download flatten all
# other byte counts. So before it we take a **signed logarithm**, $\mathrm{sign}(v) \log(1 + |v|)$,
# which copes with the negative values of lesson 1. Benign training rows then lie between 0 and 1,
# and other rows are free to fall outside.


# %% [markdown] slide="Only benign rows"
# - The detector learns from benign training rows.
# - Its threshold comes from benign validation rows.
# - Attacks serve only to judge it.
#
# What can a network learn with no labels? To reproduce its input, through a **bottleneck** of only
# eight numbers. That is an **autoencoder**.


# %%
def load(what: object) -> tuple[pd.DataFrame, pd.Series]:
    """Return features and families, without the port, which would give attacks away by itself."""
    flows = lesson.load_with_benign(what, benign, class_rows=30_000)
    table = flows.features.drop(columns="Dst Port", errors="ignore")
    rows = pd.concat([table, flows.labels], axis=1).drop_duplicates()
    families = rows.iloc[:, -1].sample(frac=1, random_state=seed)
    families = families[(families.groupby(families).cumcount() < 3_000) | (families == "Benign")]
    return table.loc[families.index], families


features, labels = load(lesson.datasets[0])
sides = idslab.split(features, labels, validation=0.2, seed=seed)
ordinary = features[(labels == "Benign") & (sides == TRAIN)]
scaler = make_preprocessor(len(ordinary), scaling="log").fit(ordinary)
X_ordinary = scaler.transform(ordinary)
print(f"{len(X_ordinary):,} benign training rows, {X_ordinary.shape[1]} inputs")

# %% [markdown]
# ## The autoencoder
#
# What can a network learn with no labels? It can learn to reproduce its input. That would be
# trivial, except that we make the flow pass through a **bottleneck** of only eight numbers. An
# **encoder** $f$ squeezes it, and a **decoder** $g$ rebuilds it. Together they are an
# **autoencoder**.

# %%
# Figure: An autoencoder narrows a flow to eight numbers, widens them again, and compares the result
# with the flow.
bottleneck = min(8, (X_ordinary.shape[1] + 1) // 2)  # narrower still for a table of few columns
draw_autoencoder(X_ordinary.shape[1], hidden=64, bottleneck=bottleneck)
plt.show()

# %% [markdown]
# Eight numbers can't hold just any row, so the network must exploit the habits of ordinary traffic:
# that a web request uses TCP, say, and gets back more than it sent. We hope that a flow which
# breaks those habits will come back wrong. The **reconstruction error** of a flow $x$ with $d$
# inputs says how wrong:
#
# $$
# \hat{x} = g(f(x)), \qquad e(x) = \frac{1}{d} \sum_{j=1}^{d} (\hat{x}_j - x_j)^2.
# $$
#
# It does two jobs. In training it is the loss. Afterwards it is the **anomaly score**: the higher,
# the stranger.


# %% [markdown] slide="The reconstruction error"
# An encoder $f$ squeezes a flow $x$ of $d$ inputs, and a decoder $g$ rebuilds it. The
# **reconstruction error** says how badly:
#
# {equation}
#
# In training it is the loss. Afterwards it is the **anomaly score**: the higher, the stranger. We
# let 1% of benign rows raise an alarm.


# %%
class Autoencoder(nn.Module):
    def __init__(self, inputs: int, bottleneck: int, hidden: int = 64) -> None:
        super().__init__()
        self.encode = nn.Sequential(
            nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, bottleneck)
        )
        self.decode = nn.Sequential(
            nn.Linear(bottleneck, hidden), nn.ReLU(), nn.Linear(hidden, inputs)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """(rows, inputs) -> the same rows rebuilt, (rows, inputs)."""
        return self.decode(self.encode(x))

    def rebuild(self, X: np.ndarray) -> np.ndarray:
        return self(to_tensor(X)).detach().numpy()

    def error(self, X: np.ndarray) -> np.ndarray:
        """(rows, inputs) -> anomaly scores (rows,)."""
        return ((self.rebuild(X) - X) ** 2).mean(axis=1)


# %% [markdown]
# The training loop is that of lesson 2. Only its arguments change: the loss is the mean squared
# error, and the rows are their own targets. To save time we begin with a high learning rate, and
# `anneal` lowers it steadily, so that the network settles at the end.


# %%
def fit_autoencoder(X: np.ndarray, seed: int) -> Autoencoder:
    torch.manual_seed(seed)
    model, rows = Autoencoder(X.shape[1], bottleneck), to_tensor(X)
    epochs = max(10, min(100, 90_000 // len(X)))  # fewer rows need more
    loss, optimiser = nn.functional.mse_loss, adamw(model, learning_rate=0.01)
    train(model, loss, rows, targets=rows, epochs=epochs, optimiser=optimiser, anneal=True)
    return model


network = fit_autoencoder(X_ordinary, seed)
X_validation = scaler.transform(features[sides == VALIDATION])
y_validation = labels[sides == VALIDATION].to_numpy()
errors, classes = network.error(X_validation), pd.Series(y_validation).value_counts()
commonest = classes.drop("Benign").sort_index().idxmax()

# %%
# Figure: A typical benign flow is rebuilt almost exactly, and a typical DoS flow badly.
fig, axes = plt.subplots(1, 2, figsize=(10, 3.4), sharex=True)
for ax, name in zip(axes, ["Benign", commonest], strict=True):
    members = np.flatnonzero(y_validation == name)
    typical = members[errors[members].argsort()[len(members) // 2]]  # it has the median error
    flow, copy = X_validation[typical], network.rebuild(X_validation[typical])
    worst = np.abs(copy - flow).argsort()[-8:]
    columns = list(map(plots.plain, scaler.get_feature_names_out()[worst]))
    ax.hlines(columns, flow[worst], copy[worst], color=plots.GREY)
    ax.plot(flow[worst], columns, "o", color=plots.colour(name), label="the flow")
    ax.plot(copy[worst], columns, "x", color="black", label="rebuilt")
    ax.set(
        title=f"{plots.plain(name)}: error {errors[typical]:.2g}",
        xlabel="scaled value",
        ylabel="input",
    )
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)
plt.show()

# %% [markdown]
# Neither flow was in training. The benign one comes back almost exactly, even on its worst inputs.
# The DoS flow comes back badly wrong in several, such as the `serror` rates, which count unfinished
# handshakes. The network knows nothing of denial of service. It just has little practice at flows
# like this.
#
# ### Exercise 1: what was strange?
#
# An analyst wants to know where to look. `X` holds scaled flows and `rebuilt` the autoencoder's
# copies, both with shape (rows, inputs). For each flow, return the number of the column, counting
# from 0, that adds most to its reconstruction error.


# %% answer="worst_input"
def worst_input(X: np.ndarray, rebuilt: np.ndarray) -> np.ndarray:
    ### BEGIN SOLUTION
    return ((rebuilt - X) ** 2).argmax(axis=1)
    ### END SOLUTION


# %% check="worst_input"
lesson.check("unseen.worst_input", worst_input)

# %% [markdown]
# ## From errors to alarms
#
# To turn scores into alarms we need a threshold, and the rule of lesson 6 needs no attacks: take
# the lowest score that flags at most a given share of the benign validation rows. We use 1%.
#
# NSL-KDD's families are floods (DoS), scans (Probe), break-ins from outside (R2L), and seizing full
# control once in (U2R). **Guess first.** Which will be hardest to tell from ordinary traffic?


# %% [markdown] slide="Guess first"
# NSL-KDD has floods (DoS), scans (Probe), break-ins from outside (R2L), and seizing full control
# once in (U2R).
#
# **Which will be hardest to tell from ordinary traffic?**


# %%
def threshold_for(benign_scores: np.ndarray, rate: float = 0.01) -> float:
    return np.sort(benign_scores)[-int(rate * len(benign_scores)) - 1]


cut = threshold_for(errors[y_validation == "Benign"])
bins = np.geomspace(errors.min(), errors.max(), 60)
fig, axes = plt.subplots(min(5, len(classes)), figsize=(7.5, 4.6), sharex=True)
for ax, (name, count) in zip(axes, classes.items(), strict=False):
    ax.hist(errors[y_validation == name], bins, color=plots.colour(name))
    ax.axvline(cut, color="black", ls="--")
    said = (
        f"{plots.plain(name)}\n{np.sum(errors[y_validation == name] > cut):,} of {count:,} flagged"
    )
    ax.text(1.01, 0.4, said, transform=ax.transAxes)
    ax.set(xscale="log", ylabel="flows")
fig.align_ylabels()
axes[0].set_title("Errors on the validation rows (dashed: the threshold)")
axes[-1].set_xlabel("reconstruction error (log scale)")
plt.show()
# Figure: Nearly all DoS flows have an error above the threshold, and most R2L flows have one below
# it.

# %% [markdown]
# It works: with no attack to learn from, the autoencoder flags over nine DoS flows in ten. But look
# at R2L. Those break-ins are stranger than the *typical* benign flow, and still mostly pass. An
# attack has to be stranger than the strangest 1% of benign flows, and ordinary traffic has a long
# tail.
#
# ## A fair contest
#
# A network should have to beat something simple. The simplest measure of strangeness is the
# **nearest distance**: the straight-line distance to the closest benign training row. There is
# nothing to train, but we must keep all the rows, and search them for every flow.
#
# ### Exercise 2: the nearest distance
#
# Write the autoencoder's rival in NumPy. `X` has shape (rows, inputs), and `benign` has shape
# (benign rows, inputs). For each row of `X`, return the straight-line distance to the closest row
# of `benign`. Then think: what threshold would you get if you set it on the training rows?


# %% answer="distance_to_nearest"
def distance_to_nearest(X: np.ndarray, benign: np.ndarray) -> np.ndarray:
    ### BEGIN SOLUTION
    # Each training row is its own nearest, so the threshold would be 0, and any new row an alarm.
    differences = X[:, None, :] - benign[None, :, :]  # (rows, benign rows, inputs)
    return np.sqrt((differences**2).sum(axis=2)).min(axis=1)
    ### END SOLUTION


# %% check="distance_to_nearest"
lesson.check("unseen.nearest_distance", distance_to_nearest)

# %% [markdown]
# ### Three contestants
#
# The third contestant is the one that we set out to replace: a random forest that has seen labelled
# attacks of every family but the one that we test. Any detector can catch more by raising more
# alarms, so all three get the same allowance, 1% of the benign validation rows.


# %% [markdown] slide="A fair contest"
# A network should have to beat something simple.
#
# - The **nearest distance** is the distance to the closest benign training row.
# - The *left-out forest* has seen labelled attacks of every family but the one that we test.
#
# All get the same allowance: 1% of the benign validation rows.
#
# **Guess first.** Which of the three will find the most?


# %%
def anomaly_scores(training: pd.DataFrame, rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Learn from rows that we take to be benign, and score some others in both ways."""
    scale = make_preprocessor(len(training), scaling="log").fit(training).transform
    known, X = scale(training), scale(rows)
    nearest = NearestNeighbors(n_neighbors=1).fit(known).kneighbors(X)[0][:, 0]
    found = {"autoencoder": fit_autoencoder(known, seed).error(X), "nearest distance": nearest}
    return pd.DataFrame(found, rows.index)


def forest_scores(
    training: pd.DataFrame, is_attack: pd.Series, rows: pd.DataFrame, seed: int
) -> np.ndarray:
    """Learn from rows with their labels, and score some others."""
    forest = RandomForestClassifier(lesson.by_size(5, 20, 100), random_state=seed)
    encoder = make_preprocessor(len(training), text="codes")
    forest.fit(encoder.fit_transform(training), is_attack)
    return forest.predict_proba(encoder.transform(rows))[:, 1]


# %% [markdown]
# No contestant trains on the family that it is tested on, so every row of that family can be a test
# row. We repeat everything on three splits, and on newer traffic too. The two anomaly detectors
# never learn from attacks, so one fit on each split serves for all the families.

# %%
seeds = range(seed, seed + lesson.by_size(1, 3, 5))


def score_split(X: pd.DataFrame, y: pd.Series, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Learn from the benign training rows. Return the other rows' scores, and every row's side."""
    side = pd.Series(idslab.split(X, y, validation=0.2, seed=seed), X.index)
    is_known = (y == "Benign") & (side == TRAIN)
    return anomaly_scores(X[is_known], X[~is_known], seed), side


tables = {lesson.title(lesson.datasets[0]): (features, labels)}
tables |= {lesson.title(what): load(what) for what in lesson.datasets[1:]}
scored = {
    title: {s: score_split(X, y, s) for s in progress(seeds, "Splits")}
    for title, (X, y) in tables.items()
}

# %% [markdown]
# The forest must learn afresh for each family. We also count the alarms on benign *test* rows, to
# see whether the allowance was kept.
#
# **Guess first.** Which of the three will find the most?


# %%
def contest(X: pd.DataFrame, y: pd.Series, splits: dict) -> pd.DataFrame:
    """Return the share flagged, with a row for each class and split, and a column a detector."""
    shares, is_benign = {}, y == "Benign"
    for s, (anomalies, side) in progress(splits.items(), "Splits"):
        false = []
        for family in y.value_counts().index.drop("Benign")[:8]:
            seen = idslab.leave_out(X, y, family, validation=0.2, seed=s) == TRAIN
            rows = X[(y == family) | (is_benign & (side != TRAIN))]
            found = anomalies.loc[rows.index]
            if not is_benign[seen].all():  # with only one family, it would have no attack to learn
                found["left-out forest"] = forest_scores(X[seen], ~is_benign[seen], rows, s)
            alarm = found > found.loc[is_benign & (side == VALIDATION)].apply(threshold_for)
            shares[family, s] = alarm.loc[y == family].mean()
            false.append(alarm.loc[is_benign & (side == TEST)].mean())
        shares["Benign", s] = pd.DataFrame(false).mean()
    return pd.DataFrame(shares).T


results = {title: contest(X, y, scored[title]) for title, (X, y) in tables.items()}

# %%
draw_families(results, {title: y.value_counts() for title, (_, y) in tables.items()})
plt.show()
# Figure: All three detectors find NSL-KDD's floods. On newer traffic the best one differs from
# family to family, and recall swings between splits.

# %%
by_split = pd.concat(results).drop("Benign", level=1).groupby(level=[0, 2], sort=False).mean()
spread = by_split.stack().groupby(level=[0, 2], sort=False).agg(["median", "min", "max"])
lesson.record({f"{a} {b} recall": x for (a, b), x in spread["median"].items()})
spread.set_axis([f"{a}: {b}" for a, b in spread.index]).round(2)

# %% [markdown] slide="Mean recall of the families, over three splits"
# We chose the scaling on NSL-KDD's test rows. That leak flatters both anomaly detectors a little
# there.
#
# {table}

# %% [markdown]
# All three flag about 1% of the benign test rows, so the contest was fair. The table averages each
# split's recalls, with an equal vote for each family. On NSL-KDD the plainest detector is ahead. On
# the newer traffic it leads in the median, mostly through the port scans, but the ranges overlap.
# What the network offers is a fixed size, however many rows it has learnt from.
#
# The left-out forest is a serious rival. In lesson 6 it needed half of its trees to say "attack",
# while with an allowance to spend, a few doubtful trees will do. It finds the newer floods that the
# others miss, though it misses three other families almost entirely.
#
# The newer traffic is much harder, and nobody reliably finds Brute Force or the botnet. One guess
# at a password is just a login: what is hostile is the thousand others. Notice the long bands, too.
# A family's flows are often near copies that cross the threshold together, so where a band is wider
# than the thin interval, believe the band.
#
# Don't take the order as a law. Set `dataset = "unsw-nb15"`, and the forest leads. We also tried
# two scalings, and kept the one that did better on NSL-KDD's test rows. That is a leak, and
# flatters the anomaly detectors a little there.
#
# ## The ROC curve
#
# Papers on anomaly detection often avoid choosing a threshold. They try every one, and plot recall
# against the false positive rate. That is the **ROC curve** (receiver operating characteristic),
# and they report the **area** under it. The area is also the chance that a random attack scores
# higher than a random benign flow: 0.5 for guessing, and 1 for a perfect detector. Here is our
# autoencoder on the corrected CICIDS2017, with all attacks together, on the same three splits.
#
# **Guess first.** Its area will turn out to be above 0.9. What share of the attacks will it catch
# at 1% false alarms?

# %% [markdown] slide="The ROC curve"
# The **ROC curve** plots recall against the false positive rate, for every threshold.
#
# The **area** under it is the chance that a random attack scores higher than a random benign flow.
#
# **Guess first.** Our autoencoder's area is above 0.9. How much will it catch at 1% false alarms?

# %%
last = list(tables)[-1]
_, y_last = tables[last]
fig, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.5), sharey=True)
areas = []
for anomalies, side in scored[last].values():
    on_test = anomalies.loc[side == TEST, "autoencoder"]
    false_rate, caught, _ = roc_curve(y_last[side == TEST] != "Benign", on_test)
    areas.append(auc(false_rate, caught))
    said = f"area {areas[-1]:.2f}, and recall {caught[false_rate <= 0.01].max():.0%} at the line"
    left.plot(false_rate, caught, label=said)
    right.semilogx(1e6 * false_rate[false_rate > 0], caught[false_rate > 0])
left.set(title="A ROC curve for each split", xlabel="false positive rate", ylabel="recall")
right.set(title="The same curves", xlabel="false alarms in a million benign flows (log scale)")
left.legend(loc="lower right")
left.axvline(0.01, color="black", ls="--", lw=1)
right.axvline(10_000, color="black", ls="--", lw=1, label="1% of benign flows")
right.xaxis.set_major_formatter("{x:,.0f}")
right.legend(loc="lower right")
plt.show()
lesson.record({"roc_area": np.median(areas)})
# Figure: On every split the ROC curve has a large area, yet most attacks are missed at any rate of
# false alarms that people could handle.

# %% [markdown]
# The left panel looks like success. But 99% of its width lies to the right of the dashed line,
# among thresholds that nobody could use. The right panel stretches out the sliver that matters, and
# there the curves lie low. Both are true: the attacks are stranger than most benign flows, and less
# strange than the strangest one in a hundred. The curves climb in steep steps, as a crowd of near
# copies crosses the threshold. So a split whose step comes a little early can catch nearly half.
#
# Even 1% is ten thousand false alarms in lesson 6's day of a million flows. So don't settle for an
# area. Ask for the recall at a stated false positive rate, family by family.
#
# ### Exercise 3: the area without the curve
#
# Pair every attack with every benign flow. Return the share of pairs in which the attack has the
# higher score, counting a tie as one half. That is the ROC area. Then invent scores for 100 benign
# flows and one attack that give an area of 0.98, though the attack is missed at 1% false alarms.


# %% answer="roc_area"
def roc_area(benign_scores: np.ndarray, attack_scores: np.ndarray) -> float:
    ### BEGIN SOLUTION
    # Give the benign flows 1, 2, ..., 100 and the attack 98.5. The threshold is 99.
    lead = attack_scores[:, None] - benign_scores[None, :]
    return np.mean(lead > 0) + np.mean(lead == 0) / 2
    ### END SOLUTION


# %% check="roc_area"
lesson.check("unseen.roc_area", roc_area)

# %% [markdown]
# ## Unusual is not hostile
#
# So far a dataset's labels have told us which rows are benign. In service we would record a week of
# traffic and hope. If an attack was under way, it becomes part of "ordinary". This is called
# **contamination**, or **poisoning** when someone does it on purpose. Back on NSL-KDD, we hide a
# few floods among the training rows, keep the validation rows clean, and test on other floods.
#
# **Guess first.** How many hidden flows will it take, among about 9,000, to halve the recall?

# %% [markdown] slide="When the benign rows aren't"
# In service we would record a week of traffic, and hope. An attack that was under way becomes part
# of "ordinary".
#
# That is **contamination**, or **poisoning** when it is done on purpose.
#
# **Guess first.** How many hidden floods will it take, among about 9,000 training rows?

# %%
recalls, clean, floods = {}, labels == "Benign", labels == commonest
for s, (unpoisoned, side) in progress(scored[lesson.title(lesson.datasets[0])].items(), "Splits"):
    to_hide = features[floods & (side == TRAIN)].sample(frac=1, random_state=s)
    for_threshold, for_recall = clean & (side == VALIDATION), floods & (side == TEST)
    doses = {0: unpoisoned}
    for hidden in [to_hide.head(10), to_hide.head(100)]:
        training = pd.concat([features[clean & (side == TRAIN)], hidden])
        doses[len(hidden)] = anomaly_scores(training, features[for_threshold | for_recall], s)
    for n, found in doses.items():
        alarm = found > found.loc[for_threshold].apply(threshold_for)
        recalls[f"{n} hidden", s] = alarm.loc[for_recall].mean()

fig, axes = plt.subplots(1, 2, figsize=(9, 2.4), sharex=True, sharey=True)
for ax, (name, column) in zip(axes, pd.DataFrame(recalls).T.items(), strict=True):
    by_dose = dict(list(column.groupby(level=0, sort=False)))
    plots.dots(by_dose, name.capitalize(), f"recall of {plots.plain(commonest)}, a dot a split", ax)
axes[0].set(xlim=(0, 1.03), ylabel=f"among {len(ordinary):,} rows")
plt.show()
# Figure: Ten floods hidden in training already cost recall, and a hundred hide most of the family
# from both anomaly detectors.

# %% [markdown]
# Ten flows, about one row in a thousand, cost the nearest distance over a third of its recall. What
# they cost the autoencoder varies from split to split. Somewhere between ten and a hundred, the
# recall is halved, and a hundred hide most of the family from both. The nearest distance needs only
# one example to excuse everything close to it, and the autoencoder works hardest on the rows that
# it rebuilds worst, which are the hidden attacks.
#
# Now read the same figure another way. Suppose that those flows were no flood, but a harmless new
# service that the company has just started. Then the top row is a storm of false alarms, and adding
# a hundred examples is the cure. We call it poisoning once and a repair once, and the detector
# can't tell which is which. It measures *unusual*. Whether unusual means *hostile* is for someone
# who knows the network to say.

# %% [markdown] slide="Unusual is not the same as hostile"
# Add a few rows to training, and their kind stops being flagged.
#
# If they are a flood, that is poisoning. If they are a harmless new service, it is a repair. The
# detector can't tell which.

# %% [markdown]
# ### Exercise 4: a detector that keeps itself up to date
#
# A colleague proposes: "Every night, retrain the autoencoder on all of that day's flows that raised
# no alarm. It will follow the network as it changes, and attacks can't get in, because we leave out
# the alarms." Find a flaw in each half of that claim. What would you do instead, and what
# experiment would show whether your plan is better?

# %% [markdown] answer="retraining" points=3
# It won't follow every change: a new service that is flagged never enters training, so it can stay
# flagged for good. And attacks do get in, because recall is far below 1. The missed flows become
# ordinary, which hides their neighbours the next day, and a patient attacker could widen that gap
# on purpose. Also, if the threshold is set on the filtered flows, it loses the benign tail each
# night and creeps downwards.
#
# I would add new traffic only when someone has explained it, such as a service that its owner
# confirms, and keep a fixed set of known attacks that each new model must still flag before it
# replaces the old one. To test this, cut the rows into ten "days", start a new service on the third
# and a trickle of DoS on the fifth, and run both plans, with a never-retrained detector as the
# control. Each day, before retraining, measure recall for each family and false alarms on both old
# and new services. Repeat on several splits. My plan is better if its false alarms come back to the
# allowance while its recall stays at the control's.

# %% [markdown]
# ## What we found
#
# - With no labelled attack at all, we can catch the attacks that are strange, such as NSL-KDD's
#   floods. Those that look like ordinary sessions mostly pass.
# - The distance to the nearest benign row did at least as well as our autoencoder. At the same
#   false positive rate, a classifier that never saw the family was a serious rival. They miss
#   different families.
# - A ROC area above 0.9 can go with missing most attacks at any rate that people could staff.
# - An anomaly detector is only as good as its idea of ordinary. A hundred hidden attacks can blind
#   it.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** An anomaly detector has a ROC area of 0.95. What share of the attacks does it catch at 1%
# false alarms?
#
# - (a) About 95%, since that is what the area measures.
# - (b) At least half, since the area is far above guessing.
# - (c) The area can't say: it could be almost all, or none.
#
# <details><summary>Show the answer</summary>
#
# **(c).** The area is the chance that an attack outscores a random benign flow. If every attack
# outscores just 95% of them, the area is 0.95, and a threshold that only 1% of them exceed catches
# nothing.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** The autoencoder rebuilds a flow very badly. What have we learnt about that flow?
#
# - (a) It is unlike the rows that the network learnt from.
# - (b) It is hostile, since only benign rows were learnt.
# - (c) It belongs to a kind of attack that nobody has seen.
#
# <details><summary>Show the answer</summary>
#
# **(a).** The error measures what is unusual. A harmless new service can score high, and an attack
# that was hidden in the training rows can score low. The network has no idea of an attack, old or
# new.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** Detector A catches 80% of a new family, and detector B catches 40%. What must you know
# before you prefer A?
#
# - (a) Which of the two has the larger ROC area.
# - (b) What share of benign flows each one flags.
# - (c) Whether both use a threshold of one half.
#
# <details><summary>Show the answer</summary>
#
# **(b).** Any detector catches more if it raises more alarms, so compare at one false positive
# rate. The same threshold means different things for different scores, and the area is mostly about
# thresholds that nobody would use.
#
# </details>

# %% [markdown]
# ## Sources
#
# - Sommer and Paxson 2010, "Outside the Closed World", doi:10.1109/SP.2010.25, on why anomaly
#   detection is much studied and seldom deployed.
# - Mirsky, Doitshman, Elovici and Shabtai 2018, arXiv:1802.09089, on Kitsune, an intrusion detector
#   made of autoencoders.
# - Liu et al. 2022, doi:10.1109/CNS56114.2022.9947235, for the corrected CICIDS2017.
