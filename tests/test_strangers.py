"""Whom a served gallery names: its own people, hardly any stranger, and a person who was just added."""

import base64

import numpy as np
import pandas as pd
import pytest
from helpers import encoded, invoke, server
from non_faces import non_faces
from scipy import stats

from faceparity.matching.strangers import Strangers
from faceparity.study.runs.outputs import RunOutputs

RUN = "sface-visual-unmasked"


@pytest.mark.parametrize("people", [5, 15, 60])
def test_few_people_still_keep_the_promise_on_new_strangers(people):
    """Half of a best score's variance is the person's, so their images are no substitute for more people."""
    rng, person, rates = np.random.default_rng(0), np.repeat(np.arange(people), 5), []
    for _ in range(400):
        scores = (rng.normal(size=people)[person] + rng.normal(size=len(person))) / np.sqrt(2)
        rates.append(stats.norm.sf(Strangers(scores, person).threshold()))
    assert np.mean(np.array(rates) <= 0.05) >= 0.9 and np.mean(rates) > 0.002


def test_a_stranger_is_tried_against_a_threshold_that_they_did_not_set():
    person = np.repeat(np.arange(10), 5)
    strangers = Strangers(np.random.default_rng(0).normal(size=50) + 20 * (person == 3), person)
    assert strangers.best_scores.max() < strangers.threshold()
    assert list(strangers.would_name(strangers)) == list(person == 3)


def test_sface_on_sixty_of_london_through_a_real_server(shared, models, study):
    london = shared / "london"
    images = pd.read_csv(london / "manifest.csv", dtype=str)
    is_stranger = images["subject"].isin(images["subject"].unique()[3::4])
    *first, last = images["subject"][~is_stranger].unique()
    command = ("faceparity", "import", london, "--subjects", london / "subjects.csv")
    study.run(
        *command, "--only", ",".join(first), "--model", models / "sface.onnx", "--detector", models / "yunet.onnx"
    )
    study.set({"conditions": ["visual-unmasked"]})
    study.repro(f"train@{RUN}")
    embedded = {path: path.stat().st_mtime_ns for path in study.root.glob(".cache/vectors/*/*")}

    study.run(*command, "--only", last, "--add")
    assert "1 of 60 subjects anew" in study.repro()
    after = {path: path.stat().st_mtime_ns for path in study.root.glob(".cache/vectors/*/*")}
    assert len(after) == 60 and embedded.items() < after.items()

    def answers(contents):
        batches = [contents[start : start + 100] for start in range(0, len(contents), 100)]
        bodies = [invoke(address, {"inputs": [base64.b64encode(each).decode() for each in batch]}) for batch in batches]
        return pd.DataFrame(answer for _, body in bodies for answer in body["predictions"])

    own = images[~is_stranger & (images["trial"] == "2")]
    serve = ("mlflow", "models", "serve", "-m", f"models:/faceparity-{RUN}/latest", "--env-manager", "local")
    with server(*serve, cwd=study.root) as address:
        known = answers([(london / path).read_bytes() for path in own["path"]])
        strangers = answers([(london / path).read_bytes() for path in images["path"][is_stranger]])
        nobody = answers([encoded(image) for image in non_faces(200)])
        sent = [base64.b64encode(encoded(image)).decode() for image in non_faces(112)]
        forced = invoke(address, {"inputs": sent, "params": {"cropped": True}})[1]["predictions"]

    is_right = known["subject"].to_numpy() == own["subject"].to_numpy()
    assert is_right.mean() >= 0.95 and is_right[own["subject"] == last].all()
    assert strangers["subject"].notna().mean() <= 0.05 and len(strangers) == 200
    assert nobody["subject"].isna().all() and {answer["subject"] for answer in forced} == {None}
    assert (known["faces"] >= 1).all() and all(x0 < 200 < x1 and y0 < 200 < y1 for x0, y0, x1, y1 in known["box"][2::5])

    serving = study.result(RUN)["serving"]
    assert serving["refused"] == pytest.approx(known["subject"].isna().mean())
    assert serving["strangers_named"] == pytest.approx(
        RunOutputs(study / f"build/runs/{RUN}").strangers["named"].mean()
    )
    assert serving["strangers_named"] <= 0.05
