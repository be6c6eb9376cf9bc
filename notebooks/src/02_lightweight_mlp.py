# %% [markdown]
# # 2. A lightweight MLP
#
# **How far do 14,000 parameters go?**
#
# A detector that guards a home router or a factory sensor can't be large. Our first paper argues
# that it needn't be: it reports over 98% accuracy on three datasets from a neural network of 55 to
# 90 kB. (From here on, *network* mostly means that kind.) In this lesson we write it, train it, and
# test the claim. By the end you will be able to
#
# - write a multilayer perceptron in PyTorch and count its parameters;
# - explain each line of a training step;
# - read learning curves, and look at what a hidden layer has learnt;
# - judge how much of a score is due to the network and how much to its inputs;
# - save a detector, and use it on flows that have no label.
#
# **You need** [lesson 1](01_dataset_cleaning.ipynb), matrix multiplication, and the idea of a
# derivative. **Time:** about 80 minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice
dataset = None  # another catalogue name, or the path of your own files
label = None  # the label column, if that is a table of your own
epochs = None  # passes over the training rows; None lets the size decide
learning_rate = 0.003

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
from idslab.evaluation import plots, published, scores

lesson = start(
    uses=["nsl-kdd", "cicids2017", "ciciot2023"],
    source=source,
    size=size,
    seed=seed,
    dataset=dataset,
    label=label,
    epochs=epochs,
    learning_rate=learning_rate,
    defaults={"learning_rate": 0.003},
    paper_time="5 minutes",
)

# %% [markdown]
# ## The data
#
# We start with the five classes of NSL-KDD that we met in lesson 0. To keep the lesson short we
# draw 50,000 of their flows, favouring the small classes. We prepare them as the paper does:
# min-max scaling, and a fifth of the rows held out for testing. We leave out the three text
# columns, for a reason that will appear when we count parameters.

# %% tags=["nbval-check-output"]
flows = lesson.load(lesson.datasets[0], classes="lightweight-mlp", class_rows=50_000)
text = "drop" if dataset is None else "onehot"  # other data keeps its text columns
data = prepare(flows.features, flows.labels, scaling="minmax", text=text, seed=seed)

classes, codes = np.unique(data.y_train, return_inverse=True)  # class names as 0, 1, 2, ...
n_features, n_classes = data.X_train.shape[1], len(classes)
print(f"{len(data.y_train):,} training rows, {n_features} features, {n_classes} classes")

# %% [markdown]
# ## The network
#
# The simplest classifier gives each class a score that is a weighted sum of the features, plus a
# constant called the **bias**. For a flow $x$, all the scores together are $Wx + b$. This is a
# **linear layer**, and the entries of $W$ and $b$ are its **parameters**.
#
# A weighted sum can say "the more connections, the more suspicious". It can't say "suspicious if
# the packets are *about* this size", because its verdict only ever rises or only ever falls with
# each feature. Stacking linear layers doesn't help, since a sum of sums is still a sum. We need a
# bend between them, and the simplest will do: $\mathrm{ReLU}(a) = \max(0, a)$. One weighted sum
# with its bend is a *unit*, and three units can already make a bump.

# %% [markdown] slide="Layers and bends"
# - A **linear layer** gives weighted sums of the features: $Wx + b$. The entries of $W$ and $b$ are
#   its **parameters**.
# - A sum can't say "suspicious if the packets are *about* this size".
# - Stacking linear layers doesn't help: a sum of sums is still a sum.
# - We need a bend between them: $\mathrm{ReLU}(a) = \max(0, a)$.

# %%
# Figure: Three ReLU units, added with the right weights, make a bump.
x = torch.linspace(0, 1, 200)
units = torch.relu(x[:, None] - torch.tensor([0.3, 0.5, 0.7]))  # (200, 3)
bump = units @ torch.tensor([1.0, -2.0, 1.0])

fig, (left, right) = plt.subplots(1, 2, figsize=(9, 2.8))
left.plot(x, units, label=["first", "second", "third"])
left.set(title="Three ReLU units", xlabel="a feature", ylabel="output")
left.legend()
right.plot(x, bump, color="black")
right.set(title="first − 2 × second + third", xlabel="a feature", ylabel="output")
plt.show()

# %% [markdown]
# With enough bumps we can approximate any shape we like. A **multilayer perceptron** (MLP) is just
# that: linear layers with bends between them. The paper's has two **hidden layers** between its
# inputs and its outputs, of 128 and 64 units:
#
# $$
# h = \mathrm{ReLU}(W_1 x + b_1), \qquad z = \mathrm{ReLU}(W_2 h + b_2), \qquad o = W_3 z + b_3.
# $$
#
# The 64 numbers in $z$ are called the flow's **embedding**, and the class scores $o$ are called
# **logits**. Think of the network as two parts: one that describes the flow in 64 numbers of its
# own choosing, and a linear classifier that reads the description.

# %% [markdown] slide="The multilayer perceptron"
# A **multilayer perceptron** (MLP) is linear layers with bends between them. The paper's has two
# **hidden layers**, of 128 and 64 units:
#
# {equation}
#
# The 64 numbers in $z$ are the flow's **embedding**, and the class scores $o$ are its **logits**.

# %%
# Figure: The MLP passes a flow through two hidden layers to one logit for each class.
diagrams.mlp([n_features, 128, 64, n_classes])


# %%
class MLP(nn.Module):
    def __init__(self, n_features: int, n_classes: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(
            nn.Linear(n_features, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()
        )
        self.classify = nn.Linear(64, n_classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """(rows, n_features) -> logits (rows, n_classes)."""
        return self.classify(self.embed(x))


# %% tags=["nbval-check-output"]
def new_network() -> MLP:
    """Return an untrained network, with the same random parameters every time."""
    torch.manual_seed(seed)
    return MLP(n_features, n_classes)


for name, parameter in new_network().named_parameters():
    print(f"{name:16} {str(tuple(parameter.shape)):10} {parameter.numel():6,}")
print(f"{'total':27} {sum(p.numel() for p in new_network().parameters()):6,}")

# %% [markdown] slide="Counting the parameters"
# With NSL-KDD's 38 numeric columns, we get the paper's count.
#
# {printed}

# %% [markdown]
# The paper reports 13,573 parameters for NSL-KDD, and that is what 38 inputs give. Its text says
# that the three text columns were one-hot encoded, but that would make over 120 inputs and nearly
# twice the parameters. We follow the count. A parameter count is a useful check on any paper,
# because it pins down a network's shape more exactly than prose does.

# %% [markdown]
# ### Exercise 1: count the parameters
#
# `widths` lists the sizes of an MLP from its inputs to its outputs, such as `[38, 128, 64, 5]`.
# Return its number of parameters. Then use your function as a detective would. For CICIDS2017 the
# paper reports 22,827 parameters, with 7 classes and presumably 78 inputs. Does that fit hidden
# layers of 128 and 64?


# %% answer="count_parameters"
def count_parameters(widths: list[int]) -> int:
    ### BEGIN SOLUTION
    # [78, 128, 64, 7] gives 18,823. The paper's count fits a first layer of 156 units.
    return sum((inputs + 1) * outputs for inputs, outputs in zip(widths, widths[1:], strict=False))
    ### END SOLUTION


# %% check="count_parameters"
lesson.check("mlp.count_parameters", count_parameters)

# %% [markdown]
# ## How wrong is it?
#
# A new network has random parameters. To improve them we need a number that says how wrong it is.
# First the **softmax** turns the logits into probabilities, by making them positive and then making
# them sum to one. Then the **cross-entropy loss** looks at the probability given to the true class
# $y$:
#
# $$
# p_c = \frac{e^{o_c}}{\sum_k e^{o_k}}, \qquad L = -\log p_y.
# $$
#
# The loss is near zero when the network is sure and right, and large when it is sure and wrong. We
# average it over a **batch** of 128 flows.

# %% [markdown] slide="How wrong is it?"
# The **softmax** turns logits into probabilities. The **cross-entropy loss** looks at the one given
# to the true class $y$:
#
# {equation}
#
# It is near zero when the network is sure and right, and large when it is sure and wrong.

# %%
X, y = torch.from_numpy(data.X_train), torch.from_numpy(codes)
some = np.random.default_rng(seed).permutation(len(y))[:128]
X_batch, y_batch = X[some], y[some]

logits = new_network()(X_batch)
probabilities = logits.exp() / logits.exp().sum(dim=1, keepdim=True)
by_hand = -probabilities[torch.arange(len(some)), y_batch].log().mean()

cross_entropy = nn.functional.cross_entropy  # PyTorch's own, which we use from now on
assert torch.isclose(by_hand, cross_entropy(logits, y_batch)), "Check the two formulas above."
print(f"loss {by_hand.item():.3f}; equal probabilities would give {np.log(n_classes):.3f}")

# %% [markdown]
# An untrained network spreads its probability almost evenly, so its loss is close to the log of the
# number of classes. That makes a good first test of any training code.

# %% [markdown]
# ### Exercise 2: a softmax that doesn't overflow
#
# Our softmax fails when a logit is large: `np.exp(1000)` is infinite. Write one in NumPy that works
# for logits of any size, with shape (rows, classes). What happens to the formula if you subtract
# the same number from all the logits of a row?


# %% answer="softmax"
def softmax(logits: np.ndarray) -> np.ndarray:
    ### BEGIN SOLUTION
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)
    ### END SOLUTION


# %% check="softmax"
lesson.check("mlp.softmax", softmax)

# %% [markdown]
# ## A step downhill
#
# The **gradient** lists, for each parameter, how fast the loss would rise if we increased it.
# PyTorch finds all 13,573 of these slopes in one backward pass through the network, by the chain
# rule. **Gradient descent** then moves every parameter $w$ a little way downhill:
#
# $$
# w \leftarrow w - \eta \, \frac{\partial L}{\partial w},
# $$
#
# where $\eta$ is the **learning rate**.

# %% [markdown] slide="Gradient descent"
# The **gradient** says how fast the loss would rise with each parameter. **Gradient descent** moves
# every parameter $w$ a little way downhill:
#
# {equation}
#
# where $\eta$ is the **learning rate**.

# %%
network = new_network()
before = cross_entropy(network(X_batch), y_batch)
before.backward()  # fills in each parameter's .grad
with torch.no_grad():  # the update itself is not something to differentiate
    for parameter in network.parameters():
        parameter -= 0.5 * parameter.grad
after = cross_entropy(network(X_batch), y_batch)
print(f"loss on this batch: {before.item():.3f} before the step, {after.item():.3f} after")

# %% [markdown]
# The loss has fallen. If a step of 0.5 helps, would one of 50 help more? Change the number and see,
# and then put it back.
#
# Training is this step, repeated with a new batch each time. One pass through all the training rows
# is an **epoch**. The rule that turns gradients into steps is the *optimiser*. The paper's is
# **AdamW**, a refinement of gradient descent that averages recent gradients, gives each parameter a
# step size of its own, and shrinks the weights very slightly (*weight decay*). The loop keeps its
# shape.
#
# In a program of your own, make the optimiser with `torch.optim.AdamW(network.parameters(), lr)`.
# Here we use the kit's `adamw`, which takes exactly the same steps and needs less memory.

# %%
from idslab.models.training import adamw


def first_epoch(network: nn.Module) -> list[float]:
    """Train a new network for one epoch, and return the loss of each step."""
    optimiser, losses = adamw(network, learning_rate), []
    for batch in torch.randperm(len(y)).split(128):  # every row once, in a random order
        loss = cross_entropy(network(X[batch]), y[batch])  # how wrong are we?
        optimiser.zero_grad()  # forget the last batch's gradient
        loss.backward()  # find this one's
        optimiser.step()  # move downhill
        losses.append(loss.item())
    return losses


# %% [markdown] slide="The training loop"
# {code: loss = cross ... optimiser.step}
#
# Each step uses a **batch** of 128 flows. One pass through all the rows is an **epoch**.

# %%
# Figure: The loss falls steeply in the first hundred steps, and is ragged after that.
ours = new_network()
losses = first_epoch(ours)

fig, ax = plt.subplots()
ax.semilogy(losses, ".-", ms=2, lw=0.8)
ax.set(title="The first epoch", xlabel="step", ylabel="loss on the batch (log scale)")
plt.show()

# %% [markdown]
# Most of the fall comes in the first hundred steps. After that the curve is ragged, because each
# batch is a different sample: one with a few hard flows has many times the loss of one without.
#
# ## The packaged version
#
# `idslab` has the same network, and the same loop in a function called `train`. It takes any module
# and any loss, and trains every PyTorch model in this course. From the same seed, it should arrive
# at our parameters.

# %% tags=["nbval-check-output"]
from idslab.models.mlp import LightweightMLP
from idslab.models.training import train

torch.manual_seed(seed)
packaged = LightweightMLP(n_features, n_classes)
train(packaged, cross_entropy, X, y, epochs=1, optimiser=adamw(packaged, learning_rate))

for theirs, mine in zip(packaged.parameters(), ours.parameters(), strict=True):
    assert torch.allclose(theirs, mine, atol=1e-4), "Undo any change to MLP or to first_epoch."
print("After a whole epoch, the parameters agree.")

# %% [markdown]
# From here on we use `LightweightMLPClassifier`, which wraps the network and the loop in
# scikit-learn's `fit` and `predict`. The paper trains for 100 epochs. To save time we stop sooner
# on a large dataset, once about 600,000 rows have gone by.


# %%
def mlp(rows: int, hidden: tuple = (128, 64)) -> idslab.LightweightMLPClassifier:
    """Return an untrained MLP, with its epochs fixed in advance from the number of rows."""
    enough = min(100, max(1, 800_000 // rows))  # a fifth of them are test rows
    passes = epochs or lesson.by_size(20, enough, 100)
    return idslab.LightweightMLPClassifier(hidden, passes, learning_rate=learning_rate)


model = mlp(len(flows)).set_params(random_state=seed)
model.fit(data.X_train, data.y_train, monitor=(data.X_test, data.y_test))
print(f"Trained for {model.epochs} epochs.")

# %%
# Figure: Loss and accuracy improve together on the training rows and on the test rows.
history = pd.DataFrame(model.history_).rename(index=lambda epoch: epoch + 1)
fig, axes = plt.subplots(1, 2, figsize=(9, 3))
for ax, score in zip(axes, ["loss", "accuracy"], strict=True):
    ax.plot(history[score], "o-", ms=3, label="training rows")
    ax.plot(history[f"monitor_{score}"], "s--", ms=3, label="test rows")
    ax.set(title=f"{score.capitalize()} by epoch", xlabel="epoch", ylabel=score)
axes[0].legend()
plt.show()

# %% [markdown]
# These are **learning curves**. We only watch the test rows here: to pick the best epoch from this
# plot would be a leak. The training curve starts worse because it is an average over the epoch,
# while the test rows are scored at its end. If the network were memorising its training rows, which
# is called **overfitting**, the test loss would climb steadily while the training loss kept
# falling. Here it only moves up and down a little.

# %%
# Figure: Nearly all test rows lie on the diagonal, in the small classes too.
predicted = model.predict(data.X_test)
plots.confusion(data.y_test, predicted, "The lightweight MLP, on the test rows")
lesson.record(scores.summary(data.y_test, predicted))

# %%
scores.per_class(data.y_test, predicted).round(3)

# %% [markdown]
# The tree of lesson 0 left the small classes behind. The network finds over nine in ten of every
# class, and most of its remaining errors are between normal traffic and an attack. Here the
# commonest is a normal flow taken for smurf, which lowers that class's precision. One attack is
# rarely taken for another.
#
# ## What has it learnt?
#
# The last layer can only take weighted sums of the embedding, so the hidden layers must lay the
# classes out for it. Let us look. We draw the 64 numbers for 40 test flows of each class, and put
# side by side the units that favour the same class.

# %%
# Figure: Most classes light up their own group of embedding units, and some units stay silent.
shown = pd.Series(data.y_test).groupby(data.y_test).head(40).sort_values()
embedding = pd.DataFrame(model.embed(data.X_test[shown.index]))
embedding /= embedding.max().clip(lower=1e-9)  # each unit's largest value becomes 1
favourite = embedding.groupby(shown.to_numpy()).mean().idxmax()
order = favourite.where(embedding.max() > 0).sort_values().index  # silent units go last

fig, ax = plt.subplots(figsize=(8, 4))
shade = ax.imshow(embedding[order], aspect="auto", cmap="Blues", interpolation="nearest")
sizes = shown.value_counts(sort=False)
ax.hlines(sizes.cumsum()[:-1] - 0.5, -0.5, 63.5, color="black", lw=0.7)
ax.set_yticks(sizes.cumsum() - sizes / 2, sizes.index.map(plots.plain))
ax.set(title="The embedding: a row for each flow", xlabel="unit, sorted", ylabel="true class")
fig.colorbar(shade, label="share of the unit's largest value")
plt.show()

# %% [markdown]
# Nobody told the units what to detect, yet the classes light up different groups of them, and a
# class may also be known by what stays off. The last layer has little left to do but add up the
# right group. Notice also the blank columns on the right: units that are silent for every one of
# these flows. The network has room to spare.

# %% [markdown]
# ### Exercise 3: the missing ReLU
#
# A silent unit is the work of a ReLU. The paper's text puts one on the embedding, but its equation
# has none: $z = W_2 h + b_2$. Show that the last two layers would then be one. Return `W` and `b`
# such that $Wh + b = W_3 (W_2 h + b_2) + b_3$ for every $h$.


# %% answer="fold"
def fold(W2: np.ndarray, b2: np.ndarray, W3: np.ndarray, b3: np.ndarray) -> tuple:
    ### BEGIN SOLUTION
    return W3 @ W2, W3 @ b2 + b3
    ### END SOLUTION


# %% check="fold"
lesson.check("mlp.fold", fold)

# %% [markdown]
# ## Does it need 14,000?
#
# A good score shows that this many parameters are enough. It doesn't show that they are needed. Let
# us shrink the network, keeping its two hidden layers, and try each size on three different splits.
#
# Each split needs its own scaler, so it is time to tie the two together. A **`Detector`** holds a
# model and all the preparation in front of it, and is given the raw table. `idslab.compare` trains
# and tests some detectors on several splits. Lesson 5 shows what is inside it.
#
# This experiment is our own, so we need not keep the paper's batches of 128. Larger batches make an
# epoch faster. They also make fewer steps, so we raise the learning rate to make each step longer.
#
# **Guess first.** How few parameters will still get 99% right: ten thousand, a thousand, or fewer?

# %% [markdown] slide="Guess first"
# A good score shows that 14,000 parameters are enough. It doesn't show that they are needed.
#
# **How small can the network be, and still get 99% right?**


# %%
def fast_detector(hidden: tuple) -> idslab.Detector:
    batch = int(np.clip(len(flows) // 50, 128, 512))  # a small table keeps its small batches
    rate = learning_rate * batch / 128
    network = mlp(len(flows), hidden).set_params(batch_size=batch, learning_rate=rate)
    return idslab.Detector(network, "minmax", text)


sweep = idslab.compare(
    {str(hidden): fast_detector(hidden) for hidden in [(4, 4), (8, 8), (32, 16), (128, 64)]},
    flows,
    splits=lesson.by_size(1, 3, 3),
    seed=seed,
    measure=lambda detector, *_: {"parameters": detector.model_.n_parameters_},
)

# %%
fig, ax = plt.subplots()
errors = 100 * (1 - sweep["accuracy"])
ax.semilogx(errors.groupby(sweep["parameters"]).median(), label="median")
ax.plot(sweep["parameters"], errors, "o", color=plots.BLUE, alpha=0.5, label="one split")
ax.set(title="Errors against size", xlabel="parameters (log scale)", ylabel="test rows wrong (%)")
ax.set_ylim(bottom=0)
ax.legend()
plt.show()
# Figure: Errors fall quickly with size at first, and hardly at all beyond a few thousand
# parameters.

# %% [markdown]
# A network with a few hundred parameters already gets about 99% right, and one with about 2,000
# comes very close to the full size. So the score says as much about NSL-KDD as about the network:
# these five classes are easy to separate. Lesson 7 takes advantage of that.

# %% [markdown]
# ### Exercise 4: is it the bends?
#
# We claimed that a linear classifier is not enough, but we never tried one. Design the experiment.
# Which model, scores and splits would you use, and what result would convince you that the hidden
# layers earn their place? If you have time, run it:
# `LightweightMLPClassifier(hidden=(64,), embedding_relu=False)` has no bend at all.

# %% [markdown] answer="bends" points=3
# Train the network without bends on the same splits, with the same scaling and epochs as the MLP,
# so that only the ReLUs differ. Compare macro F1 and the recall of the three small classes, since
# accuracy is dominated by the two large ones. Use at least three splits. The hidden layers earn
# their place if the MLP is ahead on every split by clearly more than the scores vary between
# splits. Repeat with quantile scaling: it is itself a bend in every feature, and may give a linear
# model much of the gain.

# %% [markdown]
# ## Newer traffic
#
# The paper uses two more datasets. We train the same network on our samples of them, once with the
# paper's min-max scaling and once with the quantile scaling of lesson 1.
#
# **Guess first.** The network is the same. How many points of accuracy can the scaling alone be
# worth?

# %% [markdown] slide="Guess first"
# We train the same network on two newer datasets, with the paper's min-max scaling and with
# quantile scaling.
#
# **How many points of accuracy can the scaling alone be worth?**

# %%
tables = {}
for what in lesson.datasets:
    other = flows if what == lesson.datasets[0] else lesson.load(what, classes="lightweight-mlp")
    both = {how: idslab.Detector(mlp(len(other)), how, text) for how in ["minmax", "quantile"]}
    tables[lesson.title(what)] = idslab.compare(both, other, 1, seed).set_index("detector")
results = pd.concat(tables).rename_axis([None, None])[["accuracy", "macro_f1", "weighted_f1"]]
results.round(3)

# %%
accuracy = results["accuracy"].unstack(sort=False)
papers = published.LIGHTWEIGHT_MLP["accuracy"].rename(lesson.title)
lesson.beside_paper(accuracy.add_prefix("ours, ").assign(**{"the paper's": papers}).round(4))
lesson.record({f"{title}_{how}_accuracy": x for (title, how), x in results["accuracy"].items()})

# %% [markdown] slide="Our accuracy beside the paper's"
# The paper uses min-max scaling, and appears to have far more rows. Lesson 6 finds where the gain
# on CICIoT2023 comes from.
#
# {table}

# %% [markdown]
# With the paper's scaling we match its accuracy on NSL-KDD, fall about three percentage points
# short on CICIDS2017, and more than ten short on CICIoT2023. That doesn't show the paper to be
# wrong. Its training times suggest far more rows than our samples have, and our CICIDS2017 sample
# is rich in the hardest classes.
#
# Now look at the quantile column. On CICIDS2017 the scaling makes little difference to accuracy,
# though it adds several points of macro F1. On CICIoT2023, without any change to the network,
# quantile scaling is worth over ten points, and just about closes the gap. Before you enlarge a
# model, look at what it is being fed. And keep a little suspicion for a gain so large: lesson 6
# finds out where it comes from.
#
# ## A detector to keep
#
# Our network is of no use without its scaler, its list of columns and the names of its classes.
# Give it the same columns in another order, and it will be confidently wrong. A `Detector` holds
# all of these, so it is the thing to save. We train one more, and write it to a file.

# %% [markdown] slide="A detector to keep"
# A network is of no use without its scaler, its list of columns and the names of its classes.
#
# Give it the same columns in another order, and it will be confidently wrong.
#
# A `Detector` holds all of these, so it is the thing to save.

# %%
from pathlib import Path
from tempfile import mkdtemp

folder = Path(mkdtemp())  # to keep the files, use Path(".") instead
is_test = data.sides == TEST

trained = fast_detector((128, 64)).set_params(model__random_state=seed)
trained.fit(flows.features[~is_test], flows.labels[~is_test]).save(folder / "ids.detector")
print(f"ids.detector: {(folder / 'ids.detector').stat().st_size / 1000:.0f} kB")

# %% [markdown]
# Now imagine next week. A colleague sends a file of flows with no labels, its columns in another
# order and its names in capitals. We play that colleague with our test rows. `idslab.read` gives
# every row of a file as it is, and the saved detector finds the columns that it needs.

# %%
flows.features[is_test].iloc[:, ::-1].rename(columns=str.upper).to_csv(
    folder / "new.csv", index=False
)

detector = idslab.Detector.load(folder / "ids.detector")
verdicts, alarm_scores = detector.predict_with_scores(idslab.read(folder / "new.csv"))

same = verdicts == trained.predict(flows.features[is_test])
assert same.all(), "The file is from another detector. Run the cell above again."
by_class = pd.Series(alarm_scores).groupby(verdicts)
by_class.agg(flows="size", lowest_score="min", median_score="median").round(3)

# %% [markdown]
# The answers are those of the detector that we trained, row for row. Each comes with a **score**,
# the probability that the flow is an attack of any kind, so that an analyst can start with the
# worst. The file holds only names and numbers, and opening it runs no code. The same two steps work
# in a terminal:
#
# ```sh
# idslab train nsl-kdd --out ids.detector
# idslab detect ids.detector new.csv --out alarms.csv
# ```

# %% [markdown]
# ## What we found
#
# - An MLP is linear layers with bends between them, trained by repeating one small step downhill.
# - On NSL-KDD, 13,573 parameters reach the paper's accuracy, and far fewer come close.
# - With the paper's scaling, it falls short of the paper on our samples of newer traffic. On one of
#   them, the choice of scaling is worth over ten points.
# - What you keep is the detector: the network together with everything that prepares its inputs.
#
# In [lab 2](labs/lab02_first_detector.ipynb) you write and train a detector of your own.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** You take every ReLU out of the MLP, and add ten more linear layers. What can the new
# network express?
#
# - (a) More than before, since it has more parameters.
# - (b) The same as before, but it takes longer to train.
# - (c) No more than a single linear layer can express.
#
# <details><summary>Show the answer</summary>
#
# **(c).** A weighted sum of weighted sums is a weighted sum. Extra layers bring parameters, and so
# look like power, but without a bend between them they all fold into one.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** You pick the epoch at which the test loss was lowest, and report the test score of that
# epoch. What is wrong?
#
# - (a) The test rows made a choice, so the score tends to be too good.
# - (b) Nothing, since no gradient was ever computed from the test rows.
# - (c) The lowest training loss would have been the better guide.
#
# <details><summary>Show the answer</summary>
#
# **(a).** Picking is a way of learning too, with or without a gradient, and it belongs to
# validation rows. The training loss is no guide, since it goes on falling while a network overfits.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** A network of 13,573 parameters is over 99% accurate on five classes of NSL-KDD. What does
# that show?
#
# - (a) That the problem needs about that many parameters.
# - (b) That so many are enough for these classes of this dataset.
# - (c) That it will be about as accurate on newer traffic.
#
# <details><summary>Show the answer</summary>
#
# **(b).** Enough is not the same as needed: far smaller networks came close. And a score belongs to
# the data as much as to the network. With the same layers and scaling, we did worse on both newer
# datasets.
#
# </details>

# %% [markdown]
# ## Sources
#
# - "Lightweight MLP-Based Feature Extraction with Linear Classifier for Intrusion Detection System
#   in Internet of Things", Electronics 15(8), 1604 (2026), doi:10.3390/electronics15081604. The
#   companion notebook `papers/lightweight_mlp` follows it in full.
