"""Joining the ROS graph, running callbacks, and leaving again."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from dasc_ros.errors import SettingsError
from dasc_ros.ros.transport import room_for_frames
from dasc_ros.ros.worker import describe

POLL_SECONDS = 0.1


@contextmanager
def ros_context(arguments: Sequence[str]) -> Iterator[None]:
    """rclpy without its signal handlers, which pull the context from under running threads."""
    no_log_file = [] if _can_write_logs() else ["--ros-args", "--disable-external-lib-logs", "--"]
    try:
        rclpy.init(args=[*no_log_file, *arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise SettingsError(f"cannot start ROS: {' '.join(str(error).split())}") from error
    try:
        yield
    finally:
        rclpy.shutdown()


def _can_write_logs() -> bool:
    """ROS refuses to start where it cannot, as with a read-only home folder."""
    home = os.environ.get("ROS_HOME") or "~/.ros"
    try:
        folder = Path(os.environ.get("ROS_LOG_DIR") or f"{home}/log").expanduser()
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return False
    return os.access(folder, os.W_OK)


def resolve(node: Node, topic: str) -> str:
    try:
        return node.resolve_topic_name(topic)
    except RuntimeError as error:
        raise SettingsError(f"{topic!r} is not a valid ROS name") from error


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.002)
    return True


def every(seconds: float, node: Node, callback: Callable[[], None]) -> Timer:
    """A timer that also runs under simulated time with no /clock."""
    return node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def spin(node: Node, stop: threading.Event) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    every(POLL_SECONDS, node, lambda: None)  # wakes the loop, for less than a time-out on each turn
    while not stop.is_set():
        try:
            executor.spin_once()
        except Exception as error:  # rclpy raises here when asked for an impossible transition
            node.get_logger().error(describe(error), throttle_duration_sec=5.0)
    executor.shutdown()


@contextmanager
def spinning(node: Node) -> Iterator[Node]:
    """Runs the node's callbacks in the background, and destroys it at the end."""
    stop = threading.Event()
    thread = threading.Thread(target=spin, args=(node, stop), daemon=True)
    thread.start()
    try:
        yield node
    finally:
        stop.set()
        thread.join()
        node.destroy_node()


@contextmanager
def helper_node(name: str, arguments: Sequence[str]) -> Iterator[Node]:
    """A node for the length of one command. Like any ROS program, that stops on SIGINT and SIGTERM."""
    for number in (signal.SIGINT, signal.SIGTERM):  # a script's background job starts with SIGINT ignored
        signal.signal(number, signal.default_int_handler)
    with room_for_frames(), ros_context(arguments), spinning(Node(f"{name}_{os.getpid()}")) as node:
        yield node
