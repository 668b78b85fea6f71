"""What each design choice gives on `groceries`, and what more views give."""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.commands import print_head, print_row
from benchmarks.scoring import Answer, answers_of, boxes_alone, figures, matches, trained
from benchmarks.stages import candidates_of, coded
from dasc_ros import Model, Recognizer
from dasc_ros.coding.dictionary import GlobalDictionary, response_shares
from dasc_ros.detection.labelling import strongest_responses
from dasc_ros.detection.responses import CodedFrame, FrameCoder
from dasc_ros.features.sift.extraction import SiftFeatures
from dasc_ros.io.datasets import read_dataset
from dasc_ros.records import Array, Dataset, Detection, Features, Result

RETRAINED = {
    "No negative term": {"negative_weight": 0.0},
    "Atoms sampled, not learned": {"iterations": 0},
    "No colour": {"colour_weight": 0.0},
    "No whitening": {"whitened_size": 0},
    "No tilted and relit copies": {"copies": 0},
    "Upright features": {"oriented": False},
}


class NearestAtoms(FrameCoder):
    """Takes a feature's `count` most similar atoms in place of its sparse code."""

    def __init__(self, model: Model, count: int) -> None:
        super().__init__(model.atoms, model.dictionary_keys, model.settings)
        self._all = GlobalDictionary(model.atoms, model.settings)
        self._count = count

    def code(self, features: SiftFeatures) -> CodedFrame:
        frame = super().code(features)
        if not frame.pyramid.has_colour:
            return frame
        atoms, weights = self._all.index.strongest(frame.descriptors, self._count)
        edges = np.arange(len(atoms) + 1) * self._count
        codes = sparse.csr_matrix((weights.ravel(), atoms.ravel(), edges), frame.codes.shape)
        return replace(frame, codes=codes, shares=response_shares(self._all.responses(codes)))


def nearest_atoms(model: Model, count: int) -> Answer:
    recognizer = Recognizer(model)
    recognizer.coder = NearestAtoms(model, count)
    return answers_of(recognizer)


def votes_alone(recognizer: Recognizer) -> Answer:
    """Each mode's mean box, ranked by the weight of its votes."""

    def detect(image: Array) -> list[Detection]:
        frame = coded(recognizer, image)
        (found, *_), size = candidates_of(recognizer, frame), frame.pyramid.size
        boxes = found.fits.voted_boxes.clip(0, size * 2) * np.tile(np.divide(image.shape[1::-1], size), 2)
        masses = np.minimum.accumulate(np.exp(found.evidence["votes"].max(axis=1)))  # heaviest come first
        names = np.array(recognizer.model.classes)[found.owners]
        return list(map(Detection, names, masses / (masses + 10), map(tuple, boxes)))

    return boxes_alone(detect)


def equation_13_alone(recognizer: Recognizer) -> Answer:
    def answer(image: Array) -> Result:
        frame, names = coded(recognizer, image), [*recognizer.model.classes, None]
        owners, scores, clusters = strongest_responses(frame.shares, len(names) - 1)
        xy = frame.keypoints[:, :2] * np.divide(image.shape[1::-1], frame.pyramid.size)
        return Result(None, [], Features(xy, [names[each] for each in owners], owners, scores, clusters), [])

    return answer


def first_photos(dataset: Dataset, most: int) -> Dataset:
    taken: Counter[str] = Counter()
    samples = []
    for sample in sorted(dataset.samples, key=lambda each: len(set(each.labels))):
        if all(taken[name] < most for name in sample.labels):
            taken.update(set(sample.labels))
            samples.append(sample)
    return Dataset(dataset.classes, samples)


def variants(dataset: Dataset) -> Iterator[tuple[str, Answer]]:
    model = trained("groceries", dataset)
    yield "The defaults", answers_of(model)
    yield "Exact codes, not one pass on a shortlist", answers_of(model, solver_passes=0)
    yield "The nearest atom, not a sparse code", nearest_atoms(model, 1)
    yield "The 6 nearest atoms, not a sparse code", nearest_atoms(model, 6)
    yield "Votes alone, without verification", votes_alone(Recognizer(model))
    yield "Eq. 13 alone", equation_13_alone(Recognizer(model))
    yield "1,000 features a frame", answers_of(model, max_features=1000)
    for title, changes in RETRAINED.items():
        yield title, answers_of(trained("groceries_" + "_".join(changes), dataset, **changes))
    for photos in (1, 2, 5, 10):
        model = trained(f"groceries_{photos}_photos", first_photos(dataset, photos))
        yield f"{photos} of the 20 photos a class", answers_of(model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    groceries = parser.parse_args().data / "groceries"
    print_head("Variant", "AP50", "Precision", "Recall", "Feature precision", "Feature recall")
    for title, answer in variants(read_dataset(groceries / "train")):
        found = figures(matches(answer, groceries / "test"))
        rates = (found.get(key, 0) for key in ("precision", "recall", "feature_precision", "feature_recall"))
        print_row(
            title,
            f"{found['ap50']:.1f}" if found["ap50"] else "",
            *(f"{rate:.2f}" if rate else "" for rate in rates),
        )


if __name__ == "__main__":
    main()
