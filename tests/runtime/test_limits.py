"""A container's quotas, nested control groups and `ulimit`."""

import math
import sys

import joblib
import pytest

from fastcls._runtime import cgroups, memory, pool

GB = 10**9


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Put the process in made-up groups, given the list of them and their files."""

    def make(memberships, files):
        for name, text in ({"memberships": memberships} | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(cgroups, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(cgroups, "_ROOT", tmp_path)
    pool._cores_within_quota.cache_clear()
    yield make
    pool._cores_within_quota.cache_clear()


def test_without_control_groups_there_is_no_limit(groups):
    assert cgroups.free_memory() == cgroups.cpu_quota() == math.inf


def test_the_tightest_of_nested_groups_binds_and_mapped_pages_are_free(groups):
    files = {
        "slurm/job/memory.max": 2 * GB,
        "slurm/job/memory.stat": f"anon {GB}\nfile {GB}\nfile_mapped {GB}\nshmem {GB // 2}",
        "slurm/job/cpu.max": "250000 100000",
        "slurm/job/step/memory.max": "max",
        "slurm/job/step/cpu.max": "max 100000",
        "slurm/memory.max": 100 * GB,
    }
    groups("0::/slurm/job/step", files)
    assert cgroups.free_memory() == memory.available() == GB // 2
    assert cgroups.cpu_quota() == 3


def test_version_1_in_a_container_that_sees_only_its_own_group(groups):
    files = {
        "memory/memory.limit_in_bytes": 2 * GB,
        "memory/memory.stat": f"rss 1\ntotal_cache {GB}\ntotal_rss {GB}\ntotal_mapped_file {GB}",
        "cpu/cpu.cfs_quota_us": 200_000,
        "cpu/cpu.cfs_period_us": 100_000,
        "cpu/docker/cpu.cfs_quota_us": -1,
        "cpu/docker/cpu.cfs_period_us": 100_000,
    }
    groups("5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n1:name=systemd:/x", files)
    assert cgroups.free_memory() == GB
    assert cgroups.cpu_quota() == 2


@pytest.mark.parametrize(("by_joblib", "quota"), [(2, "max"), (64, 200_000)])
def test_a_quota_of_two_cores_gives_two_threads(groups, monkeypatch, by_joblib, quota):
    groups("0::/service", {"service/cpu.max": f"{quota} 100000"})
    monkeypatch.setattr(joblib, "cpu_count", lambda: by_joblib)
    for name in "NUMBA_NUM_THREADS", "OMP_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    assert [pool.thread_count(n_jobs) for n_jobs in (None, -1, -2)] == [2, 2, 1]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="others do not enforce these limits")
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_fit_beyond_a_ulimit_is_refused_with_its_size(python, kind):
    program = f"""
        import resource, numpy as np, fastcls
        from scipy import sparse
        model = fastcls.SoftmaxClassifier(n_jobs=1)
        resource.setrlimit(resource.{kind}, (4 << 30, 4 << 30))
        try:
            model.fit(sparse.eye(100, 2**24, format="csr"), np.arange(100) % 3)
        except MemoryError as error:
            print(error)
    """
    assert "needs about 8.1 GB" in python(program, OPENBLAS_NUM_THREADS=1)
