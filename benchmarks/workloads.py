"""Inputs and a stopwatch for the benchmarks. It needs only NumPy and Pillow."""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image


def toy_images(count, size, classes, seed=0):
    """Noisy images whose class sets their colour, so that a short training has something to learn."""
    colours = np.random.default_rng(99).integers(0, 156, (classes, 1, 1, 3), dtype=np.uint8)
    labels = np.arange(count) % classes
    pixels = np.random.default_rng(seed).integers(0, 100, (count, size, size, 3), dtype=np.uint8)
    pixels += colours[labels]
    return pixels, labels


def write_image_folder(folder, pixels, labels):
    for index, (image, label) in enumerate(zip(pixels, labels, strict=True)):
        (folder / f"{label:04}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{label:04}" / f"{index}.png", compress_level=1)
    return folder


def timed(function, *arguments, **options):
    """Seconds taken, and the result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def people_vectors(count, noise=1.5, images=5, numbers=512):
    """Unit vectors of people with a few noisy images each, and each one's person."""
    rng, person = np.random.default_rng(0), np.arange(count) // images
    vectors = rng.standard_normal((person[-1] + 1, numbers), dtype=np.float32)[person]
    quality = noise * rng.lognormal(0, 0.25, (count, 1)).astype(np.float32)
    vectors += quality * rng.standard_normal((count, numbers), dtype=np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), person


def run_named(benchmarks, description, *inputs):
    """Run the functions that the command line names, or all, each with the inputs and an empty folder."""
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    parser = argparse.ArgumentParser(description=description)
    for folder in (*inputs, "work"):
        parser.add_argument(folder, type=lambda text: Path(text).resolve())
    parser.add_argument("names", nargs="*", default=list(by_name))
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.names:
        with TemporaryDirectory(dir=arguments.work) as work:
            by_name[name](*(getattr(arguments, folder) for folder in inputs), Path(work))
        sys.stdout.flush()
