"""Bring uint8 images to a device: once where they fit on it, and batch by batch where they do not."""

import numpy as np
import torch
from torch import Tensor

from faceparity.recognizers.trained.device import Device

RESIDENT_SHARE = 0.4  # of a GPU's free memory
UPLOAD_ROWS = 512


class Batches:
    """Reads rows of an array of NHWC images, which may be a memory map of any size."""

    def __init__(self, pixels: np.ndarray, device: Device) -> None:
        self.pixels, self.device = pixels, device
        self.resident: Tensor | None = None
        self.rows = np.empty(0, dtype=int)

    def keep_on_device(self, rows: np.ndarray) -> None:
        """Upload rows that will be read again and again. On a CPU the page cache already does this."""
        self.rows = np.unique(rows)
        needed = len(self.rows) * self.pixels[0].nbytes
        if self.device.kind == "cuda" and needed < RESIDENT_SHARE * torch.cuda.mem_get_info()[0]:
            resident = torch.empty((len(self.rows), *self.pixels.shape[1:]), dtype=torch.uint8, device="cuda")
            for start in range(0, len(self.rows), UPLOAD_ROWS):
                resident[start : start + UPLOAD_ROWS] = self._upload_rows(self.rows[start : start + UPLOAD_ROWS])
            self.resident = resident

    def upload(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        if self.device.kind == "cuda":  # Pinned, so that the copy does not wait for the GPU's queue.
            return tensor.pin_memory().to("cuda", non_blocking=True)
        return tensor.to(self.device.kind)

    def _upload_rows(self, rows: np.ndarray) -> Tensor:
        """Gathered straight into the memory that a GPU reads from."""
        batch = torch.empty(
            (len(rows), *self.pixels.shape[1:]), dtype=torch.uint8, pin_memory=self.device.kind == "cuda"
        )
        np.take(self.pixels, rows, axis=0, out=batch.numpy(), mode="clip")  # Other modes copy once more.
        return batch.to(self.device.kind, non_blocking=self.device.kind == "cuda")

    def __getitem__(self, rows: np.ndarray) -> Tensor:
        """A channels-last fp32 batch."""
        if self.resident is None:
            batch = self._upload_rows(rows)
        else:
            batch = self.resident[self.upload(np.searchsorted(self.rows, rows))]
        return batch.permute(0, 3, 1, 2).float()
