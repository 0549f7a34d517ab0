"""What is timed."""

from dataclasses import dataclass, replace

import pywt
import torch


@dataclass(frozen=True)
class Case:
    name: str
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    wavelet: str
    mode: str
    level: int
    dtype: torch.dtype = torch.float32
    channels_last: bool = False

    def signal(self, device: str = "cuda") -> torch.Tensor:
        signal = torch.randn(self.shape, dtype=self.dtype, device=device)
        return signal.to(memory_format=torch.channels_last) if self.channels_last else signal

    @property
    def has_trailing_axes(self) -> bool:
        return self.axes == tuple(range(-len(self.axes), 0))

    def __str__(self) -> str:
        words = ["x".join(map(str, self.shape))]
        if not self.has_trailing_axes:
            words.append(f"along axis {self.axes[0]}")
        if self.dtype != torch.float32:
            words.append(str(self.dtype).removeprefix("torch."))
        if self.channels_last:
            words.append("channels_last")
        return f"{' '.join(words)}, {self.wavelet}, {self.mode}, {self.level}"


ROWS, PLANES, VOLUMES = (-1,), (-2, -1), (-3, -2, -1)

HALF_TYPES = [
    Case("bf16-1d", (131072, 1024), ROWS, "db4", "symmetric", 4, torch.bfloat16),
    Case("bf16-2d", (128, 3, 512, 512), PLANES, "db4", "symmetric", 3, torch.bfloat16),
    Case("bf16-3d", (8, 256, 256, 256), VOLUMES, "db4", "symmetric", 2, torch.bfloat16),
]

LARGE = [
    Case("1d-windows", (65536, 1024), ROWS, "db4", "symmetric", 4),
    Case("1d-long", (64, 1048576), ROWS, "db4", "symmetric", 6),
    Case("1d-sym8", (16384, 4096), ROWS, "sym8", "symmetric", 5),
    Case("1d-tiny-rows", (2097152, 32), ROWS, "db4", "reflect", 4),
    Case("1d-time-axis", (512, 2048, 64), (1,), "db4", "symmetric", 4),
    Case("2d-haar-bf16", (64, 128, 128, 128), PLANES, "haar", "zero", 1, torch.bfloat16),
    Case("2d-small-maps", (512, 384, 14, 14), PLANES, "haar", "zero", 1),
    Case("2d-photos", (64, 3, 512, 512), PLANES, "db4", "symmetric", 3),
    Case("2d-large", (4, 4096, 4096), PLANES, "bior4.4", "symmetric", 5),
    Case("2d-channels-last", (64, 64, 128, 128), PLANES, "db2", "symmetric", 2, channels_last=True),
    Case("3d-haar", (4, 256, 256, 256), VOLUMES, "haar", "zero", 1),
    Case("3d-db4", (4, 256, 256, 256), VOLUMES, "db4", "symmetric", 3),
    *HALF_TYPES,
]

SMALL = [
    Case("small-1d", (32, 1024), ROWS, "db4", "symmetric", 4),
    Case("small-2d", (8, 3, 64, 64), PLANES, "db2", "symmetric", 2),
    Case("small-rows", (65536, 32), ROWS, "db4", "reflect", 4),
]

CPU = [
    Case("cpu-windows", (4096, 1024), ROWS, "db4", "symmetric", 4),
    Case("cpu-long", (32, 65536), ROWS, "db4", "symmetric", 5),
    Case("cpu-images", (16, 512, 512), PLANES, "db4", "symmetric", 3),
    Case("cpu-haar", (16, 512, 512), PLANES, "haar", "symmetric", 1),
    Case("cpu-volumes", (2, 128, 128, 128), VOLUMES, "db2", "symmetric", 2),
]

# The ends of lines cost most where they fold, and where the lines are short.
FOLDING_CPU = [
    Case("cpu-wrapped-windows", (4096, 1024), ROWS, "db4", "periodization", 4),
    Case("cpu-wrapped-images", (16, 512, 512), PLANES, "db4", "periodization", 3),
    Case("cpu-short-windows", (32768, 128), ROWS, "db4", "symmetric", 2),
    Case("cpu-small-images", (1024, 64, 64), PLANES, "db4", "symmetric", 2),
]

SMALL_CPU = [Case("cpu-small", (1024,), ROWS, "db4", "symmetric", 4)]

# Threads have no batch to share here.
SINGLE_CPU = [
    Case("cpu-one-signal", (4194304,), ROWS, "db4", "symmetric", 5),
    Case("cpu-one-image", (2048, 2048), PLANES, "db4", "symmetric", 3),
]


def neighbours(case: Case) -> list[Case]:
    """The case with one thing changed: its size, its wavelet (for one as long) or its mode."""

    def resized(change: int) -> Case:
        shape = list(case.shape)
        for axis in case.axes:
            shape[axis] += change
        return replace(case, name=f"size {change:+}", shape=tuple(shape))

    length = pywt.Wavelet(case.wavelet).dec_len
    other_wavelet = next(
        name
        for name in reversed(pywt.wavelist(kind="discrete"))
        if name != case.wavelet and pywt.Wavelet(name).dec_len == length
    )
    return [
        *(resized(change) for change in (-1, 1, 2)),
        replace(case, name=other_wavelet, wavelet=other_wavelet),
        *(replace(case, name=mode, mode=mode) for mode in pywt.Modes.modes if mode != case.mode),
    ]
