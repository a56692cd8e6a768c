"""SeaweedFS on loopback, behind a proxy that counts requests and can delay, refuse or drop them."""

import http.client
import json
import os
import socket
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from unittest.mock import patch
from urllib.parse import unquote

import fsspec
import numpy as np
from support.servers import _server, wait_until

from watchgraph import VideoWriter

RIGHTS = {"owner": ["Admin"], "reader": ["Read", "List"], "lister": ["List", "Write"]}


def keys_of(user):
    return {"AWS_ACCESS_KEY_ID": f"KEYOF{user.upper()}", "AWS_SECRET_ACCESS_KEY": f"secret-of-the-{user}"}


class Request(NamedTuple):
    method: str
    path: str
    """With its query."""
    sent: int
    received: int
    copies: bool


class Proxy(ThreadingHTTPServer):
    """`fault(method, path)` may give a status to answer with, or `drop` to hang up within the body."""

    request_queue_size = 128

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.target, self.url = port, f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def reset(self):
        self.requests, self.delay, self.fault = [], 0.0, lambda method, path: None

    def fetched(self, part):
        """The bytes read from the objects whose names hold `part`."""
        reads = (r for r in self.requests if r.method == "GET" and "?" not in r.path)
        return sum(r.received for r in reads if part in r.path)

    def handle_error(self, *_):
        pass


class _Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.store = http.client.HTTPConnection("127.0.0.1", self.server.target)

    def finish(self):
        self.store.close()
        super().finish()

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = unquote(self.path)
        time.sleep(self.server.delay)
        fault = self.server.fault(self.command, path)
        if isinstance(fault, int):
            code = {503: "SlowDown", 403: "AccessDenied"}[fault]
            content = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
            status, headers = fault, [("Content-Length", len(content))]
        else:
            self.store.request(self.command, self.path, body, dict(self.headers))
            answer = self.store.getresponse()
            status, content = answer.status, answer.read()
            headers = [pair for pair in answer.getheaders() if pair[0] != "Transfer-Encoding"]
            headers += [] if answer.getheader("Content-Length") else [("Content-Length", len(content))]
        copies = "x-amz-copy-source" in self.headers
        self.server.requests.append(Request(self.command, path, len(body), len(content), copies))
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2] if fault == "drop" else content)
        self.close_connection = fault == "drop"

    do_HEAD = do_PUT = do_POST = do_DELETE = do_GET


@contextmanager
def using(user="owner", **environment):
    """fsspec keeps its clients, each with the keys that it first found."""
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    try:
        with patch.dict(os.environ, keys_of(user) | environment):
            yield
    finally:
        fsspec.get_filesystem_class("s3").clear_instance_cache()


@contextmanager
def object_store(folder):
    """Gives the proxy. Meanwhile the environment leads every S3 client to it, and to nothing else."""
    parts = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    with ExitStack() as held:
        ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in parts]
    users = [
        {
            "name": user,
            "credentials": [dict(zip(("accessKey", "secretKey"), keys_of(user).values(), strict=True))],
            "actions": actions,
        }
        for user, actions in RIGHTS.items()
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": users}))
    words = ["server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}", "-s3", "-s3.config=s3.json"]
    words += ["-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=256"]
    words += [f"-{part}={port}" for part, port in zip(parts, ports, strict=True)]
    with _server("weed", words, ports[0], folder), Proxy(ports[0]) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        settings = {
            **dict.fromkeys(("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"), proxy.url),
            **dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_DEFAULT_REGION": "us-east-1",
            "no_proxy": "127.0.0.1",
        }
        try:
            with using(**settings):
                wait_until(_takes_objects, "SeaweedFS")
                yield proxy
        finally:
            proxy.shutdown()


def noisy_video(path, frames):
    """About 20 kB a frame, at ten frames a second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(0)
    with VideoWriter(path, 160, 120, 10, lossless=True) as writer:
        for number in range(frames):
            writer.write(noise.integers(0, 256, (120, 160), np.uint8), number / 10)
    return path


def s3():
    return fsspec.filesystem("s3", use_listings_cache=False)


def _takes_objects():
    with suppress(OSError):
        s3().makedirs("site", exist_ok=True)
        s3().pipe_file("site/ready", b"1")
        return True


def upload(folder, url):
    s3().put(f"{folder}/", f"{url}/", recursive=True)
    return url


def tables_in(url):
    """As `support.engine.tables` gives those of a folder."""
    top = url.removeprefix("s3://") + "/"
    timed = ("run.json", "report.html", "report.json")
    names = [name for name in s3().find(url) if ".watchgraph" not in name and not name.endswith(timed)]
    return {name.removeprefix(top): content for name, content in s3().cat(names).items()}
