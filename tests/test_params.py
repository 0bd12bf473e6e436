import pytest
from helpers import REPOSITORY, write

from faceparity import InputError
from faceparity.study.params import load_params, update_yaml

TEXT = (REPOSITORY / "params.yaml").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("noise: 0", "noice: 0", "prepare: unknown key 'noice'. Did you mean 'noise'"),
        ("model: cnn2", "model: cnn2, epoch: 3", "recipes.cnn2: unknown key 'epoch'. Did you mean 'epochs'"),
        ("cnn3, split: trial", "cnn3, split: trail", "split cannot be 'trail'. Did you mean 'trial'"),
        ("tolerance: 0.05", "tolerance: 5", "evaluate.tolerance cannot be 5.*less than 1"),
        ("[25, 31, 36]", "[31, 25]", "edges must rise"),
        ("model: cnn2", "model: cnn2, balance_by: age", "balance_by needs balance"),
        ("  cnn2: {", "  my net: {", "cannot be 'my net'"),
        ("model: cnn2, split: paper", "model: sfase", "recipes.cnn2: model cannot be 'sfase'. Did you mean 'sface'"),
        ("model: cnn2", "model: dlib", "recipes.cnn2: unknown key 'split'"),
        ("model: cnn2, split: paper", "model: dlib, mean: 0, std: 1", "model: dlib takes no mean"),
        ("model: cnn2, split: paper", "model: onnx", "needs the file"),
        ("model: cnn2, split: paper", "model: python, path: mine.py", "mine.py:embed"),
        ("model: cnn2, split: paper", "model: sface, threshold: 36", "cosine, between -1 and 1"),
        ("model: cnn2, split: paper", "model: sface, mean: 127", "both mean and std"),
        ("seed: 0", "seed: 0\nseed: 1", "not valid YAML"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load_params(write(tmp_path / "params.yaml", TEXT.replace(old, new)))


def test_setting_a_value_changes_nothing_else(tmp_path):
    path = write(tmp_path / "params.yaml", TEXT)
    update_yaml(path, {"seed": 7})
    assert path.read_text() == TEXT.replace("seed: 0", "seed: 7")
