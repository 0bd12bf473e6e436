import shutil

import pytest
from helpers import SHARED, Study

from faceparity.faces.detectors import DetectorChoice


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"the real faces and labels are not at {SHARED}")
    return SHARED


@pytest.fixture
def study(tmp_path):
    """A new study without data."""
    return Study.new(tmp_path / "my study")


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A small study that has run undisturbed. Tests must not change it."""
    study = Study.new(tmp_path_factory.mktemp("finished") / "study")
    study.set({"conditions": ["visual-unmasked", "visual-masked"]})
    study.set({"recipes": {"net": {"model": "cnn2", "split": "trial", "epochs": 6}}})
    study.run("faceparity", "demo", "--subjects", "14", "--frames", "1", "--degrade", "none")
    return study


@pytest.fixture
def done(finished, tmp_path):
    """A copy of the finished study, to change freely."""
    return Study(shutil.copytree(finished.root, tmp_path / "copied study", symlinks=True))


@pytest.fixture(scope="session")
def models(shared):
    """Real YuNet and SFace files."""
    return shared.parent / "models"


@pytest.fixture(scope="session", params=["dlib", "yunet"])
def detector(request, models):
    return DetectorChoice.named("dlib" if request.param == "dlib" else models / "yunet.onnx").load()
