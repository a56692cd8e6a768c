"""Asking an RTSP server whether it redirects, which FFmpeg would follow with the password in hand."""

import socket
import ssl
from contextlib import ExitStack
from urllib.parse import quote, urlsplit

_LONGEST_HEAD = 16384
_HEADERS = "Accept: application/sdp\r\nUser-Agent: watchgraph\r\n"


def redirects(url: str, timeout: float) -> bool:
    """By the requests with which FFmpeg begins. They hold no login, since a failed one can lock a camera."""
    parts = urlsplit(url)
    is_secure = parts.scheme == "rtsps"
    target = quote(parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(), "%/:?&=@[]+,;$!*'()")
    with ExitStack() as stack:
        place = parts.hostname or "", parts.port or (322 if is_secure else 554)
        line = stack.enter_context(socket.create_connection(place, timeout))
        if is_secure:
            unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
            line = stack.enter_context(unchecked.wrap_socket(line, server_hostname=place[0]))
        answers = stack.enter_context(line.makefile("rb"))
        for number, method in enumerate(("OPTIONS", "DESCRIBE"), 1):
            line.sendall(f"{method} {target} RTSP/1.0\r\nCSeq: {number}\r\n{_HEADERS}\r\n".encode())
            head = b""
            while (text := answers.readline(_LONGEST_HEAD - len(head))).strip():
                head += text
            status = head.partition(b" ")[2][:1]
            if status != b"2":
                return status == b"3"
    return False
