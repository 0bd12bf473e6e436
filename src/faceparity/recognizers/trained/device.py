"""Choose the hardware, and the number format that is fast on it."""

import ctypes
import platform
from dataclasses import dataclass

import torch

from faceparity.errors import InputError

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
# Pixels in an inference batch. On a CPU the activations of one 256-pixel image about fill the cache.
BATCH_PIXELS = {"cpu": 256**2, "mps": 32 * 256**2, "cuda": 128 * 256**2}


@dataclass(frozen=True)
class Device:
    kind: str
    bf16: bool

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.kind, torch.bfloat16, enabled=self.bf16)

    def describe(self) -> str:
        cpu = f"{platform.machine()} CPU, {torch.get_num_threads()} threads"
        name = torch.cuda.get_device_name() if self.kind == "cuda" else "Apple GPU" if self.kind == "mps" else cpu
        return f"{name}, {'bf16' if self.bf16 else 'fp32'}, torch {torch.__version__}"


def pick_device(wanted: str = "auto") -> Device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    kind = next(name for name in available if available[name]) if wanted == "auto" else wanted
    if not available[kind]:
        raise InputError(f"compute.device is {kind}, which this machine lacks. Set it to auto.")
    if kind == "cuda":
        torch.backends.cudnn.deterministic = True
        return Device(kind, torch.cuda.is_bf16_supported(including_emulation=False))
    _keep_freed_memory()
    return Device(kind, kind == "cpu" and torch.cpu._is_avx512_bf16_supported())


def _keep_freed_memory() -> None:
    """Stop glibc handing activations back to the kernel after each step, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 2**30)
