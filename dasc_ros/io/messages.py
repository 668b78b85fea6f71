"""The output messages, built alike for the node and for a bag that is written without ROS."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dasc_ros.geometry.outlines import fill_outline, outline_of
from dasc_ros.records import Array, Detection, Features, Result

NANOSECONDS = 10**9

_NO_FEATURES = Features(np.zeros((0, 2)), [], np.zeros(0, np.uint16), np.zeros(0), np.zeros(0, np.int32))
NO_RESULT = Result(None, [], _NO_FEATURES, [])

# `label` comes last but for padding, so that every field is aligned.
_POINT = np.dtype(
    {
        "names": ["x", "y", "z", "u", "v", "score", "cluster", "label"],
        "formats": ["<f4", "<f4", "<f4", "<f4", "<f4", "<f4", "<i4", "<u2"],
        "itemsize": 32,
    }
)
_OBJECT_POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("cluster", "<i4")])
_FIELD_TYPES = {"<u2": 4, "<i4": 5, "<f4": 7}  # the constants of sensor_msgs/PointField
_METRES_A_PIXEL = 0.001  # viewers drop a cloud without x, y and z, so those lay the picture out flat


@dataclass(frozen=True)
class Messages:
    """`make("sensor_msgs/msg/Image", **fields)` is given every field, and bytes as a flat uint8 array."""

    make: Callable[..., Any]

    def header(self, stamp: int, frame_id: str) -> Any:
        seconds, nanoseconds = divmod(stamp, NANOSECONDS)
        time = self.make("builtin_interfaces/msg/Time", sec=seconds, nanosec=nanoseconds)
        return self.make("std_msgs/msg/Header", stamp=time, frame_id=frame_id)

    def features(self, header: Any, features: Features) -> Any:
        points = np.zeros(len(features), _POINT)
        points["u"], points["v"] = features.xy.T
        points["x"], points["y"] = features.xy.T * _METRES_A_PIXEL
        points["score"], points["cluster"] = features.scores, features.clusters
        points["label"] = features.label_numbers
        return self._cloud(header, points)

    def objects(self, header: Any, clouds: Mapping[int, Array]) -> Any:
        """From the N x 3 points of each detection, by its index."""
        sizes = [len(cloud) for cloud in clouds.values()]
        points = np.zeros(sum(sizes), _OBJECT_POINT)
        points["x"], points["y"], points["z"] = np.vstack([np.zeros((0, 3)), *clouds.values()]).T
        points["cluster"] = np.repeat(list(clouds), sizes)
        return self._cloud(header, points)

    def masks(self, header: Any, shape: tuple[int, ...], detections: Sequence[Detection]) -> Any:
        """1 + an index into the detections for each pixel, or 0. Where outlines overlap, the best wins."""
        indices = np.zeros(shape, "<u2")
        for index, detection in reversed(list(enumerate(detections))):
            fill_outline(indices, outline_of(detection), index + 1)
        return self._image(header, indices, "mono16")

    def detections(self, header: Any, detections: Sequence[Detection]) -> Any:
        """Tracks too: they bring their `id`."""
        found = [self._detection(header, detection) for detection in detections]
        return self.make("vision_msgs/msg/Detection2DArray", header=header, detections=found)

    def classification(self, header: Any, result: Result) -> Any:
        results = [self.hypothesis(name, score) for name, score in result.ranking]
        return self.make("vision_msgs/msg/Classification", header=header, results=results)

    def label_info(
        self, header: Any, classes: Sequence[str], numbers: Sequence[int], threshold: float
    ) -> Any:
        class_map = [
            self.make("vision_msgs/msg/VisionClass", class_id=int(number), class_name=name)
            for name, number in zip(classes, numbers, strict=True)
        ]
        return self.make(
            "vision_msgs/msg/LabelInfo", header=header, class_map=class_map, threshold=float(threshold)
        )

    def image(self, header: Any, image: Array) -> Any:
        """From BGR or grey uint8."""
        return self._image(header, image, "mono8" if image.ndim == 2 else "bgr8")

    def hypothesis(self, name: str, score: float) -> Any:
        return self.make("vision_msgs/msg/ObjectHypothesis", class_id=name, score=float(score))

    def _image(self, header: Any, pixels: Array, encoding: str) -> Any:
        return self.make(
            "sensor_msgs/msg/Image",
            header=header,
            height=pixels.shape[0],
            width=pixels.shape[1],
            encoding=encoding,
            is_bigendian=0,
            step=pixels[0].nbytes,
            data=pixels.ravel().view(np.uint8),
        )

    def _cloud(self, header: Any, points: Array) -> Any:
        assert points.dtype.fields
        fields = [
            self.make(
                "sensor_msgs/msg/PointField", name=name, offset=at, datatype=_FIELD_TYPES[kind.str], count=1
            )
            for name, (kind, at, *_) in points.dtype.fields.items()
        ]
        return self.make(
            "sensor_msgs/msg/PointCloud2",
            header=header,
            height=1,
            width=len(points),
            fields=fields,
            is_bigendian=False,
            point_step=points.itemsize,
            row_step=points.nbytes,
            data=points.view(np.uint8),
            is_dense=True,
        )

    def _detection(self, header: Any, detection: Detection) -> Any:
        make = self.make
        x1, y1, x2, y2 = map(float, detection.box)
        middle = make("vision_msgs/msg/Point2D", x=(x1 + x2) / 2, y=(y1 + y2) / 2)
        centre = make("vision_msgs/msg/Pose2D", position=middle, theta=0.0)
        box = make("vision_msgs/msg/BoundingBox2D", center=centre, size_x=x2 - x1, size_y=y2 - y1)
        hypothesis = self.hypothesis(detection.label, detection.score)
        result = make("vision_msgs/msg/ObjectHypothesisWithPose", hypothesis=hypothesis, pose=self._no_pose())
        track = str(getattr(detection, "id", ""))
        return make("vision_msgs/msg/Detection2D", header=header, results=[result], bbox=box, id=track)

    def _no_pose(self) -> Any:
        position = self.make("geometry_msgs/msg/Point", x=0.0, y=0.0, z=0.0)
        orientation = self.make("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0)
        pose = self.make("geometry_msgs/msg/Pose", position=position, orientation=orientation)
        return self.make("geometry_msgs/msg/PoseWithCovariance", pose=pose, covariance=np.zeros(36))


def stamp_of(message: Any) -> int:
    """Its header's stamp in nanoseconds."""
    return int(message.header.stamp.sec) * NANOSECONDS + int(message.header.stamp.nanosec)


def read_detections(message: Any) -> list[Detection]:
    """From a `Detection2DArray`: each box with its best hypothesis."""
    detections = []
    for detection in message.detections:
        if detection.results:
            best = max((result.hypothesis for result in detection.results), key=lambda each: each.score)
            centre = detection.bbox.center.position
            x, y = detection.bbox.size_x / 2, detection.bbox.size_y / 2
            box = (centre.x - x, centre.y - y, centre.x + x, centre.y + y)
            detections.append(Detection(best.class_id, best.score, box))
    return detections


def read_features(message: Any, names: dict[int, str]) -> Features:
    """From a cloud that `Messages.features` built."""
    offsets = {field.name: field.offset for field in message.fields}  # older recordings have other ones
    layout: Any = {
        "names": list(offsets),
        "formats": [_POINT[name] for name in offsets],
        "offsets": list(offsets.values()),
        "itemsize": message.point_step,
    }
    points = np.frombuffer(message.data, np.dtype(layout))
    labels = [names.get(number) for number in points["label"].tolist()]
    xy = np.column_stack([points["u"], points["v"]])
    return Features(xy, labels, points["label"].copy(), points["score"].copy(), points["cluster"].copy())
