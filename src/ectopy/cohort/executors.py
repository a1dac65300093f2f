"""Run jobs on an Executor: local processes, or a Dask cluster."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import TypeAlias

from ectopy.cohort.jobs import Job, Options, run_job
from ectopy.core.errors import EctopyError

MAX_WINDOWS_WORKERS = 61  # ProcessPoolExecutor refuses more there
_CONNECT_TIMEOUT_S = 10
_FIRST_WORKER_TIMEOUT_S = 60
_JOBS_PER_CLUSTER_THREAD = 4
_CAPACITY_REFRESH_JOBS = 100


@dataclass(frozen=True)
class Pool:
    """An open executor.

    Attributes
    ----------
    get_capacity
        Returns how many jobs should be submitted at a time.
    crash_errors
        The exceptions by which a future reports that its job crashed every worker that ran it.
    """

    executor: Executor
    get_capacity: Callable[[], int]
    crash_errors: tuple[type[Exception], ...] = ()


PoolFactory: TypeAlias = Callable[[], AbstractContextManager[Pool]]


def limit_worker_count(worker_count: int) -> int:
    """Return `worker_count`, capped at what a process pool supports on this platform."""
    return min(worker_count, MAX_WINDOWS_WORKERS) if sys.platform == "win32" else worker_count


@contextmanager
def create_process_pool(worker_count: int) -> Iterator[Pool]:
    """Yield a pool of local processes. On Ctrl-C they finish their files and get no more."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from ectopy.cohort.worker import initialize_worker

    with ProcessPoolExecutor(worker_count, get_context("spawn"), initialize_worker) as executor:
        yield Pool(executor, lambda: worker_count + 1)


@contextmanager
def connect_cluster(address: str) -> Iterator[Pool]:
    """Yield a pool of the workers of the Dask scheduler at `address`."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise EctopyError(
            "--scheduler needs Dask. In the checkout, run: pip install '.[cluster]'"
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise EctopyError(
            f"{address}: no Dask scheduler answers. Start `dask scheduler`, and give its address."
        ) from error

    def get_capacity() -> int:
        thread_count: int = client.scheduler_info().get("total_threads", 1)
        return _JOBS_PER_CLUSTER_THREAD * max(thread_count, 1)

    with client:
        try:
            client.wait_for_workers(1, _FIRST_WORKER_TIMEOUT_S)
        except TimeoutError:
            raise EctopyError(
                f"{address}: has no workers. Start `dask worker {address}`."
            ) from None
        yield Pool(client.get_executor(pure=False), get_capacity, (KilledWorker,))


def run_on_pool(
    open_pool: PoolFactory, jobs: Sequence[Job], options: Options, threads: int
) -> Generator[Job, None, None]:
    """Yield each job as it finishes. A worker's crash fails at most the job that caused it."""
    # A cluster's workers have another working directory.
    if options.model and options.model.exists():
        options = replace(options, model=options.model.absolute())
    pending_jobs = deque(jobs)
    while pending_jobs:
        interrupted_jobs = yield from _run_until_broken(open_pool, pending_jobs, options, threads)
        # Retry each job in its own pool to identify the input that crashed the pool.
        for job in interrupted_jobs:
            if (yield from _run_until_broken(open_pool, deque([job]), options, threads)):
                yield _add_crash_error(job)


def _run_until_broken(
    open_pool: PoolFactory, pending_jobs: deque[Job], options: Options, threads: int
) -> Generator[Job, None, list[Job]]:
    """Yield finished jobs, and return those that were running if the pool broke."""
    running_jobs: dict[Future[Job], Job] = {}
    with open_pool() as pool:
        capacity, submitted_count = pool.get_capacity(), 0
        try:
            while pending_jobs or running_jobs:
                while pending_jobs and len(running_jobs) < capacity:
                    job = _make_paths_absolute(pending_jobs[0])
                    future = pool.executor.submit(run_job, job, options, threads)
                    running_jobs[future] = pending_jobs.popleft()
                    submitted_count += 1
                    if submitted_count % _CAPACITY_REFRESH_JOBS == 0:
                        capacity = pool.get_capacity()
                for future in wait(running_jobs, return_when=FIRST_COMPLETED).done:
                    yield _get_finished_job(future, running_jobs[future], pool)
                    del running_jobs[future]
        except BrokenExecutor:
            pass
    return list(running_jobs.values())


def _make_paths_absolute(job: Job) -> Job:
    journal_path = job.journal_path.absolute() if job.journal_path else None
    return Job(job.path.absolute(), job.directory.absolute(), journal_path)


def _get_finished_job(future: Future[Job], job: Job, pool: Pool) -> Job:
    try:
        return replace(future.result(), path=job.path, directory=job.directory)
    except BrokenExecutor:
        raise
    except pool.crash_errors:
        return _add_crash_error(job)
    except Exception as error:
        return job.add_error(
            f"{job.path}: the cluster failed ({error!r}). Check its workers' logs."
        )


def _add_crash_error(job: Job) -> Job:
    return job.add_error(f"{job.path}: its worker was killed. Check the free memory.")
