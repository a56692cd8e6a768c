import pandas
import pytest
from support.review import NIGHT, drive_run, event, record

from watchgraph import Events, Results
from watchgraph_nodes.sink.events import WriteEvents


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return record(tmp_path_factory.mktemp("in"), "=a.mp4", camera="door", clock=NIGHT)


def written(folder, video, *lists):
    run = drive_run(WriteEvents(), folder, [(video, {"events": own, "movement": own}) for own in lists])
    run.files = [file.name for file in folder.iterdir()]
    (folder / "run.json").write_text(run.to_json())
    return Results(folder)


@pytest.mark.parametrize("table", ["events", "near_misses", "movement"])
def test_a_quiet_night_has_the_columns_of_a_busy_one(video, tmp_path_factory, table):
    some = (event(video, 1, 2, box=(1, 2, 3, 4)),)
    quiet, busy = (
        getattr(written(tmp_path_factory.mktemp("out"), video, events), table)
        for events in (Events(), Events(some, near_misses=some))
    )
    assert list(pandas.DataFrame(quiet)) == list(pandas.DataFrame(busy))
    assert pandas.DataFrame(quiet).start_s.dtype == float
    assert (quiet, len(quiet), bool(quiet), list(quiet), quiet != []) == ([], 0, False, [], False)
    assert pandas.DataFrame(quiet + busy).equals(pandas.DataFrame(busy))
    assert [(row.video, row.start_s, row.box) for row in busy] == [("=a.mp4", 1, (1, 2, 3, 4))]


def test_the_highest_near_misses_of_the_run_come_first(video, tmp_path):
    lists = [Events(near_misses=(event(video, 1, 2, score=number / 100),)) for number in range(30)]
    found = written(tmp_path, video, *lists).near_misses
    assert [row.score for row in found] == [number / 100 for number in range(29, 9, -1)]
