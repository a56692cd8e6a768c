"""How long a live run waits for things, and how much it keeps."""

import math
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from watchgraph.core.errors import UsageError

_DEFAULT_KEEP = 20 * 10**9


@dataclass(frozen=True)
class Limits:
    file_seconds: float = 300.0
    """The length of a saved file. One with an event may end after a tenth of it."""
    file_bytes: float = math.inf
    most_files: int = 20_000
    """In the results. With so many they move to `earlier/`, and new ones begin."""
    stall: float = 10.0
    """Seconds without a packet after which a connection is given up."""
    silence: float = 15.0
    """Seconds without a packet after which that is an alert."""
    hang: float = 120.0
    """Seconds for which the analysis may stand still before that is an alert."""
    backlog: float = 6.0
    """Seconds by which the analysis may lag before frames are dropped. From a quarter, the rate is halved."""
    drift: float = 2.0
    """Seconds by which a camera's count of time may leave this machine's clock before it is put right."""
    baseline_wait: float = 0.2
    """Seconds that frames wait for an update of the baseline. A slower one is taken up once it is done."""
    rest: float = 5.0
    """Seconds for which a recorder's newest file must stay unchanged to count as finished."""


def parse_size(typed: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])(i?)b?|b)", typed.strip().lower())
    if not match or not float(match[1]):
        raise UsageError(f"--keep takes a size with its unit, such as 500MB or 2TB, not '{typed}'")
    return round(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " "))


def default_keep(folder: Path, saved: int) -> int:
    """`saved` bytes of footage are on the disk already."""
    return min(_DEFAULT_KEEP, (shutil.disk_usage(folder).free + saved) // 2)
