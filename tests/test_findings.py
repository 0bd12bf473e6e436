"""The report's sentences say no more, and no less, than the intervals show."""

import numpy as np
import pytest
from helpers import gender_labels, predictions_with_recall, recalls

from faceparity import audit_predictions
from faceparity.fairness.comparison import compare
from faceparity.reporting.findings import chance_caution, mitigation_outcome
from faceparity.reporting.wording import percent, span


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
    before, after = (recalls(np.repeat(sides, 40)) for sides in ((0.6, 0.8), (women, men)))
    comparison = compare(before, after, gender_labels(40, 40).astype(str).set_index("subject").astype("category"))
    assert mitigation_outcome(comparison, "gender") == outcome


@pytest.mark.parametrize(("each", "cautioned"), [(5, True), (1200, False)])
def test_only_a_weak_disparity_among_many_runs_may_be_chance(each, cautioned):
    result = audit_predictions(predictions_with_recall(np.repeat([0, 1], each)), gender_labels(each, each)).result
    assert result.attributes["gender"].verdict == "disparity"
    assert bool(chance_caution([result] * 100)) == cautioned


def test_small_rates_keep_their_digits():
    rates = (0.5, 0.0061, 0.0000042, 0.99996, 0, 1)
    assert [percent(rate) for rate in rates] == ["50.0", "0.61", "0.00042", "99.9960", "0.0", "100.0"]
    assert span((0.0000012, 0.000009)) == "[0.00012, 0.00090]" and span((2e-7, 0.011)) == "[0.00, 1.10]"
