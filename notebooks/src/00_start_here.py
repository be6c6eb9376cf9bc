# %% [markdown]
# # 0. Start here
#
# **Can a program tell an attack from ordinary traffic without reading any of it?**
#
# A busy network carries millions of conversations a day, most of them encrypted. Nobody can read
# them all. Yet many attacks give themselves away by their shape alone. In the next five minutes you
# will look at a real one, and catch it. By the end you will be able to
#
# - spot a port scan, and say what a flow is;
# - train a first detector, which finds its own rules;
# - read a confusion matrix, and explain why accuracy is not enough;
# - say why most of a good detector's alarms can be false.
#
# **You need** Python, and to have met a classifier once. You need know nothing about networks.
# **Time:** about 45 minutes. The [glossary](#Glossary) has every term that the course defines.

# %% [markdown] tags=["notebook-only"]
# Click on the grey cell below, and press Shift+Enter to run it. Go on like that, a cell at a time.
# The first two only get things ready.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice

# %% tags=["set-up"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import idslab
from idslab.course import diagrams
from idslab.course.lesson import start
from idslab.evaluation import plots, scores

lesson = start(
    uses=["nsl-kdd"],
    captures=True,
    source=source,
    size=size,
    seed=seed,
    paper_time="under a minute",
)

# %% [markdown]
# ## Catch a port scan
#
# Computers talk in small messages called **packets**. Each names the **address** of the machine
# that it is for, and a **port**: a number that picks one program on that machine. A web server
# usually listens on port 80 or 443. All the packets of one conversation make a **flow**.
#
# Here are two real **captures**, which are recordings of packets. In one, somebody opens a news
# site. In the other, somebody is looking for a way into a machine. We draw a dot for each flow, to
# show when it began and which port it called.
#
# **Guess first.** How will the two pictures differ?

# %% [markdown] slide="Packets, ports and flows"
# - Computers talk in small messages called **packets**.
# - Each names the **address** of a machine, and a **port**, which picks one program on it.
# - All the packets of one conversation make a **flow**.
#
# Next come two real recordings. In one, somebody opens a news site. In the other, somebody is
# looking for a way into a machine.
#
# **Guess first.** If we draw each flow by its time and its port, how will the two pictures differ?

# %%
captures = {name: idslab.common(idslab.read(path)) for name, path in lesson.captures().items()}


def draw(capture: pd.DataFrame, ax: plt.Axes, colours: object, title: str) -> None:
    seconds = (capture["time"] - capture["time"].min()).dt.total_seconds()
    ax.scatter(seconds, capture["port"], s=8, c=colours)
    ax.set(title=title, xlabel="seconds", ylabel="port called (log scale)", yscale="log")
    ax.yaxis.set_major_formatter("{x:,.0f}")


fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.2), sharex=True, sharey=True)
draw(captures["news-site"], left, plots.GREY, "Somebody opens a news site")
draw(captures["syn-scan"], right, plots.GREY, "Somebody looks for a way in")
# Figure: In a few seconds, the browser calls two ports and the attacker calls a thousand.

# %% [markdown]
# The browser asks where the site is (port 53), and fetches the pieces of its page (port 80). The
# other is a **port scan**: someone knocks on a thousand ports in five seconds, most of them twice,
# like a burglar trying every door, to learn which programs are running.
#
# What you have just seen, we can write as a rule: *raise the alarm once one machine has called more
# than 20 different ports on another.*

# %%
LIMIT = 20


def alarms(capture: pd.DataFrame) -> pd.Series:
    """Say for each flow whether its source has by now called too many ports on its destination."""
    pair = [capture["source"], capture["destination"]]
    is_new_port = ~capture.duplicated(["source", "destination", "port"])
    return is_new_port.groupby(pair).cumsum() > LIMIT


# %% [markdown] slide="A port scan, caught in three lines"
# A **port scan** knocks on port after port, to learn what is running. We raise the alarm once one
# machine has called more than 20 ports on another.
#
# {code: pair = ... return}

# %%
# Figure: The rule stays quiet on the news site, and raises the alarm early in the scan.
fig, axes = plt.subplots(1, 2, figsize=(9, 3.2), sharex=True, sharey=True)
for ax, name in zip(axes, ["news-site", "syn-scan"], strict=True):
    alarm = alarms(captures[name])
    title = f"{name}: {alarm.sum():,} alarms (orange) in {len(alarm):,} flows"
    draw(captures[name], ax, np.where(alarm, plots.RED, plots.BLUE), title)

# %% [markdown]
# Caught, with over 970 ports still to go, and we never read a byte of what was said. A program that
# watches a network and raises such alarms is an **intrusion detection system** (IDS). You have just
# run one.
#
# The kit has six more captures. Two of them are floods, attacks that drown a server in tens of
# thousands of flows. **Guess first.** Will our rule catch those too?

# %% [markdown] slide="Guess first"
# A program that watches a network and raises such alarms is an **intrusion detection system**.
#
# We have six more captures. Two are floods, which drown a server in tens of thousands of flows.
#
# **Will our rule catch those too?**

# %%
pd.DataFrame({name: {"flows": len(x), "alarms": alarms(x).sum()} for name, x in captures.items()}).T

# %% [markdown] slide="One rule, and eight captures"
# {table}

# %% [markdown]
# It sleeps through both floods, which hammer on a single port. Try making it more nervous: set
# `LIMIT` to 1, and run its cell and the table's again. The floods still pass, and now the harmless
# apps raise **false alarms**. (We picked 20 with these captures in view, so they are no fair test
# of it.)
#
# We could write a second rule for floods, and a third for the next attack. Or we could show a
# program some examples, and let it find the rules. That is what this course is about. But first, a
# word on the page that you are using.
#
# ## How a lesson works
#
# A lesson is a notebook: text, and cells of code with their output below them. A Python process
# called the **kernel** runs the cells one at a time. Every lesson opens with the same two. The
# first holds the settings, and the second checks them and finds the data, downloading it the first
# time.
#
# Its banner says where the numbers come from. The text of every lesson describes a run on *real
# data*. On a machine with no network, a lesson runs on *simulated practice data* instead: rows made
# up to resemble the real ones. Every figure and table is then stamped to say so.
#
# Where we ask for a guess, make one before you scroll on. A wrong guess is the quickest way to find
# out what you believed.

# %% [markdown] tags=["notebook-only"]
# > **On Binder, nothing is kept.** If that free service is running this lesson for you, your
# > session ends after about ten idle minutes, and its files go with it.
# > Save the notebook and choose *File → Download* whenever you pause. To carry on later,
# > start a new session, upload your copy with the arrow above the file list, and run its first two
# > cells. An exercise needs nothing else. To go on reading, choose *Run → Run All Above Selected
# > Cell*.
#
# Each open lesson keeps its own kernel, and closing the tab doesn't end it. Binder promises only
# 1 GB for all of them, which is room for one. When you finish a lesson, choose *Kernel → Shut Down
# Kernel*.
#
# You may run any cell again, in any order, once those above it have been run. If you have changed
# something and got lost, choose *Kernel → Restart Kernel and Run All Cells*.

# %% [markdown]
# ## From packets to flows
#
# To see what a program could learn from, look inside a flow. Most programs talk by a set of rules,
# or **protocol**, called TCP. A TCP conversation opens with a handshake. The client, who calls,
# sends a packet marked SYN ("may we talk?"), the server answers SYN-ACK ("yes"), and the client
# confirms with ACK. If nothing listens on that port, the answer is RST ("no"). Both of our attacks
# abuse this handshake.

# %% [markdown] slide="The handshake"
# - Most programs talk by a **protocol** called TCP.
# - It opens with a handshake: SYN ("may we talk?"), SYN-ACK ("yes"), and ACK.
# - If nothing listens on that port, the answer is RST ("no").

# %%
# Figure: A normal visit completes its handshake, while a flood and a scan send SYN after SYN.
conversations = {  # ">" goes from the client to the server, "<" comes back
    "A normal visit": ["> SYN", "< SYN-ACK", "> ACK", "> request", "< page"],
    "A SYN flood": ["> SYN", "< SYN-ACK", "> SYN", "> SYN", "> SYN"],
    "A port scan": ["> SYN to port 21", "< RST", "> SYN to port 22", "< RST", "> SYN to port 23"],
}
fig, axes = plt.subplots(1, 3, figsize=(9, 3), sharey=True)
for ax, (title, packets) in zip(axes, conversations.items(), strict=True):
    for time, packet in enumerate(packets):
        tail, head, ink = (0, 1, plots.BLUE) if packet[0] == ">" else (1, 0, plots.GREY)
        ax.annotate("", (head, time), (tail, time), arrowprops={"arrowstyle": "->", "color": ink})
        ax.text(0.5, time - 0.12, packet[2:], ha="center")
    ax.set(title=title, xlim=(0, 1), ylim=(4.4, -0.8), yticks=[])
    ax.set_xticks([0, 1], ["client", "server"])
    ax.spines["right"].set_visible(True)
    ax.spines["bottom"].set_visible(False)
axes[0].set_ylabel("← time")
plt.show()

# %% [markdown]
# In a **SYN flood** the attacker begins handshake after handshake and finishes none, until the
# server has no room for real visitors. That is one kind of **denial of service** (DoS). A scanner
# hangs up as soon as it has its answer.
#
# So we boil each flow down to a row of numbers, called **features**: how long it lasted, how many
# bytes went each way, how it ended. The detectors in this course are classifiers of such rows. A
# flow goes in, and the name of a class comes out, with a score for how hostile the flow looks. A
# score above some threshold is an alarm.

# %% [markdown] slide="From rules to examples"
# - A **SYN flood** begins handshake after handshake and finishes none, until the server has no
#   room.
# - Every attack would need a rule of its own. Instead we let a program learn from examples.
# - We boil each flow down to a row of numbers, its **features**, and train a classifier of such
#   rows.

# %%
# Figure: Packets are sorted into flows, each flow becomes a row of numbers, and a detector scores
# each row.
diagrams.packets_to_alarm()

# %% [markdown]
# ## Examples to learn from
#
# To train a detector we need many flows that come with a **label**, which says what class each
# truly is. NSL-KDD is a collection that papers still use. Its traffic was staged in 1998, and we
# start with it only because its columns are easy to read: lesson 1 moves on to 2017. We take four
# of its attacks, and its normal flows, which other datasets call **benign**.

# %% [markdown] slide="Examples to learn from"
# - A flow's **label** says what class it truly is.
# - NSL-KDD is a collection of labelled flows, staged in 1998. We use it first because its columns
#   are easy to read.
# - We take four of its attacks, and its normal flows, which other datasets call **benign**.

# %% tags=["nbval-check-output"]
flows = lesson.load("nsl-kdd", classes="lightweight-mlp")
flows

# %%
shown = ["protocol_type", "service", "flag", "src_bytes", "dst_bytes", "count", "serror_rate"]
first = flows.features[shown].groupby(flows.labels).head(1).set_axis(flows.labels.unique())
first.astype({"src_bytes": int, "dst_bytes": int, "count": int})

# %% [markdown] slide="One flow of each class in NSL-KDD"
# The flag SF is a normal finish, S0 an unanswered SYN and REJ a refusal. The count is of
# connections in the last two seconds.
#
# {table: protocol_type; flag; src_bytes; dst_bytes; count}

# %% [markdown]
# Here is the first flow of each class, with seven of its 41 features. `src_bytes` and `dst_bytes`
# count the data sent by the client and by the server. `service` names the kind of program that was
# asked for. `flag` says how the connection went: `SF` is a normal finish, `S0` an unanswered SYN
# and `REJ` a refusal. The last two columns look beyond the one flow. `count` is the number of
# connections to the same machine in the last two seconds, and `serror_rate` the share of them whose
# handshake was never completed.

# %%
# Figure: Two of the five classes hold nine tenths of the flows.
plots.class_counts(flows.labels, "Five classes of NSL-KDD")

# %% [markdown]
# Note the log scale. The largest class has over twenty times as many flows as the smallest. Such
# **imbalance** is the rule in this subject, and it will affect every score we compute.
#
# ## What an attack does to the numbers
#
# The four attacks are named after the tools or tricks that made them. *neptune* is a SYN flood.
# *smurf* buries its victim in replies to forged "are you there?" messages, which use a protocol
# called ICMP. *portsweep* is a port scan, and *satan* probes many services for known weaknesses. If
# we have understood them, we should be able to see them in the features.
#
# **Guess first.** We look for five symptoms: unfinished handshakes, refusals, many connections,
# ICMP, and whether the server sent any data. Which one will best tell normal traffic from all four
# attacks?

# %% [markdown] slide="Four attacks"
# - *neptune* is a SYN flood.
# - *smurf* buries its victim in replies to forged ICMP messages.
# - *portsweep* is a port scan.
# - *satan* probes many services for known weaknesses.
#
# **Guess first.** What best tells normal traffic from all four: unfinished handshakes, refusals,
# many connections, ICMP, or whether the server sent data?

# %%
features = flows.features
symptoms = pd.DataFrame(
    {
        "Handshakes\nleft unfinished": features["serror_rate"] > 0.5,
        "Connections\nrefused": features["rerror_rate"] > 0.5,
        "Over 100 connections\nin two seconds": features["count"] > 100,
        "Uses ICMP": features["protocol_type"] == "icmp",
        "The server\nsent data": features["dst_bytes"] > 0,
    }
)
shares = symptoms.groupby(flows.labels).mean()
fig, axes = plt.subplots(1, 5, figsize=(10, 2.6), sharey=True)
for ax, (symptom, share) in zip(axes, shares.items(), strict=True):
    ax.barh(share.index, share, color=[plots.colour(name) for name in share.index])
    ax.set(title=symptom, xlabel="share of flows", xlim=(0, 1), xticks=[0, 0.5, 1])
# Figure: Each attack shows its own pattern of symptoms, and only normal flows usually get data
# back.

# %% [markdown]
# Each class has its own pattern. The flood leaves handshakes unfinished, the two scans meet
# refusals, and smurf is all ICMP. The last panel may be the most telling: in normal traffic the
# server usually has something to say, and in these attacks it rarely has.
#
# ## A first detector
#
# We could turn those observations into rules by hand, as we did for the scan. A **decision tree**
# does the same job from examples: it finds the yes-or-no question about one feature that best
# separates the classes, and then repeats on each half.
#
# A detector is useful only on flows it hasn't seen. So we set a fifth of the rows aside as **test
# rows**, and let the tree learn from the rest, the **training rows**. Lesson 1 explains how `split`
# does this with care.

# %% [markdown] slide="A first detector"
# - A **decision tree** finds the yes-or-no question that best separates the classes, and repeats on
#   each half. Ours may ask four.
# - It learns from the **training rows**. We set a fifth aside as **test rows**.
# - **Accuracy** is the share of those that it gets right.
# - A **confusion matrix** has a row for each true class, and a column for each predicted one.
#
# **Guess first.** Will it be equally accurate on every class?

# %%
from sklearn.tree import DecisionTreeClassifier, export_text

from idslab.data.prepare import TEST, split

numbers = features.select_dtypes("number")
is_test = split(numbers, flows.labels, test=0.2, seed=seed) == TEST
tree = DecisionTreeClassifier(max_leaf_nodes=5, random_state=seed)
tree.fit(numbers[~is_test], flows.labels[~is_test])
print(export_text(tree, feature_names=list(numbers), decimals=3))

# %% [markdown]
# That is the whole detector: four questions. The first asks whether most recent connections to this
# machine went to the same service (`same_srv_rate`); features that begin with `dst_host` look
# further back. How often is it right on the test rows? That share is its **accuracy**.

# %%
truth, predicted = flows.labels[is_test], tree.predict(numbers[is_test])
lesson.record({"accuracy": (truth == predicted).mean()})

# %% [markdown]
# It sounds good. Before we believe it, let us see *which* flows it gets wrong. A **confusion
# matrix** has a row for each true class and a column for each predicted one. The correct answers
# lie on the diagonal.
#
# **Guess first.** Will every class be found about that often?

# %%
plots.confusion(truth, predicted, "A tree of four questions, on the test rows")
# Figure: The tree gets the two large classes mostly right, and the small ones much less so.

# %% [markdown]
# The two large classes are mostly right, and they carry the accuracy. The small ones fare much
# worse, and accuracy hardly notices. We need scores for each class:
#
# - **Recall:** of the flows that truly belong to the class, what share did we find? For an attack
#   class, low recall means missed attacks.
# - **Precision:** of the flows we gave that name, what share deserved it? For an attack class, low
#   precision means false alarms.
# - **F1** joins precision $P$ and recall $R$ as $2PR/(P+R)$, which is high only when both are.

# %%
scores.per_class(truth, predicted).round(3)

# %% [markdown] slide="The scores of a tree with four questions"
# The two large classes carry the accuracy. The small ones fare much worse.
#
# {table: rows; precision; recall; f1}

# %% [markdown]
# `low` and `high` are a 95% interval for the recall: the range of true values that could plausibly
# have given this result. The fewer the test rows, the wider it is.

# %% [markdown]
# ### Exercise 1: recall
#
# `truth` and `predicted` are NumPy arrays of class names. Return the recall of the class `name`,
# without using scikit-learn. It helps to know that `truth == name` is an array of True and False,
# and that the mean of such an array is the share of True.

# %% [markdown] tags=["notebook-only"]
# Each exercise has a cell for your answer, and below it a cell that checks the answer on several
# inputs. Run both. The check says *not attempted*, *right*, or *not yet* with a hint. A blank
# answer never stops the lesson. Try a wrong one first, to see what happens.


# %% answer="recall"
def recall(truth: np.ndarray, predicted: np.ndarray, name: str) -> float:
    ### BEGIN SOLUTION
    return (predicted[truth == name] == name).mean()
    ### END SOLUTION


# %% check="recall"
lesson.check("start.recall", recall)

# %% [markdown]
# ## One number again
#
# To rank detectors we want a single score, so we average the F1 column. **Macro F1** is its plain
# mean, in which every class counts the same. **Weighted F1** counts each class by its size, and so
# behaves much like accuracy. Compare the three.

# %%
lesson.record(scores.summary(truth, predicted))

# %% [markdown] slide="One number again"
# - **Macro F1** is the plain mean of the classes' F1 scores. Every class counts the same.
# - **Weighted F1** counts each class by its size, and so behaves much like accuracy.
#
# {printed}
#
# This course mostly uses macro F1, to which the small classes matter.

# %% [markdown]
# Macro F1 is the lowest, because it is the only one to which the three small classes matter as much
# as the two large ones. It is the score that this course uses most.
#
# ## When attacks are rare
#
# One more thing flatters our tree. Over four in ten of its test rows are attacks, and no real
# network is so unlucky. The share of flows that are attacks is called the **base rate**. Suppose
# that a campus has a million flows a day, and a hundred of them are hostile.
#
# Call any answer but "normal" an alarm. We know how often the tree raises one on an attack, and how
# often on a normal flow. The second share is its **false positive rate**. Suppose that both stay
# the same on the campus.
#
# **Guess first.** On the test rows, over nine alarms in ten are real. What share will be real on
# the campus?

# %% [markdown] slide="When attacks are rare"
# - The **base rate** is the share of flows that are attacks. In our test rows it is over four in
#   ten.
# - The **false positive rate** is the share of normal flows that raise an alarm.
#
# Suppose that a campus has a million flows a day, and a hundred of them are hostile.
#
# **Guess first.** On the test rows, over nine alarms in ten are real. What share will be real on
# the campus?

# %%
is_attack, is_alarm = truth != "normal", predicted != "normal"
caught, false_rate = is_alarm[is_attack].mean(), is_alarm[~is_attack].mean()
places = {"The test rows": (is_attack.sum(), (~is_attack).sum()), "A day on campus": (100, 999_900)}

fig, axes = plt.subplots(1, 2, figsize=(9, 2.4))
for ax, (place, (attacks, normal)) in zip(axes, places.items(), strict=True):
    counts = pd.Series({"false alarms": false_rate * normal, "real alarms": caught * attacks})
    bars = ax.barh(counts.index, counts, color=[plots.BLUE, plots.RED])
    ax.bar_label(bars, fmt="{:,.0f}", padding=3)
    ax.set(title=f"{place}: {counts.iloc[1] / counts.sum():.1%} are real", xmargin=0.2)
    ax.set_xlabel("flows")
fig.suptitle(f"The tree flags {caught:.1%} of attacks and {false_rate:.1%} of normal flows in both")
plt.show()
# Figure: On the test rows most alarms are real. On a network where attacks are rare, the same tree
# buries them under false ones.

# %% [markdown]
# About one in five hundred. The tree is no worse than it was, but a few per cent of a million is
# far more than all of a hundred. Anyone who had to read those alarms would soon switch it off.
# Forgetting this is the **base-rate fallacy**, and it is what makes our subject hard. Whenever a
# lesson shows you a score of 99%, ask what the other 1% would come to in a day.

# %% [markdown]
# ## What we found
#
# - Floods and scans show in the shape of the traffic. A rule of three lines caught a real scan, and
#   missed both floods.
# - A tree finds its own rules, and four questions classify most of NSL-KDD's flows.
# - Accuracy hides the small classes. Read each class's recall, or macro F1.
# - When attacks are rare, a small false positive rate makes nearly every alarm false.
#
# ## The course
#
# The course follows three published neural detectors. We build each one, run it, and set our
# results beside the paper's. Then we take a detector out of the laboratory, to other people's
# packets, to attacks that it was never shown, and to an attacker who knows about it. The last four
# lessons go back for the rare classes, give a detector a memory, move it to another network and run
# it for a day. Every lesson runs on its own, but each assumes that you have read those before.
#
# | Lesson | Its question |
# |---|---|
# | [1. Cleaning a dataset](01_dataset_cleaning.ipynb) | What is wrong with these files, and what does each repair do? |
# | [2. A lightweight MLP](02_lightweight_mlp.ipynb) | How far do 14,000 parameters go? |
# | [3. Convolutions and attention: MLP-AS](03_mlp_as.ipynb) | Do convolutions and attention rescue the rare classes? |
# | [4. Levenberg-Marquardt](04_levenberg_marquardt.ipynb) | How does a second-order optimiser work? |
# | [5. Comparing models](05_comparing_models.ipynb) | Which would I pick, and is the difference real? |
# | [6. Auditing a result](06_auditing_a_result.ipynb) | Should I believe 99%? |
# | [7. On the device](07_on_the_device.ipynb) | Will it fit on a sensor? |
# | [8. Catching the forest](08_catching_the_forest.ipynb) | Why do the trees win, and can a network catch them? |
# | [9. From packets to alarms](09_from_packets_to_alarms.ipynb) | Does it work on traffic that someone else recorded? |
# | [10. Attacks that nobody has labelled](10_unseen_attacks.ipynb) | Can we catch an attack that we have never seen? |
# | [11. Explaining and evading](11_explaining_and_evading.ipynb) | Why did it fire, and what would fool it? |
# | [12. Rare classes and fewer columns](12_rare_classes.ipynb) | What rescues a rare class, and how few columns are enough? |
# | [13. Behaviour over time](13_behaviour_over_time.ipynb) | What can't one flow show? |
# | [14. The next network](14_the_next_network.ipynb) | It scores 99% here. What happens next door? |
# | [15. On watch](15_on_watch.ipynb) | What does it take to run it for a day? |
#
# Lessons 1, 2, 3, 4, 6, 11 and 13 each have a *lab*, in the folder `labs`. A lesson shows you how
# something works. In its lab you build that thing yourself, and checks tell you how well it works.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** Of 1,000 flows, 990 are normal and 10 are port scans. A detector answers "normal" every
# time. How does it score?
#
# - (a) Accuracy 99%, so it is a good detector.
# - (b) Accuracy 50%, since it gets one class of the two right.
# - (c) Accuracy 99%, and recall 0 on the scans.
#
# <details><summary>Show the answer</summary>
#
# **(c).** It is right on 990 flows and finds no attack at all. Accuracy counts flows, not classes,
# so the large class decides it, and a high one doesn't make a good detector. Macro F1, which does
# count each class the same, is just under one half.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** A detector calls 200 flows "port scan", and 50 of them are. It misses 10 other scans. What
# is its main fault?
#
# - (a) Low precision: most alarms are false.
# - (b) Low recall: only a quarter of the scans are found.
# - (c) It has none, since it finds five scans in six.
#
# <details><summary>Show the answer</summary>
#
# **(a).** Its precision is 50 of 200 alarms, a quarter. Its recall is 50 of 60 scans, five in six.
# The two share a numerator, which makes them easy to swap. Recall alone is never enough: calling
# every flow a scan would make it perfect.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** All the traffic to a server is encrypted. Can a detector that reads flows still notice a
# SYN flood?
#
# - (a) No: it would have to decrypt the messages first.
# - (b) Yes: it counts unfinished handshakes.
# - (c) Only if it already knows the attacker's address.
#
# <details><summary>Show the answer</summary>
#
# **(b).** Encryption hides what is said. It doesn't hide how many connections begin, or how few are
# completed, and those are the flood's symptoms. Our tree's four questions needed no message and no
# address.
#
# </details>

# %% [markdown]
# ## Glossary
#
# Each link leads to the place where a lesson explains the term. A few entries are only names that
# you will meet in the datasets.
#
# | Term | Meaning |
# |---|---|
# | [Ablation](03_mlp_as.ipynb#The-ablation) | Testing a model by taking its parts away |
# | [Accuracy](#A-first-detector) | The share of rows that are given the right class |
# | [AdamW](02_lightweight_mlp.ipynb#A-step-downhill) | Gradient descent that averages recent gradients, gives each parameter its own step size, and shrinks the weights slightly |
# | [Address](#Catch-a-port-scan) | The number that picks one machine on a network |
# | [Adversarial example](11_explaining_and_evading.ipynb#First-attack:-a-step-downhill) | An input changed on purpose to get a wrong answer |
# | [Adversarial training](11_explaining_and_evading.ipynb#What-would-last?) | Adding an attacker's rows to the training rows, rightly labelled |
# | [Analyst](15_on_watch.ipynb#Two-days-in-a-small-office) | The person who reads a detector's events, and decides what to do |
# | [Annealing](08_catching_the_forest.ipynb#One-change-at-a-time) | Letting the learning rate fall steadily towards zero |
# | [Anomaly detection](10_unseen_attacks.ipynb#10.-Attacks-that-nobody-has-labelled) | Learning what ordinary traffic looks like, and flagging the rest |
# | [Anomaly score](10_unseen_attacks.ipynb#The-autoencoder) | A number for each flow: the higher, the stranger |
# | [Area (under a ROC curve), AUC](10_unseen_attacks.ipynb#The-ROC-curve) | The chance that a random attack scores higher than a random benign flow |
# | [Artefact](13_behaviour_over_time.ipynb#A-row-is-not-an-attempt) | A pattern in data that comes from the way it was measured |
# | [ATT&CK](14_the_next_network.ipynb#A-day-in-the-life-of-a-bot) | MITRE's catalogue of attackers' aims (tactics), and their ways of reaching them (techniques) |
# | [Attempt](13_behaviour_over_time.ipynb#A-row-is-not-an-attempt) | One try at opening a connection, with all its retransmissions |
# | [Attention](03_mlp_as.ipynb#Selective-kernel-attention) | Letting the input set the weights of a blend |
# | [Attribution](11_explaining_and_evading.ipynb#Integrated-gradients) | One feature's share of a change in the score |
# | [Autoencoder](10_unseen_attacks.ipynb#The-autoencoder) | A network trained to rebuild its input through a narrow layer |
# | Backdoor, shellcode, worm | A hidden way in; code that hands over control; a program that spreads by itself |
# | [Balanced class weights](05_comparing_models.ipynb#Class-weights) | Factors on each row's loss that give every class the same total weight |
# | [Base rate](#When-attacks-are-rare) | The share of a network's flows that are attacks |
# | [Base-rate fallacy](#When-attacks-are-rare) | Forgetting that when attacks are rare, most of a good detector's alarms can be false |
# | [Baseline (in a comparison)](05_comparing_models.ipynb#The-contestants) | A standard method that anyone could have tried first |
# | [Baseline (of an explanation)](11_explaining_and_evading.ipynb#The-gradient,-turned-round) | The row with which a flow is compared, to say why it raised an alarm |
# | [Batch](02_lightweight_mlp.ipynb#How-wrong-is-it?) | The rows that are used for one step of training |
# | [Batch normalisation](03_mlp_as.ipynb#Selective-kernel-attention) | Rescaling each channel to a steady mean and spread |
# | [Beacon](13_behaviour_over_time.ipynb#One-flow-at-a-time) | A call home that an infected machine makes again and again, to ask for orders |
# | [Benign, normal](#Examples-to-learn-from) | Traffic that is not an attack |
# | [Bias](02_lightweight_mlp.ipynb#The-network) | The constant that a unit adds to its weighted sum |
# | [Bootstrap](14_the_next_network.ipynb#How-sure-are-we?) | Finding an interval by drawing again and again from one's sample, allowing repeats |
# | Botnet | Hijacked machines that take orders from an attacker. Mirai and ARES are two |
# | [Bottleneck](10_unseen_attacks.ipynb#The-autoencoder) | The narrow layer in the middle of an autoencoder |
# | Brute force | Guessing passwords, often against FTP (file transfer) or SSH (remote login) |
# | [Capture](#Catch-a-port-scan) | A file of the packets that passed one point of a network, each with its time |
# | [Ceiling](04_levenberg_marquardt.ipynb#A-ceiling-on-every-model) | The best accuracy that any model could reach, given twins whose labels conflict |
# | [Channel](03_mlp_as.ipynb#A-flow-as-an-image) | One of the stacked grids of an image, such as its red, or of a convolution's output |
# | [Command and control](13_behaviour_over_time.ipynb#One-flow-at-a-time) | The server that gives malware its orders, and the traffic to it |
# | [Confusion matrix](#A-first-detector) | A table of counts, with a row for each true class and a column for each predicted one |
# | [Contamination](10_unseen_attacks.ipynb#Unusual-is-not-hostile) | Attacks among the rows that a detector takes to be benign |
# | [Convolution](03_mlp_as.ipynb#Convolution) | Sliding one small patch of weights across an image, with a weighted sum at each position |
# | [Cross-entropy loss](02_lightweight_mlp.ipynb#How-wrong-is-it?) | Minus the logarithm of the probability that was given to the true class |
# | [Cross-validation](14_the_next_network.ipynb#Ninety-nine-per-cent) | Putting the rows in groups, and testing each with a model that learnt from the others |
# | [Damping](04_levenberg_marquardt.ipynb#Levenberg-Marquardt) | The dial between a Gauss-Newton step, at zero, and a tiny step of gradient descent |
# | [Decision tree](#A-first-detector) | A classifier that asks yes-or-no questions, each about one feature |
# | [Decoder](10_unseen_attacks.ipynb#The-autoencoder) | The half of an autoencoder that rebuilds the row |
# | [Delay](11_explaining_and_evading.ipynb#Second-attack:-only-what-a-sender-controls) | Evasion by timing: waiting, and then sending a packet again |
# | [Denial of service, DoS, DDoS](#From-packets-to-flows) | Exhausting a server, so that real visitors can't use it. DDoS is *distributed*: it comes from many machines |
# | [Detector](02_lightweight_mlp.ipynb#Does-it-need-14,000?) | A model together with everything that prepares its inputs |
# | [Distillation](07_on_the_device.ipynb#Distillation) | Training a small network, the *student*, to imitate the probabilities of a large one, the *teacher* |
# | [DNS](13_behaviour_over_time.ipynb#A-tunnel-gets-past-both) | The system that turns names into addresses |
# | [DNS tunnel](13_behaviour_over_time.ipynb#A-tunnel-gets-past-both) | Carrying data in the questions and answers of DNS |
# | [Drift](15_on_watch.ipynb#Has-the-traffic-changed?) | A change in the traffic, away from what a detector was set up for |
# | [Early stopping](04_levenberg_marquardt.ipynb#Training-on-all-the-rows) | Ending training when the loss on the validation rows no longer improves |
# | [Edges](08_catching_the_forest.ipynb#From-bends-to-ramps) | The two values between which a ramp rises |
# | [Embedding](02_lightweight_mlp.ipynb#The-network) | The last hidden layer's outputs: the network's own description of a flow |
# | [Encoder](10_unseen_attacks.ipynb#The-autoencoder) | The half of an autoencoder that squeezes a row into the bottleneck |
# | [Entropy](08_catching_the_forest.ipynb#Where-should-the-edges-go?) | A measure of how mixed the classes are. It is 0 when all the rows belong to one |
# | [Epoch](02_lightweight_mlp.ipynb#A-step-downhill) | One pass through all the training rows |
# | [Evasion](11_explaining_and_evading.ipynb#A-threat-model) | Changing an attack so that it raises no alarm |
# | [Even ramps](08_catching_the_forest.ipynb#One-change-at-a-time) | Ramps whose edges are evenly spaced over a column's ranks |
# | [Event](09_from_packets_to_alarms.ipynb#Do-they-catch-the-attacks?) | Alarms that belong together, such as those of one pair, grouped for a person to read |
# | Exploit, fuzzer | An attack on a known bug; a tool that hunts for bugs by sending random input |
# | [F1](#A-first-detector) | One score for precision and recall, which is high only when both are |
# | [False alarm](#Catch-a-port-scan) | An alarm on harmless traffic |
# | [False positive rate](#When-attacks-are-rare) | The share of benign flows that raise an alarm |
# | [Family](01_dataset_cleaning.ipynb#Repair-2:-labels) | A group of related attacks that is treated as one class |
# | [Fast gradient sign method, FGSM](11_explaining_and_evading.ipynb#First-attack:-a-step-downhill) | Moving every input one small step in the direction that lowers the alarm score |
# | [Feature](#From-packets-to-flows) | One of the values that describe a flow, such as its duration: a column of the table |
# | [Feature map](03_mlp_as.ipynb#Convolution) | The image that a convolution makes, high wherever the pixels resemble its kernel |
# | [Feature selection](12_rare_classes.ipynb#Three-ways-to-rank-columns) | Ranking the columns on training rows, and keeping the best |
# | [Filter](12_rare_classes.ipynb#Three-ways-to-rank-columns) | A way to rank columns that scores each by itself, with no model |
# | [Finite differences](04_levenberg_marquardt.ipynb#The-network's-Jacobian) | Measuring a slope by nudging a weight both ways. It tests a derivative |
# | [Flow](#Catch-a-port-scan) | One conversation between two programs, summarised as a row of features |
# | [Flow meter](09_from_packets_to_alarms.ipynb#From-packets-to-flows) | A program that groups packets into flows and measures them |
# | [Focal loss](12_rare_classes.ipynb#Focal-loss) | A loss that turns down the rows that a model already gets right |
# | [Forward, backward](09_from_packets_to_alarms.ipynb#From-packets-to-flows) | From whoever spoke first, usually the client, and back again |
# | [Gate](13_behaviour_over_time.ipynb#A-network-with-a-memory) | A layer that gives shares between 0 and 1, to say how much of each number passes |
# | [Gated recurrent unit, GRU](13_behaviour_over_time.ipynb#A-network-with-a-memory) | A recurrent network that learns how much of its state to keep at each step |
# | [Gauss-Newton](04_levenberg_marquardt.ipynb#Gauss-Newton) | Treating the residuals as linear in the weights, and stepping straight to the best fit |
# | Generic, Analysis | Two classes of UNSW-NB15: attacks on ciphers, and a mixture of scans, spam and web probes |
# | [Gradient](02_lightweight_mlp.ipynb#A-step-downhill) | For each parameter, how fast the loss would rise if it were increased |
# | [Gradient descent](02_lightweight_mlp.ipynb#A-step-downhill) | Training by moving every parameter a little way downhill, again and again |
# | [Group lasso](12_rare_classes.ipynb#Three-ways-to-rank-columns) | A charge on the length of each input's weights, which drives whole inputs towards zero |
# | [Handshake, SYN, ACK, RST](#From-packets-to-flows) | How a TCP conversation opens: SYN asks, SYN-ACK agrees and ACK confirms. RST refuses |
# | [Header](09_from_packets_to_alarms.ipynb#One-web-request) | The part of a packet that says where it is going |
# | [Heavy-tailed](01_dataset_cleaning.ipynb#Split-first,-then-scale) | Having mostly tiny values, and a few enormous ones |
# | [Hidden layer](02_lightweight_mlp.ipynb#The-network) | A layer between a network's inputs and its last layer |
# | [IAT](06_auditing_a_result.ipynb#A-column-will-stop-helping) | Inter-arrival time: the gap between two packets |
# | [ICMP](#What-an-attack-does-to-the-numbers) | A protocol for short messages about the network itself, such as "are you there?" |
# | [Imbalance](#Examples-to-learn-from) | Some classes having far more rows than others |
# | [Importances](12_rare_classes.ipynb#Three-ways-to-rank-columns) | How much a forest's questions about each column unmixed the classes |
# | Infiltration | Activity from a machine inside the network that an attacker has taken over |
# | [Initial window, window](08_catching_the_forest.ipynb#A-narrow-band) | How many bytes a computer says it is ready to receive, as it opens a TCP connection |
# | [Integrated gradients](11_explaining_and_evading.ipynb#Integrated-gradients) | Finding attributions by adding up each feature's slopes along the line from a baseline to the flow |
# | [Intrusion detection system, IDS](#Catch-a-port-scan) | A program that watches a network, and raises an alarm when something looks hostile |
# | [Intrusion prevention system](15_on_watch.ipynb#When-may-it-block?) | A detector that blocks traffic by itself |
# | IoT | Internet of Things: cameras, plugs and other small networked devices |
# | [Irregularity](13_behaviour_over_time.ipynb#The-recent-past) | The standard deviation of the gaps between flows, over their mean. It is 0 for a clock |
# | [Jacobian](04_levenberg_marquardt.ipynb#A-problem-small-enough-to-draw) | The matrix of slopes that says how each residual responds to each weight |
# | [Jitter](13_behaviour_over_time.ipynb#What-jitter-costs) | Random changes to the waits between calls, which hide their rhythm |
# | [Kernel (of a convolution)](03_mlp_as.ipynb#Convolution) | The small patch of weights that slides across the image |
# | [Kernel (of a notebook)](#How-a-lesson-works) | The Python process that runs a notebook's cells |
# | [Kolmogorov-Smirnov distance](15_on_watch.ipynb#Has-the-traffic-changed?) | The widest gap between two samples' shares of values up to any point, from 0 to 1 |
# | [Label](#Examples-to-learn-from) | The class that a dataset's makers, or an analyst, gave a flow |
# | [Latency](07_on_the_device.ipynb#What-did-it-cost?) | The time to classify one flow that arrives alone |
# | [Leak](01_dataset_cleaning.ipynb#Split-first,-then-scale) | Any way by which the test rows shape a model, or the answer gets into its inputs |
# | [Learning curves](02_lightweight_mlp.ipynb#The-packaged-version) | The loss or the accuracy, plotted epoch by epoch |
# | [Learning rate](02_lightweight_mlp.ipynb#A-step-downhill) | The factor that sets how long a step of gradient descent is |
# | [Leave a family out](06_auditing_a_result.ipynb#Attacks-will-be-new) | Testing on every row of one kind of attack, with none of them in training |
# | [Leave one network out](14_the_next_network.ipynb#Leave-a-network-out) | Cross-validation with each network as a group, to see how a detector travels |
# | [Levenberg-Marquardt, LM](04_levenberg_marquardt.ipynb#Levenberg-Marquardt) | Gauss-Newton with damping, which falls after a good step and rises after a bad one |
# | [Linear layer](02_lightweight_mlp.ipynb#The-network) | A layer whose every output is a weighted sum of its inputs, plus a bias |
# | [Log-odds](11_explaining_and_evading.ipynb#The-gradient,-turned-round) | The logarithm of a probability divided by its complement. It is positive above one half |
# | [Logistic regression](05_comparing_models.ipynb#The-contestants) | A single linear layer with a softmax |
# | [Logits](02_lightweight_mlp.ipynb#The-network) | The class scores, before the softmax turns them into probabilities |
# | [MAC](03_mlp_as.ipynb#The-ablation) | One multiplication and addition: a unit of a model's work |
# | [Macro F1](#One-number-again) | The plain mean of the classes' F1 scores, so that a rare class counts as much as a common one |
# | [Malware](13_behaviour_over_time.ipynb#One-flow-at-a-time) | Hostile software |
# | [Max pooling](03_mlp_as.ipynb#Convolution) | Shrinking a feature map by keeping the largest value of each block |
# | [Min-max scaling](01_dataset_cleaning.ipynb#Split-first,-then-scale) | Mapping a column so that its training values run from 0 to 1 |
# | MITM | Man in the middle: posing as another machine, to intercept its traffic |
# | [Multilayer perceptron, MLP](02_lightweight_mlp.ipynb#The-network) | Linear layers with bends between them |
# | [Nearest distance](10_unseen_attacks.ipynb#A-fair-contest) | The straight-line distance to the closest benign training row, used as an anomaly score |
# | [NTP](13_behaviour_over_time.ipynb#The-recent-past) | The protocol by which machines set their clocks |
# | [One-hot](01_dataset_cleaning.ipynb#Split-first,-then-scale) | An encoding that gives each category a column of its own, which holds 0 or 1 |
# | [Overfitting](02_lightweight_mlp.ipynb#The-packaged-version) | Memorising the training rows, at the cost of doing worse on new ones |
# | [Oversampling](12_rare_classes.ipynb#Copies-and-SMOTE) | Adding training rows to a rare class, by copying or inventing them |
# | [Packet](#Catch-a-port-scan) | One small message from one computer to another |
# | [Padding (of a packet)](11_explaining_and_evading.ipynb#Second-attack:-only-what-a-sender-controls) | Bytes added to a payload, to make a flow look different |
# | [Padding (of an image)](03_mlp_as.ipynb#Convolution) | A border of zeros, which keeps a convolution from shrinking the image |
# | [Pair](13_behaviour_over_time.ipynb#One-flow-at-a-time) | One source and one destination, with all the flows from the first to the second |
# | [Paired](05_comparing_models.ipynb#Is-the-difference-real?) | Said of a comparison of two models by their difference on each of the same splits |
# | [Parameters](02_lightweight_mlp.ipynb#The-network) | The numbers that training adjusts: a network's weights and biases |
# | [Payload](09_from_packets_to_alarms.ipynb#One-web-request) | The part of a packet that is the message itself |
# | [Piecewise-linear encoding](08_catching_the_forest.ipynb#From-bends-to-ramps) | Replacing a column by ramps that cover its range, each starting where the last one ends |
# | [Poisoning](10_unseen_attacks.ipynb#Unusual-is-not-hostile) | Contamination that someone causes on purpose |
# | [Port](#Catch-a-port-scan) | The number that picks one program on a machine |
# | [Port scan, probe, reconnaissance](#Catch-a-port-scan) | Knocking on port after port, or machine after machine, to learn what is there |
# | [Precision](#A-first-detector) | Of the rows that were given a class's name, the share that deserved it |
# | [Prior shift](12_rare_classes.ipynb#Weights,-or-a-lower-bar) | Changing a trained model's probabilities to suit other shares of the classes |
# | [Protocol, TCP](#From-packets-to-flows) | A set of rules by which programs talk. Most use TCP |
# | [Pruning](07_on_the_device.ipynb#Pruning) | Setting the smallest weights to zero, so that they need not be stored |
# | [Pseudonym](15_on_watch.ipynb#The-people-in-the-flows) | A name that stands in for an address. What it does may still show whose it is |
# | [Quantile scaling](01_dataset_cleaning.ipynb#Split-first,-then-scale) | Replacing each value by the share of training values below it |
# | [Quantisation](07_on_the_device.ipynb#Quantisation) | Storing each weight as a small whole number, times a shared step |
# | [R2L, U2R](10_unseen_attacks.ipynb#From-errors-to-alarms) | Breaking in from outside (remote to local), and seizing full control once in (user to root) |
# | [Ramp](08_catching_the_forest.ipynb#From-bends-to-ramps) | An input that rises from 0 to 1 between two values of a column |
# | [Random forest](05_comparing_models.ipynb#The-contestants) | Many decision trees that vote, each grown on a random sample of the rows and features |
# | [Recall](#A-first-detector) | Of the rows that truly belong to a class, the share that were found |
# | [Recent past](13_behaviour_over_time.ipynb#The-recent-past) | What the same machines did just before a flow |
# | [Reconstruction error](10_unseen_attacks.ipynb#The-autoencoder) | How far a rebuilt row is from the original |
# | [Recording](13_behaviour_over_time.ipynb#One-flow-at-a-time) | A capture or a log: all that was seen at one place |
# | [Recurrent network](13_behaviour_over_time.ipynb#A-network-with-a-memory) | A network that reads a sequence one item at a time, with the same weights at each step |
# | [ReLU](02_lightweight_mlp.ipynb#The-network) | The simplest bend: it keeps a positive number, and turns a negative one into 0 |
# | [Residual](04_levenberg_marquardt.ipynb#A-problem-small-enough-to-draw) | A prediction minus its target |
# | [Resolver](13_behaviour_over_time.ipynb#A-tunnel-gets-past-both) | The nearby server that finds the answers to a machine's DNS questions |
# | [Retransmission](13_behaviour_over_time.ipynb#A-row-is-not-an-attempt) | A packet that is sent again, because no answer came |
# | [ROC curve](10_unseen_attacks.ipynb#The-ROC-curve) | Recall against the false positive rate, over all thresholds |
# | [Score (of a flow)](02_lightweight_mlp.ipynb#A-detector-to-keep) | A detector's probability that the flow is an attack of any kind |
# | [Selective-kernel, SK](03_mlp_as.ipynb#Selective-kernel-attention) | A block that tries several sizes of kernel, and lets each input decide how to blend them |
# | [Shadow mode](15_on_watch.ipynb#When-may-it-block?) | Recording what a rule would have blocked, while blocking nothing |
# | [Shortcut](01_dataset_cleaning.ipynb#Repair-1:-names-and-columns) | A feature that predicts the label for a reason that won't hold elsewhere |
# | [Signature IDS](09_from_packets_to_alarms.ipynb#What-one-row-can't-show) | An IDS that runs rules written by people |
# | [Signed logarithm](10_unseen_attacks.ipynb#Only-benign-rows) | A logarithm of a value's size that keeps its sign, and takes 0 to 0 |
# | [SmallAlexNet](03_mlp_as.ipynb#Convolution) | The three convolutional layers with which MLP-AS begins |
# | [SMOTE](12_rare_classes.ipynb#Copies-and-SMOTE) | Inventing rows on the lines between a class's rows and their nearest neighbours |
# | [Softmax](02_lightweight_mlp.ipynb#How-wrong-is-it?) | Turns scores into probabilities, by making them positive and then making them sum to one |
# | [Spoof](09_from_packets_to_alarms.ipynb#What-one-row-can't-show) | To forge the address that a packet comes from |
# | [Standard error](05_comparing_models.ipynb#Is-the-difference-real?) | How much an estimate, such as a mean, would vary if the experiment were repeated |
# | [State (of a recurrent network)](13_behaviour_over_time.ipynb#A-network-with-a-memory) | The numbers that it carries from one step to the next |
# | [Stride](03_mlp_as.ipynb#Exercise-1:-the-size-of-a-feature-map) | How many pixels a kernel moves at each step |
# | [SYN flood](#From-packets-to-flows) | Beginning handshake after handshake and finishing none, until the server has no room |
# | [Temperature](07_on_the_device.ipynb#Distillation) | A number by which the logits are divided, to soften the probabilities |
# | [Test rows](#A-first-detector) | Rows set aside to judge a finished model. They never choose anything |
# | [Threat model](11_explaining_and_evading.ipynb#A-threat-model) | An attacker's goal, knowledge, control and cost |
# | [Threshold](06_auditing_a_result.ipynb#Attacks-will-be-rare) | The score above which an alarm is raised |
# | [Time-out](09_from_packets_to_alarms.ipynb#When-does-a-flow-end?) | How long a flow may last before the meter begins a new one |
# | [Time to detection](15_on_watch.ipynb#How-long-did-it-take?) | The time from the start of an attack to its first alarm |
# | [Time window](13_behaviour_over_time.ipynb#The-recent-past) | How far back from a flow we look |
# | [TLS](13_behaviour_over_time.ipynb#What-encryption-leaves) | The encryption of HTTPS. It hides what packets say, but not their sizes or times |
# | [Training rows](#A-first-detector) | The rows that a model learns from |
# | [Tree ramps](08_catching_the_forest.ipynb#One-change-at-a-time) | Ramps whose edges are the thresholds of a small tree, grown on that column |
# | [Triage](15_on_watch.ipynb#Your-turn-at-the-desk) | Deciding quickly which events deserve more time |
# | [Tuning pool](05_comparing_models.ipynb#Rows-for-choosing,-and-rows-for-judging) | Rows on which settings are chosen. They may be trained on afterwards, but are never tested |
# | [Twins](01_dataset_cleaning.ipynb#Repair-4:-repeats) | Rows whose features are all equal. On both sides of a split, they reward memory |
# | [UDP](09_from_packets_to_alarms.ipynb#One-web-request) | A protocol that sends without a handshake |
# | [Validation rows](01_dataset_cleaning.ipynb#Split-first,-then-scale) | Rows set aside for making choices, such as how long to train |
# | [Verdict](15_on_watch.ipynb#Your-turn-at-the-desk) | An analyst's decision on an event: act, note or dismiss |
# | Web attack | Hostile input to a website: guessed logins, SQL injection, cross-site scripting (XSS) |
# | [Weight decay](02_lightweight_mlp.ipynb#A-step-downhill) | Shrinking the weights very slightly at each step |
# | [Weighted F1](#One-number-again) | The mean of the classes' F1 scores, each counted by its size. It behaves much like accuracy |
# | [XGBoost](05_comparing_models.ipynb#The-contestants) | Trees grown one after another, each correcting the errors of those before it |
# | [Zeek](13_behaviour_over_time.ipynb#One-flow-at-a-time) | A monitor that watches a network, and logs a line for each flow |

# %% [markdown]
# ## Sources
#
# - Tavallaee, Bagheri, Lu and Ghorbani, "A Detailed Analysis of the KDD CUP 99 Data Set", CISDA
#   2009, which introduced NSL-KDD.
# - The news site and the scan were recorded by Chris Sanders (chrissanders/packets). Lesson 9
#   credits the other captures.
# - Axelsson 2000, on the base-rate fallacy in intrusion detection.
