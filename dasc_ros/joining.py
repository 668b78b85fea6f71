"""The second half of the `deep` preset: patches take up what the corners found, and give the final result."""

from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.detection.labelling import NO_OWNER, FeatureLabels, strongest_responses
from dasc_ros.detection.patches.evidence import CornerFinds, Inspected
from dasc_ros.detection.patches.finder import CodedPatches, PatchFinder
from dasc_ros.detection.patches.looks import MASK_SIDE
from dasc_ros.detection.patches.outlines import fine_outline, rough_outline
from dasc_ros.detection.patches.verdicts import NO_FIND, Verdicts
from dasc_ros.features.patches.pictures import picture_of, without_colour
from dasc_ros.features.patches.weights import PATCH
from dasc_ros.features.sift.colour import has_usable_colour
from dasc_ros.geometry.clipping import clip_polygon
from dasc_ros.model import Model
from dasc_ros.records import NO_CLUSTER, NO_LABEL, Array, Detection, Features, Result

FAINTEST_FIND = 0.003  # the corners' chance from which a find is evidence

_LEAST_CHANCE = 0.3  # of an object, to pass its label on to the features under its mask
_SURE_SHARE = 0.9  # of a patch's response, for a label without an object
_OUTLINE_TOLERANCE = 0.6  # pixels


class Examined(NamedTuple):
    """All that is known of a frame before the verdicts."""

    picture: Array  # as the network sees it
    to_input: Array  # the factors for x and y, from the picture's pixels to the frame's
    coded: CodedPatches
    corners: CornerFinds
    seen: Inspected | None


class Joiner:
    def __init__(self, model: Model) -> None:
        assert model.describer and model.patches
        classes = [each.patches for each in model.taught if each.patches]
        offsets = np.array([each.offset for each in model.taught])
        self._finder = PatchFinder(model.describer, model.patches, classes, offsets, model.settings)
        self._settings = model.settings
        self._owners = {name: at for at, name in enumerate(model.classes)}
        self._names = np.array([*model.classes, None], object)  # NO_OWNER picks the last
        self._numbers = np.array([*model.label_numbers, NO_LABEL], np.uint16)

    def examine(self, image: Array, scale: float, by_corners: Result) -> Examined:
        """`scale` is SIFT's working scale, and `by_corners` holds its finds down to FAINTEST_FIND."""
        picture = picture_of(image, scale)
        knows_colour, has_colour = self._settings.colour_weight > 0, has_usable_colour(cv2.pyrDown(picture))
        if not (knows_colour and has_colour):
            picture = without_colour(picture)
        to_input = np.divide(image.shape[1::-1], picture.shape[1::-1])
        finds = by_corners.detections
        corners = CornerFinds(
            np.array([self._owners[each.label] for each in finds], int),
            np.array([each.score for each in finds]),
            np.reshape([each.box for each in finds], (-1, 4)) / np.tile(to_input, 2),
            are_enough=knows_colour and not has_colour,
        )
        coded = self._finder.code(picture)
        return Examined(picture, to_input, coded, corners, self._finder.inspect(picture, coded, corners))

    def result(self, image: Array, scale: float, by_corners: Result, min_score: float) -> Result:
        """Its features are the corners, in their order, and then the patches."""
        examined = self.examine(image, scale, by_corners)
        _, to_input, coded, corners, seen = examined
        points = np.r_[by_corners.features.xy / to_input, coded.patches.centres * PATCH]
        labels = _labels_by_response(coded, len(by_corners.features))
        detections, best = [], 0.0
        if seen is not None:
            verdicts = self._finder.judge(seen, corners)
            _label_by_objects(labels, points, seen, verdicts)
            best = verdicts.chances.max(initial=0)
            count = np.count_nonzero(verdicts.chances >= min_score)
            detections = [self._detection(examined, verdicts, at, by_corners) for at in range(count)]
        features = Features(
            xy=(points * to_input).astype(np.float32),
            labels=self._names[labels.owners].tolist(),
            label_numbers=self._numbers[labels.owners],
            scores=labels.scores,
            clusters=np.where(labels.clusters < len(detections), labels.clusters, np.int32(NO_CLUSTER)),
        )
        ranking = (
            self._ranking(labels, best) if self._settings.classifier == "response" else by_corners.ranking
        )
        return Result(ranking[0][0] if ranking else None, ranking, features, detections)

    def _detection(self, examined: Examined, verdicts: Verdicts, at: int, by_corners: Result) -> Detection:
        picture, to_input = examined.picture, examined.to_input
        size = np.rint(picture.shape[1::-1] * to_input)
        box = tuple((verdicts.boxes[at] * np.tile(to_input, 2)).clip(0, np.tile(size, 2)).tolist())
        outline = clip_polygon(_outline(examined, verdicts, at) * to_input, box)
        if len(outline) < 3:
            outline = np.take(box, [[0, 1], [2, 1], [2, 3], [0, 3]])
        find = verdicts.finds[at]
        return Detection(
            self._names[verdicts.owners[at]],
            float(verdicts.chances[at]),
            box,
            outline=outline.astype(np.float32),
            sighting=None if find == NO_FIND else by_corners.detections[find].sighting,
        )

    def _ranking(self, labels: FeatureLabels, best_chance: float) -> list[tuple[str, float]]:
        """By the features on objects, and only if one was found."""
        if best_chance < self._settings.min_score:
            return []
        counted = (labels.owners != NO_OWNER) & (labels.clusters != NO_CLUSTER)
        sums = np.bincount(labels.owners[counted], labels.scores[counted] ** 2)
        scores = sums / max(sums.sum(), 1e-9) * best_chance
        return [
            (self._names[at], float(scores[at])) for at in np.argsort(-scores, kind="stable") if scores[at]
        ]


def _outline(examined: Examined, verdicts: Verdicts, at: int) -> Array:
    """A frame may have dozens of faint objects, and those are not worth the time of a fine one."""
    assert examined.seen
    mask, window = examined.seen.masks[verdicts.rows[at]], examined.seen.windows[verdicts.rows[at]]
    is_faint = verdicts.chances[at] < _LEAST_CHANCE
    outline = rough_outline(mask, window) if is_faint else fine_outline(mask, window, examined.picture)
    return cv2.approxPolyDP(outline.astype(np.float32), _OUTLINE_TOLERANCE, True)[:, 0]


def _labels_by_response(coded: CodedPatches, corners: int) -> FeatureLabels:
    """Eq. 13 for the patches where it leaves no doubt. The `corners` that come first get no label yet."""
    strongest = strongest_responses(coded.shares, coded.shares.shape[1] - 1)
    is_sure = (strongest.owners != NO_OWNER) & (strongest.scores > _SURE_SHARE)
    scores = is_sure * strongest.scores / 2  # below a sure object's
    return FeatureLabels(
        owners=np.r_[np.full(corners, NO_OWNER), np.where(is_sure, strongest.owners, NO_OWNER)],
        scores=np.pad(scores, (corners, 0)).astype(np.float32),
        clusters=np.full(corners + len(is_sure), NO_CLUSTER, np.int32),
    )


def _label_by_objects(labels: FeatureLabels, points: Array, seen: Inspected, verdicts: Verdicts) -> None:
    """A feature joins the object with the strongest claim: its chance, times its mask at that point."""
    claims = np.zeros(len(points))
    for cluster, (row, chance) in enumerate(zip(verdicts.rows, verdicts.chances, strict=True)):
        window = seen.windows[row]
        spots = (points - window[:2]) / (window[2:] - window[:2]) * MASK_SIDE
        inside = np.flatnonzero(((spots >= 0) & (spots < MASK_SIDE)).all(axis=1))
        x, y = spots[inside].astype(int).T
        cover = seen.masks[row, y, x]
        is_won = (cover > 0.5) & (chance * cover > claims[inside])
        won = inside[is_won]
        claims[won], labels.clusters[won] = chance * cover[is_won], cluster
        if chance >= _LEAST_CHANCE:
            labels.owners[won], labels.scores[won] = verdicts.owners[cluster], claims[won]
