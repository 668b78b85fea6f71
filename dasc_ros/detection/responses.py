"""From a frame's features to their sparse codes (Eq. 4) and each dictionary's response (Eq. 12)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dasc_ros.coding.dictionary import GlobalDictionary, response_shares
from dasc_ros.coding.search import unit_rows
from dasc_ros.features.front_end import main_width
from dasc_ros.features.sift.extraction import SiftFeatures
from dasc_ros.features.sift.pyramid import Pyramid
from dasc_ros.records import Array
from dasc_ros.settings.method import MethodSettings


@dataclass(frozen=True, eq=False)
class CodedFrame:
    """One row for each feature."""

    pyramid: Pyramid
    keypoints: Array
    descriptors: Array  # as they were coded: without the colour part in a grey frame
    codes: sparse.csr_matrix
    shares: Array  # (features, dictionaries): each one's part of the feature's response


class FrameCoder:
    """`dictionaries` are the classes' atoms, and then the background's if the model has one.

    `keys` identify them by what they learned from, so that names and their order change no result.
    """

    def __init__(self, dictionaries: Sequence[Array], keys: Sequence[int], settings: MethodSettings) -> None:
        # To detect, a grey frame is coded against the atoms' SIFT part alone.
        self._colour_width = main_width(settings)
        self._grey_width = main_width(settings, colour=not settings.detect)
        self.widths = sorted({self._colour_width, self._grey_width})
        self.has_atoms = len(dictionaries[0]) > 0
        self._by_width: dict[int, GlobalDictionary] = {}
        for width in self.widths if self.has_atoms else ():
            atoms = [unit_rows(each[:, :width]) for each in dictionaries]
            self._by_width[width] = GlobalDictionary(atoms, settings, keys)

    def code(self, features: SiftFeatures, among: Array | None = None) -> CodedFrame:
        """`among` are the only dictionaries to use."""
        width = self._colour_width if features.pyramid.has_colour else self._grey_width
        descriptors = np.ascontiguousarray(features.descriptors[:, :width])
        if self.has_atoms:
            dictionary = self._by_width[width]
            codes = (
                dictionary.encode(descriptors)
                if among is None
                else dictionary.encode_among(descriptors, among)
            )
            shares = response_shares(dictionary.responses(codes))
        else:
            codes = sparse.csr_matrix((len(descriptors), 0))
            shares = np.zeros((len(descriptors), 1), np.float32)
        return CodedFrame(features.pyramid, features.keypoints, descriptors, codes, shares)
