"""Driving the page in Chromium."""

import cv2
import numpy as np
from support.servers import wait_until
from support.videos import number_of

from watchgraph import ArrayFrame

OFF_THE_NETWORK = ["--no-first-run"] + [
    f"--disable-{name}" for name in ("quic", "background-networking", "component-update", "sync", "gpu")
]
"""Flags for Chromium."""
KEEP_HISTORY = """
    // A test that looks a moment too late must find the same. So video crawls, and what passes is noted.
    Object.assign(window, { played: [], said: [] });
    addEventListener("DOMContentLoaded", () => {
        if (!window.player) return;
        player.defaultPlaybackRate = player.playbackRate = 1 / 16;
        player.addEventListener("play", () => played.push({ source: player.src, from: player.currentTime }));
        player.addEventListener("timeupdate", () => {
            const last = played.at(-1);
            if (last?.source === player.src && player.currentTime > last.from) last.hasMoved = true;
        });
        const note = ({ target, addedNodes }) => said.push([target.id, addedNodes[0]?.textContent ?? ""]);
        const watcher = new MutationObserver((changes) => changes.forEach(note));
        watcher.observe(document.querySelector(".caption"), { childList: true, subtree: true });
    });
"""


def scores(page):
    return page.locator("#list li:not([hidden]) .score").all_text_contents()


def at_full_speed(page):
    page.evaluate("player.defaultPlaybackRate = player.playbackRate = 1")


def plays(page, name):
    """Wait until the file `name` has played since the last that was waited for, and return where it began."""
    found = """name => {
        const at = played.findIndex((one) => one.hasMoved && decodeURIComponent(one.source).endsWith(name));
        return at >= 0 && played.splice(0, at + 1).at(-1);
    }"""
    return page.wait_for_function(found, arg=name).json_value()["from"]


def has_said(page, place, words):
    """Wait until the caption's element with the id `place` has held `words`, however briefly."""
    found = "([place, words]) => said.some(([id, text]) => id === place && text.includes(words))"
    page.wait_for_function(found, arg=[place, words])


def click_timeline(page, lane, share):
    canvas = page.locator(".lane", has_text=lane).locator("canvas")
    canvas.click(position={"x": canvas.bounding_box()["width"] * share, "y": 30})


def comes_to_rest_on(page, numbers):
    """Wait until the player stands still, with a picture that bears one of `numbers`."""
    rests = (
        "player.paused && !player.seeking && player.readyState > 1 && !player.matches('[hidden], .searching')"
    )
    style = "#overlay, video::-webkit-media-controls { display: none !important }"
    seen = set()

    def is_shown():
        page.wait_for_function(rests)
        shot = np.frombuffer(page.locator("#player").screenshot(style=style), np.uint8)
        seen.add(number := number_of(ArrayFrame(cv2.imdecode(shot, cv2.IMREAD_COLOR))))
        return number in numbers

    wait_until(is_shown, seen, patience=60)


def press_on_timeline(page, *keys):
    page.locator("canvas").first.focus()
    for key in keys:
        page.keyboard.press(key)
