"""Plain versions to hold the fast background models against, and a way from pictures to motion events."""

import numpy as np

from watchgraph import MaskCounts, Recording, Stamp
from watchgraph.testing import run_node
from watchgraph_nodes.background.adaptive import Adaptive
from watchgraph_nodes.detect.blobs import Blobs
from watchgraph_nodes.events.motion import Motion


def masks_of(node, pictures, rate):
    height, width = pictures[0].shape[:2]
    return [
        answer.mask for answer in run_node(node, video=Recording(width, height, rate), image=pictures).answers
    ]


def masks_after_seam(pictures, rate, seam, keyframe_seconds, **settings):
    """From `seam` seconds on, by a model that is warmed up as the engine does it."""
    node, (height, width) = Adaptive(**settings), pictures[0].shape[:2]
    memory = node.remembers()
    dense = seam - memory.seconds
    stamps = [
        Stamp(frame, time, sparse=time < dense)
        for frame, time in enumerate(np.arange(len(pictures)) / rate)
        if time >= dense or (time >= dense - memory.sparse and not time % keyframe_seconds)
    ]
    images = [pictures[at.frame] for at in stamps]
    answers = run_node(node, video=Recording(width, height, rate), stamps=stamps, image=images).answers
    return [answer.mask for at, answer in zip(stamps, answers, strict=True) if at.time >= seam]


def f_measure(masks, truths):
    counts = MaskCounts()
    for mask, truth in zip(masks, truths, strict=True):
        counts.add(mask, truth)
    return counts.figures["F"]


def motion_in(pictures, rate, **settings):
    """The start and end of each event."""
    video = Recording(pictures[0].shape[1], pictures[0].shape[0], rate)
    masks = masks_of(Adaptive(), pictures, rate)
    blobs = run_node(Blobs(min_area=0.00002), video=video, mask=masks, image=pictures).answers
    events = run_node(Motion(**settings), video=video, detections=blobs).result
    return [(event.first.time, event.last.time) for event in events]


def sparse_part_by_svd(data, sparsity, growth, first_mu, tolerance):
    """The alternating directions as they are written in the paper."""
    d = data.T.astype(float)
    weight, mu = sparsity / np.sqrt(max(d.shape)), first_mu / np.linalg.norm(d, 2)
    e, y = np.zeros_like(d), np.zeros_like(d)
    while True:
        u, s, vt = np.linalg.svd(d - e + y / mu, full_matrices=False)
        a = (u * np.maximum(s - 1 / mu, 0)) @ vt
        q = d - a + y / mu
        e = np.sign(q) * np.maximum(np.abs(q) - weight / mu, 0)
        y += mu * (d - a - e)
        mu *= growth
        if np.linalg.norm(d - a - e) < tolerance * np.linalg.norm(d):
            return e.T


def mixture_of_one_pixel(node, values, rate):
    """Whether each value, a row of channels, is foreground."""
    gaussians, answers = [], []
    for count, value in enumerate(values.astype(float), 1):
        alpha = max(1 - np.exp(-1 / rate / node.seconds), 1 / count)
        distances = [np.mean((value - g["mean"]) ** 2) for g in gaussians]
        near = [i for i, g in enumerate(gaussians) if distances[i] <= node.deviations**2 * g["variance"]]
        if near:
            index = max(near, key=lambda i: gaussians[i]["weight"])
            match = gaussians[index]
            answers.append(sum(g["weight"] for g in gaussians if g["weight"] > match["weight"]) > node.share)
            for g in gaussians:
                g["weight"] = (1 - alpha) * g["weight"] + alpha * (g is match)
            pull = alpha / match["weight"]
            match["mean"] = match["mean"] + pull * (value - match["mean"])
            match["variance"] = max(
                (1 - pull) * match["variance"] + pull * distances[index], node.min_variance
            )
        else:
            answers.append(count > 1)
            if len(gaussians) == node.components:
                del gaussians[np.argmin([g["weight"] / g["variance"] for g in gaussians])]
            total = sum(g["weight"] for g in gaussians)
            for g in gaussians:
                g["weight"] *= (1 - alpha) / total
            gaussians.append(
                {"weight": alpha, "mean": value, "variance": max(node.new_variance, node.min_variance)}
            )
    return answers
