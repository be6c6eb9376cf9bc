# %% [markdown]
# # 6. Auditing a result
#
# **Should I believe 99%?**
#
# Nearly every paper on intrusion detection reports about 99%, and yet intrusions go on. The scores
# are usually computed correctly. But a score is a forecast, and it assumes that tomorrow's traffic
# will be like the test rows. To audit one, we need only one move: *name something that will be
# different in service, change it, and score again.* We make that move three times. By the end you
# will be able to
#
# - turn a test score into alarms a day, and set a threshold to a budget;
# - test a detector on an attack that it was never shown;
# - find a column that gives the answer away;
# - read a paper with a checklist in hand.
#
# **You need** lessons [1](01_dataset_cleaning.ipynb) and [2](02_lightweight_mlp.ipynb). The closing
# checklist also mentions the papers of lessons 3 and 4. **Time:** about 80 minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice
dataset = None  # another catalogue name, or the path of your own files
label = None  # the label column, if that is a table of your own
benign = None  # the class of harmless traffic, or a list of them, if the names leave any doubt

# %% tags=["set-up"]
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier

import idslab
from idslab.course.lesson import start
from idslab.course.sliders import slider
from idslab.data.clean import fingerprints
from idslab.data.prepare import TEST, TRAIN, VALIDATION, prepare, split
from idslab.evaluation import plots, probes, scores
from idslab.progress import progress
from idslab.thresholds import smallest_budget

lesson = start(
    uses=["cicids2017", "ciciot2023"],
    source=source,
    size=size,
    seed=seed,
    dataset=dataset,
    label=label,
    benign=benign,
    paper_time="5 minutes",
)

# %% [markdown]
# ## A result to audit
#
# We begin by earning a 99% of our own. The data is the CICIDS2017 sample of lesson 1, and the
# question is only "attack or not?". The model is a random forest, which beat all three networks in
# lesson 5: a hundred decision trees that vote. Its score for a flow is the share of trees that say
# "attack", and for now we raise the alarm when that is above one half.

# %%
flows = lesson.load_with_benign(lesson.datasets[0], benign, class_rows=30_000)
X, families = flows.features, flows.labels
y = families.where(families == "Benign", "Attack")
sides = split(X, families, validation=0.2, seed=seed)

forest = RandomForestClassifier(lesson.by_size(10, 100, 100), random_state=seed)
watchman = idslab.Detector(forest, scaling="minmax", text="codes")
watchman.fit(X[sides == TRAIN], y[sides == TRAIN])
on_test, is_attack = (
    watchman.alarm_scores(X[sides == TEST]),
    y[sides == TEST].to_numpy() == "Attack",
)
print(f"{len(on_test):,} test rows, of which {is_attack.mean():.0%} are attacks.")
print(f"Accuracy: {np.mean((on_test > 0.5) == is_attack):.1%}")

# %% [markdown] slide="A score is a forecast"
# A random forest answers "attack or not?" on CICIDS2017, with a clean split:
#
# {printed}
#
# That assumes that tomorrow will be like the test rows. So name something that will be different,
# change it, and score again.

# %%
# Figure: Nearly all benign flows score close to 0, and nearly all attacks close to 1.
fig, ax = plt.subplots(figsize=(8, 2.8))
kinds = {"Benign": on_test[~is_attack], "Attack": on_test[is_attack]}
ax.hist(kinds.values(), 20, range=(0, 1), color=list(map(plots.colour, kinds)), label=list(kinds))
ax.axvline(0.5, color="black", ls="--", label="alarm above this")
ax.set(title="The forest's scores on the test rows", xlabel="share of trees that say attack")
ax.set(ylabel="flows (log scale)", yscale="log")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %% [markdown]
# Only a dozen or so benign flows stray to the right of the line. Keep an eye on them. The repeats
# are gone, no twins cross the split, and the test rows chose nothing, so the score is honest. Now,
# what will be different in service?
#
# ## Attacks will be rare
#
# Lesson 0 gave the first answer. Our samples are packed with attacks, and a real network is not. A
# detector has two rates of its own: its recall $R$ on attacks, and its false positive rate $F$ on
# benign flows. The base rate $b$ belongs to the network. Of $N$ flows,
#
# $$
# \text{real alarms} = N \, b \, R, \qquad \text{false alarms} = N \, (1 - b) \, F.
# $$
#
# We measure $R$ and $F$ on the test rows. For $N$ and $b$ we assume a million flows a day, of which
# one in ten thousand is hostile.

# %% [markdown] slide="Attacks will be rare"
# Recall $R$ and the false positive rate $F$ belong to the detector, and the base rate $b$ to the
# network. Of $N$ flows,
#
# {equation}
#
# Assume a million flows a day, of which a hundred are hostile. **Guess first.** What share of our
# forest's alarms will be real?

# %%
FLOWS_A_DAY = 1_000_000


def a_day(threshold: float, base_rate: float = 0.0001) -> dict:
    """Scale the test rows' alarms up to a day. `low` and `high` bound the false ones."""
    alarm = on_test > threshold
    day = scores.alarms_a_day(is_attack, alarm, FLOWS_A_DAY, base_rate)
    by_hand = FLOWS_A_DAY * (1 - base_rate) * alarm[~is_attack].mean()
    assert np.isclose(day["false alarms"], by_hand), "False alarms come from benign flows only."
    return day


# %% [markdown]
# **Guess first.** The forest is about 99% accurate. What share of its alarms will be real?
#
# In a running notebook, two sliders above the figure set the base rate and the **threshold**, the
# score above which we raise the alarm.


# %%
def draw_day(base_rate: float = 0.0001, threshold: float = 0.5) -> None:
    thresholds = np.union1d(np.linspace(0, 0.99, 34), threshold)
    curves = pd.DataFrame([a_day(each, base_rate) for each in thresholds], thresholds)
    day = a_day(threshold, base_rate)
    _, ax = plt.subplots(figsize=(8.5, 3.6))
    for name, colour in {"false alarms": plots.BLUE, "attacks caught": plots.RED}.items():
        ax.plot(curves[name], color=colour, label=f"{name}: {day[name]:,.0f}")
        ax.plot(threshold, day[name], "o", color=colour, clip_on=False)
    ax.fill_between(thresholds, curves["low"], curves["high"], alpha=0.15, label="95% interval")
    caught = day["attacks caught"]
    least, most = (caught / max(1, caught + day[bound]) for bound in ["high", "low"])
    ax.set_title(
        f"{day['attacks']:,.0f} attacks a day: {least:.1%} to {most:.1%} of the alarms are real"
    )
    ax.set(xlabel="threshold", ylabel="in a million flows (log scale)")
    ax.set_yscale("symlog", linthresh=10, linscale=0.5)
    ax.set(xlim=(0, 1), ylim=(0, FLOWS_A_DAY), yticks=[0, *10 ** np.arange(1, 7)])
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))


slider(
    draw_day,
    base_rate=[0.0001, 0.001, 0.01, 0.1, 0.3],
    threshold=[0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99],
)
# Figure: With one attack in ten thousand flows, false alarms far outnumber real ones at every
# threshold.

# %% [markdown]
# The forest finds nearly all of the hundred attacks, and buries them under thousands of false
# alarms. Only a few alarms in a hundred are real.
#
# Slide the base rate up to 0.3, about that of the test rows, and nearly every alarm is real again.
# The detector hasn't changed at all. Then put it back, and try to cure the false alarms with the
# threshold. You can remove about half. The rest come from a few benign flows that almost every tree
# calls an attack.
#
# ### Exercise 1: is this alarm real?
#
# Return the share of alarms that are real attacks. `attack_share` is the base rate. Then try a
# recall of 0.99, a false positive rate of 0.01, and one attack in ten thousand flows.


# %% answer="alarm_precision"
def alarm_precision(recall: float, false_positive_rate: float, attack_share: float) -> float:
    ### BEGIN SOLUTION
    real = recall * attack_share  # with the numbers above, just under 1% of the alarms
    return real / (real + false_positive_rate * (1 - attack_share))
    ### END SOLUTION


# %% check="alarm_precision"
lesson.check("auditing.alarm_precision", alarm_precision)

# %% [markdown]
# ### A budget of false alarms
#
# If you found a threshold that you liked, the test rows have just chosen something. The honest way
# is to begin with a budget, say 1,000 false alarms a day, and keep to it on the *validation* rows.
# That needs no attacks, only the benign rows' scores. The rule is for you to write.
#
# ### Exercise 2: keep to the budget
#
# `benign_scores` holds a detector's scores on benign validation flows, all different. A flow raises
# an alarm if its score is *above* the threshold. Without `np.quantile`, return the lowest threshold
# at which the share of these flows that raise an alarm is at most `rate`.


# %% [markdown] slide="A budget of false alarms"
# - We raise the alarm when a flow's score is above a **threshold**. The test rows must not choose
#   it.
# - So begin with a budget, say 1,000 false alarms a day, and keep to it on the *validation* rows.
# - That needs no attacks, only the benign rows' scores.


# %% answer="threshold"
def lowest_threshold(benign_scores: np.ndarray, rate: float) -> float:
    ### BEGIN SOLUTION
    allowed = int(rate * len(benign_scores))
    return np.sort(benign_scores)[-allowed - 1]
    ### END SOLUTION


# %% check="threshold"
lesson.check("auditing.threshold", lowest_threshold)

# %% [markdown]
# ### Is the budget kept?
#
# The package has that rule as `choose_threshold`. It refuses a budget that its rows are too few to
# support, so with few rows we take the smallest that they can.

# %%
budget = max(1_000, smallest_budget(((sides == VALIDATION) & (y == "Benign")).sum()))
watchman.choose_threshold(X[sides == VALIDATION], y[sides == VALIDATION], false_alarms_a_day=budget)
chosen = watchman.threshold_

print(f"For {budget:,} false alarms a day we choose {chosen:.2f}.")
print(f"Each of the {(~is_attack).sum():,} benign test rows stands for ", end="")
print(f"{FLOWS_A_DAY / (~is_attack).sum():,.0f} flows a day.")
days = pd.DataFrame([a_day(0.5), a_day(chosen)], ["threshold one half", "chosen threshold"])
days.round().astype(int)

# %% [markdown] slide="Is the budget kept?"
# We aimed at 1,000 false alarms a day. Each benign test row stands for about 300, so we can't tell:
# see the 95% interval, from low to high.
#
# {table}

# %% [markdown]
# The higher threshold gives fewer false alarms, at the price of missed attacks. Was the budget
# kept? We can't tell. With a few thousand benign rows, each stands for hundreds of alarms a day, so
# this estimate rests on a handful of rows, and `low` and `high` are far apart. To promise ten a
# day, we would need hundreds of thousands of benign rows.
#
# ## Attacks will be new
#
# A random split puts every family of attack on both sides, so it asks: *can you recognise more of
# the same?* Tomorrow's attacker is under no such promise. To imitate that, we **leave a family
# out**: make every one of its rows a test row, and ask whether they are flagged as *some* attack.
#
# Its twins in other classes must leave training too, or the model would have seen it under another
# name.

# %% [markdown] slide="Attacks will be new"
# A random split puts every family on both sides. It asks: *can you recognise more of the same?*
#
# To **leave a family out**, make all its rows test rows, and ask whether they are flagged as *some*
# attack.
#
# **Guess first.** At random, the forest flags nearly every attack. How much of a family will it
# flag without having seen it?

# %% tags=["nbval-check-output"]
attacks = families.value_counts().drop("Benign").head(8)
largest, twins = attacks.index[0], fingerprints(X)  # rows with the same fingerprint are twins
at_random = split(X, families, seed=seed)
left_out = np.where(np.isin(twins, twins[families == largest]), TEST, at_random)

assert np.array_equal(left_out, idslab.leave_out(X, families, largest, seed=seed)), (
    "If you changed `left_out`, undo that."
)
print(f"The package's leave_out agrees. With {largest} left out:")
pd.crosstab(families, np.where(left_out == TEST, "test rows", "training rows"), colnames=[""])

# %% [markdown]
# What one model does with something that it has never seen is partly luck. So we put the question
# to a forest and to the MLP of lesson 2, and train each several times. That is some forty models,
# so we make them quick. The forest has ten trees, each grown on a quarter of the rows. The MLP
# takes fewer and larger steps than in its paper, and `anneal` lowers its learning rate steadily, so
# that it settles at the end.


# %%
def quick_mlp(rows: int) -> idslab.LightweightMLPClassifier:
    if size == "paper":
        return idslab.LightweightMLPClassifier()
    epochs = max(4, min(50, 100_000 // rows))  # fewer rows need more
    return idslab.LightweightMLPClassifier(
        epochs=epochs, batch_size=256, learning_rate=0.02, anneal=True
    )


seeds = range(seed, seed + lesson.by_size(1, 3, 5))
trees, share = lesson.by_size((10, None), (10, 0.25), (100, None))
rivals = {"forest": RandomForestClassifier(trees, max_samples=share), "MLP": quick_mlp(len(X))}


def ask(questions: list[np.ndarray]) -> pd.DataFrame:
    """Return the share of test rows flagged: a row for each model and split, a column a family."""
    shares = []
    for s, question in zip(seeds, questions, strict=True):
        data = prepare(X, families, scaling="quantile", sides=question)
        for name, rival in rivals.items():
            model = clone(rival).set_params(random_state=s).fit(data.X_train, data.y_train)
            flagged = pd.Series(model.predict(data.X_test) != "Benign", name=name)
            shares.append(flagged.groupby(data.y_test).mean().reindex(attacks.index))
    return pd.DataFrame(shares)


seen = ask([split(X, families, seed=s) for s in seeds])

# %% [markdown]
# That was the usual question. Now we leave out each family in turn.
#
# **Guess first.** At random, the forest flags nearly every attack. How much of a family will it
# flag without having seen it?

# %%
unseen = {
    name: ask([idslab.leave_out(X, families, name, seed=s) for s in seeds])[name]
    for name in progress(attacks.index, "Families")
    if len(attacks) > 1  # with its only family left out, a model would have no attack to learn
}

# %%
fig, axes = plt.subplots(1, 2, figsize=(9.5, 1.5 + 0.35 * len(attacks)), sharex=True, sharey=True)
for ax, shares in zip(axes, [seen, unseen], strict=True):
    for row, name in enumerate(shares):
        for model, shift, style in [("forest", -0.15, "C0o"), ("MLP", 0.15, "C1s")]:
            runs = shares[name].loc[[model]]
            ax.plot(runs, [row + shift] * len(runs), style, alpha=0.6, label=None if row else model)
        ax.axhspan(row - 0.5, row + 0.5, color="#F0F0F0", zorder=0, alpha=row % 2)
    ax.set(xlabel="share of its test rows flagged, a dot a run", xlim=(-0.05, 1.05))
axes[0].set_yticks(range(len(attacks)), [f"{plots.plain(x)} ({n:,})" for x, n in attacks.items()])
axes[0].set(title="Random split", ylabel="family (rows)", ylim=(len(attacks) - 0.5, -0.5))
axes[1].set_title("Its family left out" if unseen else "One family only, so none can be left out")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
plt.show()
# Figure: At random most of each family is flagged. With its family left out, most attacks go
# unnoticed.

# %% [markdown]
# On the left, most of every large family is flagged. Infiltration has few rows to learn from and
# only seven to test on, so its dots scatter. On the right the same models, with the same settings,
# miss most of every family. The botnet and the password guessing pass almost untouched.
#
# Nothing in training says what to do in a region with no rows. A classifier learns the attacks that
# it was shown, and catches others largely by luck. [Lesson 10](10_unseen_attacks.ipynb) looks for
# something better.
#
# The same move gives other splits. `idslab.split_by_time` tests on later traffic, and [lesson
# 14](14_the_next_network.ipynb) on another network.
#
# ## A column will stop helping
#
# The third difference is the hardest to see, because no random split can show it. A column may
# predict the label for a reason that holds only in the laboratory: it is a shortcut, like the
# addresses of lesson 1.
#
# We have a suspect. In lesson 2, quantile scaling lifted our accuracy on CICIoT2023 by over ten
# points, and we promised to find out why. The probe is to give a decision tree *one column at a
# time*. Telling six classes apart ought to take several.
#
# **Guess first.** Always naming the largest class is right about three times in four. How well can
# the best single column do?

# %% [markdown] slide="A column will stop helping"
# A *shortcut* predicts the label for a reason that holds only in the laboratory. No split can show
# it.
#
# In lesson 2, quantile scaling lifted our accuracy on CICIoT2023 by over ten points. To see why, we
# give a decision tree *one column at a time*.
#
# **Guess first.** How well can the best single column do?

# %%
suspect = lesson.load(lesson.datasets[-1], classes="lightweight-mlp", class_rows=12_000)
alone = probes.single_feature_accuracy(suspect.features, suspect.labels, seed)
best, shares = alone.index[0], suspect.labels.value_counts(normalize=True)

fig, (left, right) = plt.subplots(1, 2, figsize=(10, 3.2))
left.barh(alone.index[5::-1].map(plots.plain), alone.iloc[5::-1])
left.axvline(shares.max(), color="black", ls="--")
left.set(title="The best single columns", xlabel="accuracy (dashed: naming the largest class)")
ranks = suspect.features[best].rank(pct=True, na_option="top")
for name in shares.index[:3]:
    style = {"color": plots.colour(name), "label": plots.plain(name), "alpha": 0.9}
    right.hist(ranks[suspect.labels == name], 100, range=(0, 1), **style)
right.set(title="The largest classes, along the best column", ylabel="flows")
right.set_xlabel(f"rank of {plots.plain(best)}")
right.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()
# Figure: One column, IAT, almost classifies CICIoT2023 by itself, since each flood has its own
# stretch of it.

# %% [markdown]
# One column does almost the whole job, and each of the three floods has its own stretch of it.
# (Mirai is a botnet that sends floods, and `Magnitue` is the dataset's own spelling.) That is no
# proof of a fault. A column might be that good, so we ask how it was measured.
#
# `IAT` stands for inter-arrival time, the gap between packets, which in a flood should be tiny.
# Instead it is about 83 million. Computers count time in seconds since 1970, and in the early 2020s
# that count was about 1.7 billion, or 20 times 83 million. We don't know how a twentieth of the
# clock would get into this column, but watch what happens if we read it that way.

# %%
if best == "IAT":
    for name in shares.index[:3]:
        typical = float(suspect.features[best][suspect.labels == name].median())
        date = pd.Timestamp(20 * typical, unit="s")
        print(f"{name:6} median IAT {typical:,.0f}, times 20: {date:%d %B %Y}")
else:
    print(f"The best column here is {best}. Find out how it was measured.")

# %% [markdown] slide="A column that appears to be a calendar"
# IAT should be the gap between packets. Times 20, and read as seconds since 1970, it gives a
# plausible date for each flood.
#
# {printed}

# %% [markdown]
# These are plausible dates for recording a dataset published in 2023. The column appears to say
# *when each attack was run*. Min-max scaling squeezed the three floods together, and quantile
# scaling spread them out for the network to read. In service, the calendar will have moved on. So
# we make our move: scramble the column, which cuts its tie to the labels, and train afresh, to see
# what the other columns can earn.

# %%
# Figure: Trained with IAT scrambled, the MLP loses over ten points of accuracy, which is about
# what quantile scaling had gained.
scrambled = suspect.features[best].sample(frac=1, random_state=seed).array
versions = {"as it is": suspect.features, "scrambled": suspect.features.assign(**{best: scrambled})}
mlp = quick_mlp(len(suspect))
same_splits = [split(suspect.features, suspect.labels, seed=s) for s in seeds]
accuracy = {
    name: idslab.compare({"MLP": mlp}, replace(suspect, features=table), same_splits, seed)[
        "accuracy"
    ]
    for name, table in versions.items()
}
plots.dots(accuracy, f"The MLP, by what we do with {plots.plain(best)}", "accuracy, a dot a split")

# %% [markdown]
# We are back at about the score that min-max scaling gave us, so the gain came from a column that
# seems to be a calendar. Our split was clean, our scaler saw only training rows, and the score
# misled us all the same.
#
# ### Exercise 3: the ceiling of a column
#
# Here is the probe without a tree. One column has been cut into bands, and `groups` holds the
# number of each row's band. A model that sees only the band must give one answer for each. Return
# the best accuracy that it could have on these rows. For bands `[1, 1, 1, 2]` and labels
# `["a", "a", "b", "b"]`, that is 0.75. (With twins for groups, this is the ceiling of lesson 4.)
# Then think: what would it say of a column of row numbers?


# %% answer="ceiling"
def ceiling(groups: np.ndarray, labels: np.ndarray) -> float:
    ### BEGIN SOLUTION
    # With a band for each row it is 1, by memory alone. So our probe scores on held-out rows.
    return pd.crosstab(groups, labels).max(axis=1).sum() / len(labels)
    ### END SOLUTION


# %% check="ceiling"
lesson.check("auditing.ceiling", ceiling)

# %% [markdown]
# ## A checklist
#
# The probes that need no special knowledge are packaged as `idslab.audit`, which is also a command:
# `idslab audit FILE`. Run it before you train anything.

# %%
print(idslab.audit(suspect, seed))
lesson.record(
    {
        "accuracy": np.mean((on_test > 0.5) == is_attack),
        "false_alarms_a_day": a_day(0.5)["false alarms"],
        "with_best_column": accuracy["as it is"].median(),
        "without_best_column": accuracy["scrambled"].median(),
    }
)

# %% [markdown]
# The rest takes reading. Here are our questions, put to the three papers and to ourselves. "Not
# stated" means only that we found nothing in the text available to us, which for two of the papers
# lacks the tables. It doesn't mean that the authors did it wrongly.
#
# | Question | Lightweight MLP | MLP-AS | Levenberg-Marquardt | This course |
# |---|---|---|---|---|
# | Are false alarms given at a real base rate? | Not stated | Not stated | Not stated | At an assumed one |
# | Is anything tested on later or unseen attacks? | Not stated | Not stated | Not stated | Here, and in lessons 9, 10 and 14 |
# | Is every input accounted for? | Its parameter counts imply that the text columns are out, and `IAT` is in | Unclear: it gives both 49 and 25 columns | 43 inputs, where our file has 42 | Yes, but lesson 2 used `IAT` |
# | Are twins kept off the test side? | Not stated | Not stated | Not stated | Yes, but not rows that are almost equal |
# | Are rare classes scored? | Yes, each class | Yes, its main subject | A confusion matrix | Yes, some on under ten rows |
# | Are there several splits? | One is described | One is described | Not stated | In some experiments |
# | Is there a tree ensemble to beat? | No; other networks, quoted | No; five other baselines | Yes | Yes, and it wins |
# | Are label errors considered? | Not stated | Not stated | Not stated | In lesson 14, and `papers/corrected_cicids2017` |
# | Is there a threat model: what an attacker knows, and can change? | Not stated | Not stated | Not stated | In lesson 11 |
#
# Our own column is not spotless. Our CICIDS2017 sample has unnatural class shares, our CICIoT2023
# sample is a ten-thousandth of the whole, and all five datasets were staged in laboratories.
#
# ### Exercise 4: review a claim
#
# A vendor writes: "Our model is 99.6% accurate on CICIoT2023 with a random 80/20 split, so it will
# stop zero-day attacks (those never seen before) on your network." You may ask for three
# experiments. Which three, and what would each have to show?

# %% [markdown] answer="vendor" points=3
# First, the score without `IAT`, beside that of a tree on each single column. It must stay high, or
# the model is reading the calendar. Second, each attack family left out of training in turn, since
# that is what the zero-day claim means and a random split never tests it. Most of the missing
# family must be flagged. Third, a week on benign traffic from my own network, at a threshold fixed
# beforehand. The dataset is nearly all floods, so its accuracy says next to nothing about false
# alarms, and they must be few enough for my staff to read.

# %% [markdown]
# ## What we found
#
# - At a realistic base rate, 99% accuracy can mean that almost every alarm is false.
# - A random split tests more of the same. With its family left out, an attack mostly went
#   unnoticed.
# - One column can carry a whole score. Try each alone, and ask how the best was measured.
# - So believe the 99%, as the answer to the question that was asked. Then find out what that
#   question was.
#
# In [lab 6](labs/lab06_audit_a_pipeline.ipynb) you find the honest figure behind a colleague's 99%.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** Your split keeps twins together, and your scaler saw only training rows. Can the score
# still mislead?
#
# - (a) No, those two steps rule out every kind of leak.
# - (b) Only if there are too few test rows to measure it.
# - (c) Yes, a column may give the class away on both sides.
#
# <details><summary>Show the answer</summary>
#
# **(c).** `IAT` appears to say when each attack was run, and says so in training and test rows
# alike. A clean split can't expose a fault that the whole dataset shares, and more test rows only
# measure the wrong thing more exactly.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** A detector finds 99% of attacks, and flags 1% of benign flows. One flow in a thousand is
# hostile. About how many of its alarms are real?
#
# - (a) 99 in 100.
# - (b) 9 in 100.
# - (c) 1 in 100.
#
# <details><summary>Show the answer</summary>
#
# **(b).** In 100,000 flows it flags 99 of the 100 attacks, and 999 of the others: 99 real alarms in
# 1,098. To answer 99 is the base-rate fallacy. The 1% is a share of the benign flows, and not of
# the alarms.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** You want to know whether a detector will notice a new kind of attack. Which test comes
# closest?
#
# - (a) Leave a whole family out of training, and test on that family.
# - (b) Repeat the random split many times, with an interval.
# - (c) Use a random split with a much larger share of test rows.
#
# <details><summary>Show the answer</summary>
#
# **(a).** A random split puts every family on both sides, so it asks only about more of the same.
# Repeating it or enlarging it gives a sharper answer to that easier question.
#
# </details>

# %% [markdown]
# ## Sources
#
# - Arp et al. 2022, arXiv:2010.09470, on ten pitfalls of machine learning in security.
# - Axelsson 2000, on the base-rate fallacy in intrusion detection.
# - For further audits, see two companions. `papers/corrected_cicids2017` has faulty labels and a
#   split by time, and `papers/lightweight_mlp` has NSL-KDD's official test file.
