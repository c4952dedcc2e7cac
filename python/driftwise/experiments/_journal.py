"""The file in which a sweep keeps its runs."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from driftwise.experiments.comparison import Comparison
from driftwise.experiments.runs import Run

# The system's locks belong to a process, so they do not keep its threads apart.
_holders: dict[tuple[int, str], object] = {}


@contextmanager
def journal(resume: Any) -> Iterator[tuple[dict[str, Run], Callable[[Run], None]]]:
    """The runs that need not be repeated, and a function that records one more."""

    def finished(earlier: Comparison) -> dict[str, Run]:
        return {run.key: run for run in earlier.runs if run.key and run.status != "failed"}

    if resume is None or isinstance(resume, Comparison):
        yield finished(resume or Comparison([])), lambda run: None
        return
    path = os.path.realpath(os.fsdecode(resume))
    with _alone(path):
        parts = Comparison._read(resume) if os.path.exists(path) else []
        known = finished(Comparison(run for part in parts for run in part))
        # Writing it afresh drops a last line that a crash cut short.
        Comparison([])._write(path, earlier=known.values())
        with open(path, "a", encoding="utf-8") as file:

            def record(run: Run) -> None:
                print(run._to_line(), file=file, flush=True)
                if not _is_at(path, file.fileno()):
                    raise OSError(f"{path} was replaced or removed while a sweep was adding to it")

            yield known, record


@contextmanager
def _alone(path: str) -> Iterator[None]:
    """Lock a file beside `path`, since `path` itself gets replaced."""
    busy = BlockingIOError(f"another sweep is using {path}; wait for it, or give each its own file")
    key, mine, lock = (os.getpid(), os.path.normcase(path)), object(), f"{path}.lock"
    if _holders.setdefault(key, mine) is not mine:
        raise busy
    try:
        while True:
            with open(lock, "ab") as file:
                if not _try_lock(file.fileno()):
                    raise busy
                # The last holder may have removed it between our opening and our locking.
                if _is_at(lock, file.fileno()):
                    try:
                        yield
                    finally:
                        with suppress(OSError):  # Windows keeps an open file.
                            os.remove(lock)
                    return
    finally:
        del _holders[key]


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            # Unlike flock, it is not inherited by forked workers, which can outlive a crash.
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # On a file system without locks, the check after each run finds a second sweep.
        return error.errno not in (errno.EACCES, errno.EAGAIN)
    return True


def _is_at(path: str, descriptor: int) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(descriptor))
    except FileNotFoundError:
        return False
