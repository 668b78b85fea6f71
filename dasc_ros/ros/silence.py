"""Finds out from the ROS graph why nothing arrives on an input."""

from rclpy.node import Node

from dasc_ros.ros.inputs import IMAGE_TYPES, Input, is_best_effort
from dasc_ros.ros.transport import remedy_for_loss


def explain_silence(node: Node, source: Input, remedy: str = "") -> str:
    """`remedy` tells how to choose another topic, if not by remapping."""
    cause = _cause(source, remedy or f"remap with {source.role}:=TOPIC")
    return f"nothing arrives on {source.topic}: {cause}. {list_image_topics(node)}"


def explain_loss(source: Input) -> str:
    return f"DDS loses frames on {source.topic}: {remedy_for_loss()}"


def list_image_topics(node: Node) -> str:
    topics = [
        topic
        for topic, types in sorted(node.get_topic_names_and_types())
        if IMAGE_TYPES & set(types) and node.count_publishers(topic)
    ]
    cameras = [topic for topic in topics if topic != node.resolve_topic_name("~/annotated")]
    return f"Image topics: {', '.join(cameras) or 'none (does the camera run, with this ROS_DOMAIN_ID?)'}"


def _cause(source: Input, remedy: str) -> str:
    publishers = source.publishers()
    if not publishers:
        if transport := source.offered_transport():
            only = source.topic_for(transport)
            return f"the camera publishes only {only}; set {source.role}_transport:={transport}"
        return f"it has no publisher; {remedy}"
    types = sorted({publisher.topic_type for publisher in publishers})
    if f"sensor_msgs/msg/{source.kind.__name__}" not in types:
        wrong = f"it carries {', '.join(types)}, not {source.kind.__name__}"
        base, _, transport = source.topic.rpartition("/")
        if transport in ("compressed", "compressedDepth"):
            return f"{wrong}; use {source.role}:={base} with {source.role}_transport:={transport}"
        return wrong
    if source.reliable and any(is_best_effort(publisher.qos_profile) for publisher in publishers):
        return "QoS mismatch, as its publisher is best effort; set input_reliability:=auto"
    if not source.reliable:
        return f"its publisher is quiet, or best-effort QoS loses the large frames; {remedy_for_loss()}"
    return "its publisher is connected but sends nothing"
