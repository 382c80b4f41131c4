"""The count of cores, on a machine of 64 whose control groups are files that the test writes."""

import os
import runpy
from pathlib import Path

import pytest

from pincite_gateway.system import cores
from tests.helpers import write


def version_1(quota):
    return {"cpu/cpu.cfs_quota_us": f"{quota}\n", "cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/", {"cpu.max": "9900000 100000\n"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "300000 100000\n", "pod/app/cpu.max": "max 100000\n"}, 3),
        ("5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n0::/", version_1(250_000), 3),
        ("1:cpu:/", version_1(-1), 64),
        (None, {}, 64),
    ],
)
def test_the_core_count_keeps_within_a_containers_quota(groups, files, expected, tmp_path, monkeypatch):
    write(tmp_path / "sys/fs/cgroup", files)
    write(tmp_path, {"proc/self/cgroup": groups} if groups else {})
    read = Path.read_text
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_text", lambda path: read(tmp_path / path.as_posix().lstrip("/")))
        patch.setattr(os, "process_cpu_count", lambda: 64)
        assert runpy.run_path(cores.__file__)["CORES"] == expected
