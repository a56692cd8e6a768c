"""What a site file says: the things about cameras that their footage cannot."""

from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from watchgraph.core.errors import UsageError

Corners = list[list[float]]
"""Pairs of x and y, as typed: fractions of the picture, or pixels."""


@dataclass(frozen=True)
class SiteCamera:
    files: list[str] = field(default_factory=list)
    """Patterns for its files, below the input."""
    stream: str = field(default="", repr=False)
    """As typed. It may hold a password, so it is never stored or shown."""
    time_pattern: str | None = None
    aspect: float | None = None
    """The picture's true width over its height."""
    set: dict[str, Any] = field(default_factory=dict)
    zones: dict[str, Corners] = field(default_factory=dict)
    lines: dict[str, Corners] = field(default_factory=dict)


@dataclass(frozen=True)
class Site:
    """`Site()` is a run without a site file."""

    timezone: str | None = None
    set: dict[str, Any] = field(default_factory=dict)
    cameras: dict[str, SiteCamera] = field(default_factory=dict)
    rules: dict[str, dict[str, Any]] = field(default_factory=dict)
    notify: tuple[str, ...] = field(default=(), repr=False)
    """As typed. Like a camera's stream, these are never stored or shown."""
    path: Path | None = field(default=None, repr=False, compare=False)
    places: dict[tuple[str, ...], str] = field(default_factory=dict, repr=False, compare=False)
    """The file and line of each entry, by the keys that lead to it."""

    @property
    def tzinfo(self) -> tzinfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None

    def camera(self, name: str) -> SiteCamera:
        """What the site says of a camera, which may be nothing."""
        return self.cameras.get(name) or SiteCamera()

    def where(self, *keys: str) -> str:
        """As in `site.yaml:12`, for `where("rules", "loitering", "for")`."""
        return self.places.get(keys) or (self.where(*keys[:-1]) if keys else "the site")

    def error(self, message: str, *keys: str) -> UsageError:
        return UsageError(f"{self.where(*keys)}: {message}")

    def to_dict(self) -> dict[str, Any]:
        """The part that results keep."""
        cameras = {
            name: {key: value for key, value in vars(camera).items() if key != "stream"}
            for name, camera in self.cameras.items()
        }
        path = self.path and str(self.path)
        return {
            "path": path,
            "timezone": self.timezone,
            "set": self.set,
            "cameras": cameras,
            "rules": self.rules,
        }

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "Site":
        cameras = {name: SiteCamera(**stored) for name, stored in content["cameras"].items()}
        path = Path(content["path"]) if content["path"] else None
        return cls(content["timezone"], content["set"], cameras, content["rules"], path=path)
