"""Judging a model: scores, cost, published figures, audit probes and plots."""
