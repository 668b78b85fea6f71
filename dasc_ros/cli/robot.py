"""The commands that talk to a running ROS 2 system."""

from argparse import Namespace
from importlib.util import find_spec

from dasc_ros.cli.destinations import FOLDER, MODEL, check_outputs
from dasc_ros.cli.terminal import progress, say
from dasc_ros.errors import DascError


def play(options: Namespace) -> None:
    _need_ros("play")
    from dasc_ros.ros.play import play

    check_outputs([options.bag], (options.record, FOLDER))
    playback = play(
        options.bag,
        topic=options.topic,
        rate=options.rate,
        loop=options.loop,
        wait=not options.no_wait,
        record=options.record,
        node=options.node,
        ros_args=options.ros_args,
        say=say,
    )
    answered = "" if playback.answered is None else f"; the node answered {playback.answered}"
    say(f"Played {playback.frames} frames{answered}")


def teach(options: Namespace) -> None:
    _need_ros("teach")
    from dasc_ros.cli.models import print_changes
    from dasc_ros.ros.lesson_camera import Topics
    from dasc_ros.ros.teach import teach

    check_outputs([], (options.model, MODEL), (options.views, FOLDER))
    edit = teach(
        options.name,
        options.model,
        topics=Topics(options.topic, options.depth, options.camera_info),
        folder=options.views,
        seconds=options.seconds,
        replace=options.replace,
        node=options.node,
        ros_args=options.ros_args,
        say=say,
        progress=progress,
    )
    print_changes(edit.before, edit.after, [options.name], options.replace)


def _need_ros(command: str) -> None:
    for package in ("rclpy", "vision_msgs"):
        if not find_spec(package):
            raise DascError(
                f"`dasc {command}` needs ROS 2, but {package} is missing; source ROS's setup.bash"
            )
