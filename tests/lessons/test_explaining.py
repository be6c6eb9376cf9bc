"""The functions that lesson 11 writes out, taken from its source and held to independent checks."""

import ast

import numpy as np
import pandas as pd
import pytest
import torch
from captum.attr import IntegratedGradients
from helpers import ROOT

import idslab
from idslab.data.captures import packets_of
from idslab.data.meter import assign_flows, to_flows
from idslab.data.simulated import traffic

SOURCE = ROOT / "notebooks" / "src" / "11_explaining_and_evading.py"


@pytest.fixture(scope="module")
def written():
    """Define the lesson's functions, without running the rest of its cells."""
    tree = ast.parse(SOURCE.read_text(encoding="utf-8"))
    kinds = ast.Import, ast.ImportFrom, ast.FunctionDef
    tree.body = [node for node in tree.body if isinstance(node, kinds)]
    namespace = {"Score": object}
    exec(compile(tree, SOURCE.name, "exec"), namespace)
    return namespace


@pytest.fixture(scope="module")
def trained(written):
    """A detector of three classes, some rows, their inputs, and the log-odds of an alarm."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 3, 300)
    table = pd.DataFrame(rng.normal(codes[:, None], 1, (300, 6))).add_prefix("x")
    model = idslab.LightweightMLPClassifier(epochs=20, device="cpu", random_state=0)
    detector = idslab.Detector(model, scaling="quantile")
    detector.fit(table, np.take(["Benign", "DoS", "PortScan"], codes))
    score = written["log_odds"](detector, detector.classes_ != "Benign")
    return detector, table[:20], torch.tensor(detector.inputs(table[:20])), score


def test_the_log_odds_are_those_of_the_alarm_score(trained):
    detector, rows, x, score = trained
    assert np.allclose(score(x).sigmoid().detach(), detector.alarm_scores(rows), atol=1e-5)


@pytest.mark.parametrize("steps", [2, 50, 300])
@pytest.mark.parametrize("baselines", [1, 10])
def test_integrated_gradients_agrees_with_captum(written, trained, baselines, steps):
    *_, inputs, score = trained
    x, baseline = inputs[:10], inputs[10 : 10 + baselines]
    theirs = IntegratedGradients(score).attribute(
        x, baseline, n_steps=steps, method="riemann_middle"
    )
    ours = written["integrated_gradients"](score, x, baseline, steps)
    assert ours.abs().max() > 1 and torch.allclose(ours, theirs.float(), atol=1e-3)


def test_attributions_add_up_and_leave_the_network_alone(written, trained):
    detector, _, inputs, score = trained
    detector.model_.network_.zero_grad()
    x, baseline = inputs[:1], inputs[1:]  # the lesson also sets one flow against many baselines
    found = written["integrated_gradients"](score, x, baseline)
    assert torch.allclose(found.sum(dim=1), score(x) - score(baseline), atol=0.02)
    assert all(p.grad is None for p in detector.model_.network_.parameters())
    assert not inputs.requires_grad


def test_a_disguise_changes_only_the_senders_packets(written):
    packets = packets_of(traffic.stand_in("syn-scan", "scan"))
    kept, sent = packets.copy(), assign_flows(packets)["forward"]
    disguise = written["disguise"]
    pd.testing.assert_frame_equal(to_flows(disguise(packets)), to_flows(packets))

    changed = disguise(packets, padding=7, delay=0.5)
    pd.testing.assert_frame_equal(packets, kept)
    replies = changed.loc[~changed["forward"], list(packets)]
    pd.testing.assert_frame_equal(replies, packets[~sent], check_dtype=False)
    ours = changed[changed["forward"]]
    assert len(ours) == 2 * sent.sum() and (ours["payload_bytes"] == 7).all()
    assert (ours.groupby(level=0)["time"].diff().dropna() == pd.Timedelta(seconds=0.5)).all()
    assert not written["broken_rules"](to_flows(changed)).any(axis=None)


BREAKERS = ["Fwd Packet Length Min", "Total Length of Fwd Packet", "Flow IAT Max", "Flow IAT Mean"]


@pytest.mark.parametrize("rule, column", list(enumerate(BREAKERS)))
def test_each_rule_catches_its_own_impossible_row(written, rule, column):
    flow = to_flows(packets_of(traffic.stand_in("one-page", "ordinary")))
    broken = written["broken_rules"](flow.assign(**{column: 1e9})).iloc[0]
    assert list(np.flatnonzero(broken)) == [rule, 4]
