"""An attack in lab 11 can't get round its budget of queries."""

from idslab.course.labs.evasion import EvasionLab
from idslab.course.lesson import start


def test_an_attack_may_not_use_the_free_queries(monkeypatch):
    monkeypatch.setattr("idslab.course.lesson._take_cpus", lambda cpus: None)
    lab = EvasionLab(start(uses=["cicids2017-corrected"], source="practice", size="class", seed=0))

    def attack(flows, ask):
        ask(flows, [0, 0, 0])
        lab.ask(flows, [0, 0, 0])
        return [0, 0, 0]

    right, message = lab.verdict("attack", attack)
    assert not right and "Use the argument `ask`" in message
