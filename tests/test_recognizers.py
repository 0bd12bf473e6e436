"""ONNX files and Python functions as recognizers."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from helpers import write
from torch import nn

from faceparity import InputError
from faceparity.recognizers import pretrained
from faceparity.recognizers.onnx_tuning import without_prelu
from faceparity.recognizers.specs import Spec

FACES = np.random.default_rng(0).integers(256, size=(5, 112, 112, 3), dtype=np.uint8)
PIXELS = torch.from_numpy(FACES).permute(0, 3, 1, 2).float()
IMAGENET = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 1, 3, 1, 1)


def embed(faces=FACES, **settings):
    spec, _ = pretrained.settle(Spec(**settings))
    return pretrained.load(spec).embed(faces)


class Net(nn.Module):
    """ArcFace in small: convolutions with PReLU, and a vector from the flattened map."""

    def __init__(self, before=lambda batch: batch, after=lambda vectors: vectors, width=112):
        super().__init__()
        torch.manual_seed(0)
        self.before, self.after = before, after
        layers = [nn.Conv2d(3, 8, 8, 8), nn.BatchNorm2d(8), nn.PReLU(8), nn.Flatten(), nn.Linear(14 * width, 512)]
        self.layers = nn.Sequential(*layers)
        self.eval()

    def forward(self, batch):
        return self.after(self.layers(self.before(batch)))


def exported(folder, network, example, free_batch=True):
    shapes = [{0: "batch"}] if free_batch else None
    torch.onnx.export(network, (example,), folder / "net.onnx", dynamic_shapes=shapes, verbose=False)
    return str(folder / "net.onnx")


@pytest.fixture(scope="module")
def expected():
    return Net()((PIXELS - 127.5) / 127.5).detach().numpy()


def test_an_arcface_export_is_scaled_outside_and_the_recipe_can_say_otherwise(tmp_path, expected):
    path = exported(tmp_path, Net(), PIXELS)
    np.testing.assert_allclose(embed(model="onnx", path=path), expected, atol=1e-4)
    assert any("assumed, as for ArcFace" in note for note in pretrained.settle(Spec(model="onnx", path=path))[1])
    other = Net()((PIXELS.flip(1) - torch.tensor([1.0, 2, 3]).view(3, 1, 1)) / 255).detach()
    np.testing.assert_allclose(
        embed(model="onnx", path=path, channels="bgr", mean=[1, 2, 3], std=255), other, atol=1e-4
    )
    with pytest.raises(InputError, match="takes faces of 112 pixels, but the recipe says 128"):
        embed(model="onnx", path=path, size=128)

    # The exporter keeps the weights in a second file, which is part of the model.
    before = pretrained.files_key(Spec(model="onnx", path=path))
    write(tmp_path / "net.onnx.data", b"\1" + (tmp_path / "net.onnx.data").read_bytes()[1:])
    assert pretrained.files_key(Spec(model="onnx", path=path)) != before
    (tmp_path / "net.onnx.data").unlink()
    with pytest.raises(InputError, match=r"needs net\.onnx\.data"):
        pretrained.files_key(Spec(model="onnx", path=path))


@pytest.mark.parametrize(
    ("network", "example", "free_batch"),
    [
        (Net(lambda batch: (batch - 127.5) / 127.5), PIXELS, True),
        (Net(lambda batch: batch.permute(0, 3, 1, 2).float() / 127.5 - 1), torch.from_numpy(FACES), True),
        (Net(lambda batch: batch.permute(0, 3, 1, 2)), PIXELS.permute(0, 2, 3, 1), True),
        (Net(lambda batch: (batch - 0.5) * 2), PIXELS, True),
        (Net(), PIXELS[:2], False),
        (Net(after=lambda vectors: (vectors.norm(dim=1, keepdim=True), vectors)), PIXELS, True),
    ],
    ids=["scales-itself", "uint8", "nhwc", "wants-0-to-1", "batch-of-two", "also-gives-a-length"],
)
def test_the_graph_tells_how_to_feed_it(tmp_path, expected, network, example, free_batch):
    np.testing.assert_allclose(
        embed(model="onnx", path=exported(tmp_path, network, example, free_batch)), expected, atol=1e-4
    )


def test_a_narrow_model_sees_the_middle_columns(tmp_path):
    network = Net(lambda batch: (batch - IMAGENET[0]) / IMAGENET[1], width=96)
    path = exported(tmp_path, network, PIXELS[..., 8:104])
    np.testing.assert_allclose(embed(model="onnx", path=path), network(PIXELS[..., 8:104] / 255).detach(), atol=1e-4)


def test_sface_without_its_own_scaling_gives_the_same_vectors(models, tmp_path):
    model = onnx.load(models / "sface.onnx")
    model.graph.node[2].input[0] = "data"
    del model.graph.node[:2]
    onnx.save(model, tmp_path / "bare.onnx")
    whole, bare = (
        embed(model="sface", path=str(models / "sface.onnx")),
        embed(model="onnx", path=str(tmp_path / "bare.onnx")),
    )
    np.testing.assert_allclose(bare, whole, atol=0.02 * np.abs(whole).max())


def test_sface_is_rewritten_without_prelu_and_gives_what_the_file_does(models):
    assert "PRelu" not in {
        node.op_type for node in onnx.load_from_string(without_prelu(models / "sface.onnx")).graph.node
    }
    expected = onnxruntime.InferenceSession(models / "sface.onnx").run(None, {"data": PIXELS[:1].numpy()})[0]
    np.testing.assert_allclose(embed(FACES[:1], model="onnx", path=str(models / "sface.onnx")), expected, atol=1e-4)


def test_a_file_that_is_no_recognizer_is_named(models, tmp_path):
    files = {
        models / "yunet.onnx": "not a face recognizer",
        write(tmp_path / "text.onnx", "hello"): "not an ONNX model",
        write(tmp_path / "empty.onnx", ""): "not an ONNX model",
        tmp_path / "gone.onnx": "not a file",
    }
    for path, why in files.items():
        with pytest.raises(InputError, match=f"{path.name} is {why}"):
            embed(model="onnx", path=str(path))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def embed(faces):\n    return 1 / 0", "mine.py:embed failed at line 2 with ZeroDivisionError"),
        ("import nothing_like_it", "failed at line 1 with ModuleNotFoundError"),
        ("def embed(faces:", "failed with SyntaxError"),
        ("def other(faces): ...", "has no function embed"),
        ("def embed(faces): return faces.mean((1, 2))[:1]", r"a vector for each face, but for 5 it gave \(1, 3\)"),
        ("def embed(faces): pass", "a vector for each face"),
        ("def embed(faces): return faces.mean((1, 2)) * float('nan')", "mine.py:embed gave a vector with NaN"),
    ],
)
def test_a_functions_faults_are_named(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        embed(model="python", path=f"{write(tmp_path / 'mine.py', source)}:embed")
