"""The order of Ray's tasks, played through without Ray."""

from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

import watchgraph
from watchgraph import Recording, SourceFile
from watchgraph.plan.jobs import make_job
from watchgraph.plan.stages import make_plan
from watchgraph.running.ray.schedule import Batch, Schedule

PLAN = make_plan(watchgraph.load_graph("anomaly"))


def job_of(number, minutes):
    return make_job(PLAN, Recording(64, 48, files=(SourceFile(name=str(number), duration=60 * minutes),)))


@settings(max_examples=60)
@given(
    lengths=st.lists(st.sampled_from([1, 5, 9, 40]), min_size=1, max_size=8),
    cores=st.integers(1, 6),
    cached_share=st.sampled_from([0, 0.5, 1]),
    random=st.randoms(use_true_random=True),
)
def test_every_missing_piece_is_done_once_after_what_it_needs(lengths, cores, cached_share, random):
    jobs = [job_of(*pair) for pair in enumerate(lengths)]
    done = {key for job in jobs for key in job.stage_keys if random.random() < cached_share}
    schedule = Schedule(SimpleNamespace(plan=PLAN, cache=SimpleNamespace(has=done.__contains__)), jobs)
    flying, ended = [], []

    def awaited(task):
        return [piece for piece in getattr(task.order, "follows", ()) if piece.key not in done]

    while len(ended) < len(jobs):
        while sum(task.needs["CPU"] for task in flying) < cores:
            if not (task := schedule.take(may_begin=len(flying) <= 2 * cores)):
                break
            flying.append(task)
        able = [task for task in flying if not awaited(task)]
        assert able, "every task in flight waits for another"
        flying.remove(task := random.choice(able))
        if random.random() < 0.1:
            schedule.retry(task)
            continue
        for piece in task.pieces:
            earlier = {other.key for stage in jobs[task.job].stages[: piece.stage] for other in stage}
            assert earlier <= done and piece.key not in done
            done.add(piece.key)
        schedule.finish(task)
        if isinstance(task.order, Batch) and task.order.is_last:
            assert set(jobs[task.job].stage_keys) <= done
            ended.append(task.job)
    assert sorted(ended) == list(range(len(jobs)))


def test_a_week_is_cut_into_a_bounded_number_of_later_pieces_that_leave_nothing_out():
    job = job_of(0, 7 * 24 * 60)
    assert {len(pieces) for pieces in job.passes} == {1, 64}
    for pieces in job.passes:
        assert [piece.span.start for piece in pieces] == [0, *(piece.span.end for piece in pieces[:-1])]
        assert pieces[-1].span.end == float("inf")
