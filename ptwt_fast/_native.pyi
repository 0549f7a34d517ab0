"""The extension module built from csrc/bindings.cpp and each family's bind.cpp."""

import enum
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

MAX_TAPS_BY_VALUE: int

class ScalarType(enum.Enum):
    float16 = ...
    bfloat16 = ...
    float32 = ...
    float64 = ...

class Direction(enum.Enum):
    down = ...
    up = ...
    correlate = ...

class AxisFilter:
    def __init__(
        self,
        axis: int,
        mode: int,
        filter_length: int,
        taps: Sequence[float],
        tap_strides: Sequence[int],
    ) -> None: ...

class Problem:
    def __init__(
        self,
        direction: Direction,
        scalar: ScalarType,
        shape: Sequence[int],
        filters: Sequence[AxisFilter],
        levels: int,
        strides: Sequence[Sequence[int]],
        axis_order: Sequence[int],
        aligned: bool,
        start_level: int | None = None,
    ) -> None: ...

class DeviceLimits:
    def __init__(
        self,
        multiprocessors: int,
        shared_bytes_per_block: int,
        blocks_per_launch: int,
        architecture: int,
    ) -> None: ...

class Launch:
    header: str
    kernel: str
    blocks: int
    threads: int
    shared_bytes: int
    is_architecture_specific: bool
    summary: str

class Plan:
    launches: list[Launch]
    scratch_sizes: list[int]
    def __init__(self, problem: Problem, limits: DeviceLimits) -> None: ...

class Function:
    starts_early: bool
    registers: int
    local_bytes: int

class Device:
    architecture: int
    driver_version: int
    limits: DeviceLimits
    def __init__(self, driver_library: str, ordinal: int) -> None: ...
    def load(self, image: bytes, symbol: str) -> Function: ...
    def run(
        self, plan: Plan, functions: Sequence[Function], addresses: Sequence[int], stream: int
    ) -> None: ...

def instruction_sets() -> list[str]: ...
def use_openmp(address_of: Callable[[str], int]) -> bool: ...

class CpuPlan:
    scratch_sizes: list[int]
    def __init__(self, problem: Problem, instruction_set: str) -> None: ...
    def run(self, addresses: Sequence[int], threads: int) -> None: ...
    def run_on_arrays(self, arrays: Sequence[NDArray[Any]], threads: int) -> None: ...

class PlacedProblem:
    def __init__(
        self,
        cascade: Problem,
        holders: Sequence[int],
        offsets: Sequence[int],
        holder_sizes: Sequence[int],
    ) -> None: ...

def cpu_placed_plan(problem: PlacedProblem, instruction_set: str) -> CpuPlan: ...
def placed_plan(problem: PlacedProblem, limits: DeviceLimits) -> Plan: ...

class Piece:
    def __init__(
        self,
        shape: Sequence[int],
        from_strides: Sequence[int],
        to_strides: Sequence[int],
        to_offset: int,
    ) -> None: ...

def pieces_plan(
    pieces: Sequence[Piece], element_bytes: int, aligned: bool, limits: DeviceLimits
) -> Plan: ...
def plan_buffers(
    buffer_type: ScalarType,
    tap_type: ScalarType,
    lengths: Sequence[int],
    joined: int,
    known_rows: int,
    limits: DeviceLimits,
) -> Plan: ...

class BandOrder:
    def __init__(
        self, digits: Sequence[int], negated: Sequence[bool], last_level_first: bool
    ) -> None: ...

class PacketProblem:
    def __init__(
        self, cascade: Problem, band_stride: int, by_frequency: bool, order: BandOrder
    ) -> None: ...

def cpu_packet_plan(problem: PacketProblem, instruction_set: str) -> CpuPlan | None: ...
def packet_plan(problem: PacketProblem, limits: DeviceLimits) -> Plan | None: ...

class StationaryProblem:
    def __init__(
        self,
        cascade: Problem,
        kept: int,
        firsts: Sequence[Sequence[int]],
        band_shape: Sequence[int],
        band_stride: int | None,
        /,
    ) -> None: ...

def cpu_stationary_plan(problem: StationaryProblem, instruction_set: str) -> CpuPlan: ...
def stationary_plan(problem: StationaryProblem, limits: DeviceLimits) -> Plan | None: ...

class ExtensionProblem:
    def __init__(self, problem: Problem, before: int, after: int, /) -> None: ...

def cpu_extension_plan(problem: ExtensionProblem, instruction_set: str) -> CpuPlan: ...
def extension_plan(problem: ExtensionProblem, limits: DeviceLimits) -> Plan | None: ...

class BankEnding(enum.Enum):
    coef = ...
    abs = ...
    power = ...
    direction = ...
    abs_gradient = ...
    power_gradient = ...
    inner_product = ...

class BankOperand:
    def __init__(
        self,
        scalar: ScalarType,
        is_complex: bool,
        scale_stride: int,
        outer_stride: int,
        inner_stride: int,
        stride: int,
        count: int,
        hop: int,
        /,
    ) -> None: ...

class BankGroup:
    def __init__(
        self,
        first_filter: int,
        filters: int,
        reach: int,
        size: int,
        kept: int,
        is_cut: bool,
        first_spectrum: int,
        /,
    ) -> None: ...

class BankProblem:
    def __init__(
        self,
        is_down: bool,
        is_paired: bool,
        ending: BankEnding,
        scales: int,
        outer_rows: int,
        inner_rows: int,
        offset: int,
        is_mirrored: bool,
        input: BankOperand,
        output: BankOperand,
        gradient: BankOperand,
        groups: Sequence[BankGroup],
        has_absent_filters: bool,
        /,
    ) -> None: ...

class DeviceFilters:
    def __init__(
        self, scales: int, taps_reach: int, is_complex: bool, is_paired: bool, is_down: bool, /
    ) -> None: ...

class SqueezeProblem:
    def __init__(
        self,
        gathers: bool,
        scalar: ScalarType,
        items: int,
        rows: int,
        times: int,
        strides: Sequence[Sequence[int]],
    ) -> None: ...

def plan_squeeze_on_cpu(problem: SqueezeProblem, instruction_set: str) -> CpuPlan: ...
def plan_squeeze_on_gpu(problem: SqueezeProblem, limits: DeviceLimits) -> Plan: ...
def plan_bank_on_cpu(problem: BankProblem, instruction_set: str) -> CpuPlan: ...
def plan_bank_on_gpu(problem: BankProblem, limits: DeviceLimits) -> Plan: ...
def plan_spectra(
    real: ScalarType, bank: DeviceFilters, groups: Sequence[BankGroup], limits: DeviceLimits
) -> Plan: ...
def vector_bytes(instruction_set: str) -> int: ...
def largest_short_window(real_bytes: int) -> int: ...
def inner_window(size: int, real_bytes: int) -> int: ...

class SampledWavelet:
    def __init__(
        self,
        polynomial: Sequence[complex],
        *,
        decay: float = 0,
        bandwidth: float = 0,
        order: int = 0,
        half_turns: float = 0,
        lower: float,
        upper: float,
    ) -> None: ...

class SampledLowPass:
    def __init__(
        self, pass_band: float, top: float, bell_rate: float, reach: int, nodes: int, /
    ) -> None: ...

class SampledArguments:
    def __init__(
        self,
        scales: int,
        scale_stride: int,
        reach: int,
        largest_scale: float,
        is_complex: bool,
        is_slope: bool,
        wavelet: SampledWavelet,
        low_pass: SampledLowPass,
        /,
    ) -> None: ...

def plan_sampled_on_cpu(
    scalar: ScalarType, arguments: SampledArguments, instruction_set: str
) -> CpuPlan: ...
def plan_sampled_on_gpu(
    scalar: ScalarType, arguments: SampledArguments, limits: DeviceLimits
) -> Plan: ...

class TeamsProblem:
    def __init__(
        self,
        scalar: ScalarType,
        transform: int,
        mode: int,
        filter_length: int,
        taps: Sequence[float],
        levels: int,
        statistics: Sequence[int],
        rounding: float,
        omits: bool,
        is_by_frequency: bool,
        shortest: int,
        shape: Sequence[int],
        strides: Sequence[Sequence[int] | None],
        phases: int,
    ) -> None: ...

def plan_teams_on_cpu(problem: TeamsProblem, instruction_set: str) -> CpuPlan | None: ...
def plan_teams_on_gpu(problem: TeamsProblem, limits: DeviceLimits) -> Plan | None: ...
def plan_features(
    problem: Problem, statistics: Sequence[int], rounding: float, limits: DeviceLimits
) -> Plan | None: ...
def plan_gradients_on_cpu(
    problem: Problem, wanted: int, instruction_set: str, tile_bytes: int
) -> CpuPlan | None: ...
def plan_gradients_on_gpu(problem: Problem, wanted: int, limits: DeviceLimits) -> Plan | None: ...
def plan_lattice_on_cpu(
    scalar: ScalarType,
    channels: int,
    stages: int,
    strides: Sequence[Sequence[int]],
    instruction_set: str,
) -> CpuPlan | None: ...
def plan_lattice_on_gpu(
    scalar: ScalarType,
    channels: int,
    stages: int,
    strides: Sequence[Sequence[int]],
    limits: DeviceLimits,
) -> Plan | None: ...

MAX_SWEPT_BANDS: int

class ActionProblem:
    def __init__(
        self,
        verb: int,
        kind: int,
        adds_up: bool,
        option: float,
        numbers: Sequence[float],
        columns: Sequence[int],
        table: tuple[int, int] | None,
    ) -> None: ...

class SweepProblem:
    def __init__(
        self,
        scalar: ScalarType,
        parts: int,
        outer: int,
        lanes: int,
        sizes: Sequence[int],
        piece_size: int,
    ) -> None: ...

class TotalsProblem:
    def __init__(
        self,
        scalar: ScalarType,
        instances: int,
        counts: Sequence[int],
        numbers: Sequence[float],
        are_joined: bool,
    ) -> None: ...

class NoiseProblem:
    def __init__(
        self,
        estimates: bool,
        is_bayesian: bool,
        is_differentiated: bool,
        median_of_unit_noise: float,
        leaks: Sequence[float],
    ) -> None: ...

def plan_sweep(
    problem: SweepProblem, action: ActionProblem, limits: DeviceLimits
) -> Plan | None: ...
def plan_cpu_sweep(
    problem: SweepProblem, action: ActionProblem, instruction_set: str
) -> CpuPlan | None: ...
def plan_totals(problem: TotalsProblem, limits: DeviceLimits) -> Plan: ...
def plan_cpu_totals(problem: TotalsProblem, instruction_set: str) -> CpuPlan: ...
def plan_huge_pages(bytes: int, instruction_set: str) -> CpuPlan: ...
def plan_acting_step(
    problem: Problem, action: ActionProblem, is_backwards: bool, limits: DeviceLimits
) -> Plan | None: ...
def plan_row_shrink(
    problem: Problem, synthesis_taps: Sequence[float], action: ActionProblem, limits: DeviceLimits
) -> Plan | None: ...
def plan_row_gradient(
    problem: Problem, synthesis_taps: Sequence[float], action: ActionProblem, limits: DeviceLimits
) -> Plan | None: ...
def plan_row_denoise(
    problem: Problem,
    synthesis_taps: Sequence[float],
    action: ActionProblem,
    noise: NoiseProblem,
    limits: DeviceLimits,
) -> Plan | None: ...
def plan_estimate(
    problem: Problem, action: ActionProblem, noise: NoiseProblem, limits: DeviceLimits
) -> Plan | None: ...
def plan_cpu_estimate(
    problem: Problem, action: ActionProblem, noise: NoiseProblem, instruction_set: str
) -> CpuPlan | None: ...
def plan_pull_back(
    problem: Problem, action: ActionProblem, noise: NoiseProblem, limits: DeviceLimits
) -> Plan: ...
def plan_cpu_pull_back(
    problem: Problem, action: ActionProblem, noise: NoiseProblem, instruction_set: str
) -> CpuPlan: ...

MOST_FUSED_TREE_LEVELS: int

class TreeEnding:
    complex: TreeEnding
    magnitude: TreeEnding
    magnitude_gradient: TreeEnding

class TreeChannels:
    def __init__(self, slot: int, offset: int, batch_stride: int, /) -> None: ...

class TreeStep:
    def __init__(
        self,
        is_down: bool,
        has_first: bool,
        items: int,
        sizes: Sequence[int],
        signal: int,
        low: int | None,
        highs: Sequence[int | None],
        signal_offset: int,
        ending: TreeEnding,
        channels: int,
        means: TreeChannels | None,
        magnitudes: TreeChannels | None,
        /,
    ) -> None: ...

class TreeProblem:
    def __init__(
        self,
        scalar: ScalarType,
        repeats: bool,
        lengths: Sequence[int],
        taps: Sequence[float],
        tap_slot: int,
        tap_stride: int,
        bias: float,
        steps: Sequence[TreeStep],
        written: Sequence[int],
        /,
    ) -> None: ...

def plan_tree_on_cpu(problem: TreeProblem, instruction_set: str) -> CpuPlan: ...
def plan_tree_on_gpu(problem: TreeProblem, limits: DeviceLimits) -> Plan | None: ...
