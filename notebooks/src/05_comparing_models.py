# %% [markdown]
# # 5. Comparing models
#
# **Which model would I pick, at what cost, and is the difference real?**
#
# Each of our three papers ends by comparing its model favourably with others. Now that we have
# built all three, we can make a comparison of our own, and invite some older methods to compete. By
# the end you will be able to
#
# - set up a comparison that is fair to every model;
# - put an interval on the difference between two models;
# - say what class weights buy, and what they cost;
# - choose a model by its score and its cost together.
#
# **You need** lessons [2](02_lightweight_mlp.ipynb), [3](03_mlp_as.ipynb) and
# [4](04_levenberg_marquardt.ipynb), and the idea of a standard deviation. **Time:** about 80
# minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice
dataset = None  # another catalogue name, or the path of your own files
label = None  # the label column, if that is a table of your own
splits = None  # how many times to repeat the comparison; None lets the size decide

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone

import idslab
from idslab.course.lesson import start
from idslab.data.flows import Flows
from idslab.data.prepare import TEST, TRAIN, prepare, split
from idslab.errors import IdslabError
from idslab.evaluation import cost, plots, scores
from idslab.models.baselines import Candidate, baseline, tune

lesson = start(
    uses=["cicids2017", "unsw-nb15"],
    source=source,
    size=size,
    seed=seed,
    dataset=dataset,
    label=label,
    splits=splits,
    paper_time="30 minutes",
)
n_splits = splits or lesson.by_size(2, 5, 10)

# %% [markdown]
# ## The contestants
#
# A new model should be compared with **baselines**: standard methods that anyone could have tried
# first. We add three.
#
# - **Logistic regression** is a single linear layer with a softmax. It shows how much of the
#   problem is easy.
# - A **random forest** grows a hundred decision trees like the one in lesson 0, each on a random
#   sample of the rows and features, and lets them vote.
# - **XGBoost** also grows many trees, but one after another, each correcting the errors of those
#   before it. Models made of many trees, like these two, are *tree ensembles*.
#
# The easiest way to win a comparison is to tune your own model for a month and run the others once.
# So we fix the rules first. Every model gets the same rows and the same inputs, and three values of
# one important setting. For the baselines these are how freely the weights may grow (`C`), how many
# features a tree may choose from at each question (`max_features`), and how many questions deep it
# may go (`max_depth`).
#
# No rules are perfectly fair. Some models would do better with a value beyond our three. And
# remembering lesson 3, we give the MLP 60 epochs and MLP-AS 10, which still leaves MLP-AS with more
# time than the MLP. To keep the lesson short, the LM network gets 15 steps, not its paper's 26.

# %% [markdown] slide="Three baselines"
# A new model should be compared with **baselines**: methods that anyone could have tried first.
#
# - **Logistic regression** is one linear layer with a softmax.
# - A **random forest** grows a hundred trees, and lets them vote.
# - **XGBoost** grows trees one after another, each correcting the last.
#
# Every model gets the same rows, the same inputs, and three values of one setting.

# %% tags=["nbval-check-output"]
batch = lesson.by_size(32, 128, 128)  # a quick run has few rows, and still needs its steps
mlp = idslab.LightweightMLPClassifier(epochs=lesson.by_size(15, 60, 100), batch_size=batch)
mlp_as = idslab.MLPASClassifier(epochs=lesson.by_size(6, 10, 10), batch_size=batch)
lm = idslab.LMClassifier(max_iter=lesson.by_size(3, 15, 26))
for network in (mlp, mlp_as, lm):
    network.set_params(random_state=seed)
candidates = {
    "logistic regression": baseline("logistic regression"),
    "random forest": baseline("random forest", seed),
    "XGBoost": baseline("XGBoost", seed),
    "lightweight MLP": Candidate(mlp, "learning_rate", (0.001, 0.003, 0.01)),
    "MLP-AS": Candidate(mlp_as, "learning_rate", (0.001, 0.003, 0.01)),
    "LM network": Candidate(lm, "hidden", (8, 12, 16)),
}
for name, candidate in candidates.items():
    print(f"{name:20} {candidate.setting} = {candidate.values}")

# %% [markdown]
# ## Rows for choosing, and rows for judging
#
# We are going to score each model on several different splits. That sets a trap. If we tuned on the
# validation rows of one split, some of them would be test rows in the next, and they would have
# helped to choose.
#
# So we first set a quarter of the rows aside as a **tuning pool**. Settings are chosen inside the
# pool. Afterwards its rows may be trained on, but are never tested. To keep the lesson short, we
# work with 2,500 flows of the CICIDS2017 sample, drawn so as to favour the rare classes. The scores
# are therefore not comparable with those of earlier lessons.


# %% [markdown] slide="Rows for choosing, and rows for judging"
# If we tuned on one split's validation rows, some would be test rows in the next.
#
# We therefore set a quarter of the rows aside as a **tuning pool**. Settings are chosen inside it,
# and its rows are never tested.
#
# **Guess first.** Which of the six models will lead?


# %%
def load_with_splits(what: object) -> tuple[Flows, np.ndarray, list[np.ndarray]]:
    """Return the flows, which of them are in the pool, and the side of each in each split."""
    flows = lesson.load(what, max_rows=lesson.by_size(600, 2_500, None))
    in_pool = split(flows.features, flows.labels, test=0.75, seed=seed) == TRAIN
    sides = np.full((n_splits, len(flows)), TRAIN)
    for k in range(n_splits):  # only the rows outside the pool can be tested
        sides[k, ~in_pool] = split(
            flows.features[~in_pool], flows.labels[~in_pool], 1 / 3, 0, seed + k
        )
    return flows, in_pool, list(sides)


flows, in_pool, sides = load_with_splits(lesson.datasets[0])

# %%
# Figure: The pool rows are never tested, and the test rows move among the others from split to
# split.
from matplotlib.colors import ListedColormap

some = np.random.default_rng(seed).permutation(len(flows))[:60]
some = some[np.argsort(~in_pool[some], kind="stable")]
roles = [np.where(in_pool, 0, 1 + (each == TEST)) for each in sides]

fig, ax = plt.subplots(figsize=(9, 2.2))
shades = ListedColormap(["#BBBBBB", plots.BLUE, plots.ORANGE])
cells = ax.pcolormesh(
    np.array(roles)[:, some], cmap=shades, vmin=-0.5, vmax=2.5, edgecolors="white"
)
ax.set_yticks(np.arange(n_splits) + 0.5, range(n_splits))
ax.invert_yaxis()
ax.set(
    title=f"The role of {len(some)} flows in each split", xlabel="flow", ylabel="split", xticks=[]
)
fig.colorbar(cells, aspect=8).set_ticks([0, 1, 2], labels=["pool (trained on)", "training", "test"])
plt.show()

# %% [markdown]
# The grey rows stay where they are, and the test rows move around among the others. Notice how much
# any two splits have in common. That will matter when we come to statistics.
#
# Now the tuning. Inside the pool, each model trains on 70% of the rows with each of its three
# values, and keeps the value with the best macro F1 on the rest. **Guess first.** How many of the
# six will pick a value at the very end of their range?

# %%
inputs = {"scaling": "quantile", "text": "codes"}  # the same for every model


def tune_all(flows: Flows, in_pool: np.ndarray) -> dict:
    """Return each model as an untrained detector, with its best setting."""
    pool = prepare(flows.features[in_pool], flows.labels[in_pool], **inputs, test=0.3, seed=seed)
    models = {}
    for name, candidate in candidates.items():
        try:
            best = tune(candidate, (pool.X_train, pool.y_train), (pool.X_test, pool.y_test))
        except IdslabError as reason:  # for instance, a table too wide for LM
            print(f"{name} is left out. {reason}")
        else:
            models[name] = idslab.Detector(clone(best.model), **inputs)
            print(f"{name:20} {candidate.setting} = {best.value}")
    return models


models = tune_all(flows, in_pool)

# %% [markdown]
# Here two of the six do, and another seed may give more. A wider search might raise their scores.
# That is the price of equal treatment, and worth remembering when the results come in.
#
# ## The comparison
#
# The experiment itself is a short loop. For each split, train a fresh copy of the detector on the
# training rows, and score it on the test rows. `clone` makes that copy: it has the same settings,
# and remembers nothing of the last split, not even its scaler. We try the loop on logistic
# regression and two splits, and check that `idslab.compare` does the same.

# %% tags=["nbval-check-output"]
by_hand = []
for each in sides[:2]:
    detector = clone(models["logistic regression"])
    detector.fit(flows.features[each == TRAIN], flows.labels[each == TRAIN])
    predicted = detector.predict(flows.features[each == TEST])
    by_hand.append(scores.summary(flows.labels[each == TEST], predicted)["macro_f1"])

by_package = idslab.compare({"it": models["logistic regression"]}, flows, sides[:2])["macro_f1"]
assert np.allclose(by_hand, by_package), "Train on the TRAIN rows, and score on the TEST rows."
print("The two agree.")

# %% [markdown]
# Now every model is trained and tested on the same five splits. We note what each costs as we go.
# The baselines go first, and then the neural networks.
#
# **Guess first.** Write down the six models in the order in which you expect them to finish. By how
# much will one model's score differ between its best split and its worst?


# %%
def measure(detector: idslab.Detector, rows: pd.DataFrame, truth: pd.Series) -> dict:
    """Measure the model alone: the scaling in front of it is the same for all."""
    model, X = detector.model_, detector.inputs(rows)
    seconds = cost.seconds(lambda: model.predict(X), repeats=2)
    return {
        "microseconds a flow": 1e6 * seconds / len(X),
        "stored kB": cost.stored_kilobytes(model),
    }


standard = ["logistic regression", "random forest", "XGBoost"]
baselines = {name: model for name, model in models.items() if name in standard}
of_baselines = idslab.compare(baselines, flows, sides, measure=measure)

# %%
networks = {name: model for name, model in models.items() if name not in standard}
results = pd.concat([of_baselines, idslab.compare(networks, flows, sides, measure=measure)])

# %%
macro_f1 = results.pivot(index="split", columns="detector", values="macro_f1")
macro_f1 = macro_f1[macro_f1.median().sort_values(ascending=False).index]
macro_f1.round(3)

# %% [markdown] slide="Macro F1 on five splits"
# Read along a row for the table that a paper prints. Read down a column to see how much of it is
# luck.
#
# {table}

# %% [markdown]
# Read along any one row and you have the kind of table that a paper prints. Read down a column and
# you see how much that table depends on luck: one model's score can move by several points from
# split to split.

# %%
fig, axes = plt.subplots(1, 2, figsize=(10, 2.9), sharey=True)
plots.dots(macro_f1, "Macro F1", "a dot a split, a bar at the median", axes[0])
accuracy = results.pivot(index="split", columns="detector", values="accuracy")
plots.dots(accuracy[macro_f1.columns], "Accuracy", "accuracy", axes[1])
lesson.record({f"{name}_macro_f1": value for name, value in macro_f1.median().items()})
# Figure: The two tree ensembles lead in macro F1 and in accuracy.

# %% [markdown]
# The trees win. The random forest and XGBoost are ahead of all three of the papers' networks, in
# macro F1 and in accuracy. This is a common result on tables, and
# [lesson 8](08_catching_the_forest.ipynb) looks for the reason.
#
# The surprise is logistic regression. With these few rows, and with quantile scaling to do the
# bending for it, a single linear layer is about level with the networks.
#
# ### Exercise 1: the authors reply
#
# Imagine that you wrote the MLP-AS paper and have just seen this result. Give your two best
# objections to our comparison. For each, describe an experiment that would settle it, and the
# result that would make you concede.

# %% [markdown] answer="reply" points=3
# First, 1,875 training rows are few, and networks usually gain more from data than trees do. Train
# all the models on growing shares of the full dataset and plot the paired difference against the
# number of rows. I would concede if the gap did not narrow. Second, the budgets were equal in
# *trials* only: MLP-AS had ten epochs, a 14 × 14 image, and a learning rate chosen on a pool a
# third the size of its training set. Give every model the same hours of search over several
# settings. I would concede if the interval still favoured the trees.

# %% [markdown]
# ## Is the difference real?
#
# Some of the rows of dots overlap. But comparing them as separate clouds throws information away,
# because all the models saw the same splits. A split with hard test rows tends to pull every model
# down. So we subtract, split by split, and study the differences $d_1, \dots, d_k$. This is a
# **paired** comparison.
#
# If their mean is $\bar d$ and their standard deviation $s$, the textbook **standard error** of the
# mean is $s / \sqrt{k}$. It assumes $k$ independent experiments, and we have seen that our splits
# share most of their rows. Nadeau and Bengio proposed a correction for that overlap:
#
# $$
# \mathrm{SE} = s \, \sqrt{\frac{1}{k} + \frac{n_\mathrm{test}}{n_\mathrm{train}}}.
# $$
#
# The second term doesn't shrink as $k$ grows. You can't get certainty by reshuffling the same rows.
# A 95% interval is $\bar d$ plus or minus a few standard errors; Student's *t* distribution says
# how many.

# %% [markdown] slide="Is the difference real?"
# A **paired** comparison subtracts two models' scores, split by split. If the $k$ differences have
# standard deviation $s$, their mean's **standard error** is
#
# {equation}
#
# The second term allows for the splits' overlap, and doesn't shrink as $k$ grows. You can't get
# certainty by reshuffling the same rows.

# %%
from scipy import stats

from idslab.evaluation.compare import differences

d = macro_f1["random forest"] - macro_f1["lightweight MLP"]
test_to_train = results["test_rows"].sum() / results["training_rows"].sum()
if len(d) > 1:
    error = d.std(ddof=1) * np.sqrt(1 / len(d) + test_to_train)
    low, high = d.mean() + stats.t.ppf([0.025, 0.975], len(d) - 1) * error
    print(f"forest minus MLP: {d.mean():.3f}, from {low:.3f} to {high:.3f}")
    packaged = differences(results, against="lightweight MLP").loc["random forest"]
    assert np.isclose(packaged["low"], low), "Check the formula for the standard error."
else:
    print(
        f"forest minus MLP: {d.mean():.3f}. One split gives no interval: set splits to 2 or more."
    )

# %% [markdown]
# The package's `differences` agrees, so we use it to set every model against the forest, on both
# scores.


# %%
def draw_differences(results: pd.DataFrame, title: str) -> None:
    _, axes = plt.subplots(1, 2, figsize=(10, 2.7), sharey=True)
    how = "with a 95% interval" if results["split"].nunique() > 1 else "on one split"
    for ax, score, name in zip(
        axes, ["macro_f1", "accuracy"], ["Macro F1", "Accuracy"], strict=True
    ):
        tests = differences(results, "random forest", score)
        ax.errorbar(
            tests["difference"], tests.index, xerr=tests["high"] - tests["difference"], fmt="o"
        )
        ax.axvline(0, color="black", lw=0.8)
        ax.locator_params(axis="x", nbins=6)
        ax.set(title=f"{name} on {title}", xlabel=f"minus the forest's, {how}")


# %%
# Figure: Each model's score minus the forest's, with an interval: most lie to the left of zero.
draw_differences(results, lesson.title(lesson.datasets[0]))

# %% [markdown]
# An interval that lies wholly to the left of zero is good evidence that the model is worse than the
# forest on this data, and one wholly to the right that it is better. One that crosses zero doesn't
# show that two models are equal. It shows that this experiment can't tell them apart. That is the
# case for XGBoost here. One very bad split is enough to stretch an interval across zero, even for a
# model that lost every time.
#
# Two cautions. Each interval of this kind misses the truth about one time in twenty, and we have
# drawn ten. And they all speak about *this sample*. They say nothing about another network, or
# another year.

# %% [markdown]
# ### Exercise 2: the textbook test
#
# `a` and `b` hold two models' scores on the same splits. Return the paired *t* statistic without
# our correction: the mean of the differences `a - b`, divided by its textbook standard error. With
# five splits and our ratio of 1/3, by what factor does it overstate the corrected one?


# %% answer="paired_t"
def paired_t(a: np.ndarray, b: np.ndarray) -> float:
    ### BEGIN SOLUTION
    # It overstates by sqrt((1/5 + 1/3) / (1/5)), which is about 1.6.
    d = a - b
    return d.mean() / (d.std(ddof=1) / np.sqrt(len(d)))
    ### END SOLUTION


# %% check="paired_t"
lesson.check("comparing.paired_t", paired_t)

# %% [markdown]
# ## Another dataset
#
# One dataset is one piece of evidence. We repeat the whole procedure on 2,500 flows of UNSW-NB15.
# First we tune again, and then we compare.

# %%
if len(lesson.datasets) > 1:
    flows_2, in_pool_2, sides_2 = load_with_splits(lesson.datasets[1])
    models_2 = tune_all(flows_2, in_pool_2)
else:
    print("With `dataset` set there is no second dataset, so we go on with the first.")
    flows_2, sides_2, models_2 = flows, sides, models

# %%
if len(lesson.datasets) > 1:
    results_2 = idslab.compare(models_2, flows_2, sides_2)
    medians = results_2.groupby("detector")["macro_f1"].median()
    lesson.record({f"second_{name}_macro_f1": value for name, value in medians.items()})
else:
    results_2 = results

# %%
# Figure: On the second dataset too, no network is ahead of the forest.
draw_differences(results_2, lesson.title(lesson.datasets[-1]))

# %% [markdown]
# The trees lead here too, though these five splits can't tell the lightweight MLP from the forest.
# The order of the networks among themselves is less steady, which is a reason to distrust any
# ranking that rests on one dataset.

# %% [markdown]
# ## Class weights
#
# Lesson 4 left several classes of UNSW-NB15 never predicted. Our smaller sample is kinder to them,
# but some still suffer. The usual remedy is to make their errors cost more. With **balanced class
# weights**, each row's loss is multiplied by a factor that gives every class the same total weight.
# We try it on the lightweight MLP.
#
# **Guess first.** The rare classes should gain. Who will pay?


# %% [markdown] slide="Guess first"
# **Balanced class weights** multiply each row's loss by a factor that gives every class the same
# total weight.
#
# **The rare classes should gain. Who will pay?**


# %%
def by_class(detector: idslab.Detector, rows: pd.DataFrame, truth: pd.Series) -> dict:
    predicted = detector.predict(rows)
    means = scores.per_class(truth, predicted)[["recall", "precision"]].mean()
    return {**means.add_prefix("macro_"), "predicted": predicted}


plain = models_2["lightweight MLP"]
both = {"unweighted": plain, "balanced": clone(plain).set_params(model__class_weight="balanced")}
weighting = idslab.compare(both, flows_2, sides_2, measure=by_class)
shown = ["macro_recall", "macro_precision", "macro_f1", "accuracy"]
weighting.groupby("detector", sort=False)[shown].median().round(3)

# %% [markdown] slide="Class weights buy recall, and lose precision"
# The lightweight MLP on UNSW-NB15, with and without them:
#
# {table}

# %%
first = weighting[weighting["split"] == 0].set_index("detector")["predicted"].to_dict()
plots.recalls(flows_2.labels[sides_2[0] == TEST], first, "The lightweight MLP on the first split")
# Figure: Class weights raise the recall of some rare classes, and lower that of the commonest.

# %% [markdown]
# The weights raise the recall of two of the four rarest classes, above all that of the worms. The
# two largest classes pay, and one of them is an attack. Less recall on normal traffic means more
# false alarms. The model has not learnt more. It has moved its boundaries. Whether that is an
# improvement depends on what a missed attack costs you, compared with an analyst's wasted hour.

# %% [markdown]
# ### Exercise 3: balanced weights
#
# `counts` holds the number of training rows in each class. Return a weight for each class, such
# that every class has the same total weight, and the average *row* has a weight of 1.


# %% answer="balanced_weights"
def balanced_weights(counts: np.ndarray) -> np.ndarray:
    ### BEGIN SOLUTION
    return counts.sum() / (len(counts) * counts)
    ### END SOLUTION


# %% check="balanced_weights"
lesson.check("comparing.balanced_weights", balanced_weights)

# %% [markdown]
# ## Score against cost
#
# A detector has to fit somewhere, and to keep up with the traffic. Here are the models of our first
# comparison again, placed by what they cost.

# %% tags=["timings"]
# Figure: The trees score best but are the largest, and MLP-AS runs slowest without scoring more.
costs = ["stored kB", "microseconds a flow", "training seconds"]
typical = results.rename(columns={"training_seconds": "training seconds"})
typical = typical.groupby("detector", sort=False)[["accuracy", "macro_f1", *costs]].median()

fig, axes = plt.subplots(1, 3, figsize=(10.5, 3.3), sharey=True)
for ax, column in zip(axes, costs, strict=True):
    for (name, row), marker in zip(typical.iterrows(), "o^vsDP", strict=False):
        ax.semilogx(row[column], row["macro_f1"], marker, ms=8, label=name)
    ax.set(xlabel=f"{column} (log scale)")
    ax.set_xlim(typical[column].min() / 3, typical[column].max() * 3)
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    ax.grid()
axes[0].set_ylabel("median macro F1")
axes[2].legend(loc="center left", bbox_to_anchor=(1, 0.5))
fig.suptitle("Up is better, and left is cheaper")
plt.show()

# %% tags=["timings"]
typical.round(3)

# %% [markdown] slide="Which would you pick?"
# On a server, XGBoost. With only kilobytes to spare, a small model.
#
# {table: macro_f1; stored kB; microseconds a flow}

# %% [markdown]
# The times depend on your machine, and are for flows handled in bulk. The pattern matters more. The
# forest is by far the largest model, because it stores every question of a hundred trees. The
# lightweight MLP is tens of times smaller, and faster too. MLP-AS is the slowest to run and among
# the slowest to train, and doesn't score enough to make up for it.
#
# So which would we pick? On a server, one of the tree ensembles. We can't tell their scores apart,
# but XGBoost is the smaller and the faster. On a device with kilobytes to spare, one of the small
# models, and we would know what we were giving up. Lesson 7 goes down that road.

# %% [markdown]
# ### Exercise 4: the shortlist
#
# A model is worth considering unless some other model is both cheaper and better. A tie in cost or
# in score rules nothing out. Given each model's cost and score, return True or False for each.


# %% answer="worth_considering"
def worth_considering(costs: np.ndarray, results: np.ndarray) -> np.ndarray:
    ### BEGIN SOLUTION
    beaten_by = (costs < costs[:, None]) & (results > results[:, None])
    return ~beaten_by.any(axis=1)
    ### END SOLUTION


# %% check="worth_considering"
lesson.check("comparing.worth_considering", worth_considering)

# %% [markdown]
# ## What we found
#
# - On both datasets, tree ensembles are ahead of the three networks. A paper without such a
#   baseline hasn't shown that a network is needed.
# - One split can mislead. Compare models split by split, and allow for the overlap between splits.
# - Class weights buy recall on rare attacks, and pay for it in false alarms.
# - The small models win on size, which is a real reason to choose one.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** The 95% interval for the difference between two models runs from −0.04 to +0.05. What may
# you say?
#
# - (a) This experiment can't tell which of the two is better.
# - (b) The two models have been shown to be equally good.
# - (c) The first is better, since more of the interval is above zero.
#
# <details><summary>Show the answer</summary>
#
# **(a).** A true gap of several points, either way, would fit this result. An interval that crosses
# zero is a lack of evidence, and the surest way to get one is to run a small experiment.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** You go from five splits of the same rows to five hundred. What happens to the corrected
# interval?
#
# - (a) It shrinks to a tenth of its width, by the square-root rule.
# - (b) It narrows somewhat, but never gets close to zero width.
# - (c) It widens, since more splits turn up more extreme scores.
#
# <details><summary>Show the answer</summary>
#
# **(b).** The square-root rule is for independent experiments, and these splits share their rows.
# The term $n_\mathrm{test}/n_\mathrm{train}$ stays however many there are. The interval is for the
# mean difference, so a few extreme splits don't widen it.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** Balanced class weights raise the recall of the rare attacks. What else should you expect?
#
# - (a) Higher accuracy, since the model has learnt more.
# - (b) No other change, since the large classes keep all their rows.
# - (c) More false alarms, since the boundaries have moved.
#
# <details><summary>Show the answer</summary>
#
# **(c).** Weights add no information. They hand doubtful flows to the rare classes, and many of
# those flows are normal. Every row of a large class is still there, but each counts for less.
#
# </details>

# %% [markdown]
# ## Sources
#
# - Nadeau and Bengio, "Inference for the Generalization Error", Machine Learning 52 (2003), for the
#   corrected standard error.
# - The companions in `papers/` run each paper's own baselines, among them an SVM, a deep belief
#   network and an LSTM.
