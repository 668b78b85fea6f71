"""Tells how the node is doing: on /diagnostics, and in the log when something is wrong."""

import time
from dataclasses import dataclass, field
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

_NEWS_SECONDS = 3.0  # least time between two warnings about one part
_REMINDER_SECONDS = 60.0  # the same, if they say the same


@dataclass(frozen=True)
class Health:
    problems: dict[str, str]  # a sentence for each part of the node that has one
    state: str = ""  # shown when there is no problem
    failing: bool = False  # no frame is being answered
    values: dict[str, Any] = field(default_factory=dict)


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged: dict[str, tuple[str, float]] = {}

    def report(self, health: Health) -> None:
        for part, problem in health.problems.items():
            self._warn(part, problem)
        trouble = DiagnosticStatus.ERROR if health.failing else DiagnosticStatus.WARN
        status = DiagnosticStatus(
            level=trouble if health.problems else DiagnosticStatus.OK,
            name=status_name(self._node.get_fully_qualified_name()),
            message=" | ".join(health.problems.values()) or health.state,
            hardware_id=self._node.resolve_topic_name("image"),
            values=[KeyValue(key=key, value=_as_text(value)) for key, value in health.values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _warn(self, part: str, problem: str) -> None:
        last_problem, last_time = self._logged.get(part, ("", -_REMINDER_SECONDS))
        now = time.monotonic()
        if now - last_time >= (_REMINDER_SECONDS if problem == last_problem else _NEWS_SECONDS):
            self._logged[part] = (problem, now)
            self._node.get_logger().warning(problem)


def status_name(node_name: str) -> str:
    return f"{node_name.lstrip('/')}: recognition"


def _as_text(value: Any) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)
