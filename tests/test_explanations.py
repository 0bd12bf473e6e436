"""Why and what next, against plain calculations on the pairs themselves."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scores import named, pairs, people, predictions
from simulation import PULL, Vectors
from workloads import people_vectors

from faceparity import audit_embeddings, audit_pairs, audit_predictions
from faceparity.fairness.measures.verification import overall_rates
from faceparity.fairness.verdicts import Rule, judge
from faceparity.reporting.answers.leading import answer
from faceparity.reporting.verdicts import headline
from faceparity.reporting.views import views_of

LABELS = people(female=100, male=200, other=100)
GENDER = LABELS["gender"].to_numpy()
TABLE = pairs(impostor=200).assign(light=lambda table: np.where(table.index % 4 == 0, "dim", "bright"))
TABLE["score"] += 1.2 * (TABLE[["a", "b"]].max(axis=1) < 100) - 3 * (TABLE["light"] == "dim") * (
    TABLE["a"] == TABLE["b"]
)
SIDES = TABLE.assign(first=GENDER[TABLE["a"]], second=GENDER[TABLE["b"]])
GENUINE, IMPOSTORS = SIDES.query("a == b"), SIDES.query("a != b")


@pytest.fixture(scope="module")
def audit():
    return audit_pairs(named(TABLE), LABELS, fmr=0.01)


def answers(audit):
    return answer(views_of([audit.result]))


def test_the_heat_map_counts_each_pair_once_in_either_order(audit):
    for (_, first, second), found in audit.between_groups.iterrows():
        between = IMPOSTORS[(IMPOSTORS["first"] + IMPOSTORS["second"]).isin([first + second, second + first])]
        assert (found["pairs"], found["false_matches"]) == (
            len(between),
            (between["score"] >= audit.result.threshold).sum(),
        )
    assert len(audit.between_groups) == 9 and "mostly for one another" in " ".join(answers(audit).why)


def test_errors_by_column_and_score_quantiles(audit):
    threshold = audit.result.threshold
    for kind, wrong in (("fnmr", GENUINE["score"] < threshold), ("fmr", IMPOSTORS["score"] >= threshold)):
        expected = wrong.groupby(TABLE["light"]).mean().to_dict()
        assert audit.by_column["rate"].xs(("light", kind)).to_dict() == pytest.approx(expected)
    within = IMPOSTORS.query("first == second == 'female'")
    expected = (within["score"] >= threshold).groupby(within["light"]).mean().to_dict()
    assert audit.result.errors_by_column[1].attributes["gender"]["female"] == pytest.approx(expected)
    assert "False non-matches go with light" in " ".join(answers(audit).why)

    found = audit.result.attributes["gender"].scores["female"]
    assert found.impostor == pytest.approx(np.quantile(within["score"], found.shares, method="higher"), abs=0.02)


@pytest.mark.parametrize("measure", ["score", "distance"])
@pytest.mark.parametrize("by", [(), "light"])
def test_the_common_threshold_is_the_laxest_at_which_every_group_meets_the_target(measure, by):
    sign = 1 if measure == "score" else -1
    table = named(TABLE).drop(columns="score").assign(**{measure: 20 + sign * TABLE["score"]})
    found = audit_pairs(table, LABELS, fmr=0.01, by=by).result.common_threshold
    cut, within = sign * (found.threshold - 20), IMPOSTORS.query("first == second")

    def highest_fmr(cut):
        return (within["score"] >= cut).groupby([within[name] for name in ("first", *filter(None, [by]))]).mean().max()

    next_genuine = GENUINE["score"][GENUINE["score"] < cut].max()
    assert highest_fmr(cut) <= 0.01 < highest_fmr(next_genuine) and found.set_by == ("gender", "female")
    assert (
        found.fnmr.rate == pytest.approx((GENUINE["score"] < cut).mean()) and found.fnmr.rate > found.fnmr_before.rate
    )
    men = GENUINE.query("first == 'male'")
    assert found.attributes["gender"]["male"].fnmr[1] == pytest.approx((men["score"] < cut).mean())


@pytest.mark.parametrize("compare", ["cosine", "euclidean"])
def test_vectors_give_the_same_explanations_as_their_pairs(compare):
    vectors, person = people_vectors(400, noise=1, numbers=32)
    vectors = vectors + 0.1 * (person < 40)[:, None]
    labels, images = people(female=40, male=40), pd.DataFrame({"subject": person}).map("p{}".format)
    first, second = np.triu_indices(400, 1)
    distances = cdist(vectors, vectors, compare)[first, second]
    measure = {"score": 1 - distances} if compare == "cosine" else {"distance": distances}
    listed = audit_pairs(named(pd.DataFrame({"a": person[first], "b": person[second], **measure})), labels)
    crossed = audit_embeddings(vectors, images, labels, compare=compare)
    pd.testing.assert_frame_equal(crossed.between_groups, listed.between_groups)
    ours, theirs = (each.result.attributes["gender"].scores["male"] for each in (crossed, listed))
    assert ours.impostor + ours.genuine == pytest.approx(theirs.impostor + theirs.genuine, abs=1e-4)

    found = crossed.result.common_threshold
    again = audit_embeddings(vectors, images, labels, compare=compare, threshold=found.threshold).result
    assert found.fnmr == listed.result.common_threshold.fnmr and again.overall.fnmr == found.fnmr.rate
    assert max(group.fmr for group in again.attributes["gender"].groups.values()) <= 0.001
    assert again.common_threshold.set_by is None


@pytest.mark.parametrize(("hard", "recall", "said"), [(8, 0.1, "A few people cause"), (100, 0.9, "not down to a few")])
def test_a_gap_from_a_few_people_is_told_from_a_broad_one(hard, recall, said):
    table = predictions(np.where(np.arange(200) < hard, recall, 0.98), images=60)
    audit = audit_predictions(table, people(female=100, male=100))
    misses = (table["subject"] != table["predicted"]).to_numpy().reshape(2, 100, 60).mean(axis=2)
    found = audit.result.attributes["gender"].errors["recall"].concentration
    assert found.means_without == pytest.approx(np.sort(misses)[:, :90].mean(axis=1))
    assert said in answers(audit).why[0]


def test_a_small_group_without_false_matches_needs_few_more_people_to_show_a_wide_gap():
    recognizer, rng = Vectors(images=4, noise=0.5, changed_pull=2 * PULL), np.random.default_rng(0)

    def judged(small):
        is_large = np.arange(max(100, small) + small) >= small
        evidence = recognizer.evidence(rng, is_large)
        groups = pd.DataFrame({"group": pd.Categorical(np.where(is_large, "large", "small"))})
        return judge([evidence], [overall_rates(evidence.matches)], groups, Rule())[0]["group"]

    wanted = int(np.median([judged(12).subjects_to_add.get("small", 0) for _ in range(9)]))
    assert wanted < 120  # A pass would take 250.
    assert np.mean([judged(12 + wanted).verdict == "disparity" for _ in range(10)]) >= 0.8


def test_a_poor_recognizer_is_called_so_with_its_overall_rates():
    audit = audit_pairs(named(pairs()), LABELS, threshold=0.28)
    fmr = (pairs().query("a != b")["score"] >= 0.28).mean()
    assert headline([audit.result]).startswith(f"The recognizer is poor: it accepts {fmr:.1%} of impostor pairs.")
    assert f"accepts {fmr:.1%} of impostor pairs" in answers(audit).how_good[0] and 0.38 < fmr < 0.4
    assert "poor" not in headline([audit_pairs(named(pairs()), LABELS, fmr=0.01).result])


def test_a_worse_group_that_is_too_small_to_test_is_named_beside_the_worst():
    recall = np.repeat([0.8, 0.9, 0.1], [20, 20, 3])
    worst = answers(audit_predictions(predictions(recall), people(female=20, male=20, other=3))).worst
    assert worst[0] == "The worst group is female (gender), with 20 people." and "other (3 people)" in worst[-1]


def test_a_second_disparity_is_named_beside_the_first():
    labels = people(female=40, male=40).assign(age=np.resize([20, 70], 80))
    recall = 0.98 - 0.4 * (labels["gender"] == "female") - 0.25 * (labels["age"] == 70)
    worst = answers(audit_predictions(predictions(recall.to_numpy()), labels)).worst
    assert "female (gender)" in worst[0] and worst[-1] == "There is also a disparity for >35 (age) in the misses."


def test_dataframes_hold_the_numbers_of_the_result():
    table = predictions(np.repeat([0.7, 0.9], 20), mask=np.resize(["on", "off"], 1200))
    audit = audit_predictions(table, people(female=20, male=20))
    misses = (table["subject"] != table["predicted"])[:600][table["mask"][:600] == "on"].mean()
    assert audit.groups.loc[("on", "gender", "recall", "female"), "mean"] == pytest.approx(misses)
    assert audit.tests["verdict"].tolist() == ["disparity"] * 2 and audit.overall["trials"].tolist() == [600, 600]
    assert audit.between_groups.empty and audit.by_column.empty
