"""The server behind the page. It listens on loopback, and routes requests to a `Review`."""

import json
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

import uvicorn
from pydantic import ValidationError, validate_call
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route

from watchgraph.core.errors import UsageError, WatchgraphError
from watchgraph.review.answers import Review
from watchgraph.review.guard import Guard

HOST = "127.0.0.1"
_MOST_BODY_BYTES = 100_000


async def _arguments(request: Request) -> dict[str, Any]:
    if request.method != "POST":
        # A file's name need not be UTF-8.
        query = parse_qsl(request.scope["query_string"].decode("latin-1"), errors="surrogateescape")
        return dict(query) | request.path_params
    if not 0 < int(request.headers.get("content-length", 0)) <= _MOST_BODY_BYTES:
        raise UsageError("the request is empty or too large.")
    with suppress(ValueError, RecursionError):
        if isinstance(body := json.loads(await request.body()), dict):
            return body
    raise UsageError("the request is no JSON object.")


def _endpoint(method: Callable[..., Any]) -> Callable[[Request], Awaitable[Response]]:
    checked = validate_call(method)

    async def endpoint(request: Request) -> Response:
        try:
            answer = await run_in_threadpool(checked, **await _arguments(request))
        except ValidationError as error:
            fault = error.errors()[0]
            return PlainTextResponse(f"{fault['loc'][0]}: {fault['msg']}", 400)
        except (WatchgraphError, OSError) as error:
            return PlainTextResponse(os.fsencode(str(error)), 400 if isinstance(error, UsageError) else 409)
        return (
            answer
            if isinstance(answer, Response)
            else Response(json.dumps(answer), media_type="application/json")
        )

    return endpoint


def app_of(review: Review) -> Guard:
    reading = review.state, review.footage, review.frame, review.boxes, review.site, review.marks
    asked = {
        "GET": (*reading, review.sensitivity, review.exported),
        "POST": (review.search, review.save, review.delete, review.mark, review.export),
    }
    routes = [
        Route(f"/api/{method.__name__}", _endpoint(method), methods=[verb])
        for verb, methods in asked.items()
        for method in methods
    ]
    page = Route("/", _endpoint(review.page))
    below = Mount(f"/{review.token}", routes=[page, *routes, Route("/{name:path}", _endpoint(review.file))])
    return Guard(Starlette(routes=[page, below]), review.token)


class Server(uvicorn.Server):
    """It listens as soon as it is made. Port 0 is any that is free."""

    def __init__(self, review: Review, port: int = 0) -> None:
        try:
            self._listener = socket.create_server((HOST, port))
        except OSError as error:
            raise UsageError(
                f"cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another --port."
            ) from None
        self.address = f"http://{HOST}:{self._listener.getsockname()[1]}/?token={review.token}"
        quiet: dict[str, Any] = {"log_level": "error", "access_log": False, "server_header": False}
        plain: dict[str, Any] = {"ws": "none", "lifespan": "off", "proxy_headers": False}
        super().__init__(uvicorn.Config(app_of(review), timeout_graceful_shutdown=2, **quiet, **plain))

    def serve_until_stopped(self) -> None:
        self.run([self._listener])
