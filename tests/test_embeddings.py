"""Audits of vectors, against audits of the same pairs written out."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import run, write
from scipy.spatial.distance import cdist
from scores import people
from workloads import people_vectors

from faceparity import InputError, audit_embeddings, audit_pairs

LABELS = people(female=60, male=60)
ORDER = np.random.default_rng(0).permutation(600)
VECTORS, PERSON = (each[ORDER] for each in people_vectors(600, noise=1, numbers=32))
IMAGES = pd.DataFrame({"subject": [f"p{number}" for number in PERSON]})
TRIALS = IMAGES.assign(trial=np.where(ORDER % 5 < 2, 1, 2))


@pytest.mark.parametrize("compare", ["cosine", "euclidean"])
@pytest.mark.parametrize("images", [IMAGES, TRIALS], ids=["all-pairs", "trials"])
def test_the_result_is_that_of_every_pair_and_a_plain_search(images, compare):
    distances = cdist(VECTORS, VECTORS, compare)
    enrols = (images["trial"] == 1 if "trial" in images else ~images["subject"].duplicated()).to_numpy()
    first, second = np.nonzero(enrols[:, None] & ~enrols) if "trial" in images else np.triu_indices(600, 1)
    pairs = pd.DataFrame({"subject_a": PERSON[first], "subject_b": PERSON[second]}).map("p{}".format)
    expected = audit_pairs(pairs.assign(distance=distances[first, second]), LABELS).to_dict()
    found = audit_embeddings(VECTORS, images, LABELS, compare=compare, fpir=0.02).to_dict()
    assert set(found) == set(expected)
    assert found["threshold"] == pytest.approx(
        1 - expected["threshold"] if compare == "cosine" else expected["threshold"], abs=1e-5
    )
    for label, group in expected["attributes"]["gender"]["groups"].items():
        for key in ("genuine_pairs", "impostor_pairs", "fmr", "fnmr", "fmr_interval", "eer"):
            assert found["attributes"]["gender"]["groups"][label][key] == pytest.approx(group[key], rel=1e-3)

    nearest = (
        pd.DataFrame(distances[np.ix_(enrols, ~enrols)]).groupby(PERSON[enrols]).min().to_numpy(copy=True)
    )  # [people, probes]
    own = nearest[PERSON[~enrols], np.arange(nearest.shape[1])]
    nearest[PERSON[~enrols], np.arange(nearest.shape[1])] = np.inf
    ranks, limit = 1 + (nearest < own).sum(axis=0), np.sort(nearest.min(axis=0))[int(0.02 * len(own))]
    search = found["identification"]["overall"]
    assert (search["rank_1"], search["rank_5"]) == pytest.approx((np.mean(ranks == 1), np.mean(ranks <= 5)))
    assert search["fnir"] == pytest.approx(np.mean((ranks > 1) | (own >= limit))) and 0.5 < search["rank_1"] < 1


def test_a_group_that_looks_alike_is_a_disparity_on_the_command_line(tmp_path):
    np.save(tmp_path / "vectors.npy", VECTORS + 0.12 * (PERSON < 60)[:, None])
    IMAGES.to_csv(tmp_path / "images.csv", index=False)
    LABELS.to_csv(tmp_path / "labels.csv", index=False)
    command = ("faceparity", "audit", "images.csv", "--embeddings", "vectors.npy", "--subjects", "labels.csv")
    output = run(*command, "--fail-on", "disparity", "--out", "out", cwd=tmp_path, status=1)
    assert (
        "A disparity by gender" in output
        and "Rank-5" in output
        and "Rank-5" in (tmp_path / "out/index.html").read_text()
    )
    assert json.loads((tmp_path / "out/audit.json").read_text())["attributes"]["gender"]["fmr_verdict"] == "disparity"
    write(tmp_path / "vectors.npy", "not an array")
    assert "a .npy file" in run(*command, cwd=tmp_path, status=2)


def test_missing_vectors_are_failures_and_repeated_paths_are_left_out():
    vectors = VECTORS.copy()
    vectors[(PERSON < 60) & (ORDER % 5 == 0)] = np.nan
    vectors[(PERSON < 60) & (ORDER % 5 == 1)] = 0
    images = IMAGES.assign(path=[f"{number}.jpg" for number in ORDER])
    result = audit_embeddings(np.r_[vectors, vectors[:50]], pd.concat([images, images[:50]]), LABELS).result
    found = result.attributes["gender"]
    assert found.acquisition_verdict == "disparity" and found.errors["acquisition"].groups[
        "female"
    ].mean == pytest.approx(0.4)
    assert result.overall.genuine_pairs == 60 * 3 + 60 * 10 and result.notes[1].endswith("50.")


def test_each_modality_is_matched_apart():
    noisy = VECTORS + np.random.default_rng(1).normal(0, 0.1, VECTORS.shape)
    images = pd.concat([IMAGES.assign(modality="visual"), IMAGES.assign(modality="thermal")])
    thermal, visual = audit_embeddings(np.r_[VECTORS, noisy], images, LABELS).result.slices
    assert visual.overall == audit_embeddings(VECTORS, IMAGES, LABELS).result.overall
    assert (
        thermal.overall.fnmr > visual.overall.fnmr
        and thermal.identification.overall.rank_1 < visual.identification.overall.rank_1
    )


@pytest.mark.parametrize(
    ("vectors", "images", "options", "message"),
    [
        (VECTORS[:-1], IMAGES, {}, "600 rows, but there are 599 vectors"),
        (VECTORS[:, 0], IMAGES, {}, "a row of numbers for each image"),
        (VECTORS.astype(str), IMAGES, {}, "a row of numbers for each image"),
        (VECTORS[:20], IMAGES[:20], {}, "cannot support an FMR"),
        (VECTORS * np.nan, IMAGES, {}, "at least two subjects"),
        (VECTORS, IMAGES, {"compare": "cosin"}, "Did you mean 'cosine'"),
        (
            np.ones((30_000, 2)),
            pd.DataFrame({"subject": np.resize(["p1", "p2"], 30_000)}),
            {},
            "genuine pairs, and the limit",
        ),
    ],
)
def test_bad_input_is_explained(vectors, images, options, message):
    with pytest.raises(InputError, match=message):
        audit_embeddings(vectors, images, LABELS, **options)
