"""The entry point. Only the chosen command's module is imported, so help and usage errors come at once."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from dasc_ros.cli.arguments import parse
from dasc_ros.cli.terminal import complain
from dasc_ros.errors import DascError

_INTERRUPTED = 130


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
    except MemoryError:
        complain("out of memory")
    except OSError as error:  # files raise our own errors, so this is most likely standard output
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exiting would try again
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            complain(str(error))
    except KeyboardInterrupt:
        complain("interrupted")
        return _INTERRUPTED
    return 1
