"""Only an address that the user gave is opened."""

import hashlib
import re
import select
import socket
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
from support.servers import answer, web_server

from watchgraph.media.address import Address
from watchgraph.media.stream import StreamBreak, connect

CHALLENGES = {
    "none": [],
    "basic": ['Basic realm="door"'],
    "digest": ['Digest realm="door, north", nonce="abc"', 'Basic realm="door"'],
    "digest with a count": ['Digest realm="door", nonce="abc", qop="auth,auth-int", opaque="x"'],
    "digest for a session": ['Digest realm="door", nonce="abc", qop="auth", algorithm=MD5-sess'],
}


def test_neither_a_playlist_nor_an_http_redirect_leads_to_another_address():
    asked = []
    with web_server(lambda request: asked.append(request.path)) as elsewhere:

        def playlist(request):
            answer(request, Content_Type="application/vnd.apple.mpegurl")
            lines = "#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXTINF:1,", f"{elsewhere}/a.ts", "#EXT-X-ENDLIST"
            request.wfile.write("\n".join(lines).encode())

        for handle in playlist, lambda request: answer(request, 302, Location=elsewhere):
            with web_server(handle) as address:
                assert_refused(f"{address}/a.m3u8", "")
    assert not asked


def assert_refused(address, cause):
    with pytest.raises(StreamBreak, match=cause or None), connect(Address(address), 120):
        pass


def md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


def is_valid(login, method, target):
    if login.startswith("Basic"):
        return login == "Basic " + b64encode(b"me:p@ss").decode()
    given = {name: quoted or plain for name, quoted, plain in re.findall(r'(\w+)=(?:"(.*?)"|([^,]+))', login)}
    key = md5("me", given["realm"], "p@ss")
    key = md5(key, "abc", given["cnonce"]) if given.get("algorithm") == "MD5-sess" else key
    counted = (given["nc"], given["cnonce"], given["qop"]) if "qop" in given else ()
    return given["response"] == md5(key, "abc", *counted, md5(method, target))


@contextmanager
def rtsp_server(challenges, statuses):
    """Gives its place, and whether each login was valid. `statuses` are by method, after the login."""
    logins = []

    class Handler(StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                while head := b"".join(iter(lambda: self.rfile.readline().rstrip(b"\r\n") + b"\n", b"\n")):
                    self.wfile.write(self.answer(head.decode()).encode())

        def answer(self, head):
            (method, target), number = head.split()[:2], re.search(r"CSeq: \d+", head)[0]
            if login := re.search("Authorization: (.*)", head):
                logins.append(is_valid(login[1], method, target))
            if challenges and not (login and logins[-1]):
                asked = "".join(f"WWW-Authenticate: {challenge}\r\n" for challenge in challenges)
                return f"RTSP/1.0 401 Unauthorized\r\n{number}\r\n{asked}Content-Length: 2\r\n\r\nno"
            return f"RTSP/1.0 {statuses.get(method, '200 OK')}\r\n{number}\r\n\r\n"

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}", logins
        finally:
            server.shutdown()


@pytest.mark.parametrize("method", ["OPTIONS", "DESCRIBE"])
@pytest.mark.parametrize("challenges", CHALLENGES.values(), ids=CHALLENGES)
def test_an_rtsp_redirect_is_not_followed_before_or_after_the_login(challenges, method):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        moved = f"302 Moved\r\nLocation: rtsp://127.0.0.1:{elsewhere.getsockname()[1]}/a"
        with rtsp_server(challenges, {method: moved}) as (place, _):
            assert_refused(f"rtsp://me:p@ss@{place}/a?channel=1", "redirects")
        assert not select.select([elsewhere], [], [], 0)[0]


@pytest.mark.parametrize("challenges", [*CHALLENGES.values()][1:], ids=[*CHALLENGES][1:])
def test_the_login_is_taken_where_ffmpegs_is_and_a_wrong_one_is_tried_once(challenges):
    with rtsp_server(challenges, {"DESCRIBE": "404 Not Found"}) as (place, logins):
        assert_refused(f"rtsp://me:p@ss@{place}/a", "no stream at this path")
        assert logins == [True] * 4
        assert_refused(f"rtsp://me:wrong@{place}/a", "refuses the user name")
        assert logins[4:] == [False]
