"""`dasc teach`: learns an object from a live camera, and has the running node take it up."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rclpy.node import Node
from std_srvs.srv import Trigger

from dasc_ros.editing import add_classes, locked
from dasc_ros.errors import DataError, ModelError
from dasc_ros.lesson import Lesson, Stage, views_folder
from dasc_ros.model import Model
from dasc_ros.records import Progress, silent
from dasc_ros.ros.lesson_camera import Shot, Topics, shots
from dasc_ros.ros.session import helper_node, resolve, wait_until
from dasc_ros.training import train

_DEPTH_SECONDS = 5.0  # for the depth and the calibration to follow the first frame
_SERVICE_SECONDS = 3.0
_RELOAD_SECONDS = 120.0  # a model with other settings may need kernels compiled
_BAR_STEPS = 100

Say = Callable[[str], None]


class Edit(NamedTuple):
    before: Model | None
    after: Model


def teach(
    name: str,
    model: Path,
    *,
    topics: Topics,
    folder: Path | None = None,
    seconds: float = 10.0,
    replace: bool = False,
    node: str = "dasc",
    ros_args: Sequence[str] = (),
    say: Say,
    progress: Progress = silent,
) -> Edit:
    """Add views of `name` to the file `model`, or start that file. `topics` default to the node's."""
    folder = folder or model.with_name(f"{model.stem}_views")
    views = views_folder(folder, name)
    if model.exists():
        Model.load(model)  # a damaged file is refused before the user's time is spent
    lesson = Lesson(seconds)
    with helper_node("dasc_teach", ros_args) as helper:
        frames = shots(helper, topics, node)
        _await_depth(frames, topics.depth is not None, say)
        _watch(lesson, frames, say, progress)
        data = lesson.save(folder, name)
        say(f"Saved {lesson.view_count} views in {views}")
        with locked(model, lambda: say(f"Waiting for another command that changes {model}")):
            before = Model.load(model) if model.exists() else None
            if before is None:
                after = train(data, progress=progress)
            else:
                after = add_classes(before, data, progress, replace=replace)
            after.save(model)
        say(_reload(helper, node, model))
    return Edit(before, after)


def _await_depth(frames: Iterator[Shot], is_required: bool, say: Say) -> None:
    """Settles whether there will be a 3D model, before the user's time is spent."""
    shot = next(frames)
    deadline = time.monotonic() + _DEPTH_SECONDS
    while shot.problem and time.monotonic() < deadline:
        shot = next(frames)
    if shot.problem and is_required:
        raise DataError(f"cannot use the depth: {shot.problem}")
    if shot.problem:
        say(f"The depth is of no use, so there will be no 3D model: {shot.problem}")
    elif shot.depth is not None:
        say("The camera gives depth, so the views will also make a 3D model.")


def _watch(lesson: Lesson, frames: Iterator[Shot], say: Say, progress: Progress) -> None:
    def watch_one() -> None:
        shot = next(frames)
        lesson.watch(shot.image, time.monotonic(), shot.camera, shot.depth)

    told = None
    while lesson.stage not in (Stage.TURNING, Stage.DONE):
        watch_one()
        if lesson.stage is not told:
            told = lesson.stage
            say(told.value)
    for step in progress(range(1, _BAR_STEPS + 1), "Watching", _BAR_STEPS):
        while lesson.stage is not Stage.DONE and (lesson.progress * _BAR_STEPS < step or step == _BAR_STEPS):
            watch_one()
    say(lesson.stage.value)


def _reload(helper: Node, node: str, model: Path) -> str:
    client = helper.create_client(Trigger, resolve(helper, f"{node}/reload"))
    if not client.wait_for_service(_SERVICE_SECONDS):
        return f"Saved {model}. No node offers {client.srv_name}, so none was told"
    call = client.call_async(Trigger.Request())
    if not wait_until(call.done, _RELOAD_SECONDS):
        raise ModelError(f"{model} is saved, but {client.srv_name} does not answer")
    reply = call.result()
    if not reply.success:
        raise ModelError(f"{model} is saved, but the node did not reload: {reply.message}")
    if str(model.resolve()) not in reply.message:
        return f"Saved {model}, but the node reads another file: it is {reply.message}"
    return f"The node is now {reply.message}"
