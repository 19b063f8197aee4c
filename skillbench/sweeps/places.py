"""Where a sweep's runs are carried out. Either way, their files end up in the sweep's folder on this machine."""

import contextlib
import functools
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from skillbench import files
from skillbench.checkpoint import CHECKPOINT_FILE
from skillbench.errors import InputError
from skillbench.report import REPORT_FILE
from skillbench.results import RESULT_FILE
from skillbench.storage import POLICY_FILE
from skillbench.sweeps import worker
from skillbench.sweeps.plan import Run
from skillbench.training import LOG_FILE

CONNECT_SECONDS = 20
# The checkpoint comes first, since a policy with none is refused. The result is last: it marks a run as finished.
_RETURNED = (CHECKPOINT_FILE, POLICY_FILE, LOG_FILE, REPORT_FILE, RESULT_FILE)


class ThisMachine:
    def __init__(self, executor: Executor, root: Path, threads: int) -> None:
        self._executor, self._root, self._threads = executor, root, threads
        self.shares: dict[str, float] = {}
        """How far along the runs are, by folder, where that is known."""

    def start(self, run: Run) -> Future:
        watch = functools.partial(self.shares.__setitem__, run.folder)
        return self._executor.submit(worker.perform, run, self._root, self._threads, watch)

    def collect(self, run: Run, outcome: Any) -> str | None:
        """What a failed run said."""
        return outcome


class Cluster(ThisMachine):
    def start(self, run: Run) -> Future:
        wanted = [f"{run.folder}/{name}" for name in (CHECKPOINT_FILE, POLICY_FILE)]
        wanted += [f"{run.base}/{name}" for name in (POLICY_FILE, RESULT_FILE) if run.base]
        inputs = {name: (self._root / name).read_bytes() for name in wanted if (self._root / name).exists()}
        return self._executor.submit(worker.perform_apart, run, inputs, self._threads)

    def collect(self, run: Run, outcome: Any) -> str | None:
        (failure, returned), folder = outcome, self._root / run.folder
        with files.claim(folder):
            if (folder / RESULT_FILE).exists():
                raise InputError(f"another command finished {folder} in the meantime")
            for name in _RETURNED:
                if name in returned:
                    files.write(folder / name, returned[name])
            if failure is None:
                (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
        return failure


@contextlib.contextmanager
def place(root: Path, scheduler: str | None, workers: int, threads: int) -> Iterator[ThisMachine]:
    if scheduler is None:
        pool = ThreadPoolExecutor(workers)
        try:
            yield ThisMachine(pool, root, threads)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a cluster needs Dask: pip install "dask[distributed]"') from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"found no Dask scheduler at {scheduler}: {error}") from None
    with client:
        yield Cluster(client.get_executor(pure=False), root, threads)
