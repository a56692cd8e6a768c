"""Driving the page in Chromium."""

import cv2
import numpy as np
from support.videos import number_of

from watchgraph import ArrayFrame

OFF_THE_NETWORK = ["--no-first-run"] + [
    f"--disable-{name}" for name in ("quic", "background-networking", "component-update", "sync", "gpu")
]
"""Flags for Chromium."""
NOTE_FRAMES = """
    window.shown = [];
    const note = (_, frame) => (shown.push(frame.mediaTime), player.requestVideoFrameCallback(note));
    addEventListener("DOMContentLoaded", () => window.player?.requestVideoFrameCallback(note));
    addEventListener("loadstart", () => (shown = []), true);
"""


def scores(page):
    return page.locator("#list li:not([hidden]) .score").all_text_contents()


def plays(page, name):
    """Wait until the file `name` is playing, and return the time at which it began."""
    page.wait_for_function(
        "name => decodeURIComponent(player.currentSrc).endsWith(name) && shown.length > 3", arg=name
    )
    return page.evaluate("shown[2]")


def click_timeline(page, lane, share):
    canvas = page.locator(".lane", has_text=lane).locator("canvas")
    canvas.click(position={"x": canvas.bounding_box()["width"] * share, "y": 30})


def number_on_screen(page):
    """The number that the player's picture bears, once it stands still."""
    page.wait_for_function(
        "player.paused && !player.seeking && player.readyState > 1 && !player.matches('[hidden], .searching')"
    )
    style = "#overlay, video::-webkit-media-controls { display: none !important }"
    shot = np.frombuffer(page.locator("#player").screenshot(style=style), np.uint8)
    return number_of(ArrayFrame(cv2.imdecode(shot, cv2.IMREAD_COLOR)))


def press_on_timeline(page, *keys):
    page.locator("canvas").first.focus()
    for key in keys:
        page.keyboard.press(key)
