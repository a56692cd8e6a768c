"""What was found out by opening a file, kept so that a later run need not open it again."""

import hashlib
from collections.abc import Callable, MutableMapping
from typing import Any, TypeVar

from watchgraph.core.recording import SourceFile

Memo = MutableMapping[str, Any] | None
"""Its values are plain JSON. The caller may keep it for as long as watchgraph and FFmpeg stay the same."""
Fact = TypeVar("Fact")


def memo_key(file: SourceFile, question: object) -> str:
    facts = question, file.address, file.version, file.stream, file.fps
    return hashlib.blake2b(ascii(facts).encode(), digest_size=12).hexdigest()


def remembered(memo: Memo, file: SourceFile, question: object, find_out: Callable[[], Fact]) -> Fact:
    """An error is not kept, since it may pass."""
    if memo is None:
        return find_out()
    key = memo_key(file, question)
    if key not in memo:
        memo[key] = find_out()
    return memo[key]
