"""Where each detection is in space, from the depth inside its outline."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dasc_ros.geometry.cameras import Intrinsics, Size, check_depth
from dasc_ros.geometry.depth_windows import STEEPEST, DepthWindow, core_of
from dasc_ros.geometry.oriented_boxes import fit_box
from dasc_ros.geometry.planes import Plane, depth_noise, largest_plane
from dasc_ros.geometry.rigid import inverse, moved
from dasc_ros.records import Array, OrientedBox, Result

_LEAST_MEASURED = 0.1  # of an object's core, and of its features
_LEAST_SUPPORT = 0.15  # of the depths around an object
_FLAT = 0.7  # of an object's points lie on one plane
_FEWEST_POINTS = 12


@dataclass(frozen=True)
class Position3D:
    """An object in the camera's optical frame, in metres."""

    centre: tuple[float, float, float]  # on its visible surface, near the middle
    box: OrientedBox = field(compare=False)
    points: Array = field(compare=False, repr=False)  # (N, 3): samples of what was measured of it

    @property
    def size(self) -> tuple[float, ...]:
        """The sides of `box`."""
        return tuple(self.box.size.tolist())


def locate(
    result: Result,
    depth: Array,
    intrinsics: Intrinsics | ArrayLike,
    image_size: Size,
    *,
    also_posed: bool = True,
) -> list[Position3D | None]:
    """One position for each detection, or None where too little of it has depth.

    `depth` is in metres, registered to the image at any resolution. Holes are 0, NaN or infinite.
    Without `also_posed`, a detection that has a pose gets None too, which saves the work.
    """
    check_depth(depth, image_size)
    camera, features = Intrinsics.for_image(intrinsics, image_size), result.features
    return [
        _locate_one(
            DepthWindow(detection, depth, camera, image_size), features.xy[features.clusters == index]
        )
        if also_posed or detection.pose is None
        else None
        for index, detection in enumerate(result.detections)
    ]


def with_boxes(result: Result, depth: Array, camera: Intrinsics | ArrayLike, image_size: Size) -> Result:
    """Gives a `box3d` from depth to the detections that have no pose, and so none from their model."""
    positions = locate(result, depth, camera, image_size, also_posed=False)
    detections = [
        replace(detection, box3d=position.box) if position else detection
        for detection, position in zip(result.detections, positions, strict=True)
    ]
    return replace(result, detections=detections)


def _locate_one(window: DepthWindow, features: Array) -> Position3D | None:
    supports, is_free = _supports(window), window.is_measured.copy()
    for plane in supports:
        is_free &= plane.heights(window.points) > depth_noise(window.depths)
    counts = window.counts_at(features) * window.is_clear_of_outline
    is_object = _own_surfaces(window, is_free & window.is_inside, counts)
    is_shown = all(each[is_object].sum() >= _LEAST_MEASURED * each.sum() for each in (window.is_core, counts))
    if not is_shown or is_object.sum() < _FEWEST_POINTS:
        return None
    surface = np.where(is_object[..., None], window.points, np.nan)
    face = largest_plane(window.points[is_object])
    if face and face.holds(window.points[is_object]).mean() > _FLAT:
        is_object = is_object | _sides_behind(window, is_object, is_free)
        is_face = _whole_face(window, is_object, face)
        surface[is_object] = window.points[is_object]
        surface[is_face] = face.met_by(window.rays[is_face])
    is_surface = np.isfinite(surface[..., 2])
    centre = surface[_firm_middle(window, is_surface)]
    box = fit_box(surface[is_surface], supports)
    return Position3D(tuple(centre.tolist()), box, window.points[is_object])


def _supports(window: DepthWindow) -> list[Plane]:
    """The table, a wall, a shelf's side: the large planes around the object that it stands out from.

    It does not stand out from the table if it is a card, nor from the fronts of its neighbours in a row.
    """
    around = window.points[window.is_measured & ~window.is_inside]
    core = window.points[window.is_core]
    least, supports = _LEAST_SUPPORT * len(around), []
    while (plane := largest_plane(around)) and (is_held := plane.holds(around)).sum() > least:
        heights = plane.heights(core) / depth_noise(core[:, 2])
        stands_out = (heights > 1) | np.isnan(heights)  # glass does so as a hole
        if stands_out.sum() > 0.3 * len(core) and (heights < -1).sum() < 0.1 * len(core):
            supports.append(plane)
        around = around[~is_held]
    return supports


def _own_surfaces(window: DepthWindow, is_free: Array, features: Array) -> Array:
    """The surface with most of the core and the features, and the others that belong with it."""
    surfaces = window.surfaces(is_free)

    def sums(weights: Array) -> Array:
        return np.bincount(surfaces[is_free], weights[is_free], surfaces.max() + 1)

    def shares(weights: Array) -> Array:
        return sums(weights) / max(weights[is_free].sum(), 1)

    of_core, of_features = shares(window.is_core), shares(features)
    main = (of_core + of_features).argmax()
    is_main = is_free & (surfaces == main)
    if not is_main.any():
        return is_main
    # Holes and occluders cut an object apart. Its other parts are no further off than it is large.
    reach = 0.5 * window.angle * np.ptp(np.argwhere(window.is_inside), axis=0).max()
    nearest, farthest = np.quantile(window.depths[is_main], (0.02, 0.98))
    is_near = (window.depths > nearest * (1 - reach)) & (window.depths < farthest * (1 + reach))
    belongs = of_features > np.maximum(0.3 * shares(is_free), 0.05)
    if face := largest_plane(window.points[is_main]):
        is_level = sums(face.holds(window.points)) > 0.6 * sums(is_free)
        belongs |= is_level & (of_core > 0.01)  # any sliver along the outline may be so by chance
    return is_main | (is_free & is_near & belongs[surfaces])


def _whole_face(window: DepthWindow, is_object: Array, face: Plane) -> Array:
    """A flat face's samples. It goes on behind what covers it, and through large holes."""
    heights = face.heights(window.points) / depth_noise(window.depths)
    is_seen = is_object & (
        np.abs(heights) < 1.5
    )  # with the tail of the noise, or that would be its thickness
    is_covered = window.is_core & (heights > 1) & ~is_object
    is_hole = ~window.is_measured & window.is_clear_of_outline
    count, holes = cv2.connectedComponents(is_hole.view(np.uint8))
    # A small hole along the outline is as likely the background's.
    core_areas = np.bincount(holes[window.is_core].astype(int), minlength=count)
    is_large = core_areas > 0.1 * window.is_core.sum()
    hull = np.zeros(is_object.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(is_seen.view(np.uint8))), (1,))
    is_gap = is_covered | (is_hole & ((hull > 0) | is_large[holes]))
    is_ahead = window.rays @ face.normal < -1 / STEEPEST
    return is_seen | (is_gap & is_ahead)


def _sides_behind(window: DepthWindow, is_object: Array, is_free: Array) -> Array:
    """An outline may hold only the printed face. These are the sides that join it over convex edges.

    They lie right behind it. Where one thing rests or leans on another, the two meet in a hollow.
    """
    is_free = is_free & ~window.hollows()
    surfaces = window.surfaces(is_free)
    own = surfaces[is_object & is_free & window.is_core]
    is_joined = np.isin(surfaces, own) & ~window.is_inside
    if not is_joined.any():
        return is_joined
    front = fit_box(window.points[is_object])
    reach = 0.7 * front.size + depth_noise(front.pose[2, 3])
    reach[front.size.argmin()] = front.size.max()
    is_within = np.zeros_like(is_joined)
    is_within[is_joined] = (np.abs(moved(window.points[is_joined], inverse(front.pose))) < reach).all(axis=1)
    return is_within & (is_within.sum() > 0.9 * is_joined.sum())


def _firm_middle(window: DepthWindow, is_surface: Array) -> tuple[int, int]:
    """The sample nearest to the detection's middle that, even on a bent object, is neither air nor edge."""
    distances = np.linalg.norm(window.pixels - window.middle, axis=2)
    distances[~core_of(is_surface)] = np.inf
    return divmod(int(distances.argmin()), distances.shape[1])
