"""What `resample` and `worst_group` do for a group that has few training images."""

import numpy as np
import pandas as pd
import pytest
from workloads import toy_images

from faceparity.recognizers.trained.device import Device
from faceparity.recognizers.trained.inference import Predictor
from faceparity.recognizers.trained.networks import Architecture, build_network
from faceparity.recognizers.trained.training import Schedule, train
from faceparity.study.recipes import TrainedRecipe
from faceparity.study.runs.examples import training_set

GROUPS = np.array([0, 1])  # of the two people


@pytest.fixture(scope="module")
def twins():
    """Two people who look the same, one with nine times the other's images. A network can only learn the odds."""
    pixels, _ = toy_images(1, 16, 1)
    images = pd.DataFrame({"row": 0, "label": [0] * 36 + [1] * 4, "mask": "masked"})
    return pixels, images


@pytest.mark.parametrize(("balance", "chance"), [("none", 0.1), ("resample", 0.5), ("worst_group", 0.5)])
def test_balancing_takes_away_the_majoritys_head_start(twins, tmp_path, balance, chance):
    pixels, images = twins
    recipe = TrainedRecipe(model="cnn2", split="trial", balance=balance)
    data = training_set(pixels, images, recipe, GROUPS, 16, 0, tmp_path / "masks.npy")
    network, device = build_network(Architecture("cnn2", 2)), Device("cpu", bf16=False)
    network.features = lambda batch: batch.new_zeros(len(batch), 128)
    train(network, data, Schedule(150, len(data.labels), 0.03, recompute_batch_norm=False), device, 0)
    odds = np.exp(Predictor(network, device).logits(pixels)[0])
    assert odds[1] / odds.sum() == pytest.approx(chance, abs=0.06)
