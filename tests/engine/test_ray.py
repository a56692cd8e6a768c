"""Ray, for real: only ever started with the settings that keep it on loopback."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml
from hypothesis import given, settings
from support.cluster import NODE, ray_cluster
from support.engine import PROBES, WATCHGRAPH, flat_video, graph, levels, probe, tables, three_files, written
from support.generated import build, recipes

import watchgraph
from watchgraph import UsageError
from watchgraph.graph.document import Document, find_graph, shipped_graphs
from watchgraph.running.progress import Progress
from watchgraph.running.ray.start import beside_driver

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ray")]

GRAPHS = [name for name in shipped_graphs() if not name.startswith("parts/")]


def save(tmp_path, description):
    (tmp_path / "graph.yaml").write_text(yaml.safe_dump(description, sort_keys=False))
    return tmp_path / "graph.yaml"


def wait_for(condition, process=None):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None
        time.sleep(0.05)


def processes_with(marker):
    """Those whose environment holds `marker`: Ray's leave the tree of the command that started them."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if marker.encode() in (folder / "environ").read_bytes():
                found.append(int(folder.name))
        except OSError:
            continue
    return found


def run_and_require_loopback(command, trace):
    # Should this ever break, a namespace with nothing but loopback keeps the attempt on the machine.
    sealed = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if (
        not (shutil.which("strace") and shutil.which("unshare"))
        or subprocess.run([*sealed, "true"]).returncode
    ):
        pytest.skip("needs strace and a network namespace")
    traced = ["strace", "-fqq", "--seccomp-bpf", "-e", "trace=bind,connect,sendto,sendmsg", "-o", trace]
    subprocess.run([*sealed, *traced, *command], check=True, timeout=300)
    calls = re.findall(r'(\w+)\(.*?(?:inet_addr\(|inet_pton\(AF_INET6, )"(.+?)"', trace.read_text())
    assert {"bind", "connect"} <= {call for call, _ in calls}
    assert {address for _, address in calls} <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_a_task_is_heard_of_even_if_no_other_thread_gets_to_run(monkeypatch):
    from watchgraph.running.ray.heartbeat import beating

    monitor = Mock()
    monkeypatch.setattr("threading.Thread", Mock())
    with beating(monitor, 7, None):
        assert [call.args[0] for call in monitor.note.remote.call_args_list] == [7]


@pytest.mark.skipif(not find_spec("aiohttp_cors"), reason="needs ray[default]")
def test_a_submitted_job_runs_on_the_cluster_with_its_own_node_file(footage, out, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    shutil.copy(PROBES, project / "mine.py")
    save(project, graph(log=tmp_path / "log", plus={"use": "./mine.py:Plus", "from": "level"}))
    (project / "job.sh").write_text(
        f"echo $$ > {tmp_path}/pid; exec {WATCHGRAPH} run graph.yaml {footage} -o {out}"
    )
    submit = [sys.executable, PROBES.with_name("job_cluster.py"), "--working-dir", project, "--"]
    run_and_require_loopback([*submit, "sh", "job.sh"], tmp_path / "trace")
    assert written(watchgraph.Results(out), "c.mkv") == [level + 1 for level in levels(40, 2)]
    assert f"load {int((tmp_path / 'pid').read_text())}" not in (tmp_path / "log").read_text().splitlines()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and traces system calls")
class TestPrivateRay:
    @pytest.mark.parametrize("imported_first", [False, True])
    def test_it_listens_on_loopback_and_sends_nothing_away(
        self, footage, out, tmp_path, imported_first, monkeypatch
    ):
        program = "import ray; " * imported_first + "from watchgraph.cli.main import main; main()"
        words = ["run", save(tmp_path, graph()), footage, "-o", out, "--workers", "2"]
        monkeypatch.setenv("RAY_ADDRESS", "http://127.0.0.1:1")
        run_and_require_loopback([sys.executable, "-c", program, *words], tmp_path / "trace")
        watchgraph.run(graph(), footage, tmp_path / "here", workers=1, cache=False)
        assert tables(out) == tables(tmp_path / "here")

    @pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
    def test_it_ends_with_the_command_and_the_run_resumes(self, footage, out, tmp_path, stop):
        stuck = tmp_path / "stuck"
        file = save(tmp_path, graph(trouble=probe("Trouble", "level", how="hang", once=str(stuck))))
        process = subprocess.Popen(
            [WATCHGRAPH, "run", file, footage, "-o", out, "--workers", "2"],
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        wait_for(stuck.exists, process)
        marker = os.environ["WATCHGRAPH_CACHE"]
        assert len(processes_with(marker)) > 2
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        errors = process.communicate(timeout=100)[1]
        if stop == signal.SIGINT:
            assert (process.returncode, errors.count("\n")) == (130, 1), errors
        wait_for(lambda: not processes_with(marker))
        assert watchgraph.run(file, footage, out, workers=1).status.segments_cached >= 4
        watchgraph.run(file, footage, tmp_path / "clean", workers=1, cache=False)
        assert tables(out) == tables(tmp_path / "clean")


@pytest.fixture(scope="class")
def cluster():
    """Two nodes, which this program has joined."""
    with ray_cluster(head_cores=1) as nodes:
        nodes.add_node(**NODE)
        yield nodes


@pytest.mark.usefixtures("cluster")
class TestCluster:
    @settings(max_examples=12)
    @given(recipe=recipes)
    def test_any_graph_gives_the_plain_answer(self, tmp_path_factory, recipe):
        folder = tmp_path_factory.mktemp("generated")
        lengths = {"long.mkv": 61, "medium.mkv": 20, "short.mkv": 7}
        for name, count in lengths.items():
            flat_video(folder / "in" / name, levels(count))
        results = watchgraph.run(build(recipe, [0], 1)[0], folder / "in", folder / "out")
        for name, count in lengths.items():
            expected = build(recipe, levels(count), 1)[1]
            assert {sink: written(results, name, sink) for sink in expected} == expected

    @pytest.mark.parametrize("name", GRAPHS)
    def test_shipped_graphs_write_the_same_bytes_as_in_one_process(self, name, yard, tmp_path):
        overrides = {"video.segment": 2}
        if "box" in Document.read(find_graph(name)).params:
            overrides["box"] = "26,36,12,24"
        here = watchgraph.run(name, yard, tmp_path / "here", set=overrides, workers=1, cache=False)
        there = watchgraph.run(name, yard, tmp_path / "there", set=overrides, cache=False)
        assert here.videos == there.videos
        assert here.videos[0].status == "complete"
        timed = {"comparison.csv"}
        ours, theirs = ({k: v for k, v in tables(r.folder).items() if k not in timed} for r in (here, there))
        assert ours == theirs

    def test_a_cameras_recordings_share_its_value(self, tmp_path, out):
        clips = {
            "door_20270105_220000.mkv": 10,
            "door_20270105_230000.mkv": 90,
            "gate_20270105_220000.mkv": 50,
        }
        for name, level in clips.items():
            flat_video(tmp_path / "in" / name, [level] * 50)
        nodes = {"peak": probe("Highest", "level"), "top": probe("CameraPeak", "peak")}
        below = probe("Below", {"value": "level", "peak": "top"})
        results = watchgraph.run(graph(**nodes, below=below), tmp_path / "in", out)
        assert [written(results, name)[-1] for name in clips] == [80, 0, 0]

    def test_work_runs_on_the_workers_which_load_a_node_once(self, footage, out, tmp_path):
        watchgraph.run(graph(log=tmp_path / "log"), footage, out)
        loads = [line for line in (tmp_path / "log").read_text().splitlines() if line.startswith("load")]
        assert len(loads) == len(set(loads)) <= 4
        assert f"load {os.getpid()}" not in loads

    def test_no_task_answers_while_it_is_being_cancelled(self, tmp_path, monkeypatch):
        """Ray would abort the driver. Here the cancel itself is lost, and the task must then still end."""
        import ray

        from watchgraph.running.ray.heartbeat import Monitor, stop, stoppable

        @ray.remote
        def task(monitor, flight):
            with stoppable(monitor, flight):
                (tmp_path / "began").touch()
                while not (tmp_path / "may finish").exists():
                    time.sleep(0.01)
                (tmp_path / "finished").touch()

        def cancel(reference, force):
            (tmp_path / "may finish").touch()
            wait_for((tmp_path / "finished").exists)
            answers.append(ray.wait([reference], timeout=1)[0])

        monitor, answers = beside_driver(Monitor), []
        monkeypatch.setattr(ray, "cancel", cancel)
        reference = task.remote(monitor, 7)
        wait_for((tmp_path / "began").exists)
        stop(monitor, {7: reference})
        ray.get(reference, timeout=100)
        stop(monitor, {7: reference})
        assert answers == [[]]

    def test_a_killed_worker_changes_nothing(self, footage, out, tmp_path):
        results = watchgraph.run(
            graph(trouble=probe("Trouble", "level", how="die", once=str(tmp_path / "once"))), footage, out
        )
        assert (tmp_path / "once").exists()
        assert results.complete
        assert written(results, "b.mkv") == levels(40, 1)

    @pytest.mark.parametrize(
        ("how", "says"), [("raise", "failed"), ("die", "crashed"), ("hang", "hung"), ("spin", "hung")]
    )
    def test_a_node_in_trouble_fails_its_video_only(self, footage, out, how, says):
        results = watchgraph.run(graph(trouble=probe("Trouble", "level", how=how)), footage, out, timeout=8)
        assert [video.status for video in results.videos] == ["complete", "failed", "complete"]
        assert re.search(f"'trouble' .* {says}.* at frame 25", results.videos[1].error)

    @pytest.mark.parametrize(("how", "says"), [("die", "crashed"), ("hang", "hung")])
    def test_trouble_in_one_file_costs_a_recording_only_that_segment(self, tmp_path, out, how, says):
        names = three_files(tmp_path / "in")
        trouble = probe("Trouble", "level", how=how, name=names[1], frame=15)
        for cached in (0, 8):
            results = watchgraph.run(graph(trouble=trouble), tmp_path / "in", out, timeout=8)
            assert [video.status for video in results.videos] == ["complete", "partial", "complete"]
            [(start, end, cause)] = results.videos[1].gaps
            assert (start, end, results.status.segments_cached) == (1, 2, cached)
            assert re.search(f"'trouble' .* {says}.* at frame 15", cause)

    @pytest.mark.parametrize("once", [True, False])
    def test_a_crash_in_a_piece_of_a_later_pass(self, footage, out, tmp_path, once):
        nodes = {
            "peak": probe("Highest", "level"),
            "below": probe("Below", {"value": "level", "peak": "peak"}),
            "trouble": probe("Trouble", "below", how="die", once=str(tmp_path / "once") * once),
        }
        results = watchgraph.run(graph(0.4, **nodes), footage, out)
        assert [video.status for video in results.videos] == [
            "complete",
            "complete" if once else "failed",
            "complete",
        ]
        assert written(results, "c.mkv") == [max(levels(40, 2)) - level for level in levels(40, 2)]

    def test_a_lost_machine_changes_nothing(self, cluster, footage, out, tmp_path):
        stuck, doomed = tmp_path / "stuck", cluster.add_node(**NODE | {"resources": {"TPU": 0, "lens": 1}})
        nodes = {
            "picky": probe("Picky", "level", amount=0),
            "trouble": probe("Trouble", "picky", how="hang", once=str(stuck)),
        }
        said = []
        with ThreadPoolExecutor() as pool:
            running = pool.submit(
                watchgraph.run, graph(**nodes), footage, out, progress=Progress(said.append)
            )
            wait_for(stuck.exists)
            cluster.remove_node(doomed, allow_graceful=False)
            wait_for(lambda: said)
            spare = cluster.add_node(**NODE | {"resources": {"TPU": 0, "lens": 1}})
            results = running.result(timeout=200)
        cluster.remove_node(spare)
        assert said == ["Waiting for a machine with 1 CPU, 0.5 lens to join the cluster."]
        assert [written(results, f"{name}.mkv") for name in "abc"] == [levels(40, seed) for seed in range(3)]

    @pytest.mark.parametrize("always", [False, True])
    def test_a_kill_for_lack_of_memory_is_named_and_fewer_tasks_run(
        self, cluster, footage, out, tmp_path, monkeypatch, always
    ):
        import ray

        get, kills, said = ray.get, [], []

        def get_unless_killed(reference, **options):
            answer = get(reference, **options)
            pieces = [piece for piece in answer if hasattr(piece, "own")] if isinstance(answer, dict) else []
            if any(piece.own.name == "b.mkv" for piece in pieces) and (always or not kills):
                kills.append(reference)
                raise ray.exceptions.OutOfMemoryError("as Ray's memory monitor says it")
            return answer

        large = cluster.add_node(**NODE | {"num_cpus": 2})
        monkeypatch.setattr(ray, "get", get_unless_killed)
        results = watchgraph.run(graph(4), footage, out, progress=Progress(said.append))
        cluster.remove_node(large)
        assert said == ["A worker was killed for lack of memory. Going on with one task for every 2 cores."]
        assert results.complete is not always
        assert not always or "ran out of memory" in results.videos[1].error

    def test_a_node_file_reaches_workers_that_do_not_have_it(self, footage, out, tmp_path):
        file = Path(shutil.copy(PROBES, tmp_path / "mine.py"))
        file.write_text(file.read_text() + "\n# mine\n")
        loaded = watchgraph.load_graph(graph(plus={"use": f"{file}:Plus", "from": "level"}))
        file.unlink()
        assert written(watchgraph.run(loaded, footage, out), "a.mkv") == [level + 1 for level in levels(40)]

    def test_what_workers_lack_is_said_before_starting(self, footage, out, tmp_path, monkeypatch):
        # Only this process finds the files below its own working folder in /proc.
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(Path, "resolve", Path.absolute)
        private = Path("/proc/self/cwd")
        (tmp_path / "weights").write_text("1")
        for description, inputs, output, says in [
            (graph(), private / "footage", out, "cannot see the input"),
            (
                graph(plus=probe("Plus", "level", file=str(private / "weights"))),
                footage,
                out,
                "which 'plus' names",
            ),
        ]:
            with pytest.raises(UsageError, match=says):
                watchgraph.run(description, inputs, output)
        monkeypatch.setenv("WATCHGRAPH_CACHE", str(private / "unshared"))
        with pytest.raises(UsageError, match="cannot see the output folder"):
            watchgraph.run(graph(), footage, private / "elsewhere")
        assert watchgraph.run(graph(), footage, out).complete
        assert len(list((out / ".watchgraph" / "cache").rglob("*.manifest"))) == 18
        monkeypatch.setattr("watchgraph.running.ray.check.version", lambda _: "0.0.1")
        with pytest.raises(UsageError, match="has another watchgraph"):
            watchgraph.run(graph(), footage, out)

    @pytest.mark.parametrize("by_flag", [True, False])
    def test_the_command_joins_by_flag_or_by_the_environment(self, cluster, footage, out, tmp_path, by_flag):
        flag, environment = (
            (["--address", cluster.address], {}) if by_flag else ([], {"RAY_ADDRESS": cluster.address})
        )
        process = subprocess.Popen(
            [WATCHGRAPH, "run", save(tmp_path, graph(log=tmp_path / "log")), footage, "-o", out, *flag],
            env=os.environ | environment,
        )
        assert process.wait(timeout=200) == 0
        assert f"load {process.pid}" not in (tmp_path / "log").read_text().splitlines()
        assert written(watchgraph.Results(out), "c.mkv") == levels(40, 2)

    def test_the_cluster_example(self, cluster, yard, out):
        script = Path(__file__).parents[2] / "examples" / "cluster_run.py"
        subprocess.run([sys.executable, script, cluster.address, yard, out], check=True, timeout=280)
        assert (watchgraph.Results(out).folder_of() / "heatmap.jpg").read_bytes()[:2] == b"\xff\xd8"
