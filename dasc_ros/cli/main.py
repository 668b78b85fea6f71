"""The entry point. Only the chosen command's module is imported, so help and usage errors come at once."""

import os
import re
import signal
import sys
import traceback
import warnings
from collections.abc import Sequence
from importlib import import_module

from dasc_ros.cli.arguments import parse
from dasc_ros.cli.terminal import complain
from dasc_ros.errors import DascError

_INTERRUPTED = 130
# How OpenCV, the C++ libraries, threads and the loader say it.
_NO_MEMORY = re.compile(r"Failed to allocate \d+ bytes|bad_alloc|start new thread|failed to map segment")


def main() -> int:
    # OpenCV and FFmpeg would add lines of their own to each of our errors.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    warnings.filterwarnings("ignore", r"Image size \(")  # Pillow's, on a phone's photo; we have our own limit
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that unfinished outputs are removed
    return run(sys.argv[1:])


def run(words: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        options = parse(words)
        if "threads" in options:
            from dasc_ros.threads import set_threads

            set_threads(options.threads)
        module = import_module(f"dasc_ros.cli.{options.module}")
        return getattr(module, options.command)(options) or 0
    except DascError as error:
        complain(str(error))
    except OSError as error:  # files raise our own errors, so this is most likely standard output
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exiting would try again
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            complain(str(error))
    except KeyboardInterrupt:
        complain("interrupted")
        return _INTERRUPTED
    except Exception as error:
        if (cause := _lack_of_memory(error)) is None:
            raise
        complain(f"out of memory: {cause}; smaller images or fewer --threads need less")
    return 1


def _lack_of_memory(error: Exception) -> str | None:
    """What could not be done for lack of it, or None for any other error."""
    if isinstance(error, MemoryError):
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        return str(error) or f"in {frame.f_globals['__name__']}.{frame.f_code.co_name}"
    found = _NO_MEMORY.search(str(error))
    return found[0] if found else None
