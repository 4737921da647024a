"""Which device and which precision a network runs in."""

import getpass
import itertools
import tempfile
from functools import cache
from pathlib import Path

import filelock
import torch

from phenoscale.schema.errors import UsageError


def choose_device(wanted: str) -> torch.device:
    """The device for this process: `cpu`, `cuda`, or with `auto` a GPU if there is one."""
    if wanted == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda", gpu_index(torch.cuda.device_count()))
    if wanted == "cuda":
        cause = "no GPU or driver was found" if torch.version.cuda else "torch is a CPU-only build"
        raise UsageError(f"--device cuda needs a usable GPU, but {cause}. Use --device cpu.")
    return torch.device("cpu")


def gpu_index(gpus: int) -> int:
    """Spread this machine's workers evenly over its GPUs, however they were started."""
    return _claim_seat()[0] % gpus if gpus > 1 else 0


@cache
def _claim_seat() -> tuple[int, filelock.BaseFileLock]:
    """The lowest number that no live process holds. A restarted worker finds its old one free."""
    folder = Path(tempfile.gettempdir()) / f"phenoscale-{getpass.getuser()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    for seat in itertools.count():
        lock = filelock.FileLock(folder / f"seat-{seat}", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            continue
        return seat, lock
    raise AssertionError


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that this device computes natively, if it has one."""
    if device.type == "cuda":
        return torch.float16
    features = torch.cpu.get_capabilities()
    return torch.bfloat16 if features.get("avx512_bf16") or features.get("amx_bf16") else None


def use_threads(count: int) -> None:
    torch.set_num_threads(count)
