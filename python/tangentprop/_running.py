"""Where an estimator's work runs, and how its progress is shown."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any

import joblib

# A fit that is over within this many seconds shows no bar, unless one is asked for.
PATIENCE = 2.0

_is_forked = False

# Mesa's layer for picking a GPU asks the desktop, and prints errors where there is none. The library picks for itself.
if sys.platform == "linux" and "XDG_RUNTIME_DIR" not in os.environ:
    os.environ.setdefault("NODEVICE_SELECT", "1")


@cache
def _cores() -> int:
    """Workers of joblib, Dask and Ray are told their share of the machine in OMP_NUM_THREADS."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(joblib.cpu_count(), int(limit)) if limit.isdigit() and int(limit) > 0 else joblib.cpu_count()


def _after_fork() -> None:
    global _is_forked
    _is_forked = True
    _cores.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def place(device: str, n_jobs: int | None) -> tuple[str, int]:
    """The device's name and the number of threads. A GPU's driver does not survive a fork, so `auto` then avoids it."""
    if n_jobs is None:
        threads = _cores()
    elif not isinstance(n_jobs, Integral):
        raise TypeError(f"the parameter `n_jobs` must be a whole number or None, not {n_jobs!r}")
    elif n_jobs == 0 or n_jobs > 1024:
        raise ValueError(f"the parameter `n_jobs` must be from 1 to 1024, negative or None, not {n_jobs}")
    else:
        threads = int(n_jobs) if n_jobs > 0 else max(1, _cores() + 1 + int(n_jobs))
    if not isinstance(device, str):
        raise TypeError(f"the parameter `device` must be a name such as 'cpu', not {device!r}")
    return "cpu" if _is_forked and device == "auto" else device, threads


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress(verbose: bool | None) -> Iterator[Callable[[str, float], None]]:
    """Gives a function that shows a stage and the share of it that is done."""
    begins = time.monotonic() + (0 if verbose else PATIENCE)
    is_wanted = _is_watched() if verbose is None else verbose
    bars: list[Any] = []

    def show(stage: str, share: float) -> None:
        if not is_wanted or time.monotonic() < begins:
            return
        if not bars:
            from tqdm import tqdm

            bars.append(tqdm(total=1.0, leave=False, bar_format="{desc} {percentage:3.0f}% |{bar}| {elapsed}"))
        bars[0].n = share
        bars[0].set_description_str(stage)

    try:
        yield show
    finally:
        for bar in bars:
            bar.close()
