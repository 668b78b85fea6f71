"""The patches' way from a picture to its objects, one call a stage."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.coding.dictionary import GlobalDictionary, response_shares
from dasc_ros.detection.patches.evidence import CornerFinds, Inspected
from dasc_ros.detection.patches.gallery import appearances, keys_of, kinship
from dasc_ros.detection.patches.knowledge import ClassPatches, SharedPatches
from dasc_ros.detection.patches.looks import MASK_SIDE, Looks, look_at, masks_of
from dasc_ros.detection.patches.outlines import outlined_boxes
from dasc_ros.detection.patches.proposals import Proposals, propose, vote_for_boxes
from dasc_ros.detection.patches.verdicts import Verdicts, drawn_to_corners, reach_verdicts
from dasc_ros.features.patches.describer import PatchDescriber
from dasc_ros.features.patches.pictures import frames_in
from dasc_ros.features.patches.quadtree import Patches
from dasc_ros.features.patches.runtime import product
from dasc_ros.features.patches.weights import PATCH
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Array
from dasc_ros.settings.method import MethodSettings

_WEAKEST_PROPOSAL = 0.02  # each costs a close look, and weaker ones are hardly ever right
_WEAKEST_FIND = 0.1  # the same for the corners
_SAME_LOOK = 0.65  # boxes that overlap so much share a look
_SECOND_LOOKS = 0.25  # of the first ones, at most
_PROMISING = 0.2  # the gallery's answer from which a candidate may get one
_STEADY = 0.8  # a box that overlaps its better one so much needs none
_LEAST_APPEAL = 0.05  # of a patch that only the background's dictionary responds to
_LAMBDA = 0.3
_RICH_PRINT = 25.0  # the mean step between neighbouring points of a thumbnail, in grey levels
_LEGIBLE = 120.0  # pixels: in a smaller object, corners have less to match


class CodedPatches(NamedTuple):
    patches: Patches
    shares: Array  # (patches, classes + 1): each dictionary's part of the response; the background's is last


def coding_settings(settings: MethodSettings) -> MethodSettings:
    """Patch descriptors are longer than SIFT's, so each atom explains less of them."""
    return replace(settings, lam=_LAMBDA)


class PatchFinder:
    """Keeps no state between pictures, and may be shared between threads."""

    def __init__(
        self,
        describer: PatchDescriber,
        shared: SharedPatches,
        classes: Sequence[ClassPatches],
        offsets: Array,
        settings: MethodSettings,
    ) -> None:
        self._describer, self._shared, self._offsets, self._settings = describer, shared, offsets, settings
        atoms = [*(each.atoms for each in classes), shared.background_atoms]
        self._dictionary = GlobalDictionary(atoms, coding_settings(settings))
        self._keys = shared.gallery.keys.astype(np.float32)
        self._coefficients = np.stack([each.coefficients for each in classes], axis=1)
        self._entries = [each.entries for each in classes]

    def code(self, picture: Array) -> CodedPatches:
        """Sparse codes (Eq. 4) and class responses (Eq. 12), as for the corners."""
        patches = self._describer.patches_of(picture, self._settings.max_patches)
        codes = self._dictionary.encode(self._shared.evening(patches.features))
        return CodedPatches(patches, response_shares(self._dictionary.responses(codes)))

    def inspect(self, picture: Array, coded: CodedPatches, corners: CornerFinds) -> Inspected | None:
        """None if nothing deserves a close look."""
        frames = frames_in(picture)
        boxes, strengths = self._candidates(coded, corners, frames)
        if not len(boxes):
            return None
        seen = self._inspected(picture, coded, Proposals(boxes, strengths))
        better = drawn_to_corners(seen.outlined, corners)
        rows = _worth_another_look(seen, better)[: round(_SECOND_LOOKS * self._settings.close_looks * frames)]
        if len(rows):
            again = self._inspected(picture, coded, Proposals(better[rows], strengths[rows]))
            for first, second in zip(seen, again, strict=True):
                first[rows] = second
        return seen

    def judge(self, seen: Inspected, corners: CornerFinds) -> Verdicts:
        return reach_verdicts(seen, corners, self._shared.weights, self._offsets)

    def _inspected(self, picture: Array, coded: CodedPatches, candidates: Proposals) -> Inspected:
        boxes, strengths = candidates
        looks = look_at(self._describer, picture, boxes)
        masks = masks_of(self._shared.outliner, looks, self._describer.projection)
        kin = kinship(keys_of(appearances(looks, masks), self._shared.gallery.projection), self._keys)
        return Inspected(
            proposed=boxes,
            strengths=strengths,
            windows=looks.windows,
            masks=masks,
            outlined=outlined_boxes(masks, looks.windows).clip(0, picture.shape[1::-1] * 2),
            detail=_detail(looks, masks),
            responses=responses_under(masks, looks.windows, coded)[:, :-1],
            regressed=product(kin, self._coefficients),
            nearest=np.stack([kin[:, own].max(axis=1, initial=0) for own in self._entries], axis=1),
        )

    def _candidates(self, coded: CodedPatches, corners: CornerFinds, frames: float) -> Proposals:
        """The patches' proposals, and those of the corners' finds that no proposal stands for."""
        most = round(self._settings.close_looks * frames)
        votes = vote_for_boxes(self._shared.proposer, coded.patches, frames)
        appeal = np.sqrt(np.maximum(coded.shares[votes.patches, :-1].sum(axis=1), _LEAST_APPEAL))
        proposed = propose(votes, most, appeal)
        boxes = proposed.boxes[proposed.strengths >= _WEAKEST_PROPOSAL]
        strengths, urgency = list(proposed.strengths[: len(boxes)]), list(proposed.strengths[: len(boxes)])
        for box, chance in zip(corners.boxes, corners.chances, strict=True):
            overlap = overlaps(box, boxes)[0]
            if overlap.max(initial=0) >= _SAME_LOOK:
                urgency[overlap.argmax()] += chance
            elif chance >= _WEAKEST_FIND:
                boxes = np.vstack([boxes, box])
                strengths.append(0.0)
                urgency.append(chance)
        chosen = np.argsort(np.negative(urgency), kind="stable")[:most]
        return Proposals(boxes[chosen], np.array(strengths)[chosen])


def _worth_another_look(seen: Inspected, better: Array) -> Array:
    """The promising candidates whose first look was askew, or cut the object off. The best come first."""
    promise = seen.regressed.max(axis=1)
    rows = np.flatnonzero((promise > _PROMISING) & (np.diag(overlaps(seen.proposed, better)) < _STEADY))
    return rows[np.argsort(-promise[rows], kind="stable")]


def responses_under(masks: Array, windows: Array, coded: CodedPatches) -> Array:
    """(masks, dictionaries): the mean shares of the frame's patches under each mask."""
    cells, count = coded.patches.cells, len(coded.shares)
    steps = (np.arange(MASK_SIDE) + 0.5)[:, None] / MASK_SIDE
    points = (windows[:, None, :2] + steps * (windows[:, 2:] - windows[:, :2])[:, None]) / PATCH
    x, y = points.clip(0, np.subtract(cells.shape[::-1], 1)).astype(int).transpose(2, 0, 1)
    under = cells[y[:, :, None], x[:, None]] + count * np.arange(len(masks))[:, None, None]
    cover = np.bincount(under.ravel(), np.square(masks).ravel() + 1e-4, count * len(masks)).reshape(-1, count)
    return product((cover / cover.sum(axis=1, keepdims=True)).astype(np.float32), coded.shares)


def _detail(looks: Looks, masks: Array) -> Array:
    square = np.ones((3, 3), np.uint8)
    inner = np.stack([cv2.erode(mask, square) for mask in masks]) ** 2
    steps = np.stack([cv2.morphologyEx(each, cv2.MORPH_GRADIENT, square) for each in looks.thumbnails]) / 3
    richness = (steps.mean(axis=3) * inner).sum(axis=(1, 2)) / (inner.sum(axis=(1, 2)) + 1) / _RICH_PRINT
    sizes = np.sqrt(abs(looks.boxes[:, 2:] - looks.boxes[:, :2]).prod(axis=1))
    return np.minimum(richness, 1) * np.minimum(sizes / _LEGIBLE, 1)
