"""Tells videos and bags by their names, without the libraries that read them."""

from pathlib import Path

from dasc_ros.io.files import entries
from dasc_ros.io.images import is_image

_VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv", ".ogv", ".mxf"),
    *(".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".y4m"),  # streams with no container
)
_BAG_ENDINGS = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag", ".bag.active")


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEO_SUFFIXES and not path.is_dir()


def bag_files(path: Path) -> list[Path]:
    """The files of the bag at `path`, in order; none if it is no bag."""
    if path.name == "metadata.yaml":
        return bag_files(path.parent)
    files = entries(path) if path.is_dir() else [path]
    if any(map(is_image, files)) and path / "metadata.yaml" not in files:  # photos, with a bag among them
        return []
    parts = [file for file in files if file.name.lower().endswith(_BAG_ENDINGS) and file.is_file()]
    # A recorder that was stopped while it compressed a part leaves the part twice.
    return [file for file in parts if file.suffix != ".zstd" or file.with_suffix("") not in parts]
