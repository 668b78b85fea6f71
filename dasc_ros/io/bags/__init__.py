"""ROS 1 and ROS 2 bags, read and written with no ROS installed."""

from dasc_ros.io.bags.reader import Bag, Record, Topic
from dasc_ros.io.bags.types import MESSAGES
from dasc_ros.io.bags.writer import BagWriter, writing_bag

__all__ = ["MESSAGES", "Bag", "BagWriter", "Record", "Topic", "writing_bag"]
