"""Faults in a site file that only the footage shows. They are refused before any work."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

import numpy as np

from watchgraph.catalog.assign import camera_for
from watchgraph.core.errors import suggest
from watchgraph.core.recording import Recording, SourceFile
from watchgraph.core.shapes import check_zone_fits
from watchgraph.core.site import Site


def unseen_cameras(site: Site, seen: Collection[str]) -> list[str]:
    """The site's recorded cameras that have no file. A run may cover part of a site, but not none of it."""
    unseen = [
        name for name, own in site.cameras.items() if name not in seen and (own.files or not own.stream)
    ]
    strangers = sorted(set(seen) - set(site.cameras))
    for name in unseen if strangers else ():
        own = site.cameras[name]
        # `cam2` beside `cam1` is another camera, and `dor` beside `door` a slip.
        alike = [other for other in strangers if _digits(other) == _digits(name)]
        if len(strangers) == len(seen) or get_close_matches(name, alike, cutoff=0.75):
            if own.files:
                message = (
                    f"no file below the input fits {' or '.join(own.files)}, so the camera '{name}' has none."
                )
                raise site.error(message, "cameras", name, "files")
            remedy = suggest(name, filter(None, strangers), "cameras in the footage")
            raise site.error(
                f"no footage is of the camera '{name}'. {remedy} Or give its `files`.", "cameras", name
            )
    return unseen


def spans_cameras(site: Site, files: Collection[SourceFile]) -> bool:
    """Whether the inputs lie above the cameras' folders, so that a camera with no file recorded nothing."""
    is_above = any(camera_for(file.name, site, "/") for file in files if site.cameras)
    return is_above or len({file.camera for file in files} & site.cameras.keys()) > 1


def check_shapes(site: Site, recordings: Iterable[Recording]) -> None:
    for name, width, height in {(video.camera, video.width, video.height) for video in recordings}:
        camera = site.camera(name)
        for kind, shapes in (("zone", camera.zones), ("line", camera.lines)):
            for label, points in shapes.items():
                what = f"{site.where('cameras', name, f'{kind}s', label)}: the {kind} '{label}'"
                check_zone_fits(np.array(points), width, height, what)


def _digits(name: str) -> str:
    return "".join(filter(str.isdigit, name))
