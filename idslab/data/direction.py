"""Notice a recording that holds one direction of its traffic, so that nothing seems answered."""

from dataclasses import dataclass

import pandas as pd

FEWEST_TALKS = 5
FEWEST_FLOWS = 20
ADVICE = "Harmless flows then look unanswered, and raise false alarms. Record both directions."


@dataclass
class Direction:
    """Give it a recording's common columns, a block at a time, and then ask for any `doubt`."""

    flows: int = 0
    answered: int = 0
    talks: int = 0  # TCP flows that sent data, which a machine does only after an answer
    talks_answered: int = 0

    def add(self, flows: pd.DataFrame) -> None:
        is_answered = flows["packets_back"] > 0
        is_talk = (flows["protocol"] == "tcp") & (flows["packets_out"] > 2)
        is_talk &= flows["bytes_out"] > 0
        self.flows += len(flows)
        self.answered += int(is_answered.sum())
        self.talks += int(is_talk.sum())
        self.talks_answered += int((is_talk & is_answered).sum())

    def doubt(self) -> str | None:
        if self.talks >= FEWEST_TALKS and self.talks_answered < self.talks / 2:
            return f"most connections lack their answers, so it has one direction only. {ADVICE}"
        if self.flows >= FEWEST_FLOWS and not self.answered:
            return (
                "no flow has an answer. Unless it holds nothing but an attack, it has one "
                f"direction only. {ADVICE}"
            )
        return None
