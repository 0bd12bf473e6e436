"""Networks, training and inference on the CPU."""

import numpy as np
import pytest
import torch
from stock import stock_network
from torch import nn
from workloads import toy_images

from faceparity.recognizers.trained.augment import augment
from faceparity.recognizers.trained.balance import WorstGroupLoss, top_up
from faceparity.recognizers.trained.calibration import fit_temperature, hold_out
from faceparity.recognizers.trained.device import Device, pick_device, runs_on
from faceparity.recognizers.trained.inference import Predictor
from faceparity.recognizers.trained.networks import Architecture, build_network
from faceparity.recognizers.trained.training import Schedule, TrainingSet, train

FP32 = Device("cpu", bf16=False)


def toy_set(**changes):
    pixels, labels = toy_images(65, 16, 5)
    plain = TrainingSet.plain(pixels, np.arange(len(labels)), labels)
    return TrainingSet(**vars(plain) | changes)


@pytest.mark.parametrize(("model", "parameters"), [("cnn2", 270_864), ("cnn3", 1_166_864)])
@pytest.mark.parametrize(("images", "size"), [(4, 16), (9, 128)])
def test_the_networks_are_the_papers_layer_for_layer(model, parameters, images, size):
    ours, plain = build_network(Architecture(model, 80)), stock_network(model, 80)
    assert sum(weights.numel() for weights in ours.parameters()) == parameters
    plain.load_state_dict(dict(zip(plain.state_dict(), ours.state_dict().values(), strict=True)))
    batch = 255 * torch.rand(images, 3, size, size)
    with torch.no_grad():
        torch.testing.assert_close(ours(batch)[0], plain(batch), atol=1e-4, rtol=1e-4)


def test_weights_start_as_keras_starts_them():
    layer = build_network(Architecture("cnn2", 80)).blocks[0].second
    assert layer.weight.abs().max().item() == pytest.approx(np.sqrt(6 / (2 * 64 * 9)), rel=0.01)
    assert not layer.bias.any()


@pytest.mark.parametrize("recompute", [True, False])
def test_recomputed_batch_norm_is_what_makes_a_short_training_work(recompute):
    network, data = build_network(Architecture("cnn2", 5)), toy_set()
    train(network, data, Schedule(epochs=4, recompute_batch_norm=recompute), pick_device("cpu"), 0)
    mean = network.blocks[0].convolve(torch.from_numpy(data.pixels).permute(0, 3, 1, 2).float()).mean((0, 2, 3))
    assert torch.allclose(network.blocks[0].norm.running_mean, mean, rtol=0.15, atol=0.5) == recompute
    if recompute:
        assert (Predictor(network, FP32).logits(data.pixels).argmax(1) == data.labels).mean() > 0.9


def test_a_resumed_training_is_bit_for_bit_the_undisturbed_one(tmp_path):
    data = toy_set(strength=np.ones(65), worst_groups=np.array([0, 0, 1, 1, -1]))
    schedule, device = Schedule(epochs=4, anneal=True), pick_device("cpu")
    whole, broken, resumed = (build_network(Architecture("cnn2", 5)) for _ in range(3))
    expected = train(whole, data, schedule, device, 0)

    def interrupt(done, total, history):
        if len(history) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(broken, data, schedule, device, 0, tmp_path / "checkpoint", interrupt)
    steps = []
    assert (
        train(resumed, data, schedule, device, 0, tmp_path / "checkpoint", lambda done, *_: steps.append(done))
        == expected
    )
    assert steps == [5, 6, 7, 8]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)


def test_the_fast_path_agrees_with_fp32():
    network, data = build_network(Architecture("cnn3", 5)), toy_set()
    train(network, data, Schedule(epochs=3), FP32, 0)
    exact = Predictor(network, FP32).logits(data.pixels)
    np.testing.assert_allclose(Predictor(network, Device("cpu", bf16=True)).logits(data.pixels), exact, atol=0.15)


def test_a_bias_added_after_pooling_changes_nothing():
    block, batch = build_network(Architecture("cnn2", 5)).blocks[0], torch.randn(2, 3, 16, 16)
    nn.init.normal_(block.second.bias)
    results = [convolve(batch) for convolve in (block.convolve, block.convolve_with_late_bias)]
    gradients = [
        torch.autograd.grad(result.square().sum(), [block.first.weight, block.second.bias]) for result in results
    ]
    torch.testing.assert_close((results[0], gradients[0]), (results[1], gradients[1]), atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(
    ("gpu", "usable"),
    [((6, 0), False), ((7, 0), False), ((7, 5), True), ((8, 9), True), ((11, 0), False), ((13, 0), True)],
)
def test_a_gpu_that_torch_was_not_built_for_is_passed_over(gpu, usable):
    assert runs_on(gpu, ["sm_75", "sm_80", "sm_86", "sm_90a", "sm_100", "sm_120", "compute_120"]) == usable


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory")], ids=["cuda", "mps"]
)
def test_inference_halves_its_batch_when_memory_runs_out(error):
    predictor, pixels = Predictor(build_network(Architecture("cnn2", 5)), FP32), toy_set().pixels
    expected = predictor.logits(pixels)

    def small_memory(_, inputs):
        if len(inputs[0]) > 8:
            raise error

    predictor.network.register_forward_pre_hook(small_memory)
    np.testing.assert_allclose(predictor.logits(pixels), expected, rtol=1e-4, atol=1e-3)


def test_augmentation_ignores_autocast_and_leaves_strength_zero_alone():
    batch, strength = 255 * torch.rand(2, 3, 32, 32), np.array([0.0, 1.0])
    changed = augment(batch, strength, np.random.default_rng(0))
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(augment(batch, strength, np.random.default_rng(0)), changed)
    assert torch.allclose(changed[0], batch[0], atol=0.01) and not torch.allclose(changed[1], batch[1], atol=10)


def test_topping_up_evens_subjects_and_then_groups():
    labels = np.array([0] * 8 + [1] * 2 + [2] * 3)
    assert np.bincount(np.r_[labels, labels[top_up(labels, None)]]).tolist() == [8, 8, 8]
    assert np.bincount(np.r_[labels, labels[top_up(labels, np.array([0, 0, 1]))]]).tolist() == [8, 8, 16]


def test_the_worst_group_comes_to_dominate_its_loss():
    loss = WorstGroupLoss(np.array([0, 0, 1]))
    values = [loss(torch.tensor([1.0, 1.0, 3.0]), torch.arange(3)).item() for _ in range(100)]
    assert values[0] == pytest.approx(2, abs=0.1) and values[-1] == pytest.approx(3, abs=0.01)


def test_the_temperature_of_overconfident_logits_is_recovered():
    torch.manual_seed(0)
    logits = 2 * torch.randn(5000, 10)
    labels = torch.multinomial(nn.functional.softmax(logits, 1), 1).ravel()
    assert fit_temperature(3 * logits.numpy(), labels.numpy()) == pytest.approx(3, rel=0.08)


def test_a_pilot_never_trains_on_what_calibrates_it():
    labels = np.repeat(np.arange(20), 5)
    training, enrolled, strangers = hold_out(labels, 0)
    assert (training.astype(int) + enrolled + strangers == 1).all()
    assert set(labels[enrolled]) == set(labels[training]) == set(range(20)) - set(labels[strangers])
    assert len(set(labels[strangers])) == 5
