"""Measure `strong` on the London faces: masks, an unseen mask style, and people who are not enrolled.

python benchmarks/recognizer.py PATH/TO/london WORK_FOLDER [--seeds 3]
"""

import argparse
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd

from faceparity.datasets.prepared.packing import open_pixels
from faceparity.faces.head import Pose
from faceparity.faces.masks import wear_mask
from faceparity.serving.identifier import Identifier, Query
from faceparity.study.folder import Study
from faceparity.study.ingest.importing import ImportOptions, import_dataset
from faceparity.study.params import update_yaml
from faceparity.study.runs.outputs import RunOutputs
from faceparity.study.scaffold import init_study
from faceparity.study.tools import dvc

RUN = "strong-visual-unmasked"


def new_study(root, london, only=None):
    if not root.exists():
        init_study(root)
        os.chdir(root)
        import_dataset(Study.here(), london, london / "subjects.csv", ImportOptions(only=only))
    return root


def trained(root, seed):
    os.chdir(root)
    update_yaml(root / "params.yaml", {"seed": seed, "recipes": {"strong": {"model": "strong", "split": "trial"}}})
    dvc(root, "repro", f"train@{RUN}")
    study = Study.here()
    return study, RunOutputs(study.run_folder(RUN))


def closed_set(root, seed):
    study, outputs = trained(root, seed)
    predictions, recognizer = outputs.predictions, Identifier(outputs.model)
    accuracy = (predictions["subject"] == predictions["predicted"]).groupby(predictions["condition"]).mean()
    test = study.images.query("condition == 'visual-unmasked' and trial_split == 'test'")
    pixels, rng = open_pixels(study.prepared, "visual-unmasked"), np.random.default_rng(seed)
    worn = [wear_mask(pixels[row.row], Pose(*row.head), "visual", "respirator", rng) for row in test.itertuples()]
    named = np.array(recognizer.card.subjects)[recognizer.score(np.stack(worn))[0].argmax(1)]
    unseen = np.mean(named == test["subject"])
    return {**accuracy, "respirator (unseen style)": unseen, "training seconds": outputs.training().seconds}


def open_set(root, seed, london, strangers):
    _, outputs = trained(root, seed)
    recognizer = Identifier(outputs.model)
    refused = [
        recognizer.identify([Query(path, (london / path).read_bytes())])[0]["subject"] is None for path in strangers
    ]
    own = outputs.predictions.query("condition == 'visual-unmasked'")
    return {
        "strangers refused": np.mean(refused),
        "enrolled named rightly": (own["enrolled"] & (own["subject"] == own["predicted"])).mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("london", type=lambda text: Path(text).resolve())
    parser.add_argument("work", type=lambda text: Path(text).resolve())
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    manifest = pd.read_csv(arguments.london / "manifest.csv", dtype=str)
    left_out = manifest["subject"].isin(manifest["subject"].unique()[3::4])
    everyone = new_study(arguments.work / "all", arguments.london)
    sixty = new_study(arguments.work / "sixty", arguments.london, ",".join(manifest["subject"][~left_out].unique()))
    rows = []
    for seed in range(arguments.seeds):
        rows.append(closed_set(everyone, seed) | open_set(sixty, seed, arguments.london, manifest["path"][left_out]))
        print(json.dumps(rows[-1]), flush=True)
    print(pd.DataFrame(rows).T.assign(mean=lambda table: table.mean(axis=1)).round(3).to_string())


if __name__ == "__main__":
    main()
