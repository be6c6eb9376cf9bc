# %% [markdown]
# # The MLP-AS paper, in full
#
# Our version of the experiments of Zhao et al., "Research on intrusion detection model based on
# improved MLP algorithm", Scientific Reports 15, 5159 (2025), doi:10.1038/s41598-025-89798-0.
# [Lesson 3](../03_mlp_as.ipynb) explains the model. We worked from the paper's text without its
# tables, so we quote only the figures that the text gives.
#
# **The paper's protocol:** seven classes of CICIDS2017, constant and highly correlated columns
# dropped, quantile scaling, and a 60/20/20 split. We drop repeats and keep twins on one side. Every
# setting that the paper leaves open is ours.
#
# **Ours is a smaller experiment.** Our MLP-AS works on 14 × 14 images, and is over 100 times
# smaller than our reconstruction of the paper's 224 × 224 network, which has a section of its own.
# Our rows are a sample of about 1% of the dataset.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice
epochs = None  # None lets the size decide
splits = None

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import idslab
from idslab.course.lesson import start
from idslab.data.prepare import prepare
from idslab.evaluation import cost, plots, published, scores
from idslab.models.baselines import Candidate, at_most, baseline, tune

lesson = start(
    uses=["cicids2017"],
    source=source,
    size=size,
    seed=seed,
    epochs=epochs,
    splits=splits,
    paper_time="10 hours, nearly all for the 224 x 224 network",
)
n_epochs, n_splits = epochs or lesson.by_size(1, 10, 10), splits or lesson.by_size(1, 5, 5)

# %% [markdown]
# ## Table 1: the classes and the inputs
#
# The rows of each class on each side of the first split. Infiltration has so few that one flow more
# or less moves its recall by a seventh.

# %%
flows = lesson.load("cicids2017", classes="mlp-as", class_rows=25_000)
prepared = [
    prepare(flows.features, flows.labels, "quantile", prune=True, validation=0.2, seed=seed + k)
    for k in range(n_splits)
]
data = prepared[0]
print("Inputs left in each split:", [len(each.columns) for each in prepared])
pd.crosstab(
    flows.labels, np.array(["training", "validation", "test"])[data.sides], colnames=["rows"]
)

# %% [markdown]
# ## Tables 2 to 5: the ablation
#
# At **equal epochs** each variant trains for the same number. At **equal time** the cheaper ones
# get more, by factors fixed in advance so that the results don't depend on the machine's load. The
# measured seconds show how near to equal that is. The tables give medians over the splits.
#
# The paper also mentions 25 principal components, which can't fill a 7 × 7 grid. We run them as a 5
# × 5 variant.


# %%
def detector(name: str, variant: str, factor: float) -> idslab.Detector:
    model = idslab.MLPASClassifier(variant, epochs=round(factor * n_epochs))
    if "components" in name:
        model = make_pipeline(PCA(25), MinMaxScaler(), model)
    return idslab.Detector(model, "quantile", prune=True)


def measure(fitted: idslab.Detector, rows: pd.DataFrame, truth: pd.Series) -> dict:
    return {"model": fitted.model_, "by class": [scores.per_class(truth, fitted.predict(rows))]}


plans = {  # name: variant, and its multiple of the epochs
    "MLP": ("MLP", 1),
    "MLP-A": ("A", 1),
    "MLP-S": ("S", 1),
    "MLP-AS": ("AS", 1),
    "MLP, equal time": ("MLP", 15),
    "MLP-A, equal time": ("A", 1.4),
    "MLP-S, equal time": ("S", 3),
    "MLP-AS, 25 components": ("AS", 1),
}
detectors = {name: detector(name, *plan) for name, plan in plans.items()}
runs = idslab.compare(detectors, flows, [each.sides for each in prepared], seed, measure=measure)
runs = runs.set_index(["detector", "split"])
tables = pd.concat(runs["by class"].str[0].to_dict(), names=["model", "split", "class"])
first = runs["model"].xs(0, level="split")

# %% tags=["timings"]
shown = runs[["accuracy", "macro_f1", "weighted_f1", "training_seconds"]]
passes = {name: round(factor * n_epochs) for name, (_, factor) in plans.items()}
shown.groupby("detector", sort=False).median().assign(epochs=passes).round(3)

# %%
# Figure: Macro F1 of each variant on each split, with and without the rarest class.
f1 = tables["f1"].unstack("class")
common = f1.drop(columns="Infiltration", errors="ignore").mean(axis=1)
fig, axes = plt.subplots(1, 2, figsize=(10, 3.6), sharex=True, sharey=True)
plots.dots(
    {name: runs["macro_f1"][name] for name in plans},
    "All classes",
    "macro F1, a dot a split",
    axes[0],
)
plots.dots({name: common[name] for name in plans}, "Without Infiltration", "macro F1", axes[1])

# %%
medians = tables.groupby(["model", "class"], sort=False).median()
medians.loc[list(plans)[:4], ["precision", "recall", "f1"]].unstack("model").round(2)

# %% [markdown]
# ## Figures 4 to 6: precision, recall and F1 by class
#
# At equal epochs the plain MLP misses Infiltration altogether. Given equal time, it finds as much
# of it as MLP-AS does. The counts of test rows are medians over the splits, like the bars, so they
# differ a little from those of Table 1.

# %%
# Figure: Precision, recall and F1 by class differ between the three models mainly on Infiltration.
fig, axes = plt.subplots(1, 3, figsize=(10.5, 3.8), sharey=True)
for ax, score in zip(axes, ["precision", "recall", "f1"], strict=True):
    bars = medians[score].unstack("model")[["MLP", "MLP-AS", "MLP, equal time"]]
    bars.index = [f"{name} ({medians['rows']['MLP', name]:,.0f})" for name in bars.index]
    bars.plot.barh(
        ax=ax,
        legend=False,
        width=0.8,
        title=score.capitalize(),
        xlabel="median over the splits",
        ylabel="class (test rows)",
    )
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
plt.show()

# %% [markdown]
# ## Tables 6 and 7: the five baselines
#
# On the first split. Every model, MLP-AS included, tries three values of one setting and keeps the
# best macro F1 on the validation rows. All get all the training rows, and the neural baselines
# twice the epochs of MLP-AS, since theirs are cheaper. The paper doesn't describe its D-CNN or its
# LSTM, so those designs are ours. One split can't rank models that are close.

# %%
names = ["logistic regression", "naive Bayes", "DBN", "1-D CNN", "LSTM"]
candidates = {name: baseline(name, seed, 2 * n_epochs) for name in names}
candidates["MLP-AS"] = Candidate(
    idslab.MLPASClassifier(epochs=n_epochs, random_state=seed),
    "learning_rate",
    (0.0003, 0.001, 0.003),
)
tuned, summary, by_class = {}, {}, {}
for name, candidate in candidates.items():
    tuned[name] = best = tune(
        candidate, (data.X_train, data.y_train), (data.X_validation, data.y_validation)
    )
    predicted = best.model.predict(data.X_test)
    summary[name] = {
        "chosen": f"{candidate.setting} = {best.value}",
        **scores.summary(data.y_test, predicted),
    }
    by_class[name] = scores.per_class(data.y_test, predicted)[["precision", "recall", "f1"]]
pd.DataFrame.from_dict(summary, orient="index").round(3)

# %%
pd.concat(by_class, axis=1).round(2)

# %% [markdown]
# ## Figures 7 to 9: ROC curves
#
# Each class against the rest, with the area under its curve. A model can rank a class well and
# still never make it the most probable one, so a high area doesn't imply a high recall.

# %%
# Figure: ROC curves of the plain MLP, MLP-AS and the deep belief network, one for each class.
fig, axes = plt.subplots(1, 3, figsize=(11, 3.6), sharey=True)
models = {"MLP": first["MLP"], "MLP-AS": first["MLP-AS"], "DBN": tuned["DBN"].model}
for ax, (name, model) in zip(axes, models.items(), strict=True):
    plots.class_curves(
        data.y_test, model.predict_proba(data.X_test), model.classes_, "roc", name, ax
    )

# %% [markdown]
# ## The 224 × 224 network
#
# The stated geometry does train. We show it on a few hundred rows in batches of 8, and use the
# measured speed to estimate a fit on all the training rows. At `size="paper"` this cell makes that
# fit.

# %% tags=["timings"]
# Figure: The training loss of the 224 × 224 network over its first few epochs.
X, y = at_most(lesson.by_size(4, 200, None), data.X_train, data.y_train, seed)
large = idslab.MLPASClassifier(
    geometry="paper", epochs=lesson.by_size(2, 4, n_epochs), learning_rate=0.0003, random_state=seed
)
speed = len(y) * large.epochs / cost.seconds(lambda: large.fit(X, y))
hours = n_epochs * len(data.y_train) / speed / 3600
print(f"{speed:.1f} rows a second, so about {hours:.1f} hours for a fit on all the training rows.")

fig, ax = plt.subplots()
ax.plot(range(1, large.epochs + 1), large.history_["loss"], "o-")
ax.set(
    title=f"224 × 224 on {len(y):,} rows",
    xlabel="epoch",
    ylabel="training loss",
    xticks=range(1, large.epochs + 1),
)
both = {"14 × 14": first["MLP-AS"], "224 × 224": large}
pd.DataFrame(
    {name: cost.network_cost(model.network_, X.shape[1]) for name, model in both.items()}
).T.astype("int64")

# %% [markdown]
# ## The paper's figures beside ours
#
# The paper says that F1 on the botnet "increased by 18.93%". We read that, and its other gains, as
# points: +0.189. Ours are medians of the differences on each split.

# %%
gains, metrics = {}, {"rows": len(flows)}
for name in published.MLP_AS_GAINS.index:
    for score in ["f1", "recall"]:
        by_model = tables[score].xs(name, level="class").unstack("model")
        gains[name, score] = {"the paper's gain": published.MLP_AS_GAINS[score][name]}
        for rule, rival in {"equal epochs": "MLP", "equal time": "MLP, equal time"}.items():
            gain = by_model["MLP-AS"] - by_model[rival]
            gains[name, score][f"ours, {rule}"] = gain.median()
            metrics |= scores.spread(f"{name}_{score}_gain_{rule}", gain)
for name in plans:
    metrics |= scores.spread(f"{name}_macro_f1", runs["macro_f1"][name])
lesson.record(
    metrics | {f"tuned_{name}_macro_f1": row["macro_f1"] for name, row in summary.items()}
)
lesson.beside_paper(pd.DataFrame(gains).T.round(3))

# %% [markdown]
# What may explain each difference:
#
# - **The gains on the botnet and the port scan** are far smaller here, because our plain MLP
#   already scores about 0.9 on both. In the full dataset the botnet is under a thousandth of the
#   rows, against 6% of our sample, so a plain MLP may have more trouble with it there. Belarbi et
#   al. (arXiv:2207.02117) prune and scale the full data in the same way, but have six classes,
#   without Infiltration, so their scores can't settle it.
# - **The gain in macro F1** is large at equal epochs and gone at equal time. Most of it is
#   Infiltration, with seven test rows.
# - **MLP-S** helps here and not in the paper. The paper doesn't describe that variant, and ours
#   brings batch normalisation and wider dense layers with it, so they may be different networks.
# - **The geometry.** We did not train the 224 × 224 network to the end, so nothing here rules out a
#   gain that only it has.
