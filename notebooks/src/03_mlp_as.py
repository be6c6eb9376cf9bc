# %% [markdown]
# # 3. Convolutions and attention: MLP-AS
#
# **Do convolutions and attention rescue the rare classes?**
#
# The attacks that matter most are often the ones with the fewest examples. Our second paper
# proposes to help them with two ideas from computer vision: it draws each flow as a small image,
# passes it through a small version of the image classifier AlexNet (the A), and then through
# selective-kernel attention (the S). In this lesson we build both parts and ask whether they help.
# By the end you will be able to
#
# - explain what a convolution and a pooling layer compute;
# - write an attention block, and see what it chose;
# - run an ablation, which tests a model by taking its parts away;
# - tell a better model from one that has merely had more computing time.
#
# **You need** [lesson 2](02_lightweight_mlp.ipynb). **Time:** about 90 minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice
dataset = None  # another catalogue name, or the path of your own files
label = None  # the label column, if that is a table of your own
epochs = None  # passes over the training rows; None lets the size decide
learning_rate = 0.001
splits = None  # how many times to repeat the comparison; None lets the size decide

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import nn

import idslab
from idslab.course import diagrams
from idslab.course.lesson import start
from idslab.data.prepare import TEST, prepare
from idslab.evaluation import cost, plots, published, scores

lesson = start(
    uses=["cicids2017"],
    source=source,
    size=size,
    seed=seed,
    dataset=dataset,
    label=label,
    epochs=epochs,
    learning_rate=learning_rate,
    splits=splits,
    defaults={"learning_rate": 0.001},
    paper_time="10 hours, nearly all for one fit at 224 x 224",
)
n_epochs, n_splits = epochs or lesson.by_size(2, 10, 10), splits or lesson.by_size(2, 3, 5)

# %% [markdown]
# ## The data
#
# We use the CICIDS2017 sample that we cleaned in lesson 1, in its seven families. To keep the
# lesson short we draw 9,000 of its flows, among them all those of the rarest family.

# %%
# Figure: The largest family has over a hundred times as many flows as the smallest.
flows = lesson.load(lesson.datasets[0], classes="mlp-as", class_rows=9_000)
rarest = flows.labels.value_counts().index[-1]
plots.class_counts(flows.labels, "The classes to tell apart")

# %% [markdown]
# A model that never once said "Infiltration" would lose under half a point of accuracy, but
# a seventh of its macro F1. So macro F1 is our score in this lesson.
#
# The paper drops constant columns and those that nearly duplicate another, and scales the rest by
# quantiles. It trains on 60% of the rows, and keeps 20% for validation and 20% for testing.

# %%
data = prepare(flows.features, flows.labels, "quantile", prune=True, validation=0.2, seed=seed)
print(f"{flows.features.shape[1]} columns became {data.X_train.shape[1]} inputs")

# %% [markdown]
# ## A flow as an image
#
# On the full dataset those steps leave 49 columns, which is 7 × 7. (The paper also mentions
# compressing them to 25, which wouldn't fill that grid.) On a sample the number varies a little
# with the split, so we pad with zeros up to the next square. Then we stretch the grid, and copy it
# three times, because image networks expect a red, a green and a blue **channel**.
#
# The paper stretches to 224 × 224, the size of the photographs that AlexNet was built for. One fit
# would then take hours on a CPU. Stretching adds no information, so we stop at 14 × 14.


# %% [markdown] slide="A flow as an image"
# - The paper's preparation leaves 49 columns, which is 7 × 7.
# - We stretch that grid, and copy it into three **channels**.
# - The paper stretches to 224 × 224. That adds no information, so we stop at 14 × 14.
#
# Two pixels are neighbours only because of their columns' places in a file.


# %%
def to_image(x: torch.Tensor, size: int = 14) -> torch.Tensor:
    """(rows, features) -> (rows, 3, size, size)."""
    side = int(np.ceil(np.sqrt(x.shape[1])))
    grid = nn.functional.pad(x, (0, side**2 - x.shape[1])).view(-1, 1, side, side)
    image = nn.functional.interpolate(grid, size=max(size, side), mode="bilinear")
    return image.expand(-1, 3, -1, -1)


images = to_image(torch.from_numpy(data.X_train))

# %%
# Figure: Drawn as images, single flows and class averages differ from family to family.
names = flows.labels.value_counts().index[:7]
fig, axes = plt.subplots(2, len(names), figsize=(10, 3.3), subplot_kw={"xticks": [], "yticks": []})
for (top, bottom), name in zip(axes.T, names, strict=True):
    mine = images[data.y_train == name, 0]
    top.imshow(mine[0], vmin=0, vmax=1)
    shade = bottom.imshow(mine.mean(dim=0), vmin=0, vmax=1)
    top.set_title(plots.plain(name), fontsize=10)
axes[0, 0].set_ylabel("one flow")
axes[1, 0].set_ylabel("class average")
fig.colorbar(shade, ax=axes, label="scaled value", shrink=0.8)
plt.show()

# %% [markdown]
# The classes do look different. But keep in mind what these pictures are. In a photograph,
# neighbouring pixels show neighbouring things. Here, two pixels are neighbours because their
# columns happened to be one or seven places apart in a file.
#
# ## Convolution
#
# A linear layer has a separate weight for every input. A **convolution** has one small patch of
# weights, the **kernel** (no relation of a notebook's), and slides it across the image. At each
# position it multiplies the pixels under the kernel by the weights, and adds them up:
#
# $$
# \mathrm{out}[i, j] = \sum_{m} \sum_{n} \mathrm{image}[i + m,\, j + n] \; \mathrm{kernel}[m, n].
# $$
#
# The result is a new image, a **feature map**, that is high wherever the pixels resemble the
# kernel. Let us write it out with a kernel that responds where the values rise from left to right.
# **Guess first.** What will it make of a patch that is the same all over?

# %% [markdown] slide="Convolution"
# A **convolution** slides one small patch of weights, the **kernel**, across the image. At each
# position it multiplies and adds:
#
# {equation}
#
# The result is a **feature map**, high wherever the pixels resemble the kernel. **Max pooling**
# keeps the largest of each 2 × 2 block.

# %% tags=["nbval-check-output"]
image = images[0, 0]
kernel = torch.tensor([[-1.0, 0.0, 1.0]] * 3)

positions = range(len(image) - 2)  # where a 3 x 3 kernel fits
feature_map = torch.tensor(
    [[(image[i : i + 3, j : j + 3] * kernel).sum() for j in positions] for i in positions]
)
by_torch = nn.functional.conv2d(image[None, None], kernel[None, None])[0, 0]
assert torch.allclose(feature_map, by_torch, atol=1e-5), "Check the slices: the kernel is 3 x 3."
print(f"{tuple(image.shape)} became {tuple(feature_map.shape)}")

# %% [markdown]
# The map is a little smaller, because the kernel can't hang over the edge. **Padding** the image
# with a border of zeros prevents that. To shrink a map on purpose we use **max pooling**, which
# keeps the largest value of each 2 × 2 block.

# %%
pooled = nn.functional.max_pool2d(feature_map[None], 2).relu()[0]
stages = {"Image": image, "Kernel": kernel, "Feature map": feature_map, "Pooled, then ReLU": pooled}
fig, axes = plt.subplots(1, 4, figsize=(10, 2.7))
for ax, (title, values) in zip(axes, stages.items(), strict=True):
    shade = ax.imshow(values, cmap="RdBu_r", vmin=-2, vmax=2)
    ax.set(title=title, xlabel=f"{len(values)} × {len(values)}", xticks=[], yticks=[])
fig.colorbar(shade, ax=axes, label="value", shrink=0.8)
plt.show()
# Figure: The kernel marks where the image rises to the right, and pooling keeps a coarse record of
# it.

# %% [markdown]
# The feature map is red where the image's values rise towards the right, blue where they fall, and
# zero where they are level. Pooling and the ReLU keep a coarse record of where the red was.
#
# In a network the kernels are learnt, and a layer has many of them, each making one channel of its
# output. The original AlexNet has five such layers. The paper's **SmallAlexNet** has three.

# %%
# Figure: Each stage of SmallAlexNet halves the side of the picture, while the channels grow from 3
# to 32.
diagrams.small_alexnet()


# %%
def stage(inputs: int, outputs: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel_size=3, padding=1)
    return [convolution, nn.MaxPool2d(2, ceil_mode=True), nn.ReLU()]


torch.manual_seed(seed)
alexnet = nn.Sequential(*stage(3, 16), *stage(16, 32), *stage(32, 32), nn.AdaptiveAvgPool2d(2))
print("(channels, height, width):", *images[0].shape, "->", *alexnet(images[:1])[0].shape)

# %% [markdown]
# The picture gets smaller and deeper: fewer places, and more said about each. The last layer
# averages whatever is left down to 2 × 2, so that the network can take a table of any width.

# %% [markdown]
# ### Exercise 1: the size of a feature map
#
# A square image has `side` pixels a side. We add `padding` zeros on every edge, and slide a kernel
# across it in steps of `stride` pixels, stopping before it would hang over the edge. Return the
# side of the feature map.


# %% answer="output_side"
def output_side(side: int, kernel: int, padding: int, stride: int) -> int:
    ### BEGIN SOLUTION
    return (side + 2 * padding - kernel) // stride + 1
    ### END SOLUTION


# %% check="output_side"
lesson.check("mlp_as.output_side", output_side)

# %% [markdown]
# ## Selective-kernel attention
#
# How large should a kernel be? A small one sees fine detail and a large one sees context. A
# **selective-kernel** (SK) block declines to choose. It tries several sizes and lets each input
# decide how to blend them. Letting the input set the weights of a blend is what **attention**
# means. There are three steps.
#
# 1. *Split.* Run one convolution for each kernel size $k$. Each branch gives its own view $U_k$.
# 2. *Fuse.* Add the views and average over all positions, leaving one number a channel. Two small
#    linear layers turn this summary into a score $s_{kc}$ for each branch $k$ and channel $c$.
# 3. *Select.* Take a softmax of the scores *across the branches*, and blend:
#
# $$
# a_{kc} = \frac{e^{s_{kc}}}{\sum_l e^{s_{lc}}}, \qquad V_c = \sum_k a_{kc} \, U_{kc}.
# $$
#
# Each branch also contains **batch normalisation**, which rescales every channel to a steady mean
# and spread and so tends to speed up training. Remember that it is there.

# %% [markdown] slide="Selective-kernel (SK) attention"
# **Attention** lets the input set the weights of a blend. An SK block blends several sizes of
# kernel.
#
# - *Split.* Run one convolution for each size $k$, which gives a view $U_k$.
# - *Fuse.* Add the views, average over positions, and compute a score $s_{kc}$ for each branch $k$
#   and channel $c$.
# - *Select.* Blend the views by those scores.

# %% [markdown] slide="Selecting a blend"
# Take a softmax of the scores *across the branches*, and blend the views:
#
# {equation}
#
# Each branch also has **batch normalisation**, which tends to speed up training. Remember that it
# is there.

# %%
# Figure: The SK block runs two kernel sizes side by side, and lets the input weigh their views.
diagrams.sk_block()


# %% [markdown]
# ### Exercise 2: select
#
# Write the *select* step before you read ours. `views` has shape (rows, branches, channels, height,
# width), and `scores` has shape (rows, branches, channels). Return the blend, with shape (rows,
# channels, height, width).


# %% answer="blend"
def blend(views: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
    ### BEGIN SOLUTION
    return torch.einsum("nkc,nkchw->nchw", scores.softmax(dim=1), views)
    ### END SOLUTION


# %% check="blend"
lesson.check("mlp_as.blend", blend)

# %% [markdown]
# ### The block in code
#
# Here are all three steps together. The comments give each result's shape.


# %%
def branch(channels: int, kernel: int) -> nn.Module:
    convolution = nn.Conv2d(channels, channels, kernel, padding=kernel // 2)
    return nn.Sequential(convolution, nn.BatchNorm2d(channels), nn.ReLU())


class SK(nn.Module):
    def __init__(self, channels: int, kernels: tuple = (1, 3)) -> None:
        super().__init__()
        self.branches = nn.ModuleList(branch(channels, kernel) for kernel in kernels)
        self.squeeze = nn.Linear(channels, 32)
        self.score = nn.Linear(32, len(kernels) * channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        views = torch.stack([run(x) for run in self.branches], dim=1)  # rows, k, c, h, w
        summary = views.sum(dim=1).mean(dim=(2, 3))  # rows, c
        scores = self.score(self.squeeze(summary)).view(views.shape[:3])  # rows, k, c
        weights = scores.softmax(dim=1)
        return (weights[..., None, None] * views).sum(dim=1)  # rows, c, h, w


# %% [markdown]
# ## The whole network
#
# MLP-AS is these pieces in a row, followed by an MLP like that of lesson 2, which reads the
# flattened feature maps.

# %%
# Figure: MLP-AS draws a flow as an image, and passes it through SmallAlexNet, the SK block and an
# MLP.
diagrams.mlp_as(data.X_train.shape[1], flows.labels.nunique())

# %% [markdown]
# We copy our weights into the packaged network, to check that it computes the same thing.

# %% tags=["nbval-check-output"]
from idslab.models.mlp_as import MLPAS

sk, x = SK(32).eval(), torch.from_numpy(data.X_train[:64])
packaged = MLPAS(x.shape[1], flows.labels.nunique()).eval()
packaged.extract[1].load_state_dict(alexnet.state_dict())
packaged.attend.load_state_dict(sk.state_dict())

ours = packaged.dense(sk(alexnet(to_image(x))).flatten(start_dim=1))
assert torch.allclose(ours, packaged(x), atol=1e-5), "Undo any change to to_image, stage or SK."
print("The two networks agree.")

# %% [markdown]
# ## What did the attention choose?
#
# Now we train it, and look at the weights $a_{kc}$ on the validation rows. There are two branches,
# so one number tells the story: the weight on the 3 × 3 kernel. If the block is doing what its name
# promises, that number should depend on the flow.
#
# **Guess first.** Will a port scan get a different blend from a benign flow?


# %% [markdown] slide="Guess first"
# If the block does what its name promises, the weight on the 3 × 3 kernel should depend on the
# flow.
#
# **Will a port scan get a different blend from a benign flow?**


# %%
def network(variant: str, epochs: int, geometry: str = "class") -> idslab.MLPASClassifier:
    return idslab.MLPASClassifier(variant, geometry, epochs, learning_rate=learning_rate)


model = network("AS", n_epochs, lesson.by_size("class", "class", "paper"))
model.set_params(random_state=seed).fit(data.X_train, data.y_train)
on_3x3 = model.attention(data.X_validation)[:, 1]  # (rows, channels)
by_class = pd.DataFrame(on_3x3).groupby(data.y_validation).mean()

# %%
fig, ax = plt.subplots(figsize=(9, 1.2 + 0.3 * len(by_class)))
shade = ax.imshow(by_class[by_class.mean().sort_values().index], cmap="PuOr", vmin=0, vmax=1)
ax.set_aspect("auto")
ax.set_yticks(range(len(by_class)), by_class.index.map(plots.plain))
ax.set(title="The attention's choice, by class", xlabel="channel, sorted by its mean", xticks=[])
fig.colorbar(shade, label="weight on the 3 × 3 kernel")
plt.show()
# Figure: Most channels prefer the same kernel for every class of flow.

# %% [markdown]
# Purple means that the 3 × 3 kernel was preferred, and orange the 1 × 1. Read down a column to
# compare the classes. Most columns are one colour from top to bottom: those channels have settled
# on a kernel and use it for every kind of flow. Few, if any, change their blend much with the
# class. In this run most chose 1 × 1, perhaps because at this depth the map is only 2 × 2,
# and most of a 3 × 3 kernel lies on padding. The attention is mostly acting as a fixed switch.
# Whether the block *helps* is another question.
#
# ## The ablation
#
# To learn what a part contributes, remove it and train again. The paper compares a plain MLP with
# MLP-A (convolutions only), MLP-S (attention only) and MLP-AS. It doesn't describe MLP-S, so ours
# applies the SK block directly to the grid of features. The plain MLP has two hidden layers of 64
# units, and the others end in a wider one.
#
# We give all four the same number of epochs. But an epoch of the plain MLP is far cheaper than an
# epoch of MLP-AS, so we add a fifth contestant: the plain MLP with ten times the epochs. And since
# one split can mislead, we repeat everything on three. The next three cells take about half a
# minute in all.
#
# **Guess first.** Which of the five will have the best macro F1?

# %% [markdown] slide="Guess first"
# To learn what a part contributes, remove it and train again.
#
# - MLP-A has only the convolutions, and MLP-S only the attention.
# - They, MLP-AS and the plain MLP all get the same epochs.
# - A fifth contestant is the plain MLP with ten times the epochs.
#
# **Which will have the best macro F1?**

# %%
# Rows that differ only in a dropped column become twins, so `prepare` must choose the sides.
sides = [
    prepare(flows.features, flows.labels, "quantile", prune=True, validation=0.2, seed=s).sides
    for s in range(seed, seed + n_splits)
]


def measure(detector: idslab.Detector, rows: pd.DataFrame, truth: pd.Series) -> dict:
    return {"trained": detector.model_, "predicted": detector.predict(rows)}


def trial(variant: str, epochs: int = n_epochs) -> pd.DataFrame:
    """Train and test one variant, and return a row for each split."""
    detector = idslab.Detector(network(variant, epochs), "quantile", prune=True)
    return idslab.compare({variant: detector}, flows, sides, seed, measure=measure)


plain, long_plain = trial("MLP"), trial("MLP", 10 * n_epochs)  # neither part

# %%
convolutions, attention = trial("A"), trial("S")  # one part each

# %%
both = trial("AS")

contestants = {"MLP": plain, "MLP-A": convolutions, "MLP-S": attention, "MLP-AS": both}
contestants["MLP, 10 × epochs"] = long_plain
runs = pd.concat(contestants, names=["model", "split"])

# %% tags=["timings"]
work = [cost.network_cost(x.network_, x.n_features_in_) for x in runs["trained"]]
prices = runs[["training_seconds"]].join(pd.DataFrame(work, runs.index)[["parameters", "MACs"]])
prices = prices.groupby("model", sort=False).median()
prices.round(1).astype({"parameters": int, "MACs": int})

# %% [markdown] slide="What each contestant costs"
# A **MAC** is one multiplication and addition, counted for one flow. The long MLP still trains in
# less time than MLP-AS.
#
# {table}

# %% [markdown]
# A **MAC** is one multiplication and addition, and the column counts those needed for one flow. In
# a plain MLP each weight is used once, so MACs and parameters nearly agree. A convolution uses each
# weight at every position, so it does far more work than its size suggests. Note that the long MLP
# still trains in less time than MLP-AS.

# %%
truths = [flows.labels[each == TEST] for each in sides]
tables = {(name, k): scores.per_class(truths[k], x) for (name, k), x in runs["predicted"].items()}
f1 = pd.concat(tables)["f1"].unstack()  # a row for each model and split, a column for each class
by_split = f1.mean(axis=1).unstack(0)[list(contestants)]
without_rarest = f1.drop(columns=rarest, errors="ignore").mean(axis=1).unstack(0)[list(contestants)]

fig, axes = plt.subplots(1, 2, figsize=(10, 2.9), sharex=True, sharey=True)
plots.dots(by_split, "All classes", "macro F1: a dot a split, a bar at the median", axes[0])
plots.dots(without_rarest, f"Without {plots.plain(rarest)}", "macro F1", axes[1])
lesson.record({f"{name}_macro_f1": value for name, value in by_split.median().items()})
# Figure: MLP-AS is far ahead of the plain MLP at equal epochs, but their splits overlap once the
# plain MLP has trained for longer.

# %% [markdown]
# Start on the left. At equal epochs, MLP-AS is far ahead of the plain MLP, as the paper would lead
# us to expect. But the long MLP closes that gap, in less time. Its median is even a little higher
# here. The two models' dots overlap, though, and three splits can't rank them. The plain MLP wasn't
# incapable. It was unfinished.
#
# The paper found that the convolutions helped and that attention alone did not. We find nearly the
# reverse: MLP-A gains little or nothing, and our MLP-S does well with no AlexNet at all. That may
# be the attention, or it may be the batch normalisation that came with it, or the wider MLP behind
# it. An ablation that removes several things at once can't say which.
#
# Now look at the right, where one class is left out of the average. Most of the gap at equal epochs
# has gone, and the long MLP still has the best median. The next figure shows how little that one
# class can tell us.

# %%
# Figure: The rarest class has so few test rows that its intervals are very wide.
compared = {name: runs["predicted"][name, 0] for name in ["MLP", "MLP-AS", "MLP, 10 × epochs"]}
plots.recalls(truths[0], compared, "Recall by class, on the first split")

# %% [markdown]
# Infiltration has seven test rows, and its intervals are enormous. A single one of those rows moves
# the macro F1 by a point or two, as much as dozens of benign rows do. Macro F1 gives rare classes a
# voice, and with it their noise.

# %% [markdown]
# ### Exercise 3: macro F1 from a confusion matrix
#
# Papers often print a confusion matrix beside a score that hides the rare classes. `counts[i, j]`
# is the number of flows of class `i` that were predicted as class `j`. Return the macro F1. A class
# that is never predicted, or never predicted correctly, has an F1 of 0.


# %% answer="macro_f1"
def macro_f1_of(counts: np.ndarray) -> float:
    ### BEGIN SOLUTION
    # 2PR / (P + R) simplifies to 2 * hits / (true rows + predicted rows).
    return np.mean(2 * np.diag(counts) / (counts.sum(axis=0) + counts.sum(axis=1)))
    ### END SOLUTION


# %% check="macro_f1"
lesson.check("mlp_as.macro_f1", macro_f1_of)

# %% [markdown]
# ## Beside the paper
#
# The paper's own claim is about two other classes, the botnet and the port scan. It reports gains
# in F1 of 18.93% and 26.57%, which we read as points. Here are the median F1 scores of every class,
# and then our gains beside the paper's.

# %%
median_f1 = f1.groupby(level=0).median().loc[list(contestants)].T
median_f1.assign(**{"test rows": tables["MLP", 0]["rows"]}).round(3)

# %% [markdown] slide="Median F1 for each class"
# Most of the difference comes from Infiltration. Look at its test rows.
#
# {table: MLP; MLP-AS; MLP, 10 × epochs; test rows}

# %%
gains = {
    "the paper's gain in F1": published.MLP_AS_GAINS["f1"],
    "ours, equal epochs": median_f1["MLP-AS"] - median_f1["MLP"],
    "ours, against the long MLP": median_f1["MLP-AS"] - median_f1["MLP, 10 × epochs"],
}
lesson.beside_paper(pd.DataFrame(gains).dropna().round(3))

# %% [markdown] slide="Our gains beside the paper's"
# Our plain MLP leaves no room for such gains. The paper had all the data and a far larger network,
# so its gain may be real there.
#
# {table}

# %% [markdown]
# We see nothing like the paper's gains, for a simple reason: our plain MLP doesn't leave that much
# room. The set-ups differ, though. The paper used the full dataset, where the botnet is a far
# smaller share of the rows, and a network that is, by our reconstruction, over a hundred times as
# large. Our experiment can't rule out a real gain there. It does show what a convincing comparison
# would need: a plain rival that has been trained to the end.

# %% [markdown]
# ### Exercise 4: shuffle the pixels
#
# Suppose that you put the columns in a random order, the same for every flow, before drawing the
# images. What would happen to the plain MLP's score, and to that of MLP-AS? What would each
# possible result tell you about why the convolutions work? Write down your prediction, and test it
# if you have time.

# %% [markdown] answer="shuffle" points=3
# The plain MLP should not change beyond noise, since a linear layer treats all its inputs alike. If
# MLP-AS dropped clearly, the file's column order would hold structure that small kernels exploit,
# which is possible because related statistics sit side by side. If it stayed the same, the
# convolutions would be acting as extra layers of a general kind, and the "image" would be a
# metaphor. I expect little change. The test needs several orders and several splits, and scores
# without Infiltration, whose noise would hide the effect.

# %% [markdown]
# ## What we found
#
# - A convolution applies the same few weights everywhere. Attention lets the input set the weights
#   of a blend.
# - At equal epochs MLP-AS beats the plain MLP on macro F1. With no more time than MLP-AS takes, the
#   plain MLP does about as well.
# - Most of the gap at equal epochs comes from a class with seven test rows. Always ask for the
#   counts.
#
# In [lab 3](labs/lab03_attention.ipynb) you build the attention yourself, and test whether it
# helps.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** After ten epochs each, a large network beats a plain MLP. Which experiment should come
# next?
#
# - (a) None, since equal epochs make the comparison fair.
# - (b) Give the plain MLP as much time as the large one took.
# - (c) Enlarge the large network again, to see whether the gain grows.
#
# <details><summary>Show the answer</summary>
#
# **(b).** Epochs sound like a common unit, but one model's epoch can cost many times another's.
# Until the simple rival has been trained to the end, neither this gain nor a larger one says which
# design is better.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** A flow is drawn as a 7 × 7 image. Why are two of its pixels neighbours?
#
# - (a) Because of the order that their columns had in the file.
# - (b) Because their packets arrived one after the other.
# - (c) Because the network has learnt that they belong together.
#
# <details><summary>Show the answer</summary>
#
# **(a).** Each pixel is a feature of the whole flow, not a packet, and the grid is filled before
# any learning. In a photograph, nearness means something. Here it may or may not.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** One model leads another by four points of macro F1, over seven classes. The rarest has
# seven test rows. What do you ask for?
#
# - (a) Nothing more, since an average over classes removes the noise.
# - (b) The accuracy instead, since it gives a truer view of rare classes.
# - (c) The score of each class, with its count, on several splits.
#
# <details><summary>Show the answer</summary>
#
# **(c).** That class is a seventh of the average, so a few of its rows can make the whole lead.
# Averaging gives its noise a full vote. Accuracy is steadier only because it all but ignores the
# class.
#
# </details>

# %% [markdown]
# ## Sources
#
# - Zhao et al., "Research on intrusion detection model based on improved MLP algorithm", Scientific
#   Reports 15, 5159 (2025), doi:10.1038/s41598-025-89798-0. The companion notebook `papers/mlp_as`
#   follows it in full. The paper doesn't give its inner widths, SK settings or optimiser, so those
#   are ours.
# - Belarbi et al. 2022, arXiv:2207.02117, who prune and scale the columns in the same way, and
#   whose plain MLP gave ours its size. They have six classes, without Infiltration, so their scores
#   can't be set beside ours.
