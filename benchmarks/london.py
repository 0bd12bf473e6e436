"""Audit SFace and dlib on the London faces, with and without the full profiles.

python benchmarks/london.py PATH/TO/london PATH/TO/models WORK_FOLDER
"""

import sys
from pathlib import Path

import pandas as pd

from faceparity.results.studies import RunResult

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers import Study
from pipeline import ALL_CORES

USUAL = {
    "recipes.sface_usual": {"model": "sface", "path": "models/sface.onnx", "threshold": 0.363},
    "recipes.dlib_usual": {"model": "dlib", "threshold": 0.6},
}


def row_of(result):
    found, masked = result.attributes["ethnicity"], result.transfer["visual-masked"]
    false_matches = found.errors["fmr"]
    return {
        "rank-1": result.overall.accuracy,
        "EER": result.verification.overall.eer,
        "FMR black": false_matches.groups["black"].mean,
        "FMR white": false_matches.groups["white"].mean,
        "p": false_matches.p_value,
        "verdict": found.verdict,
        "FNMR": result.verification.overall.fnmr,
        "masked rank-1": masked.accuracy,
        "masked FNMR": masked.verification.overall.fnmr,
    }


def main(london, models, work):
    manifest, rows = pd.read_csv(london / "manifest.csv", dtype=str), {}
    manifest["path"] = [london / path for path in manifest["path"]]
    for views, kept in (("all", manifest), ("no-profiles", manifest[~manifest["pose"].str.contains("profile")])):
        study = Study.new(work / views)
        kept.to_csv(work / f"{views}.csv", index=False)
        options = ("--model", models / "sface.onnx", "--model", "dlib", "--detector", models / "yunet.onnx")
        study.run("faceparity", "import", work / f"{views}.csv", "--subjects", london / "subjects.csv", *options)
        study.set(USUAL)
        study.repro("evaluate", **ALL_CORES)
        for path in sorted(study.root.glob("reports/runs/*-unmasked.json")):
            rows[views, path.stem.partition("-")[0]] = row_of(RunResult.read(path))
    print(pd.DataFrame.from_dict(rows, orient="index").round(5).to_string())


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
