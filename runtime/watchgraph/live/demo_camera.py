"""A camera for `demo --live`: the demo's scene as an HTTP stream on loopback, in real time."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av

from watchgraph.demo import render_demo


@contextmanager
def demo_camera(when_over: Callable[[], None]) -> Iterator[str]:
    """Gives its address."""
    with TemporaryDirectory(prefix="watchgraph-") as folder:
        footage = Path(folder, "demo.mp4")
        render_demo(footage)

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.send_response(200)
                self.end_headers()
                with suppress(OSError, av.FFmpegError):
                    _play(footage, self.wfile, when_over)

            def log_message(self, *_: Any) -> None:
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}"
            finally:
                server.shutdown()


def _play(footage: Path, into: Any, when_over: Callable[[], None]) -> None:
    with av.open(footage) as source, av.open(into, "w", "mpegts", options={"flush_packets": "1"}) as output:
        stream, began = output.add_stream_from_template(source.streams.video[0]), time.monotonic()
        for packet in source.demux(video=0):
            if packet.dts is not None:
                time.sleep(max(0.0, began + float(packet.dts * packet.time_base) - time.monotonic()))
                packet.stream = stream
                output.mux(packet)
        when_over()
        # The run must stop first, or it would report the end of the scene as a lost connection.
        time.sleep(1)
