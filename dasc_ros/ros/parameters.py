"""The node's ROS parameters, declared and checked from one definition."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import Field, dataclass, fields
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from dasc_ros.errors import SettingsError
from dasc_ros.limits import RESOLUTIONS
from dasc_ros.settings.schema import Checked, setting


@dataclass(frozen=True)
class Parameters(Checked):
    model: str = setting("", "The model file that `dasc train` wrote")
    min_score: float = setting(
        -1.0, "Detections that score lower are dropped; below 0, the model's own threshold", within=(-1, 1)
    )
    classes: tuple[str, ...] = setting((), "Only these classes are reported; with none, all are")
    resolution: int = setting(
        0,
        "Larger frames are shrunk to the area of a 4:3 frame of this width; 0 is the model's own limit",
        within=(0, RESOLUTIONS[1]),
    )
    threads: int = setting(0, "Threads that work on a frame; 0 is one a core, at most 8", within=(0, 256))
    max_rate: float = setting(0.0, "Most frames answered in a second; 0 is no limit", within=(0, 1000))
    image_transport: str = setting(
        "raw",
        "`compressed` listens to the image topic plus /compressed; `auto` does if no raw image is published",
        choices=("raw", "compressed", "auto"),
    )
    depth_transport: str = setting(
        "raw",
        "`compressedDepth` listens to the depth topic plus /compressedDepth; `auto` as for the image",
        choices=("raw", "compressedDepth", "auto"),
    )
    depth_tolerance: float = setting(
        0.05, "Most seconds between the stamps of an image and its depth", within=(0, 10)
    )
    image_geometry: str = setting(
        "auto",
        "`raw` images take K and D of camera_info, and `rectified` ones P; `auto` goes by the topic's name",
        choices=("auto", "raw", "rectified"),
    )
    check_frame_ids: bool = setting(True, "Refuse depth and camera_info whose frame_id is not the image's")
    publish_tf: bool = setting(False, "Publish a frame on /tf for each tracked object")
    input_reliability: str = setting(
        "auto",
        "QoS of the inputs; `auto` follows their publishers",
        choices=("auto", "reliable", "best_effort"),
    )
    output_reliability: str = setting(
        "reliable", "QoS of the per-frame outputs", choices=("reliable", "best_effort")
    )
    output_queue: int = setting(10, "QoS history depth of the per-frame outputs", within=(1, 1000))
    autostart: bool = setting(True, "Configure and activate at once; false leaves it to a lifecycle manager")

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", _as_names(self.classes))
        super().__post_init__()
        if 0 < self.resolution < RESOLUTIONS[0]:
            raise SettingsError(f"resolution must be 0, or {RESOLUTIONS[0]} or more, not {self.resolution}")

    def check_classes(self, taught: Sequence[str]) -> None:
        for name in self.classes:
            if name not in taught:
                raise SettingsError(f"classes names {name!r}, but the model has only {', '.join(taught)}")

    @property
    def model_path(self) -> Path:
        if not self.model:
            raise SettingsError("no model was given; set the parameter model:=FILE")
        return Path(self.model).expanduser().resolve()


FIXED_AT_START = ("output_reliability", "output_queue", "autostart")
SECTION = "ros__parameters"  # the key under which a parameter file lists values

_ONE_SLIP = 0.9  # of likeness. max_range and max_rate, both in use, have 0.82


def declare(node: Node) -> Parameters:
    """Declare every parameter on `node`, and return the values that it was started with."""
    names = [declared.name for declared in fields(Parameters)]
    given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    for name in given.keys() - {*names, "use_sim_time", "start_type_description_service"}:
        hint = "".join(f"; did you mean {near!r}?" for near in get_close_matches(name, names, 1, 0.8))
        if get_close_matches(name, names, 1, _ONE_SLIP) and name not in _names_for_every_node():
            raise SettingsError(f"unknown parameter {name!r}{hint}")
        node.get_logger().warning(f"ignoring the unknown parameter {name!r}{hint}")
    parameters = Parameters(**{name: given[name] for name in names if name in given})
    for declared in fields(Parameters):
        value = getattr(parameters, declared.name)
        if isinstance(value, tuple):
            value = list(value) or ""  # to ROS, an empty list has no type
        node.declare_parameter(declared.name, value, _describe(declared), ignore_override=True)
    return parameters


def _as_names(value: Any) -> tuple[str, ...]:
    """From a list, or from text with commas. YAML may have made numbers of some."""
    if isinstance(value, str):
        value = value.split(",")
    elif not isinstance(value, Iterable):
        value = [] if value is None else [value]
    return tuple(name for each in value if (name := str(each).strip()))


def _names_for_every_node() -> Iterator[str]:
    """Those under a wildcard in a parameter file, which may be meant for another node."""
    for option, path in pairwise(sys.argv):
        if option == "--params-file":
            for nodes, section in yaml.safe_load(Path(path).read_bytes()).items():
                yield from section.get(SECTION, ()) if "*" in nodes else ()


def _describe(declared: Field[Any]) -> ParameterDescriptor:
    within, choices = declared.metadata["within"], declared.metadata["choices"]
    descriptor = ParameterDescriptor(
        description=declared.metadata["meaning"],
        additional_constraints=f"one of {', '.join(choices)}" if choices else "",
        read_only=declared.name in FIXED_AT_START,
    )
    if type(declared.default) is float:
        low, high = map(float, within)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        descriptor.dynamic_typing = True  # or ROS would refuse 10 for 10.0
    elif type(declared.default) is tuple:
        descriptor.dynamic_typing = True
    elif within:
        descriptor.integer_range = [IntegerRange(from_value=within[0], to_value=within[1], step=1)]
    return descriptor
