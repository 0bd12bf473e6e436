import numpy as np
import pandas as pd
import pytest
from helpers import gender_labels
from sklearn.metrics import det_curve

from faceparity import InputError, audit_pairs
from faceparity.fairness.evidence import Threshold
from faceparity.fairness.measures.verification import overall_rates
from faceparity.matching.listed import Pairs, count_errors


@pytest.mark.parametrize(
    ("fmr", "fnmr", "fdr", "garbe"),
    [
        ((0.0008, 0.0008, 0.0008), (0.0027, 0.0041, 0.0044), 0.99915, 0.075893),
        ((0.0256, 0, 0), (0, 0.006, 0.5701), 0.70215, 0.994793),
        ((0.2255, 0.0024, 0), (0, 0, 0.0016), 0.88645, 0.994735),
    ],
)
def test_published_fdr_values_come_out_of_a_decisions_file(fmr, fnmr, fdr, garbe):
    number, tables = np.arange(10_000), []
    for group in range(3):
        person = 10 * group + number % 10
        tables += [
            pd.DataFrame({"subject_a": person, "subject_b": person, "accepted": number >= round(fnmr[group] * 10_000)}),
            pd.DataFrame(
                {"subject_a": person, "subject_b": np.roll(person, 1), "accepted": number < round(fmr[group] * 10_000)}
            ),
        ]
    labels = pd.DataFrame({"subject": range(30), "ethnicity": np.repeat(list("ABC"), 10)})
    found = audit_pairs(pd.concat(tables), labels).to_dict()["attributes"]["ethnicity"]
    assert (found["fdr"], found["garbe"]) == pytest.approx((fdr, garbe), abs=1e-6)
    assert found["fmr_ratios"]["max_over_geomean"] == (None if 0 in fmr else pytest.approx(1))


def scored_pairs(shift=0.0, people=40, impostors=40_000):
    """Normal scores. Impostor scores among the first half of the people are shifted up."""
    rng = np.random.default_rng(0)
    first = rng.integers(1, people + 1, impostors + 4000)
    second = np.r_[(first[:impostors] - 1 + rng.integers(1, people, impostors)) % people + 1, first[impostors:]]
    score = rng.normal(4 * (first == second)) + shift * ((first != second) & (np.maximum(first, second) <= people / 2))
    return pd.DataFrame({"subject_a": first, "subject_b": second, "score": score})


def test_the_threshold_and_eer_agree_with_scikit_learn():
    pairs = scored_pairs()
    result = audit_pairs(pairs, gender_labels(20, 20)).to_dict()
    fmr, fnmr, _ = det_curve(pairs["subject_a"] == pairs["subject_b"], pairs["score"])
    assert result["overall"]["fmr"] == 0.001
    assert result["overall"]["fnmr"] == pytest.approx(fnmr[fmr <= 0.001].min())
    assert result["overall"]["eer"] == pytest.approx(fmr[np.abs(fmr - fnmr).argmin()], abs=3e-4)
    assert result["attributes"]["gender"]["verdict"] == "inconclusive"


def test_a_group_with_more_false_matches_is_a_disparity():
    found = audit_pairs(scored_pairs(shift=1.5), gender_labels(20, 20), fmr=0.01).to_dict()["attributes"]["gender"]
    assert (found["fmr_verdict"], found["verdict"]) == ("disparity", "disparity")
    within = scored_pairs(shift=1.5).query("subject_a != subject_b and subject_a <= 20 and subject_b <= 20")
    assert found["groups"]["female"]["impostor_pairs"] == len(within)


@pytest.mark.parametrize("score", [0.0, 0.7])
def test_scores_that_are_all_equal_are_a_coin_toss_and_no_pass(score):
    """No threshold parts them, so the one that exists accepts everything."""
    audit = audit_pairs(scored_pairs().assign(score=score), gender_labels(20, 20))
    result, overall = audit.result, audit.result.overall
    assert (result.threshold, overall.fmr, overall.fnmr, overall.eer) == (score, 1, 0, 0.5)
    assert (audit.verdict, result.fault) == ("inconclusive", "its equal error rate is 50.0%")
    assert (
        result.notes[0].startswith("40,000 impostor pairs are tied") and not result.attributes["gender"].subjects_to_add
    )


def test_a_threshold_needs_enough_pairs_but_a_rate_without_errors_gets_its_bound():
    with pytest.raises(InputError, match="500 impostor pairs cannot support"):
        audit_pairs(scored_pairs(impostors=500), gender_labels(20, 20))
    few = audit_pairs(scored_pairs(), gender_labels(3, 37)).result.attributes["gender"].groups["female"]
    assert few.fmr == 0 and few.fmr_interval[1] > 3 / few.impostor_pairs


def test_summaries_keep_the_worst_group_where_it_lacks_one_rate():
    pairs = scored_pairs(people=60).query("subject_a == subject_b or subject_a > 20")
    pairs.loc[(pairs["subject_a"] == pairs["subject_b"]) & (pairs["subject_a"] <= 20), "score"] -= 2
    labels = pd.DataFrame({"subject": range(1, 61), "ethnicity": np.repeat(list("ABC"), 20)})
    found = audit_pairs(pairs, labels, fmr=0.01).result.attributes["ethnicity"]
    fnmr, fmr = [found.groups[name].fnmr for name in "ABC"], [found.groups[name].fmr for name in "BC"]
    assert found.groups["A"].fmr is None and found.groups_left_out == ["A"]
    assert found.fdr == pytest.approx(1 - (np.ptp(fnmr) + np.ptp(fmr)) / 2) and found.fdr < 0.8
    assert found.fnmr_ratios.max_over_min == pytest.approx(fnmr[0] / min(fnmr))


def test_fmr_intervals_cover_when_some_people_match_everyone():
    rng, (first, second) = np.random.default_rng(0), np.repeat(np.triu_indices(30, 1), 20, axis=1)
    covered = 0
    for _ in range(300):
        proneness = rng.gamma(2, 0.5, 30)  # Mean 1, so the true rate is 1%.
        wrong = rng.random(len(first)) < 0.01 * proneness[first] * proneness[second]
        matches = count_errors(Pairs(first, second, wrong.astype(float), 30, {}), 0.5, Threshold(None)).matches
        low, high = overall_rates(matches).fmr_interval
        covered += low <= 0.01 <= high
    assert covered / 300 >= 0.93
