"""Asking an RTSP server whether it redirects, which FFmpeg would follow with the password in hand.

FFmpeg has no option against that. It follows a redirect in answer to OPTIONS or DESCRIBE, so these two
requests are made here first, as it makes them, with the login if the server asks for it.
"""

import hashlib
import secrets
import socket
import ssl
from base64 import b64encode
from contextlib import ExitStack
from http.client import HTTPException, parse_headers
from itertools import count
from urllib.parse import SplitResult, quote, unquote, urlsplit
from urllib.request import parse_http_list

USER_AGENT = "watchgraph"
UNAUTHORIZED = 401
_LONGEST_LINE = 16384


def opening_status(url: str, timeout: float) -> int:
    """Of the first request that fails, or else 200. It is 0 for an answer that is not RTSP."""
    parts = urlsplit(url)
    is_secure = parts.scheme == "rtsps"
    host, port = parts.hostname or "", parts.port or (322 if is_secure else 554)
    place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    target = quote(parts._replace(netloc=place).geturl(), "%/:?&=@[]+,;$!*'()")
    with ExitStack() as stack:
        line = stack.enter_context(socket.create_connection((host, port), timeout))
        if is_secure:
            unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
            line = stack.enter_context(unchecked.wrap_socket(line, server_hostname=host))
        answers, numbers = stack.enter_context(line.makefile("rb")), count(1)

        def ask(method: str, challenge: str) -> tuple[int, str]:
            """The status, and the challenge to answer from now on."""
            number = next(numbers)
            head = [f"{method} {target} RTSP/1.0", f"CSeq: {number}", f"User-Agent: {USER_AGENT}"]
            head += ["Accept: application/sdp"] * (method == "DESCRIBE")
            if challenge:
                head.append(f"Authorization: {login.answer(challenge, method, target)}")
            line.sendall("\r\n".join([*head, "", ""]).encode())
            try:
                status, headers = int(answers.readline(_LONGEST_LINE).split()[1]), parse_headers(answers)
                answers.read(min(abs(int(headers.get("Content-Length", 0))), _LONGEST_LINE))
            except (IndexError, ValueError, HTTPException):
                return 0, challenge
            return status, _strongest(headers.get_all("WWW-Authenticate", [])) or challenge

        login, challenge = _Login(parts), ""
        for method in ("OPTIONS", "DESCRIBE"):
            status, asked = ask(method, challenge)
            # A login that was refused is not repeated, since several of those can lock a camera.
            is_new = not challenge or _fields(asked).get("stale", "").lower() == "true"
            if status == UNAUTHORIZED and asked and is_new and parts.username is not None:
                status, challenge = ask(method, asked)
            if status // 100 != 2:
                return status
    return 200


def _strongest(challenges: list[str]) -> str:
    """FFmpeg knows Basic, and Digest with MD5."""
    known = [text for text in challenges if text.lower().startswith("basic")]
    known += [
        text
        for text in challenges
        if text.lower().startswith("digest") and _fields(text).get("algorithm", "MD5")[:3].upper() == "MD5"
    ]
    return known[-1] if known else ""


def _fields(challenge: str) -> dict[str, str]:
    pairs = (field.partition("=") for field in parse_http_list(challenge.partition(" ")[2]))
    return {name.strip().lower(): value.strip().strip('"') for name, _, value in pairs}


class _Login:
    """Answers challenges by RFC 2617. HTTP libraries would sign the path alone, and RTSP signs the URL."""

    def __init__(self, parts: SplitResult) -> None:
        self._user, self._password = unquote(parts.username or ""), unquote(parts.password or "")
        self._uses = count(1)

    def answer(self, challenge: str, method: str, target: str) -> str:
        if challenge.lower().startswith("basic"):
            return "Basic " + b64encode(f"{self._user}:{self._password}".encode()).decode()
        asked, own_nonce, uses = _fields(challenge), secrets.token_hex(8), f"{next(self._uses):08x}"
        realm, nonce = asked.get("realm", ""), asked.get("nonce", "")
        key = _md5(self._user, realm, self._password)
        if asked.get("algorithm", "").lower() == "md5-sess":
            key = _md5(key, nonce, own_nonce)
        counted = (uses, own_nonce, "auth") if "qop" in asked else ()
        response = _md5(key, nonce, *counted, _md5(method, target))
        fields = {"username": self._user, "realm": realm, "nonce": nonce, "uri": target, "response": response}
        fields |= {name: asked[name] for name in ("algorithm", "opaque") if name in asked}
        if counted:
            fields |= {"qop": "auth", "cnonce": own_nonce}
        text = ", ".join(f'{name}="{value}"' for name, value in fields.items())
        return f"Digest {text}" + f", nc={uses}" * bool(counted)


def _md5(*parts: str) -> str:
    return hashlib.md5(":".join(parts).encode(), usedforsecurity=False).hexdigest()
