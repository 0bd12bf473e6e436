"""Time everything but the networks, beside a baseline where there is one.

python benchmarks/pipeline.py PATH/TO/london WORK_FOLDER [NAME ...]

The names are those of the functions. `models/`, with yunet.onnx and sface.onnx, is beside the folder that holds london.
"""

import base64
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import product
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import pandas as pd
import psutil
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from workloads import run_named, timed, write_image_folder

from faceparity import audit_predictions
from faceparity.datasets.demo.subjects import demo_labels
from faceparity.fairness.evidence import Outcomes
from faceparity.fairness.measures.identification import parity_differences
from faceparity.matching.vectors import Metric
from faceparity.study.runs.outputs import RunOutputs
from faceparity.tables.labels import as_groups
from faceparity.terms import AGE_EDGES

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers import REPOSITORY, SCRIPTS, Study, environment, invoke, run, server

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
    study.run(
        "faceparity", "import", london, "--subjects", london / "subjects.csv", "--size", size, "--detector", "dlib"
    )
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
    """Beside the release of format 1, from its commit."""
    archive = subprocess.check_output(["git", "archive", "69e00b0"], cwd=REPOSITORY)
    subprocess.run(["tar", "-x", "-C", work], input=archive, check=True)
    source, seconds = (london, "--subjects", london / "subjects.csv", "--size", 128), []
    for name, code, options in (
        ("old", {"PYTHONPATH": str(work / "src")}, ()),
        ("new", {}, ("--detector", yunet(london))),
    ):
        run("faceparity", "init", work / name, **code)
        run("faceparity", "import", *source, *options, cwd=work / name, **code)
        seconds.append(timed(run, "faceparity", "prepare", cwd=work / name, **code, **ALL_CORES)[0])
    print(
        f"prepare on London: 0.1.0 {seconds[0]:.1f} s, with YuNet {seconds[1]:.1f} s ({seconds[0] / seconds[1]:.1f}×)"
    )


def yunet(london):
    return london.parents[1] / "models" / "yunet.onnx"


def sface_study(london, root, *source):
    study, model = Study.new(root), yunet(london).with_name("sface.onnx")
    return study, ("import", *source, "--model", model, "--detector", yunet(london))


def embedding(london, work):
    study, command = sface_study(london, work / "study", london, "--subjects", london / "subjects.csv")
    study.run("faceparity", *command)
    study.set({"conditions": ["visual-unmasked"]})
    stages = [
        timed(study.run, "faceparity", *stage, **ALL_CORES)[0]
        for stage in (["prepare"], ["train", "sface-visual-unmasked"])
    ]
    ours = RunOutputs(study / "build/runs/sface-visual-unmasked").embedded

    def loop():
        detector = cv2.FaceDetectorYN.create(str(yunet(london)), "", (400, 400), 0.6)
        recognizer = cv2.FaceRecognizerSF.create(str(study / "models/sface.onnx"), "")
        images = (cv2.imread(str(london / path)) for path in ours.rows["path"])
        return np.array(
            [
                recognizer.feature(recognizer.alignCrop(image, detector.detect(image)[1][0]))[0].copy()
                for image in images
            ]
        )

    seconds, theirs = timed(loop)
    cosines = np.vecdot(Metric().probes(theirs), Metric().probes(ours.vectors))
    assert np.median(cosines) > 0.9  # The loop finds its landmarks at another scale.
    print(f"London to vectors: OpenCV {seconds:.1f} s; prepare {stages[0]:.1f} s, train {stages[1]:.1f} s", end=" ")
    print(f"({seconds / sum(stages):.2f}×); median cosine {np.median(cosines):.3f}")


def crowd(london, work):
    """As many images and people as LFW has. London's 80 stand in, shifted and shaded, so the verdicts mean nothing."""
    rng, portraits = np.random.default_rng(0), sorted(london.glob("images/*/*_0[23478].jpg"))
    people = np.r_[np.arange(5700), rng.integers(1700, size=7300) ** 2 // 1700]
    for number, person in enumerate(people):
        x, y = rng.integers(30, size=2)
        image = cv2.imread(str(portraits[person % 80 * 5 + rng.integers(5)]))[y : y + 370, x : x + 370]
        shaded = cv2.resize(image, (250, 250), interpolation=cv2.INTER_AREA) * rng.uniform(0.7, 1, 3)
        (work / f"faces/{person + 1}").mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(work / f"faces/{person + 1}/{number}.jpg"), shaded.astype(np.uint8))
    demo_labels(5700).to_csv(work / "labels.csv", index=False)
    study, command = sface_study(london, work / "study", work / "faces", "--subjects", work / "labels.csv")
    for name, *arguments in (("faceparity", *command), ("dvc", "repro"), ("dvc", "repro")):
        seconds, memory = measured(SCRIPTS / name, *arguments, cwd=study.root, output=work / "log")
        print(f"13,000 images of 5,700 people, {name} {arguments[0]}: {seconds:.1f} s, {memory:.2f} GB", flush=True)


def demo(london, work):
    study = Study.new(work / "study")
    whole, _ = timed(study.run, "faceparity", "demo", **ALL_CORES)
    trainings = [RunOutputs(folder).training() for folder in (study / "build/runs").iterdir()]
    busy = sum(training.seconds + training.testing_seconds for training in trainings)
    print(f"faceparity demo: {whole:.0f} s, of which training and testing {busy:.0f} s ({whole / busy:.2f}×)")
    print(f"A second dvc repro: {timed(study.repro, **ALL_CORES)[0]:.1f} s")


def scale(london, work):
    """The paper's 42,460 images a condition, and a tenth of them."""
    for frames in (3, 30):
        study = Study.new(work / str(frames))
        study.set(ONE_RECIPE)
        study.run("faceparity", "demo", "--frames", frames, "--no-run", **ALL_CORES)
        print(f"{80 * 18 * frames:,} images a condition:", end="")
        study.repro("plan")
        for stage in ("prepare", "train", "evaluate", "report", "publish", "publish"):
            seconds, memory = measured(SCRIPTS / "dvc", "repro", stage, cwd=study.root)
            print(f" {stage} {seconds:.1f} s, {memory:.1f} GB;", end="", flush=True)
        arrays = sum(path.stat().st_size for path in study.root.glob("build/prepared/*.npy"))
        sizes = {path.stat().st_size for path in study.root.glob("build/prepared/*.npy")}
        files = [
            path
            for path in study.root.rglob("*")
            if path.is_file() and (path.suffix == ".u8" or path.stat().st_size in sizes)
        ]
        on_disk = sum({path.stat().st_ino: path.stat().st_size for path in files}.values())
        print(f" {on_disk / arrays:.2f} copies of the crops")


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
    """SFace on London's whole photographs, and `strong` on demo crops."""
    study, command = sface_study(london, work / "sface", london, "--subjects", london / "subjects.csv")
    study.run("faceparity", *command)
    study.set({"conditions": ["visual-unmasked"]})
    study.repro(**ALL_CORES)
    import onnxruntime  # after faceparity, which turns its telemetry off

    session = onnxruntime.InferenceSession(study / "models/sface.onnx")
    feed = {session.get_inputs()[0].name: np.zeros((1, 3, 112, 112), dtype=np.float32)}
    print(f"SFace's file in onnxruntime: {median_ms(session.run, None, feed):.1f} ms")
    serve(study, "sface-visual-unmasked", (london / "images/001/001_08.jpg").read_bytes())

    study = Study.new(work / "strong")
    recipe = {"model": "strong", "split": "trial", "epochs": 1}
    study.set({"conditions": ["thermal-masked"], "recipes": {"strong": recipe}})
    study.run("faceparity", "demo", "--frames", 1, **ALL_CORES)
    serve(study, "strong-thermal-masked", study.image(1, "1_2_1_0_thermal_masked.png"))


def median_ms(function, *arguments):
    return 1000 * median(timed(function, *arguments)[0] for _ in range(300))


def serve(study, name, image):
    from faceparity.serving.identifier import Identifier, Query

    recognizer = Identifier(study / f"build/runs/{name}/seed-0/model")
    model = median_ms(recognizer.score, np.zeros((1, recognizer.card.size, recognizer.card.size, 3), dtype=np.uint8))
    good = base64.b64encode(image).decode()
    cases = [([good], 200), ([good] * 4, 200), ([good[:200]], 400), ([""], 400), ([7], 400)] * 400
    command = ("mlflow", "models", "serve", "-m", f"models:/faceparity-{name}/latest", "--env-manager", "local")
    with server(*command, cwd=study.root, **ALL_CORES) as address, ThreadPoolExecutor(8) as clients:
        served = median_ms(invoke, address, {"inputs": [good]})
        crowded, _ = timed(list, clients.map(lambda _: invoke(address, {"inputs": [good]}), range(400)))
        seconds, statuses = timed(list, clients.map(lambda case: invoke(address, {"inputs": case[0]})[0], cases))
        answer = invoke(address, {"inputs": [good]})[1]["predictions"][0]
    assert statuses == [status for _, status in cases]
    assert answer["candidates"][0]["subject"] == recognizer.identify([Query("", image)])[0]["candidates"][0]["subject"]
    print(f"{name}: model {model:.1f} ms, served {served:.1f} ms, {crowded / 0.4:.1f} ms a request from 8 clients")
    print(f"2,000 mixed requests from 8 clients, no 500: {seconds:.1f} s", flush=True)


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


if __name__ == "__main__":
    chosen = (metrics, audit, listing, prepare, embedding, crowd, demo, scale, recipe, serving, memory)
    run_named(chosen, __doc__, "london")
