# %% [markdown]
# # 8. Catching the forest
#
# **Why do the trees win, and can a network catch them?**
#
# Lesson 5 ended badly for neural networks: all three lost to an ordinary random forest.
# We could answer with more layers and hope. Instead we will find one small thing that a tree does
# and a network doesn't, and give the network the means to do it. By the end you will be able to
#
# - show, on one column, a pattern that a tree finds at once and an MLP misses;
# - encode a number as a set of ramps, and choose where they go;
# - test a recipe one change at a time, with an interval for each change;
# - say what the ramps cost, and where the trees still win.
#
# **You need** the ReLU of [lesson 2](02_lightweight_mlp.ipynb), the paired intervals of
# [lesson 5](05_comparing_models.ipynb) and the false alarms of
# [lesson 6](06_auditing_a_result.ipynb). **Time:** about 85 minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, export_text

import idslab
from idslab import Detector, LightweightMLPClassifier
from idslab.course.lesson import start
from idslab.data.splits import TRAIN
from idslab.evaluation import cost, plots
from idslab.evaluation.compare import differences

lesson = start(
    uses=["cicids2017", "unsw-nb15"], source=source, size=size, seed=seed, paper_time="15 minutes"
)

# %% [markdown]
# ## A narrow band
#
# A model with 76 inputs is hard to watch, so we begin with one column and one question. The column
# is the **initial window**, whose -1 we spared in lesson 1. It is the number of bytes that a
# computer says it is ready to receive, when it opens a TCP connection. Can the window alone tell us
# whether a flow of CICIDS2017 is a port scan?

# %% [markdown] slide="One column, and one question"
# The **initial window** is the number of bytes that a computer says it is ready to receive, when it
# opens a TCP connection.
#
# Can the window alone tell us whether a flow is a port scan?

# %% tags=["nbval-check-output"]
unsw = lesson.load("unsw-nb15", max_rows=lesson.by_size(600, 5_000, 25_000))  # for later
flows = lesson.load("cicids2017", max_rows=lesson.by_size(600, 8_000, 25_000))
epochs = lesson.by_size(2, 15, 40)

is_training = idslab.split(flows.features, flows.labels, seed=seed) == TRAIN
window = flows.features.loc[is_training, ["Init_Win_bytes_forward"]].to_numpy()  # (rows, 1)
is_scan = (flows.labels[is_training] == "PortScan").to_numpy()
print(f"{len(window):,} training rows, of which {is_scan.sum():,} are port scans")

# %%
# Figure: Windows come in spikes, and most of the scans with a small window announce exactly 1,024
# bytes.
fig, ax = plt.subplots(figsize=(8, 3))
for name, rows, colour, marker in [
    ("other flows", ~is_scan, plots.GREY, "."),
    ("port scans", is_scan, plots.colour("PortScan"), "D"),
]:
    sizes, counts = np.unique(window[rows], return_counts=True)
    ax.vlines(sizes, 0.7, counts, color=colour, lw=0.6)
    ax.semilogy(sizes, counts, marker, color=colour, label=name)
ax.set(title="The smaller windows", xlabel="initial window (bytes)", ylabel="flows (log scale)")
ax.set(xlim=(-30, 2000), ylim=(0.7, None))
ax.legend()
plt.show()

# %% [markdown]
# This is no smooth hill, like people's heights. Software picks these numbers, so they come in
# spikes. Many of the scans announce exactly 1,024 bytes, while the flows just to either side are
# not scans at all. (The remaining scans mostly use a far larger window, which ordinary traffic
# shares.) We let a tree ask two questions.

# %% tags=["nbval-check-output"]
tree = DecisionTreeClassifier(max_leaf_nodes=3, random_state=seed).fit(window, is_scan)
print(export_text(tree, feature_names=["window"], class_names=["other", "scan"], decimals=1))

# %% [markdown] slide="A tree needs two questions"
# {printed}
#
# **Guess first.** Will an MLP with over 8,000 parameters find that band?

# %% [markdown]
# It has fenced off a band a few bytes wide. Now we give the same column, with quantile scaling, to
# the MLP of lesson 2. We then ask each model about every window from 0 to 2,000.
#
# **Guess first.** The MLP has over 8,000 parameters for this one column. What will it draw?


# %%
def mlp_on_window(scaling: str, epochs: int) -> Detector:
    model = LightweightMLPClassifier(epochs=epochs, random_state=seed)
    return Detector(model, scaling).fit(window, is_scan)


def draw_beliefs(models: dict) -> None:
    asked = np.arange(2001.0)[:, None]
    fig, axes = plt.subplots(1, len(models), figsize=(9.5, 2.7), sharey=True)
    for ax, (name, model) in zip(axes, models.items(), strict=True):
        ax.plot(asked, model.predict_proba(asked)[:, 1], color=plots.colour("PortScan"))
        ax.axhline(0.5, color=plots.GREY, ls=":")
        ax.set(title=name, xlabel="initial window (bytes)", ylim=(-0.03, 1))
    axes[0].set_ylabel("probability of a scan")


# %%
plain = {f"MLP, {n} epochs": mlp_on_window("quantile", n) for n in (epochs, 4 * epochs)}
draw_beliefs({"A tree with two questions": tree, **plain})
plt.show()
# Figure: The tree finds the spike at 1,024 bytes, while the MLP makes at best a low, wide hill.

# %% [markdown]
# The tree has its spike. The MLP, with over 8,000 parameters for this one column, has hardly begun.
# Four times the training raises a hill in about the right place, but a low and wide one. A flow is
# called a scan only above the dotted line.
#
# The network *could* draw the spike: lesson 2 made a bump from three ReLUs. The trouble is getting
# there. A tree sorts the values and tries every gap, so a narrow band is as easy to find as a wide
# one. A network starts with small weights, which make gentle slopes, and changes them a little at
# each step. The band holds about a fortieth of the rows, so it takes up a fortieth of the scaled
# axis. Walls that steep need large weights, and several bends must arrive at just the right place
# together. Networks tend to learn smooth shapes first and sharp ones late, and that is one of the
# reasons that Grinsztajn and others found for the success of trees on tables.
#
# ## From bends to ramps
#
# If steep walls are slow to learn, we can build them in advance. Take two **edges** $a < b$, put a
# bend at each, and subtract:
#
# $$
# r(x) = \frac{\mathrm{ReLU}(x - a) - \mathrm{ReLU}(x - b)}{b - a}.
# $$
#
# We call this a **ramp**. It is 0 up to $a$, climbs in a straight line, and is 1 from $b$ onwards.
# Dividing by $b - a$ is the important part. However close the edges are, the ramp climbs all the
# way, so a weight of ordinary size on it makes a very steep wall.

# %% [markdown] slide="Why the network is slow to find it"
# - A tree sorts the values and tries every gap, so a narrow band is as easy as a wide one.
# - A network starts with gentle slopes, and changes them a little at each step.
# - Steep walls need large weights, and several bends in just the right place.

# %% [markdown] slide="From bends to ramps"
# We can build steep walls in advance. Take two **edges** $a < b$, put a bend at each, and subtract:
#
# {equation}
#
# This **ramp** is 0 up to $a$, and 1 from $b$ onwards. However close the edges are, it climbs all
# the way.

# %%
# Figure: Two bends make a ramp, and two steep ramps make a narrow band.
x = np.linspace(0, 1, 1001)


def ramp(x: np.ndarray, a: float, b: float) -> np.ndarray:
    return (np.maximum(0, x - a) - np.maximum(0, x - b)) / (b - a)


fig, axes = plt.subplots(1, 3, figsize=(9.5, 2.5), sharey=True)
axes[0].plot(x, np.maximum(0, x - 0.3), x, np.maximum(0, x - 0.5), "--")
axes[1].plot(x, ramp(x, 0.3, 0.5), color="black")
axes[2].plot(x, ramp(x, 0.48, 0.49) - ramp(x, 0.51, 0.52), color="black")
axes[0].set(title="Bends at 0.3 and 0.5", xlabel="x", ylabel="output")
axes[1].set(title="Their difference ÷ 0.2: a ramp", xlabel="x")
axes[2].set(title="One steep ramp minus another", xlabel="x")
plt.show()

# %% [markdown]
# The band on the right needs only the weights 1 and −1. So we cover a column's whole range with
# ramps, each starting where the last one ends, and give the network all of them in place of the
# number. Gorishniy, Rubachev and Babenko call this a **piecewise-linear encoding**. We apply it to
# the ranks that quantile scaling gives, so that one enormous value can't stretch a ramp flat.

# %%
# Figure: A value's rank passes through four ramps, and their four heights are the MLP's inputs.
from idslab.course.diagrams.ramps import ramp_encoding

ramp_encoding()
plt.show()


# %% tags=["nbval-check-output"]
def ramps(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(rows,) -> (rows, len(edges) - 1). Clipping does the work of the two bends."""
    return ((values[:, None] - edges[:-1]) / np.diff(edges)).clip(0, 1)


examples = np.array([0.1, 0.35, 0.55, 0.6, 0.94])
encoded = ramps(examples, edges=np.array([0, 0.2, 0.5, 0.7, 1]))
assert np.allclose(encoded[:, 2], ramp(examples, 0.5, 0.7)), "Restore ramp and ramps, and rerun."
pd.DataFrame(encoded, pd.Index(examples, name="rank"), [f"ramp {k}" for k in (1, 2, 3, 4)])

# %% [markdown] slide="Four ramps, filling like a thermometer"
# The edges are 0, 0.2, 0.5, 0.7 and 1. Nothing is lost: 0.55 and 0.6 still differ.
#
# {table}

# %% [markdown]
# Each row fills from the left, like a thermometer. Unlike sorting values into bins, this loses
# nothing: 0.55 and 0.6 fall between the same edges and still differ. It adds no information either.
# It only changes which shapes are easy to learn.

# %% [markdown]
# ### Exercise 1: nothing is lost
#
# We claimed that ramps lose nothing. Prove it by undoing them. `inputs` is what
# `ramps(values, edges)` returned, with shape (rows, ramps), for values that lie between the first
# edge and the last. Return the values. The edges rise, but need not start at 0.


# %% answer="undo_ramps"
def undo_ramps(inputs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    ### BEGIN SOLUTION
    # This is a linear layer, so a network on ramps can do all that the plain one can.
    return edges[0] + inputs @ np.diff(edges)
    ### END SOLUTION


# %% check="undo_ramps"
lesson.check("ramps.undo_ramps", undo_ramps)

# %% [markdown]
# ## Where should the edges go?
#
# We could space them evenly over the ranks. Or we could ask the expert: grow a small tree on this
# one column, and take its thresholds. Our tree picks each cut to leave the classes on either side
# as unmixed as it can. It measures the mixing by **entropy**, $-\sum_c p_c \log p_c$, where $p_c$
# is the share of class $c$. That is 0 when all the rows belong to one class.


# %%
def tree_edges(ranks: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the edges of up to 16 ramps, for one column."""
    small = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=16, min_samples_leaf=5, random_state=0
    )
    nodes = small.fit(ranks[:, None], labels).tree_
    thresholds = nodes.threshold[nodes.feature >= 0]  # a leaf has no feature
    return np.unique(np.array([0, *thresholds, 1], dtype=np.float32))


even_edges = np.linspace(0, 1, 13, dtype=np.float32)
ranks = mlp_on_window("quantile", 1).inputs(window)[:, 0]
chosen_edges = tree_edges(ranks, is_scan)

# %%
# Figure: Even edges ignore the scans, while the tree's edges fence off the window that they use.
by_rank = pd.Series(is_scan).groupby(ranks).agg(["mean", "size"])
areas = 4 * np.sqrt(by_rank["size"])
fig, axes = plt.subplots(2, figsize=(8, 3.8), sharex=True)
for ax, (name, edges) in zip(
    axes, {"Even edges": even_edges, "A tree's edges": chosen_edges}.items(), strict=True
):
    ax.vlines(edges, 0, 1, color=plots.BLUE, lw=0.8)
    ax.scatter(by_rank.index, by_rank["mean"], areas, plots.colour("PortScan"), alpha=0.7)
    ax.set(title=f"{name}: {len(edges) - 1} ramps", ylabel="share of scans", ylim=(-0.15, 1.1))
axes[1].set_xlabel("rank of the initial window (a larger dot holds more rows)")
plt.show()

# %% [markdown]
# The even edges take no notice of the scans. The tree puts an edge on each side of the large, high
# dot, which is the window of 1,024. It may also fence off a stray scan or two, which is overfitting
# in miniature. Since it uses the labels, the edges are part of the model: they must be learnt from
# training rows alone.

# %% [markdown]
# ### Exercise 2: the tree's first question
#
# Find an edge without scikit-learn. The candidates lie halfway between neighbouring *different*
# values. A candidate's cost is the entropy of the labels below it times their number, plus the same
# for those above it. Return the cheapest candidate. The values are unsorted and may repeat, and the
# labels are 0, 1, 2 and so on.


# %% answer="best_cut"
def best_cut(values: np.ndarray, labels: np.ndarray) -> float:
    ### BEGIN SOLUTION
    def mixing(side: np.ndarray) -> float:
        shares = np.unique(side, return_counts=True)[1] / len(side)
        return -len(side) * (shares * np.log(shares)).sum()

    steps = np.unique(values)
    cuts = (steps[:-1] + steps[1:]) / 2
    return min(cuts, key=lambda cut: mixing(labels[values < cut]) + mixing(labels[values > cut]))
    ### END SOLUTION


# %% check="best_cut"
lesson.check("ramps.best_cut", best_cut)

# %% [markdown]
# ## The band again
#
# In the package all this is `scaling="ramps"`. Let us check that it agrees with our code, and ask
# the MLP again.

# %%
# Figure: On ramps, the same MLP draws the tree's spike.
ramped = mlp_on_window("ramps", epochs)
assert np.allclose(ramped.inputs(window), ramps(ranks, chosen_edges)), "Restore tree_edges; rerun."

short = f"MLP, {epochs} epochs"
draw_beliefs({"A tree with two questions": tree, short: plain[short], f"{short}, on ramps": ramped})
plt.show()

# %% [markdown]
# With the same hidden layers and the same short training, the network now has the spike.

# %% [markdown]
# ### Exercise 3: join the dots
#
# One linear unit on ramps can draw any line that bends only at the edges. Given a height for each
# edge, return a weight for each ramp, such that `heights[0] + ramps(values, edges) @ weights`
# passes through every point `(edges[k], heights[k])`. What happens to your weights when two edges
# move closer together, and why does that matter for training?


# %% answer="weights_for"
def weights_for(edges: np.ndarray, heights: np.ndarray) -> np.ndarray:
    ### BEGIN SOLUTION
    # The edges play no part: a steep wall needs no larger a weight than a gentle slope does.
    return np.diff(heights)
    ### END SOLUTION


# %% check="weights_for"
lesson.check("ramps.weights_for", weights_for)

# %% [markdown]
# ## One change at a time
#
# We picked that column to make a point, and scored nothing with it. The real test is all 76
# columns, all seven classes, and rows that no model has seen. We start from the plain MLP and climb
# a ladder, changing one thing at each rung, so that we know what to thank.
#
# 1. **Even ramps**, twelve to a column, which is about as many as the trees make on average.
# 2. **Tree ramps**: the edges move to where the trees put them.
# 3. **Annealing**: the learning rate falls steadily towards zero. Long steps make quick progress at
#    first, but at the end they keep the weights jumping about. Short ones let them settle.
#
# The top rung is our *recipe*. Ramps make each epoch slower, so we add a control: a plain MLP that
# trains three times as long. The forest and XGBoost have their usual settings, and nothing is tuned
# here. (We did settle on this recipe using other splits of the same sample, which may flatter it a
# little.)

# %% [markdown] slide="One change at a time"
# We start from the plain MLP, on all 76 columns, and climb a ladder.
#
# - **Even ramps**, twelve to a column.
# - **Tree ramps**: the edges go where a small tree cuts that column.
# - **Annealing**: the learning rate falls steadily towards zero.
#
# The top rung is our *recipe*. As a control, a plain MLP trains three times as long.
#
# We settled on it with other splits of this sample, which may flatter it.
#
# **Guess first.** Which rung matters most?

# %%
from sklearn.preprocessing import FunctionTransformer

from idslab.models.baselines import XGBoostClassifier, available


def even_ramps(table: np.ndarray) -> np.ndarray:
    return np.hstack([ramps(column, even_edges) for column in table.T])


mlp = LightweightMLPClassifier(epochs=epochs)
detectors = {
    "plain MLP": Detector(mlp, "quantile"),
    "trained longer": Detector(LightweightMLPClassifier(epochs=3 * epochs), "quantile"),
    "even ramps": Detector(make_pipeline(FunctionTransformer(even_ramps), mlp), "quantile"),
    "tree ramps": Detector(mlp, "ramps"),
    "annealed tree ramps": Detector(LightweightMLPClassifier(epochs=epochs, anneal=True), "ramps"),
    "random forest": Detector(RandomForestClassifier(lesson.by_size(10, 100, 100))),
    "XGBoost": Detector(XGBoostClassifier(lesson.by_size(10, 100, 100))),
}
detectors = available(detectors)  # XGBoost needs a library that some machines lack

# %% [markdown]
# We test all seven detectors on the same five splits, a few in each of the next three cells.
# **Guess first.** Which rung matters most?


# %%
def details(detector: Detector, rows: pd.DataFrame, truth: pd.Series) -> dict:
    return {
        "inputs": detector.inputs(rows[:1]).shape[1],
        "kB": cost.stored_kilobytes(detector.model_),
        "truth": truth.to_numpy(),
        "predicted": detector.predict(rows),
    }


def trial(*names: str) -> pd.DataFrame:
    chosen = {name: detector for name, detector in detectors.items() if name in names}
    return idslab.compare(chosen, flows, lesson.by_size(2, 5, 5), seed, measure=details)


lower_rungs = trial("plain MLP", "trained longer", "even ramps")

# %%
upper_rungs = trial("tree ramps", "annealed tree ramps")

# %%
results = pd.concat([lower_rungs, upper_rungs, trial("random forest", "XGBoost")])
SCORES = {"macro_f1": "Macro F1", "accuracy": "Accuracy"}
means = results.groupby("detector", sort=False)[[*SCORES, "false_alarm_rate"]].mean()
lesson.record(means["macro_f1"].add_suffix(" macro F1"))
means.round(3)

# %% [markdown] slide="The ladder on CICIDS2017: means of five splits"
# {table}

# %%
fig, axes = plt.subplots(1, 2, figsize=(10, 3.1), sharey=True)
for ax, (score, title) in zip(axes, SCORES.items(), strict=True):
    by_split = results.pivot(index="split", columns="detector", values=score)
    plots.dots(by_split[list(detectors)], title, "a dot a split, a bar at the median", ax)
plt.show()
# Figure: Rung by rung, the MLP climbs until it stands among the trees.

# %% [markdown]
# The networks climb until they stand among the trees. As ever, Infiltration makes macro F1 the
# noisier score. To see which steps are more than luck, we subtract split by split, as in lesson 5.


# %%
def draw_gaps(table: pd.DataFrame, pairs: list[tuple[str, str]], where: str) -> None:
    """For each pair of detectors, draw the first one's score minus the second's."""
    fig, axes = plt.subplots(1, 2, figsize=(10, 1.2 + 0.36 * len(pairs)), sharey=True)
    names = [f"{a} − {b}" for a, b in pairs]
    for ax, (score, title) in zip(axes, SCORES.items(), strict=True):
        gaps = pd.DataFrame([differences(table, b, score).loc[a] for a, b in pairs])
        ax.errorbar(gaps["difference"], names, xerr=gaps["high"] - gaps["difference"], fmt="o")
        ax.axvline(0, color="black", lw=0.8)
        ax.set(title=f"{title} on {where}", xlabel="difference, with a 95% interval")
        ax.set_ylim(len(pairs) - 0.5, -0.5)
        ax.locator_params(axis="x", nbins=6)


# %%
# Figure: The two rungs with ramps add the most, and annealing adds little.
rungs = [
    ("trained longer", "plain MLP"),
    ("even ramps", "plain MLP"),
    ("tree ramps", "even ramps"),
    ("annealed tree ramps", "tree ramps"),
]
draw_gaps(results, rungs, "CICIDS2017")
plt.show()

# %% [markdown]
# The tree's edges matter most, and theirs is the only gain in macro F1 that is clear of zero. Even
# ramps do about what longer training does. Even ramps and tree ramps make networks of nearly the
# same size, so size can't explain the step between them. Annealing adds a little, which five splits
# can hardly tell from luck. We keep it because it costs nothing. Had we made all the changes at
# once, we could not have shared out the credit.
#
# Have we caught the forest?

# %%
# Figure: On CICIDS2017 the recipe is ahead of the plain MLP, level with the forest, and a little
# behind XGBoost.
best = "annealed tree ramps"
rivals = [name for name in ["plain MLP", "random forest", "XGBoost"] if name in detectors]
draw_gaps(results, [(best, rival) for rival in rivals], "CICIDS2017")
plt.show()
against_forest = differences(results, "random forest").loc[[rivals[0], best]]
for name, (gap, low, high, _) in against_forest.iterrows():
    print(f"{name} − random forest, in macro F1: {gap:+.3f}, from {low:+.3f} to {high:+.3f}")

# %% [markdown]
# Yes. The plain MLP trailed the forest by several points of macro F1, and the recipe is within
# about one. Its interval includes zero, so we say *level with* the forest, and not *ahead of* it.
# Read the width of that interval too: a true gap of two or three points, either way, could hide
# inside.
#
# We haven't caught XGBoost, which still has the best average on both scores. And look again at the
# last column of the table of averages, which is lesson 6's false positive rate. Here the recipe
# raises more false alarms than the forest, and two to four times as many as XGBoost.
#
# ## The price

# %% tags=["timings"]
typical = results.drop(columns=["truth", "predicted"]).groupby("detector").median()
typical["microseconds a flow"] = 1e6 * typical["testing_seconds"] / typical["test_rows"]
price = typical[["inputs", "kB", "microseconds a flow"]].round().astype(int)
price["training seconds"] = typical["training_seconds"].round(1)
price.loc[[best, *rivals]]

# %% [markdown] slide="The price"
# The network is still a tenth the size of the forest, but no longer lightweight.
#
# {table}

# %% [markdown]
# The times depend on your machine, and those for a flow are rough, and include the scaling. Over
# ten times the inputs make the first layer over ten times as large, so the network grows about
# sixfold and takes about three times as long to train. At half a megabyte it is still a tenth of
# the forest, but no longer lightweight, and over half the size of XGBoost. (The sizes leave out the
# table of ranks, which a network needs and a tree could do without.)
#
# ## Where the trees still win
#
# We built the recipe while looking at CICIDS2017. Here it is, unchanged, on UNSW-NB15, whose ten
# classes overlap far more. **Guess first.** Will it keep up with the forest there? And with
# XGBoost?

# %%
finalists = {name: detectors[name] for name in [best, *rivals]}
second = idslab.compare(finalists, unsw, lesson.by_size(2, 3, 5), seed, measure=details)
second_means = second.groupby("detector", sort=False)[list(SCORES)].mean()
lesson.record(second_means["macro_f1"].add_suffix(" macro F1 on UNSW"))
second_means.round(3)

# %% [markdown] slide="Where the trees still win"
# The same recipe, unchanged, on UNSW-NB15. XGBoost stays well ahead.
#
# {table}

# %%
draw_gaps(second, [(best, rival) for rival in rivals], "UNSW-NB15")
plt.show()
# Figure: On UNSW-NB15 the recipe is ahead of the plain MLP and close to the forest, but well behind
# XGBoost.

# %%
# Figure: The recipe and XGBoost are alike on the large classes of UNSW-NB15, and differ on some of
# the smallest.
first = second[second["split"] == 0].set_index("detector")
guesses = first.loc[[best, rivals[-1]], "predicted"].to_dict()
plots.recalls(first.loc[best, "truth"], guesses, "UNSW-NB15, on the first split")
plt.show()

# %% [markdown]
# The recipe helps here too, and closes most of the gap to the forest. But on average XGBoost stays
# well ahead. The recalls hint at where: the two models are alike on the large classes and part on
# some of the smallest, though with so few rows the intervals mostly overlap.
#
# One possible reason is that our edges are chosen for each column alone. A tree can cut a column in
# a place that depends on its answers about the others.
#
# ## Ramps for a tiny network
#
# Do ramps help only this MLP? The Levenberg-Marquardt network of lesson 4 makes a hard test. Its
# cost grows so fast with its weights that the package refuses more than 4,000, and with eight
# hidden units all our ramps would need about 7,000. So a small forest picks, from the training
# rows, as many ramps as there were columns. The two networks then have *exactly the same size*, and
# differ only in what they read. **Guess first.** Can that alone help?

# %%
from sklearn.feature_selection import SelectFromModel

lm = idslab.LMClassifier(hidden=8, max_iter=lesson.by_size(2, 10, 26))
keep_best = SelectFromModel(
    RandomForestClassifier(20), threshold=0, max_features=flows.features.shape[1]
)
tiny = {"LM": Detector(lm), "LM on ramps": Detector(make_pipeline(keep_best, lm), "ramps")}
third = idslab.compare(tiny, flows, lesson.by_size(2, 5, 5), seed)
third.groupby("detector")[list(SCORES)].mean().round(3)

# %%
draw_gaps(third, [("LM on ramps", "LM")], "CICIDS2017")
plt.show()
# Figure: Ramps make a Levenberg-Marquardt network more accurate without making it larger.

# %% [markdown]
# With not one weight added, the tiny network makes about half as many errors. The size of the
# gain in macro F1 is far less certain. Note that we changed two things here, the encoding and the
# selection, so this shows what the pair can do together.
#
# ## What have we taught it?
#
# Look back at the spike. A window of 1,024 bytes does no harm, and a scan doesn't need one. It is a
# habit of the program that made these scans: another shortcut. Suppose that its author had typed
# another number.
#
# **Guess first.** Which will suffer more: the plain MLP, or the one that we have improved?

# %% [markdown] slide="Guess first"
# A window of 1,024 is only a habit of the program that made these scans.
#
# **Had its author typed 1,050, which would suffer more: the plain MLP, or our improved one?**

# %%
other_windows = np.array([[1000.0], [1024.0], [1050.0]])
one_column = {"tree": tree, **plain, "MLP on ramps": ramped}
beliefs = {name: model.predict_proba(other_windows)[:, 1] for name, model in one_column.items()}
pd.DataFrame(beliefs, [f"P(scan) at {x:,.0f} bytes" for x in other_windows[:, 0]]).round(2)

# %% [markdown] slide="What have we taught it?"
# Change the scanner's window a little, and both the tree and the MLP on ramps see nothing.
#
# {table}

# %% [markdown]
# A few dozen bytes either way, and both the tree and our improved network see nothing. We set out
# to make a network that behaves like a tree, and this is part of the bargain. A random split can't
# show the danger, since its test rows come from the same programs as its training rows.
#
# For this reason `idslab train` anneals, but uses no ramps. We tried them as its default, and under
# three seeds of five the detector missed a whole flood that had been recorded on another network.
# Without them it missed none, though that is no guarantee. (`benchmarks/recipes.py` repeats that
# trial.) [Lesson 9](09_from_packets_to_alarms.ipynb) puts detectors to the same kind of test.

# %% [markdown]
# ### Exercise 4: attacks, or their tools?
#
# A colleague says: "Your ramps have learnt nothing about attacks. The whole gain comes from
# recognising the programs that staged them." Design an experiment that could prove your colleague
# right. Say what you would change, what you would hold fixed, which difference you would measure,
# and what each outcome would mean.

# %% [markdown] answer="tools" points=3
# Before seeing any score, list the columns that a program's settings fix: the initial windows, the
# header lengths and the smallest segment size. Run the plain MLP and the recipe with and without
# them, on the same five splits and with the same epochs. On each split take the recipe's lead with
# those columns minus its lead without them, and put a paired interval on that. If the lead vanishes
# without them, my colleague is right. If it survives I have shown less, because packet sizes and
# timings can identify a program too. The stronger test keeps the trained models and scores them on
# the same kinds of attack made by other programs, on another network. I would report false alarms
# as well as detections. A lead that survives there is about the attacks.

# %% [markdown]
# ## What we found
#
# - Flow data is full of narrow bands. A tree finds one by trying every cut, while gradient descent
#   gets there slowly.
# - Ramps build the steep walls in advance. On CICIDS2017, with edges from small trees and a falling
#   learning rate, they bring the MLP level with the random forest. Longer training doesn't.
# - They cost several times the size and the training time. XGBoost stays ahead, above all on
#   UNSW-NB15.
# - A model that can learn narrow bands can learn narrow shortcuts.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** Why does the plain MLP miss a narrow band that a tree finds with two questions?
#
# - (a) Gradient descent is slow to build such steep walls.
# - (b) The network has too few units to draw such a band.
# - (c) Scaling has removed the band from the network's input.
#
# <details><summary>Show the answer</summary>
#
# **(a).** Three ReLUs can draw the band, and it is still there in the ranks. But steep walls need
# large weights in just the right places, and small steps take long to get there.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** You replace a scaled column by 16 ramps. What does the network gain?
#
# - (a) More information about each flow than the column held.
# - (b) Less noise, since values between two edges become equal.
# - (c) Inputs from which sharp shapes are easier to learn.
#
# <details><summary>Show the answer</summary>
#
# **(c).** The ramps are computed from the column, so they can't know more than it does. Nor do they
# merge values, as bins would. They only let a weight of ordinary size make a steep wall.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** With ramps, a network learns that a window of exactly 1,024 bytes means a scan, and its
# test score rises. What follows?
#
# - (a) It has found out something that every scan must do.
# - (b) It has learnt to recognise the tool that made these scans.
# - (c) It has overfitted, as another random split would show.
#
# <details><summary>Show the answer</summary>
#
# **(b).** The pattern is real in this dataset, so every random split will reward it. But a scan
# works as well with any other window. Only scans from other programs can show whether the gain
# carries over.
#
# </details>

# %% [markdown]
# ## Sources
#
# - Gorishniy, Rubachev and Babenko, "On Embeddings for Numerical Features in Tabular Deep
#   Learning", NeurIPS 2022, arXiv:2203.05556, for the encoding and for edges from quantiles or
#   trees.
# - Grinsztajn, Oyallon and Varoquaux, "Why do tree-based models still outperform deep learning on
#   typical tabular data?", NeurIPS 2022. Besides irregular shapes, they point to useless columns,
#   and to the way that a network mixes its columns while a tree keeps them apart.
