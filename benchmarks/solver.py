"""`sparse_encode` beside SPAMS (pip install spams-bin; GPL, so for this comparison only).

The signals and atoms are SIFT descriptors of Caltech photos, and both solvers get two threads.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import spams

from benchmarks.commands import print_head, print_row, seconds
from dasc_ros import Settings, set_threads, sparse_encode
from dasc_ros.coding.search import AtomIndex
from dasc_ros.features.sift.extraction import measure, pyramid_of
from dasc_ros.io.images import read_image
from dasc_ros.records import Array

LAMBDA = 0.15


def descriptors(caltech: Path, count: int) -> Array:
    settings = Settings.preset("paper").changed({"max_features": 50})
    paths = np.random.default_rng(0).permutation(sorted(caltech.glob("*/*.jpg")))[: count // 40]
    pyramids = (pyramid_of(read_image(path), settings) for path in paths)
    return np.concatenate([measure(each, settings).sift for each in pyramids])[:count]


def compare(signals: Array, atoms: Array) -> None:
    gram = np.asfortranarray(atoms @ atoms.T)  # SPAMS is fastest with it, and is not charged for it

    def theirs() -> Array:
        return spams.lasso(
            signals.T, Q=gram, q=(signals @ atoms.T).T, lambda1=LAMBDA / 2, mode=2, numThreads=2
        ).T

    def objective(codes: Array) -> float:
        return np.square(signals - codes @ atoms).sum(dtype=float) + LAMBDA * abs(codes).sum()

    def best(work: partial, runs: int) -> float:
        return 1e3 * min(seconds(work) for _ in range(runs))

    ours, index = partial(sparse_encode, signals, atoms, LAMBDA), AtomIndex(atoms)
    excess = objective(ours()) / objective(theirs()) - 1
    own, rival = best(ours, 15), best(partial(theirs), 2)
    screen = best(partial(index.strongest, signals, 1, np.inf), 15)
    product = best(partial(np.dot, signals, atoms.T), 5)
    times = (f"{each:.1f}" for each in (own, rival, rival / own, screen, product))
    print_row(f"{len(signals):,} x {len(atoms):,}", *times, f"{excess:.0e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    rows = descriptors(parser.parse_args().data / "caltech101", 15_240)
    set_threads(2)
    print_head(
        "Signals x atoms",
        "Ours, ms",
        "SPAMS, ms",
        "Ratio",
        "8-bit product, ms",
        "BLAS product, ms",
        "Objective's excess",
    )
    for signals, atoms in ((500, 10_240), (5000, 512), (50, 2048)):
        compare(rows[:signals], rows[-atoms:])


if __name__ == "__main__":
    main()
