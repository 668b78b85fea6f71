"""Object recognition by sparse coding of corner features against one dictionary per class."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dasc_ros.coding.lasso import sparse_encode
    from dasc_ros.detection.tracking import Tracker
    from dasc_ros.errors import DascError
    from dasc_ros.geometry.cameras import Intrinsics
    from dasc_ros.model import Model
    from dasc_ros.recognizer import Recognizer
    from dasc_ros.settings import Settings
    from dasc_ros.threads import set_threads
    from dasc_ros.training import train

__version__ = "0.2.0"
__all__ = [
    "DascError",
    "Intrinsics",
    "Model",
    "Recognizer",
    "Settings",
    "Tracker",
    "set_threads",
    "sparse_encode",
    "train",
]

# Imported on first use, so that `dasc --help` loads neither NumPy nor numba.
_HOMES = {
    "DascError": "errors",
    "Intrinsics": "geometry.cameras",
    "Model": "model",
    "Recognizer": "recognizer",
    "Settings": "settings",
    "Tracker": "detection.tracking",
    "set_threads": "threads",
    "sparse_encode": "coding.lasso",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
