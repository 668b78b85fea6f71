"""Loads a model for a process that will run for days, and so keeps nothing that frames do not need."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from dasc_ros.compiled import NotCachedError, cached_kernels_only
from dasc_ros.recognizer import Recognizer
from dasc_ros.ros.memory import return_free_memory


def _load_warm(path: Path) -> Recognizer:
    """Its `model` describes it, but can no longer be saved."""
    recognizer = Recognizer.load(path)
    recognizer.model = recognizer.model.without_views()  # the detector has its own copy
    return_free_memory()
    recognizer.warm_up()
    return recognizer


def load(path: Path, before_compiling: Callable[[], None]) -> Recognizer:
    """A warm recognizer. A child does any compiling, whose 200 MB are never freed."""
    try:
        with cached_kernels_only():
            return _load_warm(path)
    except NotCachedError:
        before_compiling()
    return_free_memory()
    with subprocess.Popen([sys.executable, "-m", __name__, path], stdin=subprocess.PIPE) as child:
        child.wait()
    return _load_warm(path)


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _load_warm(Path(sys.argv[1]))
