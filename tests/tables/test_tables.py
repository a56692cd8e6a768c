import contextlib
import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from watchgraph import UsageError, read_boxes, read_table, write_table

LABELS = {"video": str, "first_frame": int, "score": float}
CLEAN = "video,first_frame,score\na b.mp4,4,0.5\n入口.mp4,1200,-1.25\n"
BOXES = "1,-1,500,158,30.979,70.5,93.6\n2,-1,246,218,40.25,91,69\n"


def saved(tmp_path, text):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN.replace("\n", "\n,,\n\n"),
        "Labels, as of 5 January 2027\n\n" + CLEAN,
        "Labels,,\n" + CLEAN + "# checked\n",
        "sep=;\n" + CLEAN.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25"),
        CLEAN.replace(",", "\t"),
        "```csv\n" + CLEAN.replace("-", "\N{MINUS SIGN}") + "```\n",
        CLEAN.replace(",", " | "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("video,first_frame,score", "VIDEO, First Frame ,Score"),
        CLEAN.replace("0.5", "5e-1").replace(",4,", ",4.0,"),
        CLEAN.partition("\n")[2],
        'note,score,video,first_frame\n"x,\ny",0.5,a b.mp4,4\n,-1.25,"入口.mp4",1200',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    table = read_table(saved(tmp_path, text), LABELS)
    assert {name: values.tolist() for name, values in table.columns.items()} == {
        "video": ["a b.mp4", "入口.mp4"],
        "first_frame": [4, 1200],
        "score": [0.5, -1.25],
    }


@pytest.mark.parametrize(
    "text",
    [
        BOXES,
        "Detections of camera 2\n" + BOXES,
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf\n" + BOXES,
        BOXES.replace(",", "  "),
        BOXES.replace(",", "\t"),
        BOXES.replace(",", ";").replace(".", ","),
        "\n".join(reversed(BOXES.splitlines())),
    ],
)
def test_boxes_count_from_zero_once_read(tmp_path, text):
    table = read_boxes(saved(tmp_path, text))
    assert table["frame"].tolist() == [0, 1]
    assert table["boxes"].tolist() == [[499, 157, 30.979, 70.5], [245, 217, 40.25, 91]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "\nc.mp4,x,1\n", "line 5: 'first_frame' must be a whole number, not 'x'"),
        (CLEAN + "c.mp4,1.5,1\n", "line 4: 'first_frame' must be a whole number"),
        (CLEAN + "c.mp4,1\n", "line 4: 'score' must be a number, not blank"),
        (CLEAN + "c.mp4,1,nan\n", "line 4: 'score' must be a number"),
        (CLEAN + "c.mp4,1,0,5\n", "line 4: 4 cells, but 3"),
        (CLEAN + 'c.mp4,1,"1,234"\n', "line 4: 'score' must be a number"),
        (CLEAN + '"c.mp4,1,2\n', "line 4: unexpected end"),
        (CLEAN.replace("score", "scroe"), "line 1: the header has no column 'score'"),
        (CLEAN.replace("score", "score,Score"), "line 1: there are two columns for 'score'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("words\n", "neither a header nor a row"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(tmp_path, text, message):
    with pytest.raises(UsageError, match=rf"table\.csv.*{message}"):
        read_table(saved(tmp_path, text), LABELS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOXES.replace("500", "5OO"), "line 1: cannot read"),
        ("frame,id,x1,y1,x2,y2,score\n" + BOXES, "no column 'left'"),
        (BOXES + "0,-1,5,5,5,5,1\n", "line 3: frames count from 1"),
        (BOXES + "3,-1,5,5,-5,5,1\n", "line 3: .* negative"),
    ],
)
def test_wrong_boxes_are_never_passed_over(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read_boxes(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",", ";"), "line 1: it has no column 'video'"),
        (CLEAN.partition("\n")[2], "line 1: it has no column 'video'"),
        (CLEAN + "c.mp4,1", "line 4: 2 cells, but 3"),
        ("", "line 1: it has no column 'video'"),
    ],
)
def test_our_own_table_is_refused_once_changed_or_cut(tmp_path, text, message):
    assert len(read_table(saved(tmp_path, CLEAN), LABELS, strict=True)) == 2
    with pytest.raises(UsageError, match=message):
        read_table(saved(tmp_path, text), LABELS, optional=["score"], strict=True)


def test_optional_and_other_columns(tmp_path):
    path = saved(tmp_path, "frame,score,Speed\n0,,2\n1,3,\n")
    table = read_table(
        path, {"frame": int, "score": float, "x": float}, optional=["score", "x"], others=float
    )
    np.testing.assert_equal(table.columns, {"frame": [0, 1], "score": [np.nan, 3], "Speed": [2, np.nan]})


@given(
    st.integers(0, len(BOXES)),
    st.integers(0, 60),
    st.binary(max_size=6) | st.text(',;"\n\0 e-9').map(str.encode),
)
def test_a_corrupt_file_gives_a_table_or_a_message(tmp_path, place, removed, inserted):
    path = saved(tmp_path, BOXES.encode()[:place] + inserted + BOXES.encode()[place + removed :])
    with contextlib.suppress(UsageError):
        assert np.isfinite(read_boxes(path)["boxes"]).all()


@given(st.lists(st.text("=+-@' \t\r\n\",;#a入"), min_size=1))
def test_written_text_is_no_formula_and_reads_back(tmp_path, names):
    path = tmp_path / "out.csv"
    write_table(path, ["video", "first_frame", "score"], ([name, 1, -0.5] for name in names))
    assert read_table(path, LABELS)["video"].tolist() == names
    with path.open(encoding="utf-8-sig", newline="") as file:
        for name, _, score in list(csv.reader(file))[1:]:
            assert not name.lstrip().startswith(("=", "+", "-", "@"))
            assert score == "-0.5"


def test_only_a_table_beyond_ascii_has_a_byte_order_mark(tmp_path):
    write_table(tmp_path / "a.csv", ["video", "x"], [["a.mp4", None]])
    write_table(tmp_path / "b.csv", ["video"], [["a.mp4"], ["é.mp4"]])
    assert (tmp_path / "a.csv").read_bytes() == b"video,x\r\na.mp4,\r\n"
    assert (tmp_path / "b.csv").read_bytes() == "\ufeffvideo\r\na.mp4\r\né.mp4\r\n".encode()
    assert len(list(tmp_path.iterdir())) == 2


def test_a_separator_at_the_end_of_each_box_adds_no_column(tmp_path):
    assert "z" not in read_boxes(saved(tmp_path, "1,1,10,20,30,60,0,7,1,\n2,1,10,20,30,60,0,7,1,\n"))
