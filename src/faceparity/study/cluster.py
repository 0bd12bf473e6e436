"""Run jobs on this machine's cores, or on a Ray cluster whose nodes share the study's folder."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed

from faceparity.errors import InputError

T = TypeVar("T")
RETRIES = 5
IMAGES_A_JOB = 32


def in_chunks(items: Sequence[T], images: Callable[[T], int]) -> Iterator[list[T]]:
    """Subjects with few images share a job."""
    chunk, total = [], 0
    for item in items:
        chunk.append(item)
        total += images(item)
        if total >= IMAGES_A_JOB:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk


def spread(
    function: Callable[..., Any],
    jobs: Sequence[tuple[Any, ...]],
    cluster: str | None,
    training_threads: int = 0,
    workers: int | None = None,
) -> Iterator[Any]:
    """Yield `function(*job)` for each job, as they finish. A training job takes a GPU, or else its threads' cores."""
    if cluster and jobs:
        return _on_ray(function, jobs, cluster, training_threads)
    workers = 1 if training_threads else max(1, min(workers or cpu_count(), len(jobs)))
    return Parallel(workers, return_as="generator")(delayed(function)(*job) for job in jobs)


def _on_ray(function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]], address: str, threads: int) -> Iterator[Any]:
    try:
        import ray
    except ModuleNotFoundError:
        raise InputError("compute.cluster needs Ray. Install faceparity with its `ray` extra.") from None
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"No Ray cluster answers at {address} ({error}). Set compute.cluster to null.") from None
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and "CPU" in node["Resources"]]
        gpus = int(threads > 0 and any("GPU" in node for node in nodes))
        cores = 1 if gpus or not threads else min(threads, min((node["CPU"] for node in nodes), default=1))
        task = ray.remote(num_cpus=cores, num_gpus=gpus, max_retries=RETRIES, scheduling_strategy="SPREAD")(function)
        waiting = [task.remote(*job) for job in jobs]
        while waiting:
            done, waiting = ray.wait(waiting)
            yield ray.get(done[0])
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    finally:
        ray.shutdown()
