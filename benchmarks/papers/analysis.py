"""Section 4.1 of the DASC paper on the first draw: its statistics, and its Figures 2 and 6."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.commands import print_table
from benchmarks.papers import figures
from benchmarks.papers.protocol import (
    LITERAL,
    Draw,
    describe,
    dictionaries_for,
    draw_from,
    kept,
)
from dasc_ros import Settings
from dasc_ros.classification.classifier import reconstruction_errors
from dasc_ros.coding.dictionary import GlobalDictionary
from dasc_ros.coding.search import unit_rows
from dasc_ros.records import Array

LAMS = (0.05, 0.1, 0.15, 0.25, 0.4, 0.6)
IMAGES, FEATURES = 5, 100  # of each class's test images

_PUBLISHED = {
    "coil20": ("0.0006", "0.007", "53.41", "2.33"),
    "caltech101": ("0.003", "0.003", "26.21", "3.78"),
}
_STATISTICS = (
    "Error, own dictionary",
    "Error, each other one",
    "Response, own dictionary, %",
    "Response, each other one, %",
)


def run(data: Path, seeds: Sequence[int]) -> None:
    settings, results, columns = LITERAL.changed({"seed": seeds[0]}), {}, []
    for name, published in _PUBLISHED.items():
        draw = draw_from(data / name, seeds[0])
        results[name] = kept(f"analysis-{draw.name}", settings, partial(_analyse, draw, settings))
        columns += [[f"{value:.3g}" for value in results[name]["statistics"]], published]
    head = ["Statistic", "COIL-20", "Paper, own objects", "Caltech, 20 classes", "Paper, Caltech"]
    print_table(head, zip(_STATISTICS, *columns, strict=True))
    figures.draw_figure_2(results["coil20"])
    figures.draw_figure_6(results["caltech101"], LAMS)


def _analyse(draw: Draw, settings: Settings) -> dict[str, Any]:
    dictionaries, random = dictionaries_for(draw, settings)[0], np.random.default_rng(draw.seed)
    images, truth = describe(draw.test, settings)
    by_class = [
        [images[at].descriptors for at in np.flatnonzero(truth == label)] for label in np.unique(truth)
    ]
    samples = [random.permutation(np.concatenate(own))[:FEATURES] for own in by_class]
    whole, parts = GlobalDictionary(dictionaries, settings), _each_alone(dictionaries, settings)

    def errors(features: Array) -> Array:
        return reconstruction_errors(features, parts).mean(axis=0)

    def shares(features: Array) -> Array:
        responses = whole.responses(whole.encode(features)).sum(axis=0)
        return 100 * responses / responses.sum()

    tables = [np.array([measure(features) for features in samples]) for measure in (errors, shares)]
    own = np.eye(len(samples), dtype=bool)
    pooled = unit_rows(
        np.vstack([whole.encode(each).max(axis=0).toarray() for some in by_class for each in some[:IMAGES]])
    )
    easiest, hardest = np.argsort(-np.diag(tables[1]))[[0, -1]].tolist()
    return {
        "statistics": [float(table[cells].mean()) for table in tables for cells in (own, ~own)],
        "distances": cdist(pooled, pooled).round(4).tolist(),
        "one_image": {"errors": errors(by_class[0][0]).tolist(), "shares": shares(by_class[0][0]).tolist()},
        "trends": {
            draw.test.classes[label]: _trends(samples[label], label, dictionaries, settings)
            for label in (easiest, hardest)
        },
    }


def _each_alone(dictionaries: list[Array], settings: Settings) -> list[GlobalDictionary]:
    return [GlobalDictionary([atoms], settings) for atoms in dictionaries]


def _trends(features: Array, label: int, dictionaries: list[Array], settings: Settings) -> dict[str, Any]:
    """By lambda and dictionary: Eq. 3, and the percentage of its atoms that the global code uses."""
    errors, used = [], []
    for lam in LAMS:
        changed = settings.changed({"lam": lam})
        whole = GlobalDictionary(dictionaries, changed)
        errors.append(
            reconstruction_errors(features, _each_alone(dictionaries, changed)).mean(axis=0).tolist()
        )
        counts = np.bincount(whole.owners[whole.encode(features).indices], minlength=whole.count)
        used.append((100 * counts / np.bincount(whole.owners) / len(features)).tolist())
    return {"label": label, "errors": errors, "used": used}
