"""Drive faceparity as a user does: through its commands, in folders and servers of the test's own."""

import io
import json
import os
import signal
import socket
import subprocess
import sysconfig
import time
import urllib.error
import urllib.request
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from faceparity.results.audits import Subjects
from faceparity.study.params import update_yaml
from faceparity.study.scaffold import init_study

REPOSITORY = Path(__file__).parents[1]
SHARED = REPOSITORY.parent / "shared" / "data"
SCRIPTS = Path(sysconfig.get_path("scripts"))
HOSTILE = "<b>&=1+1"
GIT_USER = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
QUIET_SERVER = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}


def environment(**changes):
    inherited = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    path = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"
    # One thread each, as tests run side by side.
    return inherited | GIT_USER | {"PATH": path, "OMP_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"} | changes


def run(*command, cwd=None, status=0, **changes):
    """A command's whole output. `status=None` expects any failure, which must be a clean one."""
    done = subprocess.run(
        [*map(str, command)], cwd=cwd, env=environment(**changes), capture_output=True, text=True, timeout=900
    )
    output = done.stdout + done.stderr
    assert done.returncode != 0 if status is None else done.returncode == status, output
    assert "Traceback" not in output, output
    return output


class Study:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def new(cls, root):
        init_study(root)
        return cls(root)

    def __truediv__(self, name):
        return self.root / name

    def run(self, *command, **options):
        return run(*command, cwd=self.root, **options)

    def repro(self, *arguments, **options):
        return self.run("dvc", "repro", *arguments, **options)

    def set(self, changes):
        update_yaml(self / "params.yaml", changes)

    def result(self, name):
        return json.loads((self / f"reports/runs/{name}.json").read_text())

    def results(self):
        return {path.stem: self.result(path.stem) for path in (self / "reports/runs").iterdir()}

    def relabel(self, subjects, column, value):
        labels = pd.read_csv(self / "data/subjects.csv", dtype=str)
        labels.loc[labels["subject"].isin(subjects), column] = value
        labels.to_csv(self / "data/subjects.csv", index=False)

    def image(self, subject, path):
        with zipfile.ZipFile(self / f"data/images/{subject}.zip") as archive:
            return archive.read(next(name for name in archive.namelist() if name.endswith(f"-{Path(path).name}")))

    def mlflow(self, uri=None):
        from mlflow import MlflowClient

        uri = uri or f"sqlite:///{self / 'mlflow.db'}"
        return MlflowClient(uri, uri)

    def runs(self, uri=None):
        client = self.mlflow(uri)
        return client.search_runs([client.get_experiment_by_name("faceparity").experiment_id])

    def latest(self, name, uri=None):
        versions = self.mlflow(uri).search_model_versions(f"name = 'faceparity-{name}'")
        return max(versions, key=lambda version: int(version.version))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, process, seconds=180, pause=0.01):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, "the process ended early"
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)


@contextmanager
def started(*command, cwd=None, output=subprocess.DEVNULL, **changes):
    """A background process whose whole group is killed afterwards."""
    process = subprocess.Popen(
        [*map(str, command)],
        cwd=cwd,
        env=environment(**changes),
        stdout=output,
        stderr=output,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A shell's background jobs ignore Ctrl-C.
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def server(*command, cwd=None, **changes):
    """Start a server on a free loopback port, and yield its address."""
    port = free_port()
    address = f"http://127.0.0.1:{port}"

    def is_up():
        with suppress(OSError):
            return urllib.request.urlopen(f"{address}/health", timeout=5).status == 200

    with started(*command, "--host", "127.0.0.1", "--port", port, cwd=cwd, **QUIET_SERVER | changes) as process:
        wait_until(is_up, process)
        yield address


def invoke(address, body):
    """The status and JSON answer of a model server."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    request = urllib.request.Request(f"{address}/invocations", data, {"Content-Type": "application/json"})
    try:
        with urllib.request.urlopen(request, timeout=120) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


def encoded(pixels, kind="PNG", **options):
    file = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file, kind, **options)
    return file.getvalue()


def noise(seed, side=24):
    return np.random.default_rng(seed).integers(0, 256, (side, side, 3), dtype=np.uint8)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def predictions_with_recall(recalls, frames=20):
    """Subjects 1 to n, each named rightly this often, and otherwise as the next subject."""
    truth = np.repeat(np.arange(len(recalls)), frames)
    right = np.tile(np.arange(frames), len(recalls)) < np.rint(np.repeat(recalls, frames) * frames)
    return pd.DataFrame({"subject": truth + 1, "predicted": np.where(right, truth, (truth + 1) % len(recalls)) + 1})


def gender_labels(women, men):
    return pd.DataFrame({"subject": np.arange(1, women + men + 1), "gender": ["female"] * women + ["male"] * men})


def recalls(values, images=400):
    """The subjects of a result, numbered from 1."""
    names = [str(number + 1) for number in range(len(values))]
    return Subjects(id=names, images=[images] * len(values), recall=values, recall_by_seed=[values], labels={})
