"""Finds how the object was turned from scan to scan, by its features, its form and its outline.

Scans are placed one by one against those before them, and then all are adjusted together, so that a full
turn closes. A scan that fits nowhere is left out.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from dasc_ros.geometry.rigid import angle_between, inverse, moved, pose_of, rotation_about
from dasc_ros.learning.shapes.links import Link, corners_of, link_between
from dasc_ros.learning.shapes.scans import Lookup, Scan, colours_differ
from dasc_ros.records import Array, Progress, silent
from dasc_ros.threads import map_in_order

Poses = dict[int, Array]  # by the scan's number

_PROBES = 400  # points of a scan that are looked up in the others
_TOLERANCE = 0.015  # of the object's size, beside the depth's noise
_PARTNERS, _FINAL_PARTNERS = 3, 10  # scans from the nearest directions, with which one is compared
_OVERLAPPING = 0.2  # the cosine between two directions of view that share enough
_PLACING, _ADJUSTING = (6, 4, 3, 2, 1.5, 1, 1), (4, 3, 2, 1, 1, 1)  # tolerances, step by step
_NEXT_IN_TIME = 100
_JUMP, _AGAINST_JUMPS = 1.2, 0.4  # radians from one view to the next, and the agreement that it costs
_GUESSED_TURNS = (0.35, -0.35)  # radians between two kept views of a hand-held object
_GRIP = 3.0  # the weight of features and outlines against planes, along which a face may slide
_CONFLICT = 3.0  # against a point that agrees
_LEAST_AGREEMENT, _AMPLE_AGREEMENT = 0.15, 0.75


def register(scans: Sequence[Scan], progress: Progress = silent) -> Poses:
    """The poses of the largest group of scans that fit together, in a frame of no meaning."""
    registration, best = _Registration(scans), dict[int, Array]()
    left = list(range(len(scans)))
    while len(left) > len(best):
        poses = registration.grown_from(left, progress)
        left, best = [at for at in left if at not in poses], max(best, poses, key=len)
    pairs = [(at, other) for at in best for other in registration.partners(at, best, _FINAL_PARTNERS)]
    return registration.adjusted(best, list(best)[1:], pairs, _ADJUSTING)


class _Registration:
    def __init__(self, scans: Sequence[Scan]) -> None:
        self._scans, random = scans, np.random.default_rng(0)
        self._probes = [random.permutation(np.flatnonzero(scan.mask))[:_PROBES] for scan in scans]
        points = [self._probed(at, scan.points) for at, scan in enumerate(scans)]
        self._middles = [each.mean(axis=0) for each in points]
        self._size = float(np.median([4 * np.linalg.norm(each.std(axis=0)) for each in points]))
        self._tolerance = _TOLERANCE * self._size + float(np.median([scan.noise for scan in scans]))
        corners, pairs = list(map_in_order(corners_of, scans)), list(combinations(range(len(scans)), 2))
        self._links: dict[tuple[int, int], Link] = {}
        for at, other in pairs:
            if link := link_between(corners[at], corners[other], self._tolerance):
                self._links[at, other] = link
                self._links[other, at] = Link(link.there, link.here, inverse(link.motion))

    def _probed(self, at: int, values: Array) -> Array:
        return values.reshape(-1, 3)[self._probes[at]]

    def grown_from(self, numbers: Sequence[int], progress: Progress) -> Poses:
        """Starts at the best linked scan, and always goes on with the one that is best tied to the placed."""
        first = max(numbers, key=lambda at: self._tie(at, numbers))
        poses, failed = {first: pose_of(np.eye(3), self._middles[first])}, dict[int, float]()
        for _ in progress(range(len(numbers) - 1), "Registering views", len(numbers) - 1):
            while ties := self._open_ties(numbers, poses, failed):
                at = max(ties, key=ties.__getitem__)
                if (pose := self._placed(at, poses)) is not None:
                    poses[at] = pose
                    break
                failed[at] = ties[at]
        return poses

    def _open_ties(self, numbers: Sequence[int], poses: Poses, failed: dict[int, float]) -> dict[int, float]:
        """A scan that failed is tried again once it is tied far better."""
        ties = {at: self._tie(at, list(poses)) for at in numbers if at not in poses}
        return {at: tie for at, tie in ties.items() if tie > 1.5 * failed.get(at, 0)}

    def _tie(self, at: int, others: Sequence[int]) -> float:
        """Being next in time counts for more than shared features, as two faces may bear the same print."""
        shared = sum(len(self._links[at, other].here) for other in others if (at, other) in self._links)
        gap = min((abs(at - other) for other in others if other != at), default=len(self._scans))
        return (1 + shared) * (_NEXT_IN_TIME / gap**3 if gap <= 2 else bool(shared))

    def _placed(self, at: int, poses: Poses) -> Array | None:
        last = min(poses, key=lambda other: abs(other - at))
        best, most = None, -np.inf
        for guess in self._guesses(at, last, poses):
            trial = poses | {at: guess}
            pairs = [pair for each in self.partners(at, trial) for pair in ((at, each), (each, at))]
            trial = self.adjusted(trial, [at], pairs, _PLACING)
            agreement = np.mean(
                [self._agreement(at, each, trial) for each in self.partners(at, trial)] or [0]
            )
            is_jump = angle_between(trial[at], poses[last]) > _JUMP * abs(at - last)
            merit = agreement - _AGAINST_JUMPS * is_jump
            if agreement > _LEAST_AGREEMENT and merit > most:
                best, most = trial[at], merit + 0.02  # earlier guesses are likelier
            if most > _AMPLE_AGREEMENT:
                break
        return best

    def _guesses(self, at: int, last: int, poses: Poses) -> Iterator[Array]:
        """`last` is the placed scan that is nearest in time."""
        linked = [other for other in poses if (other, at) in self._links]
        linked.sort(key=lambda other: (other != last, -len(self._links[other, at].here)))
        yield from (self._links[other, at].motion @ poses[other] for other in linked[:3])
        if abs(last - at) > 2 or last in linked:
            return
        turns = [
            np.eye(3),
            *(rotation_about(angle * axis) for axis in np.eye(3)[:2] for angle in _GUESSED_TURNS),
        ]
        if (before := 2 * last - at) in poses:
            turns.insert(0, poses[last][:3, :3] @ poses[before][:3, :3].T)
        for turn in turns:
            yield pose_of(turn, self._middles[at] - turn @ self._middles[last]) @ poses[last]

    def partners(self, at: int, poses: Poses, count: int = _PARTNERS) -> list[int]:
        cosines = {other: pose[2, :3] @ poses[at][2, :3] for other, pose in poses.items() if other != at}
        nearest = sorted(cosines, key=lambda other: -cosines[other])[:count]
        return [other for other in nearest if cosines[other] > _OVERLAPPING]

    def _agreement(self, at: int, other: int, poses: Poses) -> float:
        """The share of each scan that the other shows too, less what it contradicts."""
        shares = []
        for source, target in ((at, other), (other, at)):
            scan, motion = self._scans[source], poses[target] @ inverse(poses[source])
            points = moved(self._probed(source, scan.points), motion)
            seen = self._scans[target].at(points)
            beyond = (seen.points[:, 2] - points[:, 2]) / self._tolerance
            is_facing = self._probed(source, scan.normals) @ motion[2, :3] < -0.3
            is_met = is_facing & seen.is_object & (np.abs(beyond) < 1)
            differs = colours_differ(self._probed(source, scan.image), seen.colours)
            conflicts = np.count_nonzero(beyond > 3) + 0.5 * np.count_nonzero(is_met & differs)
            shares.append((is_met.sum() - _CONFLICT * conflicts) / max(np.isfinite(beyond).sum(), 1))
        return float(np.mean(shares))

    def adjusted(
        self, poses: Poses, free: Sequence[int], pairs: Sequence[tuple[int, int]], slacks: Sequence[float]
    ) -> Poses:
        """Gauss-Newton on the `free` poses. Each moves in the object's frame, which is measured in sizes."""
        poses, places = dict(poses), {at: 6 * place for place, at in enumerate(free)}
        for slack in slacks:
            system, wanted = np.eye(6 * len(free)) * 0.05, np.zeros(6 * len(free))
            for at, other in pairs:
                normal, right = self._equations(at, other, poses, slack * self._tolerance)
                ends = [(places[each], sign) for each, sign in ((at, 1), (other, -1)) if each in places]
                for row, sign in ends:
                    wanted[row : row + 6] += sign * right
                    for column, other_sign in ends:
                        system[row : row + 6, column : column + 6] += sign * other_sign * normal
            for at, step in zip(free, np.linalg.solve(system, wanted).reshape(-1, 6), strict=True):
                poses[at] = poses[at] @ inverse(pose_of(rotation_about(step[3:]), step[:3] * self._size))
        return poses

    def _equations(self, at: int, other: int, poses: Poses, tolerance: float) -> tuple[Array, Array]:
        """The normal equations for moving scan `at` onto `other`."""
        scan, target = self._scans[at], self._scans[other]
        motion = poses[other] @ inverse(poses[at])
        points = moved(self._probed(at, scan.points), motion)
        normals, seen = self._probed(at, scan.normals) @ motion[:3, :3].T, target.at(points)
        pulls = [
            _onto_planes(points, normals, seen, tolerance),
            _into_outline(points, seen, target, tolerance),
        ]
        if link := self._links.get((at, other)):
            pulls.append(_onto_features(moved(link.here, motion), link.there, tolerance))
        points, directions, distances, weights = map(np.concatenate, zip(*pulls, strict=True))
        back = inverse(poses[other])
        points, directions = moved(points, back), directions @ back[:3, :3].T
        factors = np.hstack([directions, np.cross(points / self._size, directions)])
        weighted = factors.T * weights
        return weighted @ factors, weighted @ distances / self._size


class _Pulls(NamedTuple):
    """Points in a scan's camera frame, each of which should go some way along a direction."""

    points: Array
    directions: Array
    distances: Array
    weights: Array


def _onto_planes(points: Array, normals: Array, seen: Lookup, tolerance: float) -> _Pulls:
    kept = seen.is_object & ((normals * seen.normals).sum(axis=1) > 0.6)
    gaps, directions = seen.points[kept] - points[kept], seen.normals[kept]
    return _Pulls(points[kept], directions, (gaps * directions).sum(axis=1), _trust(gaps, 2 * tolerance))


def _into_outline(points: Array, seen: Lookup, scan: Scan, tolerance: float) -> _Pulls:
    """Where the scan sees past the object, it cannot be. Nothing else keeps a plain face from sliding."""
    kept = seen.inwards.any(axis=1) & (seen.points[:, 2] - points[:, 2] > tolerance)
    gaps = np.pad(seen.inwards[kept] * points[kept, 2:] / scan.camera.matrix[0, 0], ((0, 0), (0, 1)))
    distances = np.linalg.norm(gaps, axis=1)
    weights = _GRIP * _trust(gaps, 2 * tolerance)
    return _Pulls(points[kept], gaps / distances[:, None], distances, weights)


def _onto_features(here: Array, there: Array, tolerance: float) -> _Pulls:
    weights = _GRIP * _trust(there - here, 2 * tolerance)
    directions = np.tile(np.eye(3), (len(here), 1))
    return _Pulls(here.repeat(3, axis=0), directions, (there - here).ravel(), weights.repeat(3))


def _trust(gaps: Array, reach: float) -> Array:
    """Tukey's weights."""
    return np.maximum(1 - (gaps * gaps).sum(axis=1) / reach**2, 0) ** 2
