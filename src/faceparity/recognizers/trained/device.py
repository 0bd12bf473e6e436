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

    @property
    def layout(self) -> torch.memory_format:
        """Before torch 2.14, MPS gave wrong batch-norm gradients for channels-last tensors."""
        is_faulty = self.kind == "mps" and torch.__version__ < "2.14"
        return torch.contiguous_format if is_faulty else torch.channels_last

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.kind, torch.bfloat16, enabled=self.bf16)

    def describe(self) -> str:
        cpu = f"{platform.machine()} CPU, {torch.get_num_threads()} threads"
        name = torch.cuda.get_device_name() if self.kind == "cuda" else "Apple GPU" if self.kind == "mps" else cpu
        return f"{name}, {'bf16' if self.bf16 else 'fp32'}, torch {torch.__version__}"


def is_out_of_memory(error: RuntimeError) -> bool:
    """MPS has no error class for it."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


def runs_on(capability: tuple[int, int], built_for: list[str]) -> bool:
    """Whether a build of torch has code for a GPU: machine code of its generation, or older code to compile."""
    for kind, _, digits in (name.rstrip("af").partition("_") for name in built_for):
        if digits.isdecimal():
            built = divmod(int(digits), 10)
            if built <= capability and (kind == "compute" or built[0] == capability[0]):
                return True
    return False


def _has_usable_cuda() -> bool:
    if not torch.cuda.is_available():
        return False
    return torch.version.hip is not None or runs_on(torch.cuda.get_device_capability(), torch.cuda.get_arch_list())


def pick_device(wanted: str = "auto") -> Device:
    available = {"cuda": _has_usable_cuda(), "mps": torch.backends.mps.is_available(), "cpu": True}
    kind = next(name for name in available if available[name]) if wanted == "auto" else wanted
    if not available[kind]:
        why = "this build of torch cannot use" if kind == "cuda" and torch.cuda.is_available() else "this machine lacks"
        raise InputError(f"compute.device is {kind}, which {why}. Set it to auto.")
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
