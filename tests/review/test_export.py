import hashlib
from fractions import Fraction
from zipfile import ZipFile

import av
import cv2
import numpy as np
import pytest
from support.review import results_for
from support.videos import RATE, number_of, numbered, packets_of, reader_of, remux, write_video
from typer.testing import CliRunner

from watchgraph import InputError, Results, UsageError
from watchgraph.cli.main import app
from watchgraph.review.export import export

DAY = "2027-01-05 "


def cut(root, start, end, camera="door"):
    run = Results(results_for(root / "out", root / "in")).status
    return export(run, camera, start, end, root / "export")


def door(root, second, suffix=".mp4", **options):
    """Five seconds, in which frame 100 is 22:00:05."""
    path = root / "in" / "door" / f"door_20270105_2200{second:02}{suffix}"
    return write_video(path, range(second * RATE, (second + 5) * RATE), **options)


def shown(path):
    """The time and the number of each frame."""
    return [(round(at.time, 2), number_of(frame)) for at, frame in reader_of(path).frames()]


def beeping(codec):
    """Five seconds of sound, which is loud only from 2.0 to 2.5."""

    def before(container):
        stream = container.add_stream(codec, 8000, layout="mono")

        def finish():
            time = np.arange(40000) / 8000
            samples = (np.sin(time * 3000) * 20000 * ((time >= 2) & (time < 2.5))).astype(np.int16)
            for first in range(0, len(samples), 400):
                frame = av.AudioFrame.from_ndarray(samples[None, first : first + 400], "s16", "mono")
                frame.rate, frame.pts, frame.time_base = 8000, first, Fraction(1, 8000)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())

        return finish

    return before


def beeps(path):
    with av.open(str(path)) as container:
        frames = [(frame.time, np.abs(frame.to_ndarray()).max()) for frame in container.decode(audio=0)]
    loud = [time for time, level in frames if level > max(level for _, level in frames) / 2]
    return [time for time, before in zip(loud, [-9, *loud], strict=False) if time - before > 1]


KINDS = {
    "B-frames": (".mp4", {}),
    "open GOP": (".mp4", {"options": {"x264-params": "open-gop=1"}}),
    "HEVC": (".mp4", {"codec": "libx265"}),
    "a late start": (".ts", {"times": [3600 + frame / RATE for frame in range(100)]}),
    "AVI with B-frames": (".avi", {}),
    "no container": (".h264", {}),
    "MJPEG": (".avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
    "on its side": (
        ".mp4",
        {"draw": lambda n: np.rot90(numbered(n), -1), "adjust": lambda s: s.set_display_rotation(90)},
    ),
}


@pytest.mark.parametrize(("suffix", "options"), KINDS.values(), ids=KINDS)
def test_a_cut_across_files_holds_every_frame_at_its_time(tmp_path, suffix, options):
    for second in (0, 5):
        door(tmp_path, second, suffix, **options)
    done = cut(tmp_path, DAY + "22:00:02.5", DAY + "22:00:07.5")
    [video] = done.videos
    times, numbers = zip(*shown(video), strict=True)
    assert 40 <= numbers[0] <= 50 and 149 <= numbers[-1] <= 155 and not done.holes
    assert numbers == tuple(range(numbers[0], numbers[-1] + 1))
    assert times == pytest.approx(np.arange(len(times)) / RATE, abs=0.011)
    assert f"True times: {DAY}22:00:{numbers[0] / RATE:06.3f} to" in done.note.read_text()


def test_the_packets_are_the_recorders_and_the_note_vouches_for_them(tmp_path):
    sources = [door(tmp_path, second) for second in (0, 5)]
    done = cut(tmp_path, "22:00:03", "22:00:07")
    recorded = [bytes(packet) for source in sources for packet in packets_of(source)]
    assert [bytes(packet) for packet in packets_of(done.videos[0])] == recorded[60:140]
    note = done.note.read_text()
    assert hashlib.sha256(done.videos[0].read_bytes()).hexdigest() in note
    assert all(str(source) in note for source in sources)


@pytest.mark.parametrize(("suffix", "codec"), [(".mp4", "aac"), (".ts", "aac"), (".mov", "pcm_mulaw")])
def test_sound_stays_with_its_pictures_over_a_hole(tmp_path, suffix, codec):
    for second in (0, 10):
        door(tmp_path, second, suffix, before=beeping(codec))
    done = cut(tmp_path, "22:00:01", "22:00:14")
    assert beeps(done.videos[0]) == pytest.approx([1, 11], abs=0.2)
    with av.open(str(done.videos[0])) as container:
        assert [frame.time for frame in container.decode(video=0)][80] == pytest.approx(9, abs=0.2)
    [hole] = done.holes
    assert "22:00:05" in hole and "22:00:10" in hole and "not recorded" in hole
    assert done.is_whole and hole in done.note.read_text()


def test_a_file_trimmed_by_stream_copy_keeps_the_frames_that_others_need(tmp_path):
    def earlier(number, packet):
        packet.pts, packet.dts = (time - round(0.5 / packet.time_base) for time in (packet.pts, packet.dts))
        return True

    (tmp_path / "in").mkdir()
    remux(write_video(tmp_path / "whole.mp4"), tmp_path / "in" / "trimmed.mp4", earlier)
    numbers = [number for _, number in shown(cut(tmp_path, "0", "1", "trimmed.mp4").videos[0])]
    assert set(range(10, 30)) <= set(numbers) and numbers == sorted(numbers)


def test_overlapping_files_and_a_change_of_size(tmp_path):
    door(tmp_path, 0), door(tmp_path, 3), door(tmp_path, 8, draw=lambda number: numbered(number, 192, 128))
    first, second = cut(tmp_path, "22:00:00", "22:00:10").videos
    assert [number for _, number in shown(first) + shown(second)] == list(range(200))


def test_what_cannot_be_read_is_named_and_the_command_exits_with_1(tmp_path):
    files = [door(tmp_path, second) for second in (0, 5, 10, 15)]
    files[1].write_bytes(b"")
    results = results_for(tmp_path / "out", tmp_path / "in")
    files[2].unlink()
    words = ["--camera", "DOOR", "--from", "22:00:04", "--to", "22:00:16", "-o", str(tmp_path / "export")]
    done = CliRunner().invoke(app, ["export", str(results), *words])
    assert done.exit_code == 1 and done.output.count("unreadable") == 2 and "not recorded" not in done.output
    [note] = (tmp_path / "export").glob("*.txt")
    assert files[1].name in note.read_text() and files[2].name in note.read_text()
    with pytest.raises(InputError, match="the file is empty"):
        export(Results(results).status, "door", "22:00:06", "22:00:08", tmp_path / "export")


def test_a_file_that_is_cut_off_gives_what_can_be_decoded(tmp_path):
    path = door(tmp_path, 0, muxer={"movflags": "+faststart"})
    last = packets_of(path)[70]
    path.write_bytes(path.read_bytes()[: last.pos + last.size // 2])
    done = cut(tmp_path, DAY + "22:00:02", DAY + "22:00:05")
    with av.open(str(done.videos[0])) as container:
        assert len(list(container.decode(video=0))) == 30
    assert not done.is_whole and "reading stopped" in done.holes[0]


def test_an_earlier_export_is_never_replaced(tmp_path):
    door(tmp_path, 0)
    first, second = (cut(tmp_path, DAY + "22:00:01", DAY + "22:00:03") for _ in range(2))
    assert len({*first.videos, first.note, *second.videos, second.note}) == 4


def test_images_are_handed_over_as_they_are(tmp_path):
    (tmp_path / "in" / "stills").mkdir(parents=True)
    for number in range(60):
        cv2.imwrite(str(tmp_path / "in" / "stills" / f"{number}.png"), numbered(number))
    [archive] = cut(tmp_path, "1", "1.2", "stills").videos
    assert ZipFile(archive).namelist() == [f"{number}.png" for number in range(25, 30)]


@pytest.mark.parametrize(
    ("camera", "start", "end", "message"),
    [
        ("dor", "22:00:01", "22:00:02", "Did you mean 'door'"),
        ("door", DAY + "22:00:03", DAY + "22:00:01", "is not after"),
        ("door", DAY + "23:00", DAY + "23:10", "no footage of door.*22:00:00.000 to .*22:00:10"),
        ("door", "1s", "2s", "give clock times"),
        ("door", "soon", "later", "is no time"),
    ],
)
def test_refusals(tmp_path, camera, start, end, message):
    door(tmp_path, 0), door(tmp_path, 5)
    with pytest.raises(UsageError, match=message):
        cut(tmp_path, start, end, camera)
    assert not (tmp_path / "export").exists()
