"""The stages of training that give classes their 3D models."""

from dataclasses import replace

from threadpoolctl import threadpool_limits

from dasc_ros.geometry.tiles import tiles
from dasc_ros.io.mesh_views import DIRECTIONS, mesh_views
from dasc_ros.learning.shapes import LearnedShapes, learn_shapes
from dasc_ros.learning.shapes.fusion import spacing_of
from dasc_ros.model import Model
from dasc_ros.pose.shape import Surface
from dasc_ros.records import Dataset, Progress, Sample

_TILE = 1.6  # spacings of a surface's points, so that the tiles leave no gaps
_LEAST_FRONT = 0.8  # of the area at the back: a closed surface has as much in front


def learn_solids(model: Model, dataset: Dataset, progress: Progress) -> LearnedShapes:
    """A hand shows an object from a few directions only, so its model is rendered from the others too."""
    if not model.settings.detect:
        return LearnedShapes(dataset, {}, set(), {})
    with threadpool_limits(1):  # our own pool keeps the cores busy
        learned = learn_shapes(dataset, model.shapes, progress)
    shown = {name: shape for name, shape in learned.shapes.items() if name not in learned.reframed}
    rendered = [view for name, shape in shown.items() for view in _views_of(shape.surface, name)]
    return learned._replace(dataset=replace(learned.dataset, samples=[*learned.dataset.samples, *rendered]))


def _views_of(surface: Surface, name: str) -> list[Sample]:
    """From wherever the camera would not look in through a side that was never shown."""
    mesh = tiles(surface.points, surface.normals, surface.colours, _TILE * spacing_of(surface.points))
    slants = surface.some(4000).normals @ DIRECTIONS.T
    is_whole = (-slants).clip(0).sum(axis=0) > _LEAST_FRONT * slants.clip(0).sum(axis=0)
    # With its number as its checksum, a view takes the place of the one that an earlier model gave.
    views = enumerate(mesh_views(mesh, name, f"the 3D model of {name}"))
    return [replace(view, checksum=number + 1) for number, view in views if is_whole[number]]


def without_old_frames(model: Model, learned: LearnedShapes) -> Model:
    """Where a class gets a new frame, its known views no longer tell where their features lie."""
    known = [each for each in model.taught if each.name in learned.reframed]
    return model.with_classes(
        [replace(each, views=replace(each.views, reliefs=None)) for each in known if each.views]
    )


def with_shapes(model: Model, learned: LearnedShapes) -> Model:
    taught = model.by_name
    for name, shape in learned.shapes.items():
        taught[name] = replace(taught[name], shape=shape)
    for name in learned.warnings.keys() & taught.keys():
        report = replace(
            taught[name].report, warnings=(*taught[name].report.warnings, learned.warnings[name])
        )
        taught[name] = replace(taught[name], report=report)
    return model.with_classes(list(taught.values()))
