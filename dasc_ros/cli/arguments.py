"""The commands and their options."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from dasc_ros import __version__
from dasc_ros.cli.terminal import complain
from dasc_ros.limits import MESH_UNITS, RESOLUTIONS
from dasc_ros.settings import PRESETS

_DATA = "folders with one subfolder per class, or splits labelled in YOLO, COCO, Pascal VOC or labelme form"
_ROS_ARGS = "Everything from --ros-args on goes to ROS."


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"{message} (see {self.prog} --help)")
        self.exit(2)


def parse(words: Sequence[str]) -> Namespace:
    """The result's `command` is the function to call, in the module `module`."""
    parser = _Parser(
        prog="dasc", description="Teach a robot objects, and find them in images, videos and bags."
    )
    parser.add_argument("--version", action="version", version=f"dasc {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module, summary, declare in _COMMANDS:
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        command.set_defaults(module=module)
        declare(command)
    own = list(words).index("--ros-args") if "--ros-args" in words else len(words)
    return parser.parse_args(words[:own], Namespace(ros_args=words[own:]))


def _number(kind: type, least: float, most: float = math.inf) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not least <= kind(text) <= most:
            bounds = f"from {least} to {most}" if most < math.inf else f"{least} or more"
            raise ArgumentTypeError(f"must be {bounds}, not {text}")
        return kind(text)

    return number


def _model(command: ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL", type=Path, help="a model file")


def _reading(command: ArgumentParser) -> None:
    command.add_argument("--topic", metavar="T", help="the camera, in a bag that has several")
    _threads(command)


def _mesh_unit(command: ArgumentParser) -> None:
    meaning = "the unit of the meshes in class folders (default: metres, if that is plausible)"
    command.add_argument("--mesh-unit", choices=MESH_UNITS, help=meaning)


def _threads(command: ArgumentParser) -> None:
    meaning = "use at most N threads (default: one a core, up to 8)"
    command.add_argument("--threads", metavar="N", type=_number(int, 0, 1024), default=0, help=meaning)


def _min_score(command: ArgumentParser) -> None:
    meaning = "drop detections that score lower (default: the model's min_score)"
    command.add_argument("--min-score", metavar="S", type=_number(float, 0, 1), help=meaning)


def _resolution(command: ArgumentParser) -> None:
    meaning = (
        "shrink frames to the area of a 4:3 one of this width; 640 is quick (default: the model's, 1824)"
    )
    command.add_argument("--resolution", metavar="W", type=_number(int, *RESOLUTIONS), help=meaning)


def _preset(command: ArgumentParser) -> None:
    command.add_argument(
        "--preset", choices=list(PRESETS), help="the settings to start from (default: objects)"
    )


def _train(command: ArgumentParser) -> None:
    add = command.add_argument
    add("data", metavar="DATA", type=Path, nargs="+", help=_DATA)
    add("-o", "--output", metavar="MODEL", type=Path, required=True, help="the model file to write")
    _preset(command)
    add("--config", metavar="FILE", type=Path, help="YAML that changes settings; `dasc settings` lists them")
    add("--set", metavar="NAME=VALUE", action="append", default=[], help="change one setting, after --config")
    add("--seed", metavar="N", type=int, help="the same seed and photos give the same model")
    _mesh_unit(command)
    _outlines(command)
    _reading(command)


def _recognize(command: ArgumentParser) -> None:
    add = command.add_argument
    _model(command)
    add("input", metavar="INPUT", type=Path, help="an image, a folder, a video or a bag")
    add("-o", "--output", metavar="OUT.jsonl", type=Path, help="one line a frame (default: standard output)")
    add("--draw", metavar="FOLDER_OR_VIDEO", type=Path, help="also write the annotated frames")
    add("--bag", metavar="NEW_BAG", type=Path, help="also write the frames and the node's topics as a bag")
    add("--tracks", action="store_true", help="also follow the objects from frame to frame")
    add("--depth", metavar="T", help="the registered depth, in a bag that has several")
    calibration = command.add_mutually_exclusive_group().add_argument
    calibration("--camera-info", metavar="T", help="the calibration, if it is not beside the camera's topic")
    calibration("--camera-file", metavar="YAML", type=Path, help="the calibration, from camera_calibration")
    _min_score(command)
    _resolution(command)
    _reading(command)


def _evaluate(command: ArgumentParser) -> None:
    add = command.add_argument
    add("model", metavar="MODEL", type=Path, help="a model file, or a recording of the node")
    add(
        "input",
        metavar="INPUT",
        type=Path,
        nargs="?",
        help="labelled images, a video or a bag (default: the recording)",
    )
    add(
        "--labels",
        metavar="L",
        help="a label file or folder, a CSV of time spans, a topic, or `none` for no objects",
    )
    add("--against", metavar="OTHER", type=Path, help="a model or recording to compare with")
    add("--report", metavar="report.html", type=Path, help="write a page with curves and the worst mistakes")
    add("--json", metavar="FILE", type=Path, help="write all figures")
    add(
        "--fail-under",
        metavar="[FIGURE=]N",
        action="append",
        default=[],
        help="exit with 3 if it is lower (default: ap50, or accuracy without boxes)",
    )
    add("--fail-over", metavar="FIGURE=N", action="append", default=[], help="exit with 3 if it is higher")
    add("--node", metavar="NAME", help="the node, in a recording that has several")
    _min_score(command)
    _resolution(command)
    _reading(command)


def _add(command: ArgumentParser) -> None:
    _model(command)
    command.add_argument("data", metavar="DATA", type=Path, nargs="+", help=_DATA)
    _replace(command)
    _mesh_unit(command)
    _outlines(command)
    _changed_model(command)
    _reading(command)


def _remove(command: ArgumentParser) -> None:
    _model(command)
    command.add_argument("name", metavar="NAME", help="the class to forget")
    _changed_model(command)


def _outlines(command: ArgumentParser) -> None:
    meaning = "write the outlines that are learned into a new folder, to check or correct them"
    command.add_argument("--outlines", metavar="FOLDER", type=Path, help=meaning)


def _replace(command: ArgumentParser) -> None:
    meaning = "start a known class anew, and forget its old views (default: add to them)"
    command.add_argument("--replace", action="store_true", help=meaning)


def _changed_model(command: ArgumentParser) -> None:
    command.add_argument(
        "-o", "--output", metavar="NEW", type=Path, help="write here, and leave MODEL as it is"
    )


def _export(command: ArgumentParser) -> None:
    add = command.add_argument
    add("input", metavar="INPUT", type=Path, help="a bag or a video")
    add("-o", "--output", metavar="FOLDER", type=Path, required=True, help="a new folder")
    add("--model", metavar="MODEL", type=Path, help="write its detections as draft YOLO labels")
    add("--every", metavar="N", type=_number(int, 1, 10**9), default=1, help="take every Nth frame")
    _reading(command)


def _teach(command: ArgumentParser) -> None:
    add = command.add_argument
    command.epilog = _ROS_ARGS
    add("name", metavar="NAME", help="what to call the object")
    add("--model", metavar="MODEL", type=Path, required=True, help="the model file to change or create")
    add("--topic", metavar="T", help="the camera (default: that of the running node, or else `image`)")
    add("--depth", metavar="T", help="its registered depth, for a 3D model (default: likewise, or `depth`)")
    add("--camera-info", metavar="T", help="its calibration (default: likewise, or beside the camera)")
    add("--views", metavar="FOLDER", type=Path, help="where the views are kept (default: beside MODEL)")
    add(
        "--seconds", metavar="S", type=_number(float, 1, 3600), default=10.0, help="how long to watch it turn"
    )
    add("--node", metavar="NAME", default="dasc", help="the node that is to reload the model")
    _replace(command)
    _threads(command)


def _play(command: ArgumentParser) -> None:
    add = command.add_argument
    command.epilog = _ROS_ARGS
    add("bag", metavar="BAG", type=Path, help="a ROS 1 or ROS 2 bag")
    add("--topic", metavar="T", help="play this camera only")
    add("--rate", metavar="R", type=_number(float, 0), default=1.0, help="the speed; 0 waits for each answer")
    add("--loop", action="store_true", help="play until interrupted")
    add("--no-wait", action="store_true", help="start without waiting for a subscriber")
    add("--record", metavar="NEW_BAG", type=Path, help="record the frames with the node's answers")
    add("--node", metavar="NAME", default="dasc", help="the node whose answers count")


_COMMANDS = (
    ("train", "models", "learn a model from photos, videos or bags", _train),
    ("recognize", "recognition", "find the objects in every frame", _recognize),
    ("evaluate", "evaluation", "score a model, or a recording of the node, against labels", _evaluate),
    ("inspect", "models", "show a model's classes, warnings and settings", _model),
    ("add", "models", "teach a model more classes or views, without its old photos", _add),
    ("remove", "models", "make a model forget a class", _remove),
    ("export", "evaluation", "write a bag's frames for a labelling tool", _export),
    ("settings", "configuration", "list all settings with their meanings, as a file for --config", _preset),
    ("teach", "robot", "learn an object that is shown to the camera (needs ROS 2)", _teach),
    ("play", "robot", "publish a bag's frames to the node (needs ROS 2)", _play),
)
