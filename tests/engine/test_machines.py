"""Containers, shares and systems without Ray."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from support.engine import graph, levels, written

import watchgraph
from watchgraph import OutputError, UsageError
from watchgraph.core.places import scratch_folder
from watchgraph.running.placement import cluster_to_join, cpu_quotas
from watchgraph.running.progress import Progress

posix = pytest.mark.skipif(os.name != "posix", reason="needs owners and modes")

KERNEL = """
from watchgraph import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, [1.5]),
        ("0::/", {"cpu.max": "max 100000\n"}, []),
        ("0::/pod/box", {"pod/box/cpu.max": "max 100000", "pod/cpu.max": "200000 100000"}, [2]),
        (
            "4:cpu,cpuacct:/box",
            {"cpu,cpuacct/cpu.cfs_quota_us": "50", "cpu,cpuacct/cpu.cfs_period_us": "100"},
            [0.5],
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, []),
    ],
)
def test_a_containers_cpu_quota_is_found(tmp_path, groups, files, quotas):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cpu_quotas(tmp_path)) == quotas


def test_a_job_server_in_the_environment_is_no_cluster_to_join(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setenv("RAY_ADDRESS", "http://127.0.0.1:1")
    assert cluster_to_join(None, None) is None
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:1")
    assert cluster_to_join(None, None) == "127.0.0.1:1"


def test_without_ray_a_run_takes_one_process(footage, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    said = []
    results = watchgraph.run(graph(), footage, out, workers=2, progress=Progress(said.append))
    assert written(results, "c.mkv") == levels(40, 2)
    assert said == ["Ray is not installed on this system, so the run takes one core."]
    with pytest.raises(UsageError, match="needs Ray"):
        watchgraph.run(graph(), footage, out, address="auto")


@posix
def test_a_share_with_a_fixed_owner_takes_results_but_not_the_users_secret(footage, out, monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    assert watchgraph.run(graph(), footage, out, cache=False).complete
    with pytest.raises(OutputError, match="another user's"):
        watchgraph.run(graph(), footage, out)


def test_with_a_home_that_cannot_be_written_the_cache_is_among_the_temporary_files(
    footage, out, tmp_path, monkeypatch
):
    monkeypatch.delenv("WATCHGRAPH_CACHE")
    monkeypatch.setattr("watchgraph.store.cache.user_cache_path", lambda _: footage / "a.mkv" / "cache")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert [watchgraph.run(graph(), footage, out).status.segments_cached for _ in range(2)] == [0, 12]


@posix
def test_what_a_killed_process_left_is_private_and_is_removed_by_the_next(tmp_path):
    program = f"""
import os
from watchgraph.core.places import scratch_folder
with scratch_folder({str(tmp_path)!r}) as folder:
    folder.chmod(0o777)
    print(folder, flush=True)
    os.kill(os.getpid(), 9)
"""
    with scratch_folder(str(tmp_path)) as in_use:
        left = Path(
            subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.strip()
        )
        assert left.is_relative_to(tmp_path)
        assert stat.S_IMODE(left.parent.stat().st_mode) == 0o700
        with scratch_folder(str(tmp_path)):
            assert (left.exists(), in_use.exists()) == (False, True)
    assert not in_use.exists()


@posix
@pytest.mark.slow
def test_kernels_run_where_nothing_can_be_written_and_after_their_cache_was_emptied(tmp_path):
    (tmp_path / "code.py").write_text(KERNEL)
    # A file where a folder should be stops even root.
    (tmp_path / "__pycache__").touch()
    closed = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "__pycache__"))
    environment = os.environ | closed | {"TMPDIR": str(tmp_path), "NUMBA_CACHE_DIR": ""}

    def answer_and_hits():
        return subprocess.check_output([sys.executable, "-P", tmp_path / "code.py"], env=environment).split()

    assert answer_and_hits() == [b"42", b"0"]
    for ending in ("nbc", "nbi"):
        next(tmp_path.rglob(f"*.{ending}")).write_bytes(b"")
        assert answer_and_hits() == [b"42", b"0"]
    assert answer_and_hits() == [b"42", b"1"]
