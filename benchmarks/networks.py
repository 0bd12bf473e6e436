"""Time training and prediction beside the stock script. Needs only torch, torchvision and safetensors.

PYTHONPATH=src python benchmarks/networks.py [--fp32] [--matching] [--eight-runs]
"""

import argparse
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image
from stock import StockScript
from workloads import people_vectors, timed, toy_images, write_image_folder

from faceparity.matching.blocks import GPU_TILE, TILE, Compute, Grid, sweep
from faceparity.recognizers.trained.device import Device, pick_device
from faceparity.recognizers.trained.inference import Predictor
from faceparity.recognizers.trained.networks import FILTERS, Architecture, build_network
from faceparity.recognizers.trained.training import Schedule, TrainingSet, train

CLASSES = 8
# Training images, epochs and test images. The paper predicts about as many images as it trains on over all epochs.
CPU_WORK = {48: (320, 5, 1440), 256: (32, 3, 88)}
GPU_WORK = {48: (4246, 5, 19_000), 256: (2048, 3, 5600)}
PAPER_IMAGES, PAPER_TRAINING, CONDITIONS = 42_460, 4_246, 4


def forward_flops(model, size):
    filters = FILTERS[model]
    return sum(
        18 * (before + after) * after * (size >> block) ** 2
        for block, (before, after) in enumerate(zip((3, *filters), filters, strict=False))
    )


def matrix_rate(device):
    """FLOP a second in a large matrix product: the best of several."""
    side = 8192 if device.kind == "cuda" else 2048
    matrix = torch.randn(side, side, device=device.kind, dtype=torch.bfloat16 if device.bf16 else torch.float32)
    return 2 * side**3 / min(timed(lambda: (matrix @ matrix)[0, 0].item())[0] for _ in range(10))


def read_folder(folder):
    paths = sorted(folder.glob("*/*.png"))
    return np.stack([Image.open(path) for path in paths]), np.array([int(path.parent.name) for path in paths])


def ours(model, folder, epochs, fp32):
    """Seconds to decode and train, seconds to decode and predict, accuracy, and the prediction's own seconds."""
    device = Device(pick_device().kind, False) if fp32 else pick_device()
    network = build_network(Architecture(model, CLASSES))
    torch.optim.Adam(network.parameters())  # The first optimiser imports a second of modules, for both sides.

    def fit():
        pixels, labels = read_folder(folder / "train")
        train(network, TrainingSet.plain(pixels, np.arange(len(labels)), labels), Schedule(epochs), device, 0)

    training, _ = timed(fit)
    decoding, (pixels, labels) = timed(read_folder, folder / "test")
    predicting, logits = timed(Predictor(network, device).logits, pixels)
    return training, decoding + predicting, np.mean(logits.argmax(1) == labels), predicting


def stock(model, folder, epochs, kind, amp):
    script = StockScript(model, CLASSES, kind, amp)
    torch.optim.Adam(script.network.parameters())
    return timed(script.train, folder / "train", epochs)[0], *timed(script.accuracy, folder / "test")


def in_fresh_process(function, *arguments):
    """So that neither side inherits the other's allocator settings or warm kernels."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compare(device, fp32):
    rate, agreed = matrix_rate(device), True
    print(f"{device.describe()}; matrix rate {rate / 1e9:,.0f} GFLOP/s")
    for size, (training, epochs, test) in (GPU_WORK if device.kind == "cuda" else CPU_WORK).items():
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_image_folder(folder / "train", *toy_images(training, size, CLASSES, 1))
            write_image_folder(folder / "test", *toy_images(test, size, CLASSES, 2))
            for model in FILTERS:
                fit, predict, accuracy, compute = in_fresh_process(ours, model, folder, epochs, fp32)
                for amp in (False, True) if device.kind == "cuda" else (False,):
                    slow_fit, slow_predict, expected = in_fresh_process(stock, model, folder, epochs, device.kind, amp)
                    agreed &= abs(accuracy - expected) <= 0.02
                    slow, fast = slow_fit + slow_predict, fit + predict
                    share = forward_flops(model, size) * test / compute / rate
                    print(
                        f"{model} at {size:3}, against stock{' AMP' * amp}: train {slow_fit / fit:.2f}×, "
                        f"predict {slow_predict / predict:.2f}×, both {slow / fast:.2f}× ({slow:.1f} s, {fast:.1f} s); "
                        f"accuracy {expected:.1%} and {accuracy:.1%}; inference at {share:.0%} of the matrix rate",
                        flush=True,
                    )
    return agreed


def eight_runs(device):
    """Seconds for the paper's study: two networks in four conditions, each predicting the test images of all four.

    As in a study, the pixels are read from mapped files, and a checkpoint is saved after each epoch.
    """
    with TemporaryDirectory() as scratch:
        pixels, labels = toy_images(PAPER_IMAGES, 256, 80)
        np.save(Path(scratch, "pixels.npy"), pixels)
        pixels = np.load(Path(scratch, "pixels.npy"), mmap_mode="r")  # One array stands for all four conditions.
        data = TrainingSet.plain(pixels, np.arange(PAPER_TRAINING), labels[:PAPER_TRAINING])
        start = time.perf_counter()
        for run, model in enumerate([*FILTERS] * CONDITIONS):
            network = build_network(Architecture(model, 80))
            train(network, data, Schedule(), device, 0, Path(scratch, f"{run}.safetensors"))
            predictor = Predictor(network, device)
            for _ in range(CONDITIONS):
                predictor.logits(pixels, np.arange(PAPER_TRAINING, PAPER_IMAGES))
        return time.perf_counter() - start


def matching(device):
    """All pairs of 100,000 vectors, keeping about one in a thousand, beside tiles in fp32 on the same device."""
    vectors, person = people_vectors(100_000)
    grid, floor = Grid(vectors, vectors, person, person, one_set=True, unit_length=True), 0.137
    fast, swept = timed(sweep, grid, floor, None, Compute(os.cpu_count(), device.kind))

    def plain():
        matrix, people = torch.from_numpy(vectors).to(device.kind), torch.from_numpy(person).to(device.kind)
        tiles = grid.tiles(GPU_TILE if device.kind == "cuda" else TILE)
        accepted = (
            (matrix[down] @ matrix[across].T >= floor) & (people[down, None] < people[across]) for down, across in tiles
        )
        return sum(len(tile.nonzero().cpu()) for tile in accepted)

    slow, expected = timed(plain)
    print(f"Matching 5 billion pairs: {fast:.1f} s, and {slow:.1f} s in fp32")
    return abs(len(swept.impostors.scores) - expected) <= 1e-4 * expected  # fp32 sums differ in their last bit.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fp32", action="store_true", help="as on hardware without bf16")
    parser.add_argument("--eight-runs", action="store_true", help="also time the paper's whole study")
    parser.add_argument("--matching", action="store_true", help="also time all pairs of 100,000 vectors")
    arguments = parser.parse_args()
    device = Device(pick_device().kind, False) if arguments.fp32 else pick_device()
    agreed = compare(device, arguments.fp32)
    if arguments.matching:
        agreed &= matching(device)
    if arguments.eight_runs:
        print(f"The paper's eight runs: {eight_runs(device):.0f} s")
    raise SystemExit(None if agreed else "The answers differ, so the times cannot be compared.")


if __name__ == "__main__":
    main()
