"""Time patterns, as users write them after `--time-pattern`."""

import re
from functools import cache

from watchgraph.core.errors import UsageError

NO_CLOCK = "none"
"""As a pattern: take no clock times from paths."""

_CODES = {
    "Y": r"\d{4}",
    "y": r"\d\d",
    "b": "[a-z]{3}",
    "p": r"[ap]\.? ?m\.?",
    "f": r"\d{1,6}",
    "s": r"\d{9,10}",
    "z": r"Z|[+-]\d\d[:_]?\d\d",
    **dict.fromkeys("mdHIMS", r"\d\d?"),
}


@cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A user's pattern: `strftime` codes, `*` for any text within a name, and other text as it stands."""
    expression, seen = "", set()
    for piece in re.findall(r"%.?|[^%]", re.sub(r"\.[A-Za-z]\w{1,3}$", "", pattern).replace("\\", "/")):
        code = piece[1:]
        if piece == "*":
            expression += "" if expression.endswith("*?") or not expression else "[^/]*?"
        elif not piece.startswith("%") or code == "%":
            expression += re.escape(piece[0])
        elif code in _CODES:
            expression += f"({_CODES[code]})" if code in seen else f"(?P<{code}>{_CODES[code]})"
            seen.add(code)
        else:
            known = " ".join(f"%{code}" for code in _CODES)
            raise UsageError(f"The time pattern '{pattern}' holds {piece}. The codes are: {known}.")
    if "s" not in seen and not all(seen & set(codes) for codes in ("Yy", "mb", "d", "HI")):
        raise UsageError(
            f"The time pattern '{pattern}' needs a year, a month, a day and an hour, as %d-%m-%Y_%H%M%S has."
        )
    if "I" in seen and "p" not in seen:
        raise UsageError(f"The time pattern '{pattern}' has the 12-hour %I, so it needs %p for AM or PM.")
    return re.compile(rf"(?:(?<!\d)|(?!\d)){expression}", re.IGNORECASE | re.ASCII)
