"""Runs fitting and scoring tasks in parallel, on local threads or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Self

lazy from joblib import Parallel, cpu_count, delayed, parallel_config

from reportgen.exceptions import InputError, MachineError
lazy from reportgen.schema.job import ComputeConfig

CONNECT_TIMEOUT_SECONDS = 10
WORKER_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class TaskExecutor:
    """Uses the Dask scheduler at `scheduler_address` if given, else `core_count` threads (None: all)."""

    core_count: int | None = None
    scheduler_address: str | None = None

    @classmethod
    def from_config(cls, config: ComputeConfig) -> Self:
        return cls(config.cores, config.scheduler)

    @property
    def local_core_count(self) -> int:
        return self.core_count or cpu_count()

    def get_threads_per_task(self, task_count: int) -> int:
        return 1 if self.scheduler_address else max(self.local_core_count // task_count, 1)

    def run_tasks[Result](self, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Yield the result of each of `tasks`, in order."""
        if self.scheduler_address:
            with _connect_cluster(self.scheduler_address):
                # The scheduler keeps data bound into a task, so it survives a lost worker; arguments do not.
                calls = (delayed(partial(_call_task, task))() for task in tasks)
                yield from Parallel(n_jobs=-1, batch_size=1)(calls)
        else:  # The learners release the GIL, and threads share the matrices.
            pool = Parallel(self.local_core_count, backend="threading", return_as="generator", batch_size=1)
            yield from pool(delayed(task)() for task in tasks)


def _call_task[Result](task: Callable[[], Result]) -> Result:
    return task()


@contextmanager
def _connect_cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise MachineError(
            'compute.scheduler needs Dask: install reportgen with its "dask" extra.'
        ) from error
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(
            f'compute.scheduler: invalid address "{address}". Use the form tcp://host:8786.'
        ) from error
    except OSError as error:
        raise MachineError(
            f"The connection to the Dask scheduler at {address} (compute.scheduler) timed out after "
            f"{CONNECT_TIMEOUT_SECONDS} s. Start it, correct the address, or remove the key to run locally."
        ) from error
    try:
        with (
            client,
            parallel_config(backend="dask", client=client, wait_for_workers_timeout=WORKER_TIMEOUT_SECONDS),
        ):
            yield
    except (OSError, KilledWorker) as error:
        raise MachineError(f"The Dask cluster at {address} failed to complete a task: {error}") from error
