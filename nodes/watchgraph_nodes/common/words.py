"""A setting that lists names."""

from typing import Annotated, Any

from pydantic import BeforeValidator


def _split(names: Any) -> Any:
    names = names.split(",") if isinstance(names, str) else names
    return (
        [word for name in names if (word := str(name).strip().casefold())]
        if isinstance(names, list)
        else names
    )


Words = Annotated[list[str], BeforeValidator(_split)]
"""A list, or text with commas, in any letter case."""
