"""Cameras and receivers on loopback, for the tests and the benchmark of `live`."""

import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import pytest

PATIENCE = 180


def wait_until(condition, what="the condition", patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True


@contextmanager
def _server(program, arguments, port, folder):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    quiet = subprocess.DEVNULL
    with subprocess.Popen([program, *arguments], cwd=folder, stdout=quiet, stderr=quiet) as process:
        try:
            wait_until(lambda: process.poll() is not None or _listens(port), program)
            assert process.poll() is None, f"{program} did not start"
            yield port
        finally:
            process.kill()


def mediamtx(folder, password=None):
    """With a password, readers must log in as `viewer`. Its defaults would listen on every interface."""
    port = free_port()
    settings = {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], "paths": {"all_others": None}}
    settings |= dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False)
    settings |= {"readTimeout": f"{PATIENCE}s", "writeTimeout": f"{PATIENCE}s", "writeQueueSize": 8192}
    if password:
        settings["authInternalUsers"] = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": password, "permissions": [{"action": "read"}]},
        ]
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    return _server("mediamtx", ["mediamtx.yml"], port, folder)


def mosquitto(folder, port):
    (folder / "mosquitto.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    return _server("mosquitto", ["-c", "mosquitto.conf"], port, folder)


class Camera:
    """Sends a file's packets without re-encoding, to an RTSP server or into an open file."""

    def __init__(self, target, template, container="rtsp"):
        options = {"rtsp_transport": "tcp"} if container == "rtsp" else {"flush_packets": "1"}
        self._output = av.open(target, "w", format=container, container_options=options)
        with av.open(template) as source:
            self._stream = self._output.add_stream_from_template(source.streams.video[0])
        self._output.start_encoding()
        self.time = 0.0
        """Of the next frame, by the camera's clock."""

    def play(self, path, speed=1.0, until=lambda: False):
        """Returns the clock time at which the first frame was due."""
        began, origin = time.time(), self.time
        with av.open(path) as source:
            stream = source.streams.video[0]
            for number, packet in enumerate(packet for packet in source.demux(stream) if packet.size):
                if packet.is_keyframe and until():
                    break
                time.sleep(max(0.0, began + number / stream.average_rate / speed - time.time()))
                pts, dts = (
                    origin + 1 + float(ticks * packet.time_base) for ticks in (packet.pts, packet.dts)
                )
                packet.stream, packet.time_base = self._stream, Fraction(1, 90000)
                packet.pts, packet.dts, packet.duration = round(pts * 90000), round(dts * 90000), 0
                self._output.mux(packet)
                self.time = origin + float((number + 1) / stream.average_rate)
        return began

    def loop(self, path, until, speed=1.0):
        deadline = time.monotonic() + PATIENCE
        while not until():
            assert time.monotonic() < deadline, "the camera played in vain"
            self.play(path, speed, until)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(av.FFmpegError, OSError):
            self._output.close()


@contextmanager
def web_server(handle):
    """`handle(request)` answers each GET and POST. Gives the server's address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError, av.FFmpegError):
                handle(self)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def answer(request, status=200, **headers):
    request.send_response(status)
    for name, value in headers.items():
        request.send_header(name.replace("_", "-"), value)
    request.end_headers()


class Hook:
    """A handler for `web_server` that keeps what is posted, unless `status` says that it is down."""

    def __init__(self):
        self.status, self.refused, self.alerts, self.times = 200, 0, [], []

    def __call__(self, request):
        body, status = request.rfile.read(int(request.headers["Content-Length"])), self.status
        if status == 200:
            self.times.append(time.time())
            self.alerts.append(json.loads(body))
        else:
            self.refused += 1
        answer(request, status, Content_Length="0")

    def told(self, kind, state):
        return [alert for alert in self.alerts if (alert["kind"], alert["state"]) == (kind, state)]
