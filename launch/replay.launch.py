"""Plays a bag at the live node once it is ready, records its outputs, and ends.

It also takes the arguments of dasc.launch.py. `dasc evaluate` scores the recording.
"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessExit
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

PLAYED = "/dasc_replay/image"  # a topic of its own, so that no live camera mixes in


def replay(context):
    given = context.launch_configurations
    node = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(Path(__file__).with_name("dasc.launch.py"))),
        launch_arguments={"image": PLAYED, "image_transport": "auto"}.items(),
    )
    options = {
        "--topic": given["image"],
        "--rate": given["rate"],
        "--record": given["output"],
        "--node": "/".join(filter(None, [given.get("namespace"), given.get("name", "dasc")])),
    }
    player = Node(
        package="dasc_ros",
        executable="dasc",
        arguments=[
            "play",
            given["bag"],
            *(f"{option}={value}" for option, value in options.items() if value),
        ],
        remappings=[("image", PLAYED)],
        output="screen",
    )
    return [RegisterEventHandler(OnProcessExit(on_exit=end_with_either)), node, player]


def end_with_either(event, context):
    if context.is_shutdown:
        return None
    if event.returncode:
        raise RuntimeError(f"{event.process_name} failed")  # the one way to make `ros2 launch` fail
    return Shutdown(reason="the bag has been played")


def generate_launch_description():
    actions = [
        DeclareLaunchArgument("model", description="The model file that `dasc train` wrote"),
        DeclareLaunchArgument("bag", description="The bag to play"),
        DeclareLaunchArgument("output", description="A new bag for the node's outputs and the frames"),
        DeclareLaunchArgument("image", default_value="", description="The camera, if there are several"),
        DeclareLaunchArgument(
            "rate", default_value="1", description="Playback speed; 0 waits for each frame's answer"
        ),
        OpaqueFunction(function=replay),
    ]
    return LaunchDescription([GroupAction(actions)])
