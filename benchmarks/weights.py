"""Fits the weights in `dasc_ros.detection.weights`, on training splits alone.

It prints those of the votes and of the first score, and rewrites the file of the revision.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from benchmarks.commands import print_head, print_row
from benchmarks.scoring import trained
from benchmarks.stages import candidates_of, coded
from benchmarks.trials import trials
from dasc_ros import Recognizer
from dasc_ros.detection.responses import CodedFrame
from dasc_ros.detection.scoring import view_odds
from dasc_ros.detection.scrutiny import scrutinise
from dasc_ros.detection.views import NO_VIEW
from dasc_ros.detection.voting import cast_votes
from dasc_ros.detection.weights import REVISION_FILE, Revision
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Array, Photo

# On held-out models, this blend with the first score did better than either alone, at the same recall.
_TRUST, _LENIENCE = 0.8, 0.15
_NETWORKS = 3  # their mean is steadier than one
_STRANGERS = 3  # the weight of a photo without a taught object: a robot sees many such
_THINNING = 8  # a photo has thousands of matches


class Examples(NamedTuple):
    """One photo's matches or tried views."""

    evidence: dict[str, Array]
    overlaps: Array  # of the box that each leads to, with the true one; NaN where there is none
    weight: float = 1.0


def true_overlaps(
    recognizer: Recognizer, photo: Photo, frame: CodedFrame, boxes: Array, owners: Array
) -> Array:
    """Of (N, M, 4) boxes in the frame's pixels with the objects of their (N, M) classes."""
    size = frame.pyramid.size
    boxes = boxes.clip(0, size * 2) * np.tile(np.divide(photo.image.shape[1::-1], size), 2)
    table = overlaps(boxes, [each.box for each in photo.objects]).reshape(
        *boxes.shape[:2], len(photo.objects)
    )
    is_same = np.array(recognizer.model.classes)[owners, None] == [each.label for each in photo.objects]
    return (table * is_same).max(axis=2, initial=0)


def view_examples(recognizer: Recognizer, photo: Photo, frame: CodedFrame) -> tuple[Examples, Examples]:
    """Of all tried views, and of those that are scrutinised."""
    found, modes, votes = candidates_of(recognizer, frame)
    fits = true_overlaps(recognizer, photo, frame, found.fits.boxes, found.owners[:, None])
    is_tried = (found.fits.views != NO_VIEW) & np.isfinite(sum(found.evidence.values()))
    weights = recognizer.model.weights
    odds = view_odds(found, weights.colour if frame.pyramid.has_colour else weights.grey)
    scrutiny = scrutinise(found, odds, modes, votes, frame, recognizer.detector.bank)
    best = fits[scrutiny.rows, odds[scrutiny.rows].argmax(axis=1)]
    is_taught = any(each.label in recognizer.model.classes for each in photo.objects)
    scrutinised = Examples(scrutiny.evidence, best, 1 if is_taught else _STRANGERS)
    return Examples(dict(found.evidence), np.where(is_tried, fits, np.nan)), scrutinised


def match_examples(recognizer: Recognizer, photo: Photo, frame: CodedFrame) -> Examples:
    """Every match is made to vote, for the box of its view's hull."""
    detector = recognizer.detector
    matches = detector.matcher.match(frame.descriptors, frame.codes)
    is_match = matches.views != NO_VIEW
    everything = matches._replace(weights=is_match.astype(np.float32))
    votes = cast_votes(frame.keypoints, everything, detector.stored_keypoints, detector.bank.owners)
    hulls = detector.bank.hulls[votes.view_id]
    points = votes.turn[:, None] * (hulls[:, 0] + 1j * hulls[:, 1]) + (votes.x + 1j * votes.y)[:, None]
    boxes = np.c_[points.real.min(1), points.imag.min(1), points.real.max(1), points.imag.max(1)]
    fits = true_overlaps(recognizer, photo, frame, boxes[:, None], detector.bank.owners[votes.view_id, None])
    own = votes.feature, (matches.stored[votes.feature] == votes.stored[:, None]).argmax(axis=1)
    evidence = {"cosine": matches.cosines[own], "share": matches.shares[own], "lead": matches.leads[own]}
    return Examples({name: values[::_THINNING, None] for name, values in evidence.items()}, fits[::_THINNING])


def fit(examples: Sequence[Examples], names: Sequence[str]) -> dict[str, float]:
    """The weights of the evidence `names`, and the constant. They are fitted on all columns, and then
    scaled on each row's best, which is the one that gives a detection its score."""
    evidence = np.concatenate(
        [np.stack([each.evidence[name] for name in names], axis=2) for each in examples]
    )
    fits = np.concatenate([each.overlaps for each in examples])
    is_tried = np.isfinite(fits)
    weights = (
        LogisticRegression(alpha=1 / 3, max_iter=1000).fit(evidence[is_tried], fits[is_tried] > 0.55).coef_[0]
    )
    odds = np.where(is_tried, evidence @ weights, -np.inf)
    rows = np.flatnonzero(is_tried.any(axis=1))
    best = rows, odds.argmax(axis=1)[rows]
    scaling = LogisticRegression(alpha=0.01).fit(odds[best][:, None], fits[best] > 0.5)
    return dict(zip(names, weights * scaling.coef_[0], strict=True)) | {"constant": scaling.intercept_[0]}


def fit_revision(examples: Sequence[Examples]) -> Revision:
    """Its size and penalty were chosen by holding out whole models: more units gained little."""
    names = [name for name in examples[0].evidence if name != "colour_spread"]
    evidence = np.concatenate(
        [np.stack([each.evidence[name] for name in names], axis=1) for each in examples]
    )
    is_right = np.concatenate([each.overlaps for each in examples]) >= 0.5
    mean, spread = evidence.mean(axis=0), evidence.std(axis=0)
    importance = np.concatenate([np.full(len(each.overlaps), each.weight) for each in examples])
    networks = [
        MLPClassifier((8,), alpha=5, solver="lbfgs", max_iter=250, random_state=seed)
        for seed in range(_NETWORKS)
    ]
    for network in networks:
        network.fit((evidence - mean) / spread, is_right, sample_weight=importance)
    weights = np.hstack([each.coefs_[0] for each in networks]) / spread[:, None]
    constants = np.hstack([each.intercepts_[0] for each in networks]) - mean @ weights
    units = np.hstack([each.coefs_[1][:, 0] for each in networks]) / _NETWORKS
    constant = np.mean([each.intercepts_[1] for each in networks])
    return Revision(
        evidence=dict(zip(names, weights.round(3).tolist(), strict=True)),
        unit_constants=constants.round(3).tolist(),
        units=(_TRUST * units).round(3).tolist(),
        constant=round(_TRUST * constant + _LENIENCE, 3),
        kept=round(1 - _TRUST, 3),
    )


def write_revision(revision: Revision) -> None:
    REVISION_FILE.write_text(json.dumps(asdict(revision)).replace('], "', '],\n  "') + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    matches, colour, grey, scrutinised = [], [], [], []
    for number, (taught, tried) in enumerate(trials(parser.parse_args().data)):
        recognizer = Recognizer(trained(f"weights_{number}", taught))
        for at, photo in enumerate(sample.load() for sample in tried):
            frames = [(colour, coded(recognizer, photo.image))]
            if at % 2 == 0:
                frames.append((grey, coded(recognizer, cv2.cvtColor(photo.image, cv2.COLOR_BGR2GRAY))))
            matches.append(match_examples(recognizer, photo, frames[0][1]))
            for views, frame in frames:
                tried_views, best_views = view_examples(recognizer, photo, frame)
                views.append(tried_views)
                scrutinised.append(best_views)
    write_revision(fit_revision(scrutinised))
    print_head("A match", "Weight")
    for name, weight in fit(matches, list(matches[0].evidence)).items():
        print_row(name, f"{weight:.1f}")
    names = list(colour[0].evidence)
    in_grey = fit(grey, [name for name in names if not name.startswith("colour")])
    print_head("A candidate", "Colour", "Grey")
    for name, weight in fit(colour, names).items():
        print_row(name, f"{weight:.1f}", f"{in_grey.get(name, 0):.1f}")


if __name__ == "__main__":
    main()
