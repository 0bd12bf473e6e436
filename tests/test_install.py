"""faceparity works once installed: outside the checkout, unactivated, in a path with spaces, without a git user."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from helpers import REPOSITORY, Study, run, write


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(tmp_path, source):
    home = tmp_path / "my environment"
    venv.create(home)
    # The gigabytes of dependencies are borrowed. A path in a .pth file does not bring the editable checkout along.
    (packages,) = home.glob("lib/python*/site-packages")
    write(packages / "borrowed.pth", sysconfig.get_path("purelib"))
    target = f"git+{REPOSITORY.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, REPOSITORY)
        (target,) = tmp_path.glob("*.whl")
    run(home / "bin/python", "-m", "pip", "install", "--no-deps", "--ignore-installed", target)
    assert (packages / "faceparity/study/template/dvc.yaml").read_text().startswith("stages:")

    bare = {"PATH": os.pathsep.join([os.defpath, str(Path(shutil.which("git")).parent)]), "HOME": str(tmp_path)}
    study = Study(tmp_path / "my study")

    def faceparity(*arguments, cwd):
        done = subprocess.run(
            [home / "bin/faceparity", *arguments],
            cwd=cwd,
            env=bare | {"OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    faceparity("init", study.root.name, cwd=tmp_path)
    study.set({"conditions": ["thermal-masked"], "recipes": {"net": {"model": "cnn2", "split": "paper", "epochs": 1}}})
    faceparity("demo", "--subjects", "4", "--frames", "1", cwd=study.root)
    assert set(study.results()) == {"net-thermal-masked"}
    assert "Start a faceparity study" in study.run("git", "log")
