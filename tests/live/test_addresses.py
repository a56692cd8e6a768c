from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from watchgraph import UsageError, load_site
from watchgraph.live.limits import parse_size
from watchgraph.live.receivers import receiver_at
from watchgraph.live.sources import find_sources
from watchgraph.media.address import Address

SECRET = "hunter2"


@pytest.mark.parametrize(
    "password", ["plain", "p@ss", "a/b#c?d", "100%", "a b", "Ünï", "x:y", "a$b", "p@s/w", "a?b=c", "end/"]
)
def test_a_password_needs_no_escaping_whether_typed_or_from_the_environment(password):
    for typed in (password, "${WORD}"):
        parts = urlsplit(Address(f"rtsp://admin:{typed}@door:554/main", {"WORD": password}).reveal())
        assert (parts.hostname, parts.port, parts.path) == ("door", 554, "/main")
        assert (parts.username, unquote(parts.password)) == ("admin", password)


@pytest.mark.parametrize(
    "typed",
    [
        "mailto://me:word@mail.example?to=you@other.example",
        "https://hook.example?mail=you@other.example",
        "http://me:word@hook/in?mail=you@other.example",
        "rtsp://me:word@192.0.2.1:554/channel@1",
        "matrix://me:word@server/@you",
        "tgram://123:token/@channel",
    ],
)
def test_an_at_sign_after_the_host_does_not_send_the_login_to_another_host(typed):
    address = Address(typed.replace("word", "${WORD}"), {"WORD": "a/b"})
    assert address.reveal() == address.as_given == typed.replace("word", "a%2Fb")


def test_an_escaped_password_is_not_escaped_again():
    assert Address("rtsp://admin:p%40ss@door/main").reveal() == "rtsp://admin:p%40ss@door/main"


@pytest.mark.parametrize(
    "typed",
    [
        f"rtsp://admin:{SECRET}@door/main",
        f"rtsp://admin:1@{SECRET}/#@door/main",
        f"rtsp://admin:12/{SECRET}@door/main",
        f"http://door/video.cgi?user=admin&pwd={SECRET}",
        f"rtsp://door/user=admin_password={SECRET}_channel=1",
        f"rtsps://door:7441/{SECRET}AbCdEfGhI",
        "rtsp://door/${WORD}",
        "${ALL}",
    ],
)
def test_nothing_that_is_shown_of_an_address_holds_its_secret(typed, monkeypatch):
    monkeypatch.setenv("WORD", SECRET)
    monkeypatch.setenv("ALL", f"rtsp://admin:{SECRET}@door/main")
    (stream,) = find_sources([typed], load_site(None), Path("out"))
    assert SECRET in stream.address.reveal()
    assert SECRET not in f"{stream} {stream!r} {stream.name}"


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ([], "name a camera's address"),
        ([f"admin:{SECRET}@door/main"], "no address such as rtsp://"),
        ([f"ftp://admin:{SECRET}@door/main"], "begins with rtsp://"),
        (["rtsp://admin:${NOT_SET_ANYWHERE}@door/main"], "NOT_SET_ANYWHERE"),
        (["rtsp://door/live?channel=1", "rtsp://door/live?channel=2"], "door=rtsp://"),
        ([__file__], "`run` takes files"),
    ],
)
def test_a_wrong_source_is_explained_without_its_secret(typed, complaint):
    with pytest.raises(UsageError, match=complaint) as error:
        find_sources(typed, load_site(None), Path("out"))
    assert SECRET not in str(error.value)


def test_cameras_are_named_by_the_site_by_the_user_or_by_their_address():
    site = load_site({"cameras": {"door": {"stream": "rtsp://a/main"}, "old": {"files": "old/**"}}})
    found = find_sources(["rtsp://a/main", "yard=rtsp://b/x?y=1", "http://c:81/cam/1"], site, Path("out"))
    assert [source.name for source in found] == ["door", "yard", "c-81-cam-1"]


@pytest.mark.parametrize(
    "typed", [f"nothing://{SECRET}", f"mqtt://me:{SECRET}@broker/a/#", f"http://me:{SECRET}@"]
)
def test_a_wrong_receiver_is_refused_without_its_secret(typed):
    with pytest.raises(UsageError) as error:
        receiver_at(Address(typed))
    assert SECRET not in str(error.value)


def test_sizes_need_a_unit():
    assert [parse_size(text) for text in ("500MB", "2t", " 1.5 GiB")] == [5 * 10**8, 2 * 10**12, 3 * 2**29]
    for wrong in ("500", "0GB", "lots", "-1GB"):
        with pytest.raises(UsageError, match="unit"):
            parse_size(wrong)
