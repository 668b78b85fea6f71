"""Starts the node. `ros2 launch dasc_ros dasc.launch.py --show-args` lists the arguments."""

import json
from dataclasses import fields
from pathlib import Path
from tempfile import NamedTemporaryFile

import yaml
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

# `ros2` runs on the system's Python: nothing imported here may need numba or rosbags.
from dasc_ros.ros.parameters import SECTION, Parameters

TOPICS = {
    "image": "The camera's topic, without /compressed",
    "depth": "Depth registered to the image, without /compressedDepth",
    "camera_info": "The camera's calibration, needed for 3D",
}


def start_node(context):
    given = context.launch_configurations
    files = [Path(given["params_file"]).expanduser()] if given["params_file"] else []
    sections = yaml.safe_load(files[0].read_bytes()) if files else {}
    overrides = {
        declared.name: typed_value(declared, context)
        for declared in fields(Parameters)
        if given[declared.name]
    }
    if overrides:
        files.append(write_parameters(in_every_section({"/**": {SECTION: {}}, **sections}, overrides)))
    node = Node(
        package="dasc_ros",
        executable="dasc_node",
        name=given["name"],
        namespace=given["namespace"] or None,
        parameters=files,
        remappings=[(topic, given[topic]) for topic in TOPICS],
        output="screen",
    )
    return [node]


def typed_value(declared, context):
    text = context.launch_configurations[declared.name]
    if isinstance(declared.default, str):
        return text
    if isinstance(declared.default, tuple):
        return yaml.load(text, yaml.BaseLoader) or ""  # this loader leaves every item as text
    return ParameterValue(LaunchConfiguration(declared.name), value_type=type(declared.default)).evaluate(
        context
    )


def in_every_section(sections, overrides):
    """A later file wins only within a section, such as `/**` or the name of the node."""
    return {
        name: overrides if name == SECTION else in_every_section(inner, overrides)
        for name, inner in sections.items()
    }


def write_parameters(sections):
    """As JSON, which is YAML with all text quoted. ROS would take a bare 1e3 for a number."""
    with NamedTemporaryFile("w", encoding="utf-8", prefix="launch_params_", delete=False) as file:
        json.dump(sections, file, ensure_ascii=False)
    return file.name


def argument(name, default, description):
    return DeclareLaunchArgument(name, default_value=default, description=description)


def generate_launch_description():
    actions = [
        *(argument(topic, topic, meaning) for topic, meaning in TOPICS.items()),
        argument("name", "dasc", "The node's name"),
        argument("namespace", "", "The node's namespace, one for each camera"),
        argument("params_file", "", "A file like config/dasc.yaml; arguments given here win over it"),
        *(argument(declared.name, "", declared.metadata["meaning"]) for declared in fields(Parameters)),
        OpaqueFunction(function=start_node),
    ]
    # The group keeps our defaults from launch files that are included later, and have the same arguments.
    return LaunchDescription([GroupAction(actions)])
