"""Table 1 of the DASC paper with the `paper` preset. The classifiers of a draw share its codes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.commands import print_table
from benchmarks.papers.protocol import (
    Draw,
    accuracy,
    describe,
    dictionaries_for,
    draw_from,
    examples_of,
    kept,
    spread,
)
from dasc_ros import Settings
from dasc_ros.classification import Described, ImageClassifier
from dasc_ros.classification.image_vectors import image_vector, make_encoders
from dasc_ros.classification.svm import learn_svm
from dasc_ros.classification.vocabularies import learn_vocabulary
from dasc_ros.records import Array
from dasc_ros.threads import map_in_order

SETS = ("coil20", "caltech101")
RECONSTRUCTED = 3  # test images of each class for that rule, which solves 20 lassos for each feature

_SVMS = {
    "": {"pooling_levels": 1},
    ", pyramid": {},
    ", pyramid, least squares": {"svm_loss": "least_squares"},
}
_ENCODERS = {"SVM, shared dictionary": "sparse", "SVM, class dictionaries": "dasc"}
_PUBLISHED = {
    "Reconstruction error": (78.41, 22.23),
    "Dictionary response": (89.32, 59.68),
    "SVM, shared dictionary": (94.12, 76.95),
    "SVM, class dictionaries": (97.21, 84.43),
}


def run(data: Path, seeds: Sequence[int]) -> None:
    results: dict[str, list[dict[str, float]]] = {name: [] for name in SETS}
    for name in reversed(SETS):
        for seed in seeds:
            draw, settings = draw_from(data / name, seed), Settings.preset("paper").changed({"seed": seed})
            results[name].append(kept(f"table1-{draw.name}", settings, partial(_measure, draw, settings)))
    rows = []
    for method in results[SETS[0]][0]:
        row = [method]
        for name, published in zip(SETS, _PUBLISHED.get(method, ("", "")), strict=True):
            row += [spread([each[method] for each in results[name]]), str(published)]
        rows.append(row)
    print_table(["Method", "COIL-20", "Paper, own objects", "Caltech, 20 classes", "Paper, Caltech"], rows)


def _measure(draw: Draw, settings: Settings) -> dict[str, float]:
    dictionaries, whitening = dictionaries_for(draw, settings)
    seen, labels = describe(draw.training, settings, whitening)
    new, truth = describe(draw.test, settings, whitening)
    results = {"Reconstruction error": _by_reconstruction(new, truth, dictionaries, settings)}
    results["Dictionary response"] = np.nan  # keeps its place in the table
    for method, encoder in _ENCODERS.items():
        chosen = settings.changed({"classifier": "svm", "encoder": encoder})
        examples = examples_of(seen, labels, dictionaries, chosen)
        encode = make_encoders([learn_vocabulary(chosen.branches[0], examples)], dictionaries, chosen)[0]
        images = list(zip(seen + new, map_in_order(encode, seen + new), strict=True))
        for variant, changes in _SVMS.items():
            results[method + variant] = _by_svm(images, labels, truth, chosen.changed(changes))
        if encoder == "dasc":
            rule = ImageClassifier(None, dictionaries, settings)
            results["Dictionary response"] = accuracy(
                (rule.scores(*each) for each in images[len(seen) :]), truth
            )
    return results


def _by_reconstruction(
    images: list[Described], truth: Array, dictionaries: list[Array], settings: Settings
) -> float:
    rule = ImageClassifier(None, dictionaries, settings.changed({"classifier": "reconstruction"}))
    some = np.concatenate([np.flatnonzero(truth == label)[:RECONSTRUCTED] for label in np.unique(truth)])
    return accuracy(map_in_order(rule.scores, (images[at] for at in some)), truth[some])


def _by_svm(
    images: list[tuple[Described, sparse.csr_matrix]], labels: Array, truth: Array, settings: Settings
) -> float:
    """The first images, one for each of `labels`, are for training."""
    vectors = (image_vector([codes], described.positions, settings) for described, codes in images)
    svm = learn_svm(np.stack([next(vectors).astype(np.float16) for _ in labels]), labels, settings)
    return accuracy(map(svm.chances, vectors), truth)
