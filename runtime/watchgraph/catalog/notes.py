"""What the summary must say of how the inputs were taken."""

from collections.abc import Iterable, Iterator, Sequence

from watchgraph.catalog.listing import Listing
from watchgraph.core.recording import Recording, SourceFile


def ambiguity(file: SourceFile, date: str) -> str:
    return (
        f"The date '{date}' in {file.name} can be read in more than one way. Say how it is written, as in"
        " --time-pattern '%d-%m-%Y_%H-%M-%S', or with `time_pattern` in the site file."
    )


def notes_on(listing: Listing, recordings: Iterable[Recording], unseen: Sequence[str]) -> Iterator[str]:
    """`unseen` are the site's cameras that have no file."""
    if undated := listing.ambiguous:
        yield f"No clock for {_some([file.name for file, _ in undated])}. {ambiguity(*undated[0])}"
    if repeated := [file.name for file in listing.in_repeated_hour]:
        yield f"Clocks went back, so the time of {_some(repeated)} came twice. It may be an hour early."
    if copies := [file.name for video in recordings for file in video.files if file.begin == file.end]:
        yield f"Left out, since another file shows the same pictures: {_some(copies)}."
    if folders := [found.file.address for found in listing.walk.thumbnails]:
        yield (
            f"The images in {_some(folders)} were taken for thumbnails and left out."
            " To analyse them, give a folder that holds no videos."
        )
    if unseen:
        yield f"Cameras of the site that have no footage here: {', '.join(unseen)}."


def _some(names: Sequence[str]) -> str:
    return names[0] + f" and {len(names) - 1:,} more" * (len(names) > 1)
