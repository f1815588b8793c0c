"""A parallel map over processes or threads."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

_worker_function: Callable[[Any], Any]  # Only in a worker process.


def count_cpus() -> int:
    return os.process_cpu_count() or 1


def map_tasks[Task, Result](
    function: Callable[[Task], Result], tasks: Sequence[Task], worker_count: int
) -> Iterator[Result]:
    """In the order of the tasks. Forked workers inherit `function`, so it need not be picklable."""
    worker_count = min(worker_count, len(tasks))
    if worker_count <= 1:
        yield from map(function, tasks)
        return
    pool: Executor
    if sys.platform == "linux" and threading.active_count() == 1:
        fork = multiprocessing.get_context("fork")
        pool, function = (
            ProcessPoolExecutor(worker_count, fork, _initialize_worker, (function,)),
            _call_worker_function,
        )
    else:  # A fork could inherit a held lock. The core and the decoder release the GIL.
        pool = ThreadPoolExecutor(worker_count)
    try:
        yield from pool.map(function, tasks)
    finally:
        pool.shutdown(cancel_futures=True)


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Exit silently: the parent reports it.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call_worker_function(task: Any) -> Any:
    return _worker_function(task)
