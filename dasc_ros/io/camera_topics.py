"""The types and names of a camera's topics."""

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
IMAGE_TYPES = (IMAGE, COMPRESSED_IMAGE)
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"

# What image_transport adds to a topic's name, in the order of preference.
PICTURE_TRANSPORTS = ("", "/compressed", "/zstd")
DEPTH_TRANSPORTS = ("", "/compressedDepth", "/zstd", "/compressed")


def base_topic(name: str) -> str:
    """Without the ending of its transport."""
    base, _, ending = name.rpartition("/")
    return base if f"/{ending}" in DEPTH_TRANSPORTS else name
