"""Counts the cores that this process may use, within its CPU affinity and its container's CPU quota."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")


def _quotas() -> Iterator[int]:
    """Yield the quota, in whole cores, of each control group (cgroup) of this process and of the groups above it."""
    with suppress(OSError):  # Only Linux has control groups.
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers:  # Version 2 of cgroups lists no controllers.
                root, names = _CGROUPS, ["cpu.max"]
            elif "cpu" in controllers.split(","):
                root, names = _CGROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
            else:
                continue
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with suppress(OSError, ValueError):  # With no quota, the file is absent or says "max" or -1.
                    quota, period = map(int, " ".join((root / folder / name).read_text() for name in names).split())
                    if quota > 0:
                        yield math.ceil(quota / period)


CORES = min([os.process_cpu_count() or 1, *_quotas()])
