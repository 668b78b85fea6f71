"""Starts the node. `ros2 launch dasc_ros dasc.launch.py --show-args` lists the arguments."""

from dataclasses import fields

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

# `ros2` runs on the system's Python: nothing imported here may need numba or rosbags.
from dasc_ros.ros.parameters import Parameters

TOPICS = {
    "image": "The camera's topic, without /compressed",
    "depth": "Depth registered to the image, without /compressedDepth",
    "camera_info": "The camera's calibration, needed with depth",
}


def start_node(context):
    given = context.launch_configurations
    overrides = {
        declared.name: ParameterValue(LaunchConfiguration(declared.name), value_type=type(declared.default))
        for declared in fields(Parameters)
        if given[declared.name]
    }
    files = [given["params_file"]] if given["params_file"] else []
    node = Node(
        package="dasc_ros",
        executable="dasc_node",
        name=given["name"],
        namespace=given["namespace"] or None,
        parameters=[*files, overrides] if overrides else files,
        remappings=[(topic, given[topic]) for topic in TOPICS],
        output="screen",
    )
    return [node]


def argument(name, default, description):
    return DeclareLaunchArgument(name, default_value=default, description=description)


def generate_launch_description():
    return LaunchDescription(
        [
            *(argument(topic, topic, meaning) for topic, meaning in TOPICS.items()),
            argument("name", "dasc", "The node's name"),
            argument("namespace", "", "The node's namespace, one for each camera"),
            argument("params_file", "", "A file like config/dasc.yaml; arguments given here win over it"),
            *(argument(declared.name, "", declared.metadata["meaning"]) for declared in fields(Parameters)),
            OpaqueFunction(function=start_node),
        ]
    )
