"""Time everything but the networks, beside a baseline where there is one.

python benchmarks/pipeline.py PATH/TO/london WORK_FOLDER [metrics audit listing prepare repro recipe serving memory]
"""

import argparse
import base64
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from workloads import timed, write_image_folder

from faceparity import audit_predictions
from faceparity.datasets.demo.subjects import demo_labels
from faceparity.fairness.evidence import Outcomes
from faceparity.fairness.measures.identification import parity_differences
from faceparity.tables.labels import as_groups
from faceparity.terms import AGE_EDGES

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers import SCRIPTS, Study, environment, invoke, server

ALL_CORES = {"OMP_NUM_THREADS": str(os.cpu_count()), "LOKY_MAX_CPU_COUNT": str(os.cpu_count())}
ONE_RECIPE = {"recipes": {"net": {"model": "cnn2", "split": "paper", "epochs": 1}}}


def measured(*command, cwd=None, output=Path(os.devnull)):
    """A command's seconds, and the peak GB of it and its children: resident pages that are not mapped files."""

    def watch():
        with output.open("w") as file:
            process = psutil.Popen([*map(str, command)], cwd=cwd, stdout=file, env=environment(**ALL_CORES))
        peak = 0
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes = [each.memory_info() for each in (process, *process.children(recursive=True))]
                peak = max(peak, sum(size.rss - size.shared for size in sizes))
            time.sleep(0.05)
        assert process.returncode == 0
        return peak / 1e9

    return timed(watch)


def random_predictions(count):
    rng = np.random.default_rng(0)
    truth = np.arange(count) % 80
    return pd.DataFrame(
        {"subject": truth, "predicted": np.where(rng.random(count) < 0.9, truth, rng.integers(80, size=count))}
    )


def london_study(london, root, size):
    study = Study.new(root)
    study.run("faceparity", "import", london, "--subjects", london / "subjects.csv", "--size", size)
    return study


def metrics(london, work):
    truth, predicted = random_predictions(38_000).to_numpy().T
    groups = [column.cat.codes.to_numpy() for _, column in as_groups(demo_labels(80), AGE_EDGES).items()]
    measures = (demographic_parity_difference, equalized_odds_difference)

    def one_vs_rest(codes):
        tasks = [
            [measure(truth == s, predicted == s, sensitive_features=codes[truth]) for measure in measures]
            for s in range(80)
        ]
        return np.mean(tasks, axis=0)

    slow, expected = timed(lambda: [one_vs_rest(codes) for codes in groups])
    fast, found = timed(lambda: [parity_differences(Outcomes(truth, predicted, 80), codes) for codes in groups])
    np.testing.assert_allclose(found, expected)
    whole, _ = timed(audit_predictions, random_predictions(38_000) + 1, demo_labels(80))
    print(f"DPD and EOD: fairlearn {slow:.1f} s, ours {1000 * fast:.1f} ms ({slow / fast:,.0f}×)")
    print(f"The whole of audit_predictions: {whole:.2f} s ({slow / whole:,.0f}×)")


def audit(london, work):
    demo_labels(80).to_csv(work / "subjects.csv", index=False)
    for count in (38_000, 4_600_000):
        table = random_predictions(count) + 1
        table.assign(path=[f"trial_1/thr_image/{row}.png" for row in range(count)]).to_csv(
            work / "found.csv", index=False
        )
        seconds, memory = measured(SCRIPTS / "faceparity", "audit", "found.csv", "--subjects", "subjects.csv", cwd=work)
        print(f"faceparity audit on {count:,} rows: {seconds:.1f} s, {memory:.2f} GB")
    seconds = median(timed(subprocess.check_output, [SCRIPTS / "faceparity", "--help"])[0] for _ in range(9))
    print(f"faceparity --help: {seconds:.2f} s")


def listing(london, work):
    for subject, trial, stream in product(range(1, 22), (1, 2), (1, 2, 3)):
        folder = work / f"sub_{subject}_io/trial_{trial}/stream_{stream}"
        folder.mkdir(parents=True)
        for position, frame in product(range(1, 10), range(1, 901)):
            (folder / f"{subject}_{trial}_1_{position}_{frame}_{stream}.png").touch()
    script = (
        "from pathlib import Path; from faceparity.datasets import sampling;"
        "from faceparity.datasets.layouts.listing import list_dataset;"
        "assert len(sampling.sample_frames(list_dataset(Path()).manifest, 531)) == 21 * 531 * 2"
    )
    print(
        "Listing and sampling 1,020,600 files: {:.1f} s, {:.2f} GB".format(
            *measured(sys.executable, "-c", script, cwd=work)
        )
    )


def prepare(london, work):
    study, seconds, packed = london_study(london, work / "study", 128), {}, {}
    for name, cores in (("one core", {}), ("all cores", ALL_CORES)):
        shutil.rmtree(study / ".cache")
        seconds[name], _ = timed(study.run, "faceparity", "prepare", **cores)
        packed[name] = (study / "build/prepared/visual-masked.npy").read_bytes()
    assert packed["one core"] == packed["all cores"]
    print("prepare on London: one core {:.1f} s, all cores {:.1f} s".format(*seconds.values()), end=" ")
    print(f"({seconds['one core'] / seconds['all cores']:.2f}×)")


def repro(london, work):
    study = Study.new(work / "study")
    study.set(ONE_RECIPE)
    study.run("faceparity", "demo", "--frames", 30, **ALL_CORES)
    print(f"dvc repro with nothing to do, 172,800 images: {timed(study.repro)[0]:.1f} s")


def recipe(london, work):
    from stock import StockScript

    study = london_study(london, work / "study", 128)
    study.set({"recipes": {"quick": {"model": "strong", "split": "trial", "epochs": 5, "open_set": False}}})
    study.repro("prepare", **ALL_CORES)
    images = pd.read_parquet(study / "build/prepared/images.parquet").query("condition == 'visual-unmasked'")
    pixels = np.load(study / "build/prepared/visual-unmasked.npy")
    for side, rows in images.groupby("trial_split"):
        write_image_folder(work / side, pixels[rows["row"]], rows["subject"].astype(int))
    script = StockScript("cnn3", 80, "cpu")
    slow, _ = timed(script.train, work / "train", 10)
    command, output = timed(study.run, "faceparity", "train", "quick-visual-unmasked", **ALL_CORES)
    fast = json.loads((study / "build/runs/quick-visual-unmasked/seed-0/training.json").read_text())["seconds"]
    print(f"Stock cnn3: {slow:.0f} s to {script.accuracy(work / 'test'):.1%}. {output.strip().splitlines()[-1]}")
    print(f"{slow / fast:.1f}× sooner; {slow / command:.1f}× counting the whole command with its imports and tests")


def serving(london, work):
    from faceparity.serving.identifier import Identifier, Query

    study = Study.new(work / "study")
    study.set(
        {"conditions": ["thermal-masked"], "recipes": {"strong": {"model": "strong", "split": "trial", "epochs": 1}}}
    )
    study.run("faceparity", "demo", "--frames", 1, **ALL_CORES)
    image = study.image(1, "1_2_1_0_thermal_masked.png")
    recognizer = Identifier(study / "build/runs/strong-thermal-masked/seed-0/model")
    pixels = np.zeros((1, 32, 32, 3), dtype=np.uint8)
    model = median(timed(recognizer.scores, pixels)[0] for _ in range(300))
    good = base64.b64encode(image).decode()
    cases = [([good], 200), ([good] * 4, 200), ([good[:200]], 400), ([""], 400), ([7], 400)] * 400
    command = (
        "mlflow",
        "models",
        "serve",
        "-m",
        "models:/faceparity-strong-thermal-masked/latest",
        "--env-manager",
        "local",
    )
    with server(*command, cwd=study.root, **ALL_CORES) as address, ThreadPoolExecutor(8) as clients:
        served = median(timed(invoke, address, {"inputs": [good]})[0] for _ in range(300))
        seconds, statuses = timed(list, clients.map(lambda case: invoke(address, {"inputs": case[0]})[0], cases))
        answer = invoke(address, {"inputs": [good]})[1]["predictions"][0]
    assert statuses == [status for _, status in cases]
    assert answer["subject"] == recognizer.identify([Query("", image)])[0]["subject"]
    print(f"Median: network {1000 * model:.1f} ms, served {1000 * served:.1f} ms")
    print(f"2,000 mixed requests from 8 clients, no 500: {seconds:.1f} s")


def memory(london, work):
    """The real stages at 256 pixels, on a study and on one with ten times the images."""
    for frames in (2, 20):
        study = Study.new(work / str(frames))
        recipes = {"net": {"model": "cnn3", "split": "paper", "epochs": 1}}
        study.run("faceparity", "demo", "--subjects", 20, "--frames", frames, "--no-run", **ALL_CORES)
        study.set({"conditions": ["visual-masked"], "prepare.size": 256, "recipes": recipes})
        for stage in (["prepare"], ["train", "net-visual-masked"]):
            _, peak = measured(SCRIPTS / "faceparity", *stage, cwd=study.root)
            print(f"{stage[0]} on {360 * frames:,} images of 256 pixels: {peak:.2f} GB", flush=True)


BENCHMARKS = {work.__name__: work for work in (metrics, audit, listing, prepare, repro, recipe, serving, memory)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("london", type=lambda text: Path(text).resolve())
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*", default=list(BENCHMARKS))
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.names:
        with TemporaryDirectory(dir=arguments.work) as work:
            BENCHMARKS[name](arguments.london, Path(work).resolve())
        sys.stdout.flush()


if __name__ == "__main__":
    main()
