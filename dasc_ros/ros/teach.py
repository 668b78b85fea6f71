"""`dasc teach`: learns an object from a live camera, and has the running node take it up."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_srvs.srv import Trigger

from dasc_ros.editing import add_classes, locked
from dasc_ros.errors import DataError, ImageError, ModelError
from dasc_ros.io.encodings import decode_frame
from dasc_ros.lesson import Lesson, Stage, views_folder
from dasc_ros.model import Model
from dasc_ros.records import Array, Progress, silent
from dasc_ros.ros.diagnostics import status_name
from dasc_ros.ros.inputs import Input
from dasc_ros.ros.session import POLL_SECONDS, every, helper_node, resolve, wait_until
from dasc_ros.ros.silence import explain_silence
from dasc_ros.training import train

_PATIENCE_SECONDS = 10.0  # for the node or a frame: on a busy machine, discovery alone takes seconds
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
    topic: str | None = None,
    folder: Path | None = None,
    seconds: float = 10.0,
    replace: bool = False,
    node: str = "dasc",
    ros_args: Sequence[str] = (),
    say: Say,
    progress: Progress = silent,
) -> Edit:
    """Add views of `name` to the file `model`, or start that file. `topic` defaults to the node's camera."""
    folder = folder or model.with_name(f"{model.stem}_views")
    views = views_folder(folder, name)
    if model.exists():
        Model.load(model)  # a damaged file is refused before the user's time is spent
    lesson = Lesson(seconds)
    with helper_node("dasc_teach", ros_args) as helper:
        _watch(lesson, camera_frames(helper, topic or _camera_of(helper, node)), say, progress)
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


def _camera_of(helper: Node, node: str) -> str:
    """The topic that the node reports as its hardware; `image` if no such node runs."""
    wanted = status_name(resolve(helper, node))
    cameras: list[str] = []

    def note(report: DiagnosticArray) -> None:
        cameras.extend(status.hardware_id for status in report.status if status.name == wanted)

    helper.create_subscription(DiagnosticArray, "/diagnostics", note, 10)
    return cameras[0] if wait_until(lambda: cameras, _PATIENCE_SECONDS) else "image"


def camera_frames(helper: Node, topic: str) -> Iterator[Array]:
    newest: deque[Any] = deque(maxlen=1)
    camera = Input(helper, "image", newest.append, topic.removesuffix("/compressed"))
    transport = "compressed" if topic.endswith("/compressed") else "auto"
    every(POLL_SECONDS, helper, lambda: camera.follow(transport))
    while True:
        yield _next_image(helper, camera, newest)


def _next_image(helper: Node, camera: Input, newest: deque[Any]) -> Array:
    deadline, problem = time.monotonic() + _PATIENCE_SECONDS, ""
    while time.monotonic() < deadline:
        if wait_until(lambda: newest, POLL_SECONDS):
            try:
                return decode_frame(newest.pop())
            except ImageError as error:
                problem = f"cannot use the frames on {camera.topic}: {error}"
    raise DataError(problem or explain_silence(helper, camera, "choose another with --topic"))


def _watch(lesson: Lesson, frames: Iterator[Array], say: Say, progress: Progress) -> None:
    told = None
    while lesson.stage not in (Stage.TURNING, Stage.DONE):
        lesson.watch(next(frames), time.monotonic())
        if lesson.stage is not told:
            told = lesson.stage
            say(told.value)
    for step in progress(range(1, _BAR_STEPS + 1), "Watching", _BAR_STEPS):
        while lesson.stage is not Stage.DONE and (lesson.progress * _BAR_STEPS < step or step == _BAR_STEPS):
            lesson.watch(next(frames), time.monotonic())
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
