"""What a model has learned about patches: of each class, and for all classes together."""

from dataclasses import dataclass, field

import numpy as np

from dasc_ros.detection.patches.evidence import JOINT_WEIGHTS
from dasc_ros.detection.patches.gallery import Gallery
from dasc_ros.detection.patches.looks import LOOK_SIZE, SPOTS
from dasc_ros.detection.patches.perceptron import Perceptron
from dasc_ros.detection.patches.proposals import CONTEXT_SIZE, OUTPUTS
from dasc_ros.features.patches.describer import DESCRIPTOR_SIZE
from dasc_ros.features.patches.projection import Projection
from dasc_ros.records import Array, is_array


@dataclass(frozen=True, eq=False)
class SharedPatches:
    """None of it names a class, so it stays valid when one is removed."""

    proposer: Perceptron
    outliner: Perceptron
    evening: Projection  # from descriptors to what the dictionaries code
    background_atoms: Array
    gallery: Gallery
    weights: dict[str, float] = field(default_factory=lambda: dict(JOINT_WEIGHTS))

    def fits(self) -> bool:
        return (
            self.proposer.fits(CONTEXT_SIZE, OUTPUTS)
            and self.outliner.fits(LOOK_SIZE, SPOTS**2)
            and self.evening.fits(DESCRIPTOR_SIZE, DESCRIPTOR_SIZE)
            and _are_atoms(self.background_atoms)
            and self.gallery.fits()
            and all(abs(weight) < 100 for weight in self.weights.values())
        )


@dataclass(frozen=True, eq=False)
class ClassPatches:
    atoms: Array  # (K, DESCRIPTOR_SIZE) float32: its DASC dictionary
    coefficients: Array  # (entries,) float32: its regression on the gallery
    entries: Array  # int32: those of the gallery that show it well

    def fits(self, gallery: Gallery) -> bool:
        return (
            _are_atoms(self.atoms)
            and is_array(self.coefficients, np.float32, len(gallery.keys))
            and is_array(self.entries, np.int32, self.entries.size)
            and bool(((self.entries >= 0) & (self.entries < len(gallery.keys))).all())
        )


def _are_atoms(atoms: Array) -> bool:
    count = atoms.size // DESCRIPTOR_SIZE
    return is_array(atoms, np.float32, count, DESCRIPTOR_SIZE) and bool((abs(atoms) < 1.001).all())
