"""What labs 1 and 6 promise about their planted faults is true."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import idslab
from idslab.course.labs.pipeline_audit import data as audit
from idslab.course.labs.table_repair import data as repair


@pytest.mark.parametrize("damaged", [False, True])
def test_a_sentinel_is_common_and_never_trusted_and_no_real_value_is_both(damaged):
    pool = repair.measurements(idslab.load("cicids2017", source="practice"))
    delivery = repair.deliver(pool, np.random.default_rng(0), [0, -1, 65535], ["range"], damaged)
    assert {-1, 65535, 0} <= set(delivery.sentinels.values())
    for column in repair.MEASURED:
        shares = delivery.table[column].value_counts(normalize=True)
        untrusted = shares[~shares.index.isin(delivery.trusted[column])]
        if column in delivery.sentinels:
            assert untrusted.pop(delivery.sentinels[column]) >= 0.05
        assert untrusted.max() < 0.02


@pytest.mark.parametrize("seed", range(2))
def test_each_fault_of_a_colleague_raises_the_score(seed):
    rng = np.random.default_rng(seed)
    pool = audit.measurements(idslab.load("unsw-nb15", source="practice"))
    sample = audit.draw_sample(pool, rng, shortcuts=1)
    colleague = audit.draw_colleague(sample, rng)

    def reported(colleague):
        return colleague.pipeline()(sample.table, DecisionTreeClassifier)

    sound = reported(audit.write_pipeline(sample, []))
    assert len(colleague.faults) in (2, 3) and reported(colleague) >= 0.97
    assert abs(sound - sample.true_scores()[0]) < 0.1
    for fault in colleague.faults:
        for way in range(2):
            assert reported(audit.write_pipeline(sample, [fault], way)) > sound, fault
