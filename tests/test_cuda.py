"""The CUDA path. Needs only torch: `PYTHONPATH=src:benchmarks python -m unittest tests/test_cuda.py`."""

import unittest

import numpy as np
import torch
from workloads import people_vectors, toy_images

from faceparity.matching.blocks import Compute, Grid, sweep
from faceparity.recognizers.trained.batches import Batches
from faceparity.recognizers.trained.device import Device, pick_device
from faceparity.recognizers.trained.inference import Predictor
from faceparity.recognizers.trained.networks import Architecture, build_network
from faceparity.recognizers.trained.training import Schedule, TrainingSet, train


@unittest.skipUnless(torch.cuda.is_available(), "no CUDA device")
class CudaTest(unittest.TestCase):
    def setUp(self):
        self.pixels, self.labels = toy_images(256, 64, 8)
        self.device = pick_device()

    def trained(self):
        network = build_network(Architecture("cnn3", 8))
        train(network, TrainingSet.plain(self.pixels, np.arange(256), self.labels), Schedule(epochs=3), self.device, 0)
        return network

    def test_it_learns_and_agrees_with_the_cpu_in_fp32(self):
        network = self.trained()
        fast = Predictor(network, self.device).logits(self.pixels)
        np.testing.assert_allclose(fast, Predictor(network, Device("cpu", False)).logits(self.pixels), atol=0.2)
        self.assertGreater((fast.argmax(1) == self.labels).mean(), 0.9)

    def test_a_seed_repeats(self):
        torch.testing.assert_close(self.trained().state_dict(), self.trained().state_dict(), atol=0, rtol=0)

    def test_resident_and_streamed_batches_are_the_same(self):
        resident, rows = Batches(self.pixels, self.device), np.array([200, 4, 4, 90])
        resident.keep_on_device(np.arange(0, 256, 2))
        self.assertIsNotNone(resident.resident)
        self.assertTrue(torch.equal(resident[rows], Batches(self.pixels, self.device)[rows]))

    def test_screening_loses_no_pair(self):
        vectors, person = people_vectors(40_000)
        screened = sweep(Grid(vectors, vectors, person, person, True, True), 0.17, None, Compute(4)).impostors
        plain = sweep(Grid(vectors, vectors, person, person, True, False), 0.17001, None, Compute(4)).impostors
        self.assertGreater(len(plain.scores), 10_000)
        self.assertLessEqual(set(zip(*plain[:2], strict=True)), set(zip(*screened[:2], strict=True)))

    def test_inference_recovers_from_running_out_of_memory(self):
        predictor, pixels = Predictor(self.trained(), self.device), toy_images(128, 256, 8)[0]
        expected, batch_pixels = predictor.logits(pixels), predictor.batch_pixels
        torch.cuda.empty_cache()
        self.addCleanup(torch.cuda.set_per_process_memory_fraction, 1.0)
        torch.cuda.set_per_process_memory_fraction(2**29 / torch.cuda.mem_get_info()[1])
        np.testing.assert_allclose(predictor.logits(pixels), expected, atol=0.2)
        self.assertLess(predictor.batch_pixels, batch_pixels)
