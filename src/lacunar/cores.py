"""How many threads or processes to use."""

import contextlib
import math
import numbers
import os
from pathlib import Path

from lacunar.errors import SettingsError

_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def n_workers(jobs: int) -> int:
    """-1 is one a core, and -2 leaves one core free, as in scikit-learn."""
    if not isinstance(jobs, numbers.Integral) or jobs == 0:
        raise SettingsError(f"jobs must be 1 or more, or -1 for one a core, not {jobs!r}.")
    return int(jobs) if jobs > 0 else max(_n_cores() + 1 + int(jobs), 1)


def _n_cores() -> int:
    """Those that this process may use, which in a container can be few of the machine's."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with contextlib.suppress(OSError, ValueError):  # There is no quota, or it is "max".
        allowed, period = map(int, _QUOTA.read_text().split())
        return min(cores or 1, math.ceil(allowed / period))
    return cores or 1
