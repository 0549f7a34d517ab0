"""Every table of docs/performance*.md, by the name of its markers."""

import functools

from . import (
    continuous,
    cpu,
    decimated,
    denoising,
    dualtree,
    features,
    jobs,
    kernels,
    learnable,
    packets,
    placed,
    series,
    small_calls,
    stationary,
    sweep,
    timefreq,
    workloads,
)

JOBS = [
    *denoising.JOBS,
    *features.GPU_JOBS,
    *learnable.JOBS,
    *stationary.JOBS,
    *packets.JOBS,
    *placed.JOBS,
]
CPU_JOBS = [
    *denoising.CPU_JOBS,
    *features.CPU_JOBS,
    *learnable.CPU_JOBS,
    *stationary.CPU_JOBS,
    *packets.CPU_JOBS,
    *placed.CPU_JOBS,
]

GPU_TABLES: dict[str, jobs.Table] = {
    "limit": decimated.limit_table,
    "half-types": decimated.half_types_table,
    "queued": decimated.queued_table,
    "peers": decimated.peers_table,
    "neighbours": decimated.neighbours_table,
    "jobs": jobs.gpu_table(JOBS),
    "small-calls": jobs.small_table(
        [*small_calls.JOBS, *denoising.SMALL_JOBS, *placed.SMALL_JOBS], "peer"
    ),
    "workloads": jobs.small_table(workloads.WORKLOADS, "hand-written"),
    "stationary": stationary.gpu_table,
    "packets": packets.limit_table,
    "packet-neighbours": packets.neighbours_table,
    "packet-trees": packets.trees_table,
    "cwt": continuous.gpu_table,
    "cwt-neighbours": continuous.neighbours_table,
    "timefreq": timefreq.transform_table,
    "timefreq-analyses": functools.partial(timefreq.analyses_table, "cuda"),
    "dualtree": dualtree.gpu_table,
    "sweep": sweep.sweep_table,
    "start": sweep.start_table,
    # This one comes last, because it lists what the others have loaded.
    "kernels": kernels.kernels_table,
}
CPU_TABLES: dict[str, jobs.Table] = {
    "cpu": cpu.cpu_table,
    "cpu-passes": cpu.cpu_passes_table,
    "cpu-threads": cpu.cpu_threads_table,
    "cpu-jobs": jobs.cpu_table(CPU_JOBS),
    "cpu-stationary": stationary.cpu_table,
    "cpu-packets": packets.cpu_table,
    "cpu-cwt": continuous.cpu_table,
    "cpu-cwt-scales": continuous.cpu_scales_table,
    "cpu-timefreq": functools.partial(timefreq.analyses_table, "cpu"),
    "cpu-dualtree": dualtree.cpu_table,
    "cpu-series-memory": series.memory_table,
    "cpu-dask": series.scaling_table,
}
