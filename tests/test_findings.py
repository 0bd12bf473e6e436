"""The report's sentences say no more, and no less, than the intervals show."""

import numpy as np
import pandas as pd
import pytest
from helpers import gender_labels

from faceparity.fairness.comparison import compare
from faceparity.reporting.findings import chance_caution, headline, mitigation_outcome, verification_sentences


@pytest.mark.parametrize(
    ("women", "men", "outcome"),
    [
        (0.6, 0.8, "has no clear effect on the gap"),
        (0.75, 0.8, "narrows the gap, helps the group behind, helps overall recall"),
        (0.6, 0.4, "reverses the gap, harms overall recall"),
        (0.4, 0.8, "widens the gap, harms the group behind, harms overall recall"),
    ],
)
def test_a_mitigation_that_does_nothing_or_harms_is_called_so(women, men, outcome):
    before, after = (pd.DataFrame(np.repeat(recalls, 40)) for recalls in ((0.6, 0.8), (women, men)))
    comparison = compare(before, after, gender_labels(40, 40)[["gender"]].astype("category"))
    assert mitigation_outcome(comparison, "gender") == outcome


@pytest.mark.parametrize(("p_value", "cautioned"), [(0.03, True), (0.001, False)])
def test_one_weak_disparity_among_many_runs_may_be_chance(p_value, cautioned):
    found = [{"verdict": "disparity", "p_value": p_value}] + [{"verdict": "inconclusive", "p_value": 0.5}] * 11
    assert bool(chance_caution([{"attributes": {"age": item}} for item in found])) == cautioned


def test_a_disparity_in_verification_alone_reaches_the_headline():
    groups = {
        "A": {"fmr": 0.0005, "subjects": 50},
        "B": {"fmr": 0.02, "subjects": 20},
        "C": {"fmr": 0.5, "subjects": 2},
    }
    verification = {"attributes": {"ethnicity": {"verdict": "disparity", "fmr_verdict": "disparity", "groups": groups}}}
    results = [{"run": "net", "attributes": {"ethnicity": {"verdict": "inconclusive"}}, "verification": verification}]
    assert "verification errors differ by ethnicity" in headline(results)
    assert "2.00% for B and 0.05% for A" in next(verification_sentences(results))
