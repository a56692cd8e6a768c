"""Who may ask the server: whoever has the address that it printed, on this machine, from its own page."""

from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": "connect-src 'self'; img-src 'self' data:; media-src 'self' blob:;"
    " font-src 'none'; frame-src 'none'; object-src 'none'; base-uri 'self';"
    " form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """The page takes the token as `?token=`, and asks for all else below `/TOKEN/`.

    A cookie would also be sent to every other port of this machine.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Request(scope))
        await (PlainTextResponse(refusal, 403) if refusal else self._app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> str:
        # The port is not compared, so that an SSH tunnel may end at another.
        host = request.headers.get("host", "")
        name, _, port = host.lower().partition(":")
        if name not in _LOOPBACK or not (port or "0").isdigit():
            return "This server answers only as 127.0.0.1 or localhost."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "This server answers only its own page."
        path = request.scope["path"]
        given = (
            request.query_params.get("token", "") if path == "/" else path.partition("/")[2].partition("/")[0]
        )
        if not compare_digest(given.encode(errors="replace"), self._token):
            return "Open the whole address that `watchgraph review` printed, with its token."
        return ""
