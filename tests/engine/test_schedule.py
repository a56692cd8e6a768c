"""The order of tasks, played through without doing them."""

from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st
from support.engine import graph, probe

import watchgraph
from watchgraph import Recording, SourceFile
from watchgraph.plan.jobs import make_jobs
from watchgraph.plan.stages import make_plan
from watchgraph.running.schedule import Schedule

NODES = {
    "peak": probe("Highest", "level"),
    "top": probe("CameraPeak", "peak"),
    "below": probe("Below", {"value": "level", "peak": "top"}),
}
PLAN = make_plan(watchgraph.load_graph(graph(120, **NODES)))


def jobs_of(camera, lengths):
    files = [SourceFile(name=f"{camera}/{n}", duration=60 * minutes) for n, minutes in enumerate(lengths)]
    return make_jobs(PLAN, "", [Recording(64, 48, files=(file,)) for file in files], lambda _: None)


@settings(max_examples=60)
@given(
    cameras=st.lists(
        st.lists(st.sampled_from([1, 5, 9, 40]), min_size=1, max_size=3), min_size=1, max_size=3
    ),
    cores=st.integers(1, 6),
    cached_share=st.sampled_from([0, 0.5, 1]),
    failing_share=st.sampled_from([0, 0.05]),
    random=st.randoms(use_true_random=True),
)
def test_every_missing_piece_is_done_once_after_what_it_needs(
    cameras, cores, cached_share, failing_share, random
):
    cache = SimpleNamespace(entries=lambda _: ["entry"] * (random.random() < cached_share))
    work = SimpleNamespace(plan=PLAN, cache=cache, remainder=lambda _, entries: not entries)
    groups = [jobs_of(*camera) for camera in enumerate(cameras)]
    schedule, jobs, flying = Schedule((work, group) for group in groups), sum(groups, []), []  # noqa: RUF017
    missing = set(schedule.missing)
    while not all(map(schedule.is_done, jobs)):
        while len(flying) < cores and (task := schedule.take()):
            flying.append(task)
        flying.remove(task := random.choice(flying))
        if random.random() < 0.1:
            schedule.retry(task)
        elif random.random() < failing_share:
            schedule.fail(task, "it broke")
        else:
            for piece in task.pieces:
                sound = [job for job in task.round.jobs if job not in schedule.failed]
                assert missing.isdisjoint(
                    other for job in sound for stage in job.stages[: piece.stage] for other in stage
                )
                missing.remove(piece)
            schedule.finish(task, {})
    assert missing.isdisjoint(piece for job in jobs if job not in schedule.failed for piece in job.pieces)


def test_a_week_is_cut_into_a_bounded_number_of_later_pieces_that_leave_nothing_out():
    [job] = jobs_of(0, [7 * 24 * 60])
    assert {len(pieces) for pieces in job.passes} == {1, 64}
    for pieces in job.passes:
        assert [piece.span.start for piece in pieces] == [0, *(piece.span.end for piece in pieces[:-1])]
        assert pieces[-1].span.end == float("inf")
