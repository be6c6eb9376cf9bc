# %% [markdown]
# # 1. Cleaning a dataset
#
# **What is wrong with these files, and what does each repair do?**
#
# Papers tend to give data cleaning one sentence. Yet the choices hidden in that sentence can move a
# score further than the choice of model does. In this lesson we take five real files and repair
# them one fault at a time, counting what each repair removes. By the end you will be able to
#
# - find the usual faults of flow data: clashing names, broken labels, infinities and repeats;
# - tell a value that must go from one that only looks wrong;
# - split and scale data so that the test rows give nothing away;
# - account for every row that you were given.
#
# **You need** [lesson 0](00_start_here.ipynb) and a little pandas. **Time:** about 75 minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice
dataset = None  # another catalogue name, or the path of your own files
label = None  # the label column, if that is a table of your own

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import idslab
from idslab.course.lesson import start
from idslab.evaluation import plots

lesson = start(
    always=["cicids2017"],
    uses=["nsl-kdd", "unsw-nb15", "ciciot2023", "cicids2017-corrected"],
    source=source,
    size=size,
    seed=seed,
    dataset=dataset,
    label=label,
    paper_time="under a minute",
)

# %% [markdown]
# ## Five files, three layouts
#
# CICIDS2017 records five working days on a test network, during which its makers ran a timetable of
# attacks. The whole of it has 2.8 million flows. We use five extracts that other people have
# published, about 1% of the whole. They come from different hands, so they disagree in just the
# ways that data from several sources does.

# %% tags=["nbval-check-output"]
raw = {path.name: pd.read_csv(path) for path in lesson.raw_files("cicids2017")}
rows_read = sum(len(table) for table in raw.values())
pd.DataFrame(
    [(len(table), table.shape[1], repr(table.columns[-1])) for table in raw.values()],
    index=list(raw),
    columns=["rows", "columns", "last column"],
)

# %% [markdown] slide="Five extracts of CICIDS2017"
# They have three different widths, and in two the label's name begins with a space.
#
# {table}

# %% [markdown]
# The files have three different widths, and in two of them the label column is `' Label'`, with a
# space in front. If we joined them now, pandas would see two unrelated columns and fill the gaps
# with missing values, without a word of complaint.
#
# ### Repair 1: names and columns
#
# We strip the spaces, and then ask which columns are not in every file.

# %% tags=["nbval-check-output"]
tables = {name: table.rename(columns=str.strip) for name, table in raw.items()}
in_every_file = set.intersection(*(set(table) for table in tables.values()))
sorted(set.union(*(set(table) for table in tables.values())) - in_every_file)

# %% [markdown]
# Most of these we would refuse anyway. An address, a source port or a time says *who* and *when*,
# not *what happened*. Nearly all the attacks in this dataset come from one address, so a model that
# is given addresses can score very well by learning that one fact, which is useless on any other
# network. A feature that predicts the label for a reason that won't hold elsewhere is called a
# **shortcut**.
#
# The destination port and the protocol are honest features, but not every file has them, so they go
# too. One more column is redundant: the published files contain `Fwd Header Length` twice, and
# pandas has named the second copy with a `.1`.

# %% [markdown] slide="Columns that we refuse"
# An address, a source port or a time says *who* and *when*, not *what happened*.
#
# Nearly all the attacks here come from one address. A model could score very well by learning that
# one fact.
#
# A feature that predicts the label for a reason that won't hold elsewhere is a **shortcut**.

# %% tags=["nbval-check-output"]
joined = pd.concat(tables, names=["file", None], join="inner").reset_index("file")
joined = joined.drop(columns="Fwd Header Length.1").reset_index(drop=True)
features = list(joined.columns.drop(["file", "Label"]))
print(f"{len(joined):,} rows, {len(features)} features")

# %% [markdown]
# ### Repair 2: labels
#
# Always list the distinct labels before you trust them. Read this list before you go on: how many
# things can you find wrong with it? (Each repair will give its result a new name. A cell that
# overwrote its own input would do something else the second time you ran it.)

# %%
joined["Label"].value_counts().sort_index().to_frame("rows")

# %% [markdown]
# There are two problems. The web attacks once had a dash in their names, and each program that
# misread its encoding has left different wreckage, so one attack now has several spellings. And one
# extract has coarse labels of its own: `WebAttack`, `BruteForce`, and a `DoS` that includes DDoS.
#
# We can't split a coarse label, so we merge the fine ones. Grouping the labels into seven
# **families** solves both problems. Every label is matched by how it begins, and the assertion
# makes sure that none is forgotten.
#
# Among the families, DDoS is a denial of service from many machines at once, and brute force is
# password guessing. A web attack sends hostile input to a website. Botnet flows come from hijacked
# machines that take an attacker's orders, and infiltration flows from one that an attacker has
# taken over inside the network.

# %% [markdown] slide="Always list the labels"
# - One web attack has several spellings, from misread encodings.
# - One extract has coarse labels of its own.
#
# We can't split a coarse label, so we merge the fine ones into seven **families**.

# %%
beginnings = {
    "Benign": ("BENIGN",),
    "DoS/DDoS": ("DoS", "DDoS", "Heartbleed"),
    "PortScan": ("PortScan",),
    "Brute Force": ("FTP-Patator", "SSH-Patator", "BruteForce"),
    "Web Attack": ("Web",),
    "Botnet ARES": ("Bot",),
    "Infiltration": ("Infiltration",),
}
labelled = joined.copy()
for family, starts in beginnings.items():
    labelled.loc[joined["Label"].str.startswith(starts), "family"] = family
assert labelled["family"].notna().all(), "A label has no family. Add it to `beginnings`."

# %%
# Figure: The five files hold very different mixes of the seven families.
import seaborn as sns

counts = pd.crosstab(labelled["family"], labelled["file"]).replace(0, np.nan)
ax = sns.heatmap(counts, annot=True, fmt=",.0f", cmap="Blues", norm="log", cbar=False)
ax.set(title="Rows of each family in each file", xlabel="file", ylabel="family")
ax.tick_params(axis="x", rotation=0, labelsize=9)
plt.show()

# %% [markdown]
# The extracts were chosen to include the rare attacks, so the class shares are not natural: all the
# dataset's botnet, web and infiltration flows are here, beside a sliver of its benign ones. Notice
# too that two files have exactly the same number of web attacks. We'll come back to that.
#
# ### Repair 3: values that aren't numbers
#
# A rate is an amount divided by a duration. Some flows are so brief that their recorded duration is
# zero, and their rates come out as infinity, or as "not a number" (NaN) for 0/0. One such value is
# enough to spread NaN through a whole model.

# %% tags=["nbval-check-output"]
finite = np.isfinite(labelled[features])
unusable = ~finite.all(axis=1)
print("Columns affected:", list(finite.columns[~finite.all()]))
print("Durations of those rows:", labelled.loc[unusable, "Flow Duration"].unique()[:5])

# %%
usable = labelled[~unusable]
print(f"{unusable.sum()} rows go, and {len(usable):,} are left.")

# %% [markdown] slide="Values that aren't numbers"
# A flow of zero duration has a rate of infinity, or NaN. One such value can spread through a whole
# model. Few rows have one, so we drop them.

# %% [markdown]
# So few rows are affected that dropping them is the simplest honest choice. Had there been many, we
# would have had to think harder. A detector in service can't ignore a flow for being brief.

# %% [markdown]
# ### Exercise 1: unusable rows
#
# `table` holds only numbers. Return the number of rows that have at least one missing or infinite
# value.


# %% answer="count_unusable"
def count_unusable(table: pd.DataFrame) -> int:
    ### BEGIN SOLUTION
    return int((~np.isfinite(table)).any(axis=1).sum())
    ### END SOLUTION


# %% check="count_unusable"
lesson.check("cleaning.count_unusable", count_unusable)

# %% [markdown]
# ### What we don't repair
#
# Lengths, durations and counts can't be negative. Some are. **Guess first.** Suppose that we
# dropped every row with a negative value. Would we lose one row in a thousand, one in a hundred, or
# more?

# %% [markdown] slide="Guess first"
# Lengths and counts can't be negative, yet some are. If we dropped those rows too,
# how many would go?

# %%
negative = (usable[features] < 0).sum()
negative = negative[negative > 0].sort_values()
fig, ax = plt.subplots(figsize=(7, 1.3 + 0.28 * len(negative)))
ax.bar_label(ax.barh(negative.index, negative, log=True), fmt="{:,.0f}", padding=3)
ax.set(title="Columns with negative values", xlabel="rows (log scale)", xlim=(0.8, 1e5))
plt.show()
# Figure: Two window columns are negative in thousands of rows, and a few other columns in a few
# dozen at most.

# %% [markdown]
# The two long bars are not errors. Those columns hold the *initial window*, a number that each side
# announces at the start of a TCP connection. A -1 means that none was seen, for instance because
# the flow didn't use TCP. That is information. A tidy-minded rule such as "drop rows with negative
# values" would throw away about two rows in five, most of them benign.
#
# The short bars are real faults of the tool that measured the flows. We keep those rows as well,
# because a detector would be fed by the same tool. But we must remember them: the popular
# `np.log1p` would turn -1 into minus infinity, and anything lower into NaN.
#
# ### Repair 4: repeats
#
# Call two rows **twins** if all their features are equal. Our files overlap, so some flows appear
# twice. Other twins are separate flows that happen to look alike. We compare in 32-bit floats,
# because that is the precision our models will see.
#
# **Guess first.** We are about to keep one row of each kind. Which family will lose the largest
# share of its rows?

# %% [markdown] slide="Not everything odd is wrong"
# A window of -1 means that none was seen, for instance because the flow didn't use TCP. That is
# information.
#
# Dropping rows with negative values would throw away about two in five.

# %% [markdown] slide="Twins"
# Two rows are **twins** if all their features are equal.
#
# - Our files overlap, so some flows appear twice.
# - Other twins are separate flows that look alike.
#
# **Guess first.** Which family will lose the largest share of its rows as repeats?

# %%
with_repeats = usable.astype(dict.fromkeys(features, "float32"))
repeat = with_repeats.duplicated([*features, "family"])
distinct = with_repeats[~repeat]

before, after = with_repeats["family"].value_counts(), distinct["family"].value_counts()
share = (1 - after / before).sort_values()
fig, ax = plt.subplots()
bars = ax.barh(share.index, share, color=[plots.colour(name) for name in share.index])
ax.bar_label(bars, [f"{before[name]:,} → {after[name]:,}" for name in share.index], padding=4)
ax.set(title="Repeats are not spread evenly", xlabel="share of the family's rows", xlim=(0, 1))
plt.show()
# Figure: Dropping repeats removes most of the port scans and half of the web attacks, but few
# benign flows.

# %% [markdown]
# Half of the web attacks go, because two files held the same flows. Three quarters of the port
# scans go too: once the destination port is removed, one knock looks just like the next.
#
# Why does this matter? Suppose that we had kept the repeats and split the rows at random. Many test
# rows would have a twin among the training rows, and a model could get those right from memory. Let
# us do it wrongly on purpose, with a decision tree that is free to grow until it remembers every
# training row. **Guess first.** How much better will it do on the test rows that have a twin?

# %%
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

train, test = train_test_split(with_repeats, test_size=0.2, random_state=seed)
tree = DecisionTreeClassifier(random_state=seed).fit(train[features], train["family"])

seen = train[features].drop_duplicates().assign(seen=True)
has_twin = test[features].merge(seen, how="left")["seen"].notna().to_numpy()
wrong = pd.Series(tree.predict(test[features]) != test["family"].to_numpy())
groups = np.where(has_twin, "has a twin in training", "is new")
wrong.groupby(groups).agg(test_rows="size", errors="sum", error_rate="mean").round(4)

# %% [markdown] slide="Twins across a split reward memory"
# Wrongly and on purpose, we keep the repeats, split at random, and grow a tree that remembers every
# training row.
#
# {table}

# %% [markdown]
# About a quarter of the test rows are not new, and on those the tree makes hardly any errors. They
# pull the score towards 100% without telling us anything about unseen traffic.
#
# Twins can also disagree about their label.

# %% tags=["nbval-check-output"]
conflicts = distinct[distinct.duplicated(features, keep=False)]
conflicts["family"].value_counts().to_frame("rows whose twin is in another family")

# %% [markdown]
# We keep these. We don't know which label is right, and deleting the rows that no model can get
# right would flatter every model. There are only a few here. In lesson 4 we meet a dataset with
# thousands.

# %% [markdown]
# ### Exercise 2: test a split
#
# Someone hands you a training set and a test set. Return the share of the test rows that have a
# twin among the training rows. A twin is equal in every column, and a repeated test row counts each
# time.


# %% answer="twin_share"
def twin_share(train: np.ndarray, test: np.ndarray) -> float:
    ### BEGIN SOLUTION
    seen = set(map(tuple, train))
    return np.mean([tuple(row) in seen for row in test])
    ### END SOLUTION


# %% check="twin_share"
lesson.check("cleaning.twin_share", twin_share)

# %% [markdown]
# ### Exercise 3: in defence of repeats
#
# A colleague objects: "Real scans *do* send the same packet a thousand times. By dropping repeats
# you have made the test less like real traffic." What is right about that? What question does a
# score with repeats answer, and what question does a score without them answer? Which would you
# report?

# %% [markdown] answer="repeats" points=3
# The colleague is right that dropping repeats changes the mix of traffic. With repeats, the score
# estimates the share of *flows* handled correctly on a network that keeps sending what it sent
# during training. Without them, it estimates the share of *distinct, unseen patterns* handled
# correctly, which is closer to what a new attack tool would test. Repeats that come from
# overlapping files answer neither question and should always go. I would report the score without
# twins across the split, say how many rows were dropped from each class, and add the other if the
# volume of alarms matters.

# %% [markdown]
# ## The same, in one call
#
# `idslab.load` makes all these repairs and keeps the accounts. Let us check that it agrees with our
# work, row for row, before we rely on it.

# %% tags=["nbval-check-output"]
flows = idslab.load("cicids2017", source=lesson.source)

in_both = distinct[[*features, "family"]].merge(flows.features.assign(family=flows.labels))
dropped = {"missing or infinite value": unusable.sum(), "repeat": repeat.sum()}

advice = "Our repairs and the package's differ. Undo any changes above, and run all the cells."
assert len(in_both) == len(distinct) == len(flows), advice
assert dropped == flows.report.dropped, advice
assert rows_read == len(flows) + sum(dropped.values()), advice
flows.report

# %% [markdown]
# To read the package's repairs, open `idslab/data/plain_cleaning.py`. It has one short pandas
# function for each, and gives the same rows as `idslab.load` for every table in the catalogue.
# `load` itself runs the versions in `idslab/data/clean.py`, which work a block of rows at a time.
#
# Both take what is special to this dataset from lines of data, in
# `idslab/data/catalogue/datasets/cicids2017.toml`. So this is where you would change each repair:
#
# | Repair | Its data, in the `.toml` file | Its rule, in `clean.py` |
# |---|---|---|
# | 1. Names and columns | `columns`; `context` and `ignored` are not features | `choose_columns` |
# | 2. Labels | `[schemes.families]` lists each family's labels; `[label_aliases]` would add spellings | `add_classes` |
# | 3. Values that aren't numbers | None here; `empty` would fill NaN and infinity, and keep the row | `drop_gaps` |
# | 4. Repeats | `[groups]` lists the coarse labels | `drop_coarse`, `drop_repeats` |
#
# For one call, an argument may be enough: `drop=` or `keep=` for columns, `classes=` or `relabel=`
# for labels, and `keep_repeats=True`.
#
# Keep this sample's limits in mind whenever you see a score on it. It has only 36 infiltration
# flows, and about as few that are labelled as FTP password guessing. Most of its DDoS flows come
# from a single minute of traffic. And nearly half of its web attacks have a very near neighbour,
# which is no twin but is almost as easy to remember.

# %% [markdown]
# ## Split first, then scale
#
# The features range from flags that are 0 or 1 to durations of a hundred million microseconds. The
# models we will build add their inputs together, so they need them on a common scale. **Min-max
# scaling** maps each column to the range 0 to 1:
#
# $$
# x' = \frac{x - x_{\min}}{x_{\max} - x_{\min}}.
# $$
#
# The minimum and maximum are *learnt from data*, so they must come from the training rows alone.
# This is a case of the rule that governs the whole course: *the test rows never choose anything*.
# When they do, or when the answer finds any other way into the inputs, we call it a **leak**. When
# we need to make a choice, such as how long to train, we set aside a third group of
# **validation rows** to make it with.
#
# `idslab.prepare` follows that order. It calls `split`, which gives each class the same share of
# test rows and keeps twins on one side, and then fits the scaler on the training side. It also
# offers **quantile scaling**, which replaces each value by its *rank*: the share of training values
# below it. We try both on one column, the bytes that the client sent.
#
# **Guess first.** After min-max scaling, where between 0 and 1 will a typical flow lie?

# %% [markdown] slide="Split first, then scale"
# **Min-max scaling** maps each column to the range 0 to 1:
#
# {equation}
#
# The minimum and maximum are learnt, so they must come from the training rows alone.

# %% [markdown] slide="The test rows never choose anything"
# - When they do, or the answer finds another way into the inputs, that is a **leak**.
# - We make our choices with a third group, the **validation rows**.
# - **Quantile scaling** replaces a value by its rank: the share of *training* values below it.
#
# **Guess first.** After min-max scaling, where will a typical flow's bytes lie?

# %%
fig, axes = plt.subplots(1, 2, figsize=(9, 3), sharey=True)
for ax, scaling in zip(axes, ["minmax", "quantile"], strict=True):
    data = idslab.prepare(flows.features, flows.labels, scaling=scaling, seed=seed)
    column = data.X_train[:, data.columns.index("Total Length of Fwd Packets")]
    for name in ["Benign", "DoS/DDoS"]:
        values = column[data.y_train == name]
        shares = np.full(len(values), 1 / len(values))
        ax.hist(
            values,
            25,
            range=(0, 1),
            weights=shares,
            alpha=0.6,
            color=plots.colour(name),
            label=name,
        )
    ax.set(title=f"Bytes sent by the client: {scaling}", xlabel="scaled value")
axes[0].set_ylabel("share of the class")
axes[0].legend()
plt.show()
# Figure: Min-max scaling squeezes nearly every flow into one bar, and quantile scaling spreads them
# out.

# %% [markdown]
# Traffic is **heavy-tailed**: most flows are tiny and a few are enormous. Under min-max scaling
# those few set the range, and everything else is squeezed into the first bar. The differences are
# still there, in the fourth decimal place, but a model will struggle to use them. Quantile scaling
# spreads the same values out, and the two classes turn out to look quite different. Lesson 2
# measures what that is worth.
#
# Some datasets also have text columns, such as a protocol's name. `prepare` gives each category a
# column of its own that holds 0 or 1, which is called **one-hot** encoding. And in a table of your
# own, where a gap can mean that nobody answered, the rows with gaps stay: `prepare` fills each gap
# with the median of the training rows, and adds a column that says it was missing.

# %% [markdown]
# ### Exercise 4: scale without a leak
#
# `train` and `test` have a row for each flow and a column for each feature. Return the test rows
# after min-max scaling, using NumPy alone. Test values may land outside 0 to 1; leave them there.
# If a column's range is zero, divide it by 1.


# %% answer="min_max"
def min_max(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    ### BEGIN SOLUTION
    low, width = train.min(axis=0), np.ptp(train, axis=0)
    return (test - low) / np.where(width == 0, 1, width)
    ### END SOLUTION


# %% check="min_max"
lesson.check("cleaning.min_max", min_max)

# %% [markdown]
# ## The other datasets
#
# The course uses four more datasets, and the same call cleans them all. To see your own files here
# instead, set `dataset` in the first cell.

# %%
others = {lesson.title(what): lesson.load(what) for what in lesson.datasets}
summary = {
    title: {"read": other.report.rows_read, **other.report.dropped, "kept": len(other)}
    | {"features": len(other.report.features), "in conflict": other.report.conflicts}
    for title, other in others.items()
}
pd.DataFrame(summary).fillna(0).astype(int).T

# %% [markdown] slide="Rows read must equal rows kept plus rows dropped"
# The same call cleans the other four datasets, and keeps the accounts.
#
# {table}

# %%
# Figure: Every dataset has classes that differ in size by a factor of a hundred or more.
rows = (len(others) + 1) // 2
fig = plt.figure(figsize=(10, 3.2 * rows))
for at, (title, other) in enumerate(others.items(), 1):
    plots.class_counts(other.labels, title, fig.add_subplot(rows, min(2, len(others)), at))

# %% [markdown]
# NSL-KDD was made by removing the repeats from an older dataset, and it shows. Here its attacks are
# grouped into families: the floods of lesson 0 are in DoS, and the scans in Probe. R2L is breaking
# in from outside, and U2R is seizing full control once in. UNSW-NB15, recorded in 2015, loses a
# third of its rows as repeats and keeps thousands whose labels conflict. CICIoT2023 comes from a
# laboratory of smart-home devices, and is so full of floods that benign traffic is one of its small
# classes. The corrected CICIDS2017 is the same five days of packets, measured and labelled again by
# researchers who had found errors in the original. The companion `papers/corrected_cicids2017`
# compares the two.

# %%
lesson.record({"rows_read": rows_read, "rows_kept": len(flows), "twin_share": has_twin.mean()})

# %% [markdown] slide="The accounts of our five files"
# {printed}
#
# Nearly a fifth of the rows went, almost all as repeats.


# %% [markdown]
# ## What we found
#
# - Nearly a fifth of the rows had to go, almost all as repeats, and very unevenly across classes.
# - Not everything odd is wrong. The -1 in a window column is information.
# - Twins across a split reward memory, and a scaler fitted on all rows lets the test rows in.
# - Rows read must equal rows kept plus rows dropped. If you can't show that, you don't yet know
#   what your model was trained on.
#
# In [lab 1](labs/lab01_repair_a_table.ipynb) you repair a table that you have never seen.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** A column of sizes holds -1 in two rows of five, though a size can't be negative. What do
# you do first?
#
# - (a) Drop those rows, since cleaning means removing impossible values.
# - (b) Find out what the -1 stands for, and count the rows of each class that have it.
# - (c) Replace each -1 with the column's mean, so that no row is lost.
#
# <details><summary>Show the answer</summary>
#
# **(b).** In our files it means that no window was seen, which is information. Dropping the rows
# looks tidy, but changes the mix of classes. Filling them in keeps the rows and erases what they
# said.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** You fit a min-max scaler on all the rows, and then split them. Is that a leak?
#
# - (a) No, because the scaler never sees a label.
# - (b) No, provided that the split is made at random.
# - (c) Yes, the test rows helped to set the range.
#
# <details><summary>Show the answer</summary>
#
# **(c).** A detector in service can't know tomorrow's maximum. A leak needs no labels, and a random
# split doesn't undo one: it is enough that the test rows chose something.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** A quarter of your test rows have a twin, with the same label, among the training rows. What
# does that do to a large tree's score?
#
# - (a) It flatters it, since those rows can be answered from memory.
# - (b) Nothing, since the tree was never trained on the test rows.
# - (c) It lowers it, since repeated rows make a tree overfit.
#
# <details><summary>Show the answer</summary>
#
# **(a).** To the tree, a test row and its twin are the same row, so holding one of them out hides
# nothing. A large tree does overfit, or memorise its training rows, but twins reward that: they
# stop the test from showing it.
#
# </details>

# %% [markdown]
# ## Sources
#
# - CICIDS2017: Sharafaldin, Lashkari and Ghorbani, ICISSP 2018. Its correction: Liu, Engelen,
#   Lynar, Essam and Joosen, IEEE CNS 2022, doi:10.1109/CNS56114.2022.9947235.
# - NSL-KDD: Tavallaee, Bagheri, Lu and Ghorbani, CISDA 2009.
# - UNSW-NB15: Moustafa and Slay, MilCIS 2015.
# - CICIoT2023: Neto et al., Sensors 23(13):5941, 2023.
