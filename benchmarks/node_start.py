"""Time to the first result, and memory, at the node's first start, which compiles, and at its second."""

import tempfile
import time
from pathlib import Path

from std_srvs.srv import Trigger

from benchmarks.commands import print_head, print_row
from benchmarks.node_setup import parser_for, photos, prepare
from dasc_ros.records import Array
from dasc_ros.ros.session import ros_context
from tools.harness import NodeProcess, client_of


def first_result(model: Path, photo: Array, cache: str) -> tuple[float, ...]:
    with client_of("/starting") as client:
        start = time.perf_counter()
        with NodeProcess("/starting", {"NUMBA_CACHE_DIR": cache}, model=model) as node:
            client.listen("detections")
            client.ask(client.camera(), photo)
            figures = time.perf_counter() - start, node.megabytes(), node.megabytes("VmHWM")
            client.call("reload", Trigger)
            return *figures, node.megabytes("VmHWM")


def main() -> None:
    options = parser_for(__doc__).parse_args()
    model, (photo,) = prepare(options), photos(options.data, count=1)
    with ros_context([]), tempfile.TemporaryDirectory() as cache:
        first, second = (first_result(model, photo, cache) for _ in range(2))
    print_head("Start", "Seconds to the first result", "Resident MB", "Peak MB", "Peak MB in a reload")
    print_row("First", *first)
    print_row("Second", *second)
    print(f"\nThe second start is {first[0] / second[0]:.1f} times as fast.")


if __name__ == "__main__":
    main()
