# %% [markdown]
# # 7. On the device
#
# **Will it fit on a sensor?**
#
# The paper of lesson 2 calls its network lightweight, and leaves making it lighter still to future
# work. Let us do that work. We imagine a sensor built on a cheap microcontroller, with no Python,
# no operating system, and 8 kB to spare for our weights. We may give up half a point of accuracy.
# By the end you will be able to
#
# - prune a network, and say why that saves less than it seems to;
# - distil a large network into a small one;
# - run a network in 8-bit integers;
# - export it as C, and prove that the C gives the same answers;
# - do the same for a whole detector, with `idslab export`.
#
# **You need** [lesson 2](02_lightweight_mlp.ipynb). You don't need to know C. **Time:** about 80
# minutes.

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
import torch

import idslab
from idslab.course.lesson import start
from idslab.data.prepare import TEST, TRAIN, VALIDATION, prepare
from idslab.evaluation import cost, plots

lesson = start(
    uses=["nsl-kdd"],
    source=source,
    size=size,
    seed=seed,
    dataset=dataset,
    label=label,
    paper_time="5 minutes",
)

# %% [markdown]
# ## The starting point
#
# We train the network of lesson 2 again. This time we have choices to make, so we keep validation
# rows to make them with. The test rows wait until everything is settled.
#
# We shall train over a dozen networks, so on a large table we take fewer and larger steps than the
# paper does. `anneal` lowers the learning rate steadily, so that the network settles at the end.

# %% tags=["nbval-check-output"]
flows = lesson.load(lesson.datasets[0], classes="lightweight-mlp")
# Text and gaps wait for the last section.
numbers = flows.features.select_dtypes("number").fillna(0)
data = prepare(numbers, flows.labels, validation=0.15, seed=seed)
epochs = lesson.by_size(40, max(15, min(100, 1_000_000 // len(flows))), 100)  # fewer rows need more
full = idslab.LightweightMLPClassifier(epochs=epochs, device="cpu", random_state=seed)
if size == "class" and len(flows) > 100_000:
    full.set_params(epochs=8, batch_size=512, learning_rate=0.02, anneal=True)
full.fit(data.X_train, data.y_train)
print(f"{full.n_parameters_:,} parameters of 4 bytes each: {4 * full.n_parameters_ / 1000:.1f} kB")

# %% [markdown]
# That is almost seven times our budget. The size is the number of weights times the bytes in each,
# so there are two ways down: fewer weights, or smaller ones. We try two methods for the first and
# one for the second.
#
# ## Pruning
#
# A weight near zero adds almost nothing to its sum. **Pruning** sets the smallest weights to
# exactly zero, so that we need not store them. Here are the weights that we have.

# %% [markdown] slide="Two ways down"
# Lesson 2's network takes about 54 kB, and our budget is 8 kB. We need fewer weights, or smaller
# ones.
#
# - **Pruning** sets the smallest weights to exactly zero.
# - **Distillation** teaches a smaller network to imitate the full one.
# - **Quantisation** stores each weight in one byte instead of four.

# %%
# Figure: Most weights of the full network lie in a narrow band around zero.
weights = torch.cat([layer.weight.detach().flatten() for layer in full.network_.linear])
cut = weights.abs().quantile(0.8).item()

fig, ax = plt.subplots()
ax.hist(weights, 150, log=True)
ax.axvspan(-cut, cut, color=plots.ORANGE, alpha=0.35, label="the smallest 80%")
ax.set(title="The weights of the full network", xlabel="weight", ylabel="count (log scale)")
ax.legend()
plt.show()

# %% [markdown]
# Most are small, and a few are many times larger. Cutting is simple: pick a threshold, and zero
# everything below it in every layer.

# %%
from copy import deepcopy


def cut_smallest(share: float) -> idslab.LightweightMLPClassifier:
    model, threshold = deepcopy(full), weights.abs().quantile(share)
    for layer in model.network_.linear:
        layer.weight.data[layer.weight.abs() < threshold] = 0
    return model


def errors(model: idslab.LightweightMLPClassifier) -> float:
    """Return the percentage of validation rows that a model gets wrong."""
    return 100 * np.mean(model.predict(data.X_validation) != data.y_validation)


# %% [markdown]
# Many small weights can add up to something, so the cut does damage. The remedy is to train a
# little more with the zeros held in place, letting the survivors take over. The package's `prune`
# makes the same cut and then retrains for two epochs.
#
# **Guess first.** With that retraining, what share of the weights can go before the errors double?

# %% [markdown] slide="Guess first"
# We zero the smallest weights, and then train a little more with the zeros held in place.
#
# **What share of the weights can go before the errors double?**

# %%
from idslab.models.compress import distil, prune

shares = [0.5, 0.7, 0.8, 0.9, 0.95]
pruned = {share: prune(full, share, data.X_train, data.y_train) for share in shares}
by_us, by_package = cut_smallest(0.8).network_.linear[0], pruned[0.8].network_.linear[0]
assert torch.equal(by_us.weight == 0, by_package.weight == 0), "Undo any change to cut_smallest."

# %%
fig, ax = plt.subplots()
ax.semilogy(shares, [errors(cut_smallest(share)) for share in shares], "o-", label="cut")
ax.semilogy(shares, [errors(pruned[share]) for share in shares], "s-", label="cut, then retrained")
ax.axhline(errors(full), color=plots.GREY, ls="--", label="the full network")
ax.set(title="Pruning", xlabel="share of weights removed", ylabel="validation rows wrong (%)")
ax.legend()
plt.show()
# Figure: Cutting most of the weights does great damage, and retraining repairs nearly all of it.

# %% [markdown]
# With retraining, nine weights in ten can go at little cost. But a zero saves nothing by itself. It
# still takes four bytes, and the processor still multiplies by it. To gain, we must store only the
# survivors, each with its position, and write special code to use them. At four bytes for a weight
# and two for its position, removing 90% leaves us just over budget.

# %% [markdown] slide="A zero saves nothing by itself"
# With retraining, nine weights in ten can go. But a zero still takes four bytes, and the processor
# still multiplies by it.
#
# To gain, we must store each survivor with its position, and write special code. Removing 90% then
# leaves us just over budget.

# %% [markdown]
# ### Exercise 1: prune a matrix
#
# Return a copy of the NumPy matrix `W` in which the given share of the weights, those nearest to
# zero in the whole matrix, are zero. `share` is above 0 and below 1. Leave `W` as it is.


# %% answer="prune"
def prune_matrix(W: np.ndarray, share: float) -> np.ndarray:
    ### BEGIN SOLUTION
    return np.where(np.abs(W) < np.quantile(np.abs(W), share), 0, W)
    ### END SOLUTION


# %% check="prune"
lesson.check("device.prune", prune_matrix)

# %% [markdown]
# ## Distillation
#
# A network that is simply smaller needs no special code. We could train one on the labels, but we
# have something richer: the full network. In **distillation** it becomes a *teacher*, and a small
# *student* learns to imitate its probabilities.
#
# A label says "this is a smurf". The teacher can add "and it looks a little like normal traffic,
# and nothing like a scan". Those hints are in probabilities too small to matter in the loss, so we
# first soften them, by dividing the logits $o$ by a **temperature** $T$:
#
# $$
# t = \mathrm{softmax}(o / T), \qquad L = -\sum_c t_c \log p_c,
# $$
#
# where $p$ holds the student's probabilities. With a one-hot target $t$, this is the cross-entropy
# of lesson 2.

# %% [markdown] slide="Distillation"
# A small *student* learns the probabilities of a *teacher*. We soften them first, by dividing the
# logits $o$ by a **temperature** $T$:
#
# {equation}
#
# where $p$ holds the student's probabilities.

# %%
# Figure: A higher temperature keeps the order of the teacher's probabilities, and brings out the
# runners-up.
rarest = flows.labels.value_counts().index[-1]
with torch.no_grad():
    logits = full.network_(torch.from_numpy(data.X_train[data.y_train == rarest][:1]))[0]

fig, axes = plt.subplots(1, 3, figsize=(9.5, 1.3 + 0.22 * len(logits)), sharey=True)
for ax, temperature in zip(axes, [1, 2, 8], strict=True):
    soft = torch.softmax(logits / temperature, dim=0)
    inks = [plots.colour(name) for name in full.classes_]
    bars = ax.barh(list(map(plots.plain, full.classes_)), soft, color=inks)
    ax.bar_label(bars, fmt="{:.3f}", padding=2)
    ax.set_title(f"One {plots.plain(rarest)} flow at T = {temperature}")
    ax.set(xlabel="the teacher's probability", xlim=(0, 1.25), xticks=[0, 0.5, 1])

# %% [markdown]
# A higher temperature keeps the order of the classes and brings out the runners-up. Distillation is
# then the training loop of lesson 2 with other targets. PyTorch's cross-entropy takes probabilities
# as readily as labels, so the whole method is a few lines. The student learns to give the
# *softened* probabilities, so at the end we multiply its logits by $T$ again.


# %% tags=["nbval-check-output"]
from idslab.models.mlp import LightweightMLP
from idslab.models.training import adamw, train


def distil_by_hand(hidden: tuple, X: torch.Tensor, epochs: int, T: float) -> LightweightMLP:
    with torch.no_grad():
        targets = torch.softmax(full.network_(X) / T, dim=1)  # no label is used
    torch.manual_seed(seed)
    student = LightweightMLP(X.shape[1], targets.shape[1], hidden)
    loss, optimiser = torch.nn.functional.cross_entropy, adamw(student, full.learning_rate)
    train(student, loss, X, targets, epochs, full.batch_size, optimiser, anneal=full.anneal)
    for parameter in student.classify.parameters():
        parameter.data *= T
    return student


X = torch.from_numpy(data.X_train[:2000])
taught = distil(full, (8, 8), X.numpy(), epochs=2, temperature=2).network_
assert torch.allclose(distil_by_hand((8, 8), X, 2, T=2)(X), taught(X), atol=1e-4), (
    "Undo any change above."
)
print("The package's distil gives the same student.")

# %% [markdown]
# We distil four small networks with $T = 2$ and, as a control, also train each directly on the
# labels. **Guess first.** How much will the teacher help?

# %%
from sklearn.base import clone

students, table = {}, {}
for hidden in [(8, 8), (16, 8), (32, 16), (64, 32)]:
    students[hidden] = distil(full, hidden, data.X_train, full.epochs, temperature=2)
    control = clone(full).set_params(hidden=hidden).fit(data.X_train, data.y_train)
    table[str(hidden)] = {
        "kB": 4 * control.n_parameters_ / 1000,
        "% wrong, distilled": errors(students[hidden]),
        "% wrong, from labels": errors(control),
    }
pd.DataFrame(table).T.rename_axis("hidden layers").round(2)

# %% [markdown] slide="Does the teacher help?"
# Hardly: the gaps are of the size that another seed would give. With so many rows, the labels
# already say enough.
#
# {table}

# %% [markdown]
# The full network gets just under 0.5% wrong, and the two larger students come within about a tenth
# of a point of it. The smallest networks depend much on their seed, and the gaps between the
# columns are of the size that another seed would give. So we claim no winner. With 76,000 labelled
# rows and an easy problem, the labels already say enough. Distillation earns its keep when labels
# are scarce, because the teacher can also mark flows that nobody has labelled.
#
# ## Quantisation
#
# Now for smaller weights. A 32-bit float has seven significant digits, and no weight needs so many.
# **Quantisation** replaces each by a whole number $q$ from -127 to 127, times a shared step $s$.
# Such a number fits in one byte, as the type `int8`.
#
# $$
# s = \frac{\max \lvert w \rvert}{127}, \qquad q = \mathrm{round}(w / s), \qquad w \approx s \, q.
# $$
#
# We give each unit its own step, so that one large weight doesn't coarsen all the others.

# %% [markdown] slide="Quantisation"
# Each weight becomes a whole number $q$ from -127 to 127, times a shared step $s$:
#
# {equation}
#
# Such a number fits in one byte, and the error is at most half a step.

# %%
W = students[32, 16].network_.linear[0].weight.detach().double().numpy()
step = np.abs(W).max(axis=1, keepdims=True) / 127
q = np.round(W / step).astype(np.int8)
pd.DataFrame({"weight": W[0], "as a byte": q[0], "byte × step": q[0] * step[0]}).head().round(4)

# %% [markdown]
# Each weight comes back to within half a step.
#
# ### Exercise 2: one unit in bytes
#
# Quantise one unit, whose weights are the vector `w`. Return its integers, as an `np.int8` array,
# and their step.


# %% answer="to_int8"
def to_int8(w: np.ndarray) -> tuple[np.ndarray, float]:
    ### BEGIN SOLUTION
    step = np.abs(w).max() / 127
    return np.round(w / step).astype(np.int8), step
    ### END SOLUTION


# %% check="to_int8"
lesson.check("device.to_int8", to_int8)

# %% [markdown]
# ### A unit that needs no floats
#
# The gain is more than size, because many small processors have no hardware for floats. If the
# inputs are bytes too, with a step of their own, then a unit's sum is
#
# $$
# \sum_i w_i x_i \approx s_w \, s_x \sum_i q_i \, u_i,
# $$
#
# where $u_i$ are the input bytes, and the inner sum uses only integers. One multiplication then
# converts it to the next layer's step. Even that needs no float: we multiply by a large integer,
# and divide by $2^{24}$ by shifting bits.
#
# `quantise` does this for every layer. It runs the training rows through the network to learn how
# large each unit's output gets. It also builds the min-max scaling into the model, since the sensor
# has no scikit-learn, so the result takes *raw* features.

# %% [markdown] slide="A unit that needs no floats"
# If the inputs are bytes $u_i$ too, with a step of their own, then a unit's sum is
#
# {equation}
#
# and the inner sum uses only integers. Many small processors have no hardware for floats.

# %% tags=["nbval-check-output"]
from idslab.models.int8 import quantise

scaler = data.preprocessor["scale"]
small = {
    hidden: quantise(model, scaler, data.X_train, data.columns)
    for hidden, model in students.items()
}
assert np.array_equal(small[32, 16].layers[0].weights, q), "Run the cell that makes q again."
print("The package's first layer has the same bytes as ours.")

# %% [markdown]
# ### Exercise 3: a fraction without floats
#
# Between layers, the sensor must multiply integer `sums` by the fraction `multiplier / 2**shift`
# and round to the *nearest* integer. Do that with integer operations only. `x >> k` divides by
# $2^k$ and rounds down. A sum may be negative, `shift` is at least 1, and an exact half may go
# either way.


# %% answer="rescale"
def rescale(sums: np.ndarray, multiplier: int, shift: int) -> np.ndarray:
    ### BEGIN SOLUTION
    return (sums * multiplier + (1 << (shift - 1))) >> shift
    ### END SOLUTION


# %% check="rescale"
lesson.check("device.rescale", rescale)

# %% [markdown]
# ### Which one?
#
# Time to choose. Our rule: the smallest integer model that is within a quarter of a point of the
# full network on the validation rows. That leaves the other quarter as a margin for luck on the
# test rows.

# %%
raw_validation, raw_test = (numbers[data.sides == side] for side in (VALIDATION, TEST))
wrong = {
    h: 100 * np.mean(model.predict(raw_validation) != data.y_validation)
    for h, model in small.items()
}

good_enough = [hidden for hidden in small if wrong[hidden] <= errors(full) + 0.25]
choice = good_enough[0] if good_enough else min(wrong, key=wrong.get)
final = small[choice]
if good_enough:
    print(f"We choose hidden layers {choice}: {final.n_bytes:,} bytes, with the scaling.")
else:
    print(f"No model meets our rule, so none could ship. We go on with the nearest, {choice}.")

# %% [markdown]
# ## Out of Python
#
# What remains is a few tables of numbers and a few loops. `to_c_header` writes them as one C file
# that needs no library. This is the function at its heart, which computes one unit.

# %% tags=["nbval-check-output"]
from idslab.models.c_header import find_compiler, run_in_c, to_c_header

header = to_c_header(final)
print(header[header.index("static inline int64_t ids_unit") : header.index("/* The ReLU")])

# %% [markdown]
# To keep the file, run `open("ids_model.h", "w").write(header)`. A C program includes it and calls
# `ids_predict(features)`.
#
# A model that has been translated is a new model until shown otherwise. Because the layers use only
# integers, we can demand more than "close": the C must give the *same* class as Python on every
# test row. If this machine has a C compiler, we check that now.

# %%
in_python = final.predict(raw_test)
if find_compiler():
    in_c, _ = run_in_c(final, raw_test)
    assert np.array_equal(in_c, in_python), "C and Python differ: don't ship this header."
    print(f"C and Python agree on all {len(in_c):,} test rows.")
else:
    print("There is no C compiler here, so the C is not run, and its times are left out below.")

# %% [markdown] slide="Check the exported code, row for row"
# A model that has been translated is a new model until shown otherwise. With integers, we can
# demand the *same* class from C as from Python.
#
# {printed}

# %% [markdown]
# ## What did it cost?
#
# The choice is made, so we can open the test rows. For each model we measure its size, its
# accuracy, the recall of its worst class, and its **latency**: the time to classify one flow that
# arrives alone.
#
# **Guess first.** The smallest student has a thirtieth of the full network's weights. How much
# sooner will PyTorch have its answer?


# %% [markdown] slide="Guess first"
# **Latency** is the time to classify one flow that arrives alone.
#
# The smallest student has a thirtieth of the full network's weights.
#
# **How much sooner will PyTorch have its answer?**


# %%
def measure(predicted: np.ndarray, n_bytes: float, seconds: float) -> dict:
    is_right = pd.Series(predicted == data.y_test)
    return {
        "kB": n_bytes / 1000,
        "microseconds": 1e6 * seconds,
        "accuracy": is_right.mean(),
        "worst recall": is_right.groupby(data.y_test).mean().min(),
    }


def in_torch(model: idslab.LightweightMLPClassifier, n_bytes: float) -> dict:
    one = torch.from_numpy(data.X_test[:1])
    with torch.no_grad():
        seconds = cost.seconds(lambda: model.network_(one), repeats=200)
    return measure(model.predict(data.X_test), n_bytes, seconds)


# %%
results = {("full", ""): in_torch(full, 4 * full.n_parameters_)}
for share, model in pruned.items():
    biases = full.n_parameters_ - len(weights)
    results["pruned", f"{share:.0%}"] = in_torch(model, 6 * (1 - share) * len(weights) + 4 * biases)
for hidden, model in students.items():
    results["distilled", str(hidden)] = in_torch(model, 4 * model.n_parameters_)
for hidden, model in small.items():
    seconds = run_in_c(model, raw_test)[1] if find_compiler() else np.nan
    results["distilled, int8", str(hidden)] = measure(
        model.predict(raw_test), model.n_bytes, seconds
    )
results = pd.DataFrame(results).T

# %% tags=["timings"]
exported = results.T["distilled, int8", str(choice)]
fig, axes = plt.subplots(2, 2, figsize=(9.5, 5.5), sharex="col", sharey="row")
for row, score in zip(axes, ["accuracy", "worst recall"], strict=True):
    for ax, price in zip(row, ["kB", "microseconds"], strict=True):
        for (kind, points), marker in zip(
            results.groupby(level=0, sort=False), "*^so", strict=True
        ):
            ax.semilogx(
                points[price], points[score], marker, ms=12 if kind == "full" else 6, label=kind
            )
        ax.plot(exported[price], exported[score], "ko", ms=14, mfc="none", label="exported")
    row[0].set_ylabel(f"test {score}")
    row[0].axvline(8, color=plots.GREY, ls="--")
axes[0, 0].axhline(results["accuracy"].iloc[0] - 0.005, color=plots.GREY, ls="--")
axes[0, 0].set_title("Size, with our two limits dashed")
axes[0, 1].set_title("Latency: int8 in C, the others in PyTorch")
axes[1, 0].set_xlabel("kB (log scale)")
axes[1, 1].set_xlabel("microseconds a flow (log scale)")
axes[0, 1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()
# Figure: Several small models keep nearly all of the accuracy, but the worst class suffers more.

# %% [markdown]
# We wanted the upper left corner of the first panel, and several models are in it. On the right,
# the PyTorch models take much the same time, whatever their size: for a single flow, the cost of
# the call dwarfs the arithmetic. The integer models are far faster, mostly because they have left
# Python, and only among them does size show in the time. These times are for this computer. A
# microcontroller would be much slower, and we have not measured one.
#
# The lower panels are a warning: the worst class moves far more than accuracy does. Let us look at
# each class of the model that we chose. **Guess first.** Will the large classes lose more, or the
# small ones?

# %%
by_full = full.predict(data.X_test)
plots.recalls(data.y_test, {"full": by_full, "exported": in_python}, "Before and after")
lost = 100 * (np.mean(by_full == data.y_test) - np.mean(in_python == data.y_test))
verdict = (
    "within both limits" if final.n_bytes <= 8_000 and lost <= 0.5 else "NOT within our limits"
)
print(f"{final.n_bytes:,} bytes, and {lost:.2f} points of accuracy lost: {verdict}.")
lesson.record(
    {
        "full_accuracy": np.mean(by_full == data.y_test),
        "int8_accuracy": np.mean(in_python == data.y_test),
        "int8_bytes": final.n_bytes,
    }
)
# Figure: Compression costs the small classes more of their recall than the large ones.

# %% [markdown] slide="The model that we chose"
# {printed}
#
# But a small class can lose a point of recall or more. Set a limit for each class.

# %% [markdown]
# The two large classes hardly move, so accuracy hardly does. But a small class can lose a point of
# recall, and with the smaller students several points, which may double its missed attacks. The
# four panels above show that this comes mostly from the smaller network, not from the integers:
# each int8 model is close to its float original. When you compress a model, set a limit for each
# class that you care about, and not only for the total.

# %% [markdown]
# ### Exercise 4: what a byte can't see
#
# Our int8 model turns each feature into one of 256 levels, evenly spaced between its training
# minimum and maximum. In NSL-KDD, `src_bytes` runs from 0 to over a billion. What does the model
# see of a 500-byte request and of a 50,000-byte one? Why did that cost us so little here, and what
# would you change for data where it mattered?

# %% [markdown] answer="levels" points=3
# One level spans millions of bytes, so both become 0 and the feature is all but lost. It cost
# little because min-max scaling had already squeezed those values together for the full network,
# and because these five classes can be told apart by rates and counts, which have small ranges.
# Where sizes matter, I would put a logarithm or a table of quantiles in front of the network, train
# with that same transform, and include it in the export and in the row-for-row test.

# %% [markdown]
# ## A whole detector
#
# We made the job easy, by dropping the text columns and scaling with straight lines. A `Detector`
# also has categories, gaps and quantile scaling, and often a threshold. Whatever of these the C
# leaves out, somebody must write again for the sensor, and get exactly right.
#
# One idea covers them all. Each of the network's inputs depends on just one raw value, so it is a
# *curve*: a few points, with straight lines between them. Let us train a small detector on all the
# columns, and look at three of its inputs.

# %% [markdown] slide="A whole detector"
# Scaling, categories, gaps and the threshold are part of the model. Whatever the C leaves out,
# somebody must write again.
#
# Each of the network's inputs depends on just one raw value. It is a *curve*: a few points, with
# straight lines between them.
#
# `idslab export` writes those curves and the threshold with the network.

# %%
from idslab.export import DeviceModel

places = {side: np.flatnonzero(data.sides == side) for side in (TRAIN, VALIDATION, TEST)}
places[TRAIN] = places[TRAIN][:: 1 + len(places[TRAIN]) // 15_000]  # 15,000 rows are plenty
rows = {side: flows.features.iloc[at] for side, at in places.items()}
labels = {side: flows.labels.iloc[at] for side, at in places.items()}
detector = idslab.Detector(
    clone(full).set_params(hidden=(32, 16), epochs=lesson.by_size(20, 10, 50))
)
detector.fit(rows[TRAIN], labels[TRAIN])
if labels[VALIDATION].isin(detector.benign_).sum() >= 300:  # enough to measure 1% of them
    detector.choose_threshold(rows[VALIDATION], labels[VALIDATION], false_alarms_a_day=10_000)
else:
    print("Too few rows are known to be harmless, so this detector has no threshold.")
whole = DeviceModel(detector)

# %%
# Figure: A rank climbs in leaps where many flows share a value, and a category's input is a peak
# at its own code.
names = list(detector.preprocessor_.get_feature_names_out())
shown = [x for x in ["src_bytes", "count", "protocol_type_tcp"] if x in names] + names
fig, axes = plt.subplots(1, 3, figsize=(9.5, 2.6), sharey=True)
for ax, name in zip(axes, shown, strict=False):
    column, first, last, _ = whole.curves[names.index(name)]
    values, inputs = whole.points[first : last + 1].T
    ax.plot(values, inputs, ".-", ms=3, lw=1)
    ax.set_title(f"{plots.plain(name)}: {len(values)} points")
    ax.set_xlabel(f"raw {plots.plain(detector.columns_[column])}")
    if values.max() > 10_000:
        ax.set(xscale="symlog", xticks=[0, 100, 1e4, 1e6])
axes[0].set_ylabel("the network's input")
plt.show()

# %% [markdown]
# The upright stretches are ties. Many flows send no bytes at all, so the first byte lifts a flow
# past every one of them. The C finds the two points on either side of a value, and reads off the
# line between them. It needs to know nothing of ranks or categories.
#
# `to_c_header` writes this model too. Its header names every column, and has the threshold inside.
# As before, we try it on every test row.

# %%
written = to_c_header(whole)
print(*written[written.index("enum {") :].splitlines()[:5], "    ...", sep="\n")
print(f"{len(detector.columns_)} raw values in, and {whole.n_bytes:,} bytes of tables.")

# %%
if find_compiler():
    differ = np.sum(run_in_c(whole, rows[TEST])[0] != detector.predict(rows[TEST]))
    assert differ <= 1e-4 * len(rows[TEST]), "C and Python differ: don't ship this header."
    print(f"C and the detector differ on {differ} of {len(rows[TEST]):,} test rows.")

# %% [markdown]
# This header is several times our 8 kB, partly for its curves and partly because it keeps its
# weights as floats. That is a choice. A threshold often lies among a crowd of benign scores, where
# rounding to bytes moves flows across it. Floats round too, and not quite alike in C and in
# PyTorch, so we allowed one row in 10,000, where integers let us demand none.
#
# Outside a notebook, all of this is one command, which takes any MLP detector that you or
# `idslab train` have saved. Run `detector.save("ids.detector")`, and then in a terminal:
#
# ```text
# idslab export ids.detector --out model.h
# ```
#
# But remember what we have not built. The sensor must still turn packets into these features, which
# means keeping a table of recent connections. That could easily need more memory than the network
# does.

# %% [markdown]
# ## What we found
#
# - Most of the weights can be pruned, but zeros save nothing without special storage and code.
# - A smaller network in 8-bit integers fits in a few kilobytes, within half a point of the full
#   one.
# - Accuracy hides what compression does to rare classes. Check each class, and check the exported
#   code row for row.
# - Scaling, categories and the threshold are part of the model. `idslab export` ships them with it.
#
# You can now clean a dataset, build three neural detectors, compare them fairly, doubt the result,
# and ship it. [Lesson 8](08_catching_the_forest.ipynb) asks why the trees won. From [lesson
# 9](09_from_packets_to_alarms.ipynb) on, we leave the laboratory.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** You set 90% of a network's weights to zero, and run it with the same code. How long does it
# take?
#
# - (a) About a tenth as long, since a tenth of the weights are left.
# - (b) About as long, since the processor still multiplies by each zero.
# - (c) Much longer, since it must look for the weights that remain.
#
# <details><summary>Show the answer</summary>
#
# **(b).** The matrices have the same shapes, and a zero is a number like any other. Only special
# storage and code can skip the zeros, and only they have positions to look up.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** In distillation, why do we divide the teacher's logits by a temperature above 1?
#
# - (a) To make the teacher's own predictions more accurate.
# - (b) To make the student's weights small enough for a byte.
# - (c) To make the runners-up count for more in the student's loss.
#
# <details><summary>Show the answer</summary>
#
# **(c).** Dividing keeps the order of the classes, so the teacher predicts just what it did. It
# raises the tiny probabilities that say what else a flow resembles. Fitting weights into bytes is
# quantisation, a separate step.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** A compressed model has lost only 0.2 points of accuracy. What can have happened to a class
# that holds 2% of the test rows?
#
# - (a) It can have lost ten points of recall.
# - (b) It can have lost 0.2 points of recall at most.
# - (c) Nothing, since rounding treats all classes alike.
#
# <details><summary>Show the answer</summary>
#
# **(a).** A tenth of that class is 0.2% of all the rows. Accuracy is an average in which small
# classes hardly count, and nothing makes new errors fall evenly. Check each class.
#
# </details>

# %% [markdown]
# ## Sources
#
# - "Lightweight MLP-Based Feature Extraction with Linear Classifier for Intrusion Detection System
#   in Internet of Things", Electronics 15(8), 1604 (2026), doi:10.3390/electronics15081604, which
#   names pruning and quantisation as future work.
# - Hinton, Vinyals and Dean, "Distilling the Knowledge in a Neural Network", arXiv:1503.02531.
