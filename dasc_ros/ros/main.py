"""The `dasc_node` program: starts the node, and ends promptly and cleanly on a signal."""

import os
import signal
import sys
import threading
import time
import traceback
from typing import NoReturn

from dasc_ros.errors import DascError
from dasc_ros.ros.memory import share_one_heap
from dasc_ros.ros.transport import room_for_frames

_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}
_GRACE_SECONDS = 0.6  # to leave the ROS graph in; only loading or compiling takes longer


def main() -> NoReturn:
    # Every thread inherits the mask, so no signal interrupts an import, the compiler or a frame.
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    share_one_heap()
    stop = threading.Event()
    threading.Thread(target=lambda: _exit(_run(stop)), name="executor", daemon=True).start()
    signal.sigwait(_STOP_SIGNALS)
    stop.set()
    time.sleep(_GRACE_SECONDS)
    _exit(0)


def _run(stop: threading.Event) -> int:
    try:
        return _serve(stop)
    except DascError as error:
        print(f"dasc_node: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        print(f"dasc_node: {error}. Is ROS 2 sourced? See docs/install.md", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    return 1


def _serve(stop: threading.Event) -> int:
    from dasc_ros.ros.node import DascNode
    from dasc_ros.ros.session import ros_context, spin

    with room_for_frames(), ros_context(sys.argv):
        node = DascNode()
        try:
            if node.parameters.autostart and not node.start():
                return 1
            spin(node, stop)
        finally:
            node.destroy_node()
    return 0


def _exit(status: int) -> NoReturn:
    """Leave without waiting for a frame in progress, which would also trip over Python's teardown."""
    sys.stderr.flush()
    os._exit(status)
