"""Generates ROS interface packages into the running Python environment, whose ROS is from PyPI."""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np


def point_at_local_headers(prefix: Path) -> None:
    """The wheels' CMake files name the include folders of the machine that built them."""
    for export in prefix.glob("share/*/cmake/export*.cmake"):
        text = export.read_text()
        text = re.sub(r'/opt/python/[^;"]*/numpy/[^;"]*', np.get_include(), text)
        export.write_text(re.sub(r'/opt/python/[^;"]*', sysconfig.get_path("include"), text))


def generate(package: Path, prefix: Path) -> None:
    environment = os.environ | {"AMENT_PREFIX_PATH": str(prefix), "CMAKE_PREFIX_PATH": str(prefix)}
    options = [
        f"-DCMAKE_INSTALL_PREFIX={prefix}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        "-DBUILD_TESTING=OFF",
    ]
    with tempfile.TemporaryDirectory() as build:
        for step in (
            ["-S", str(package), "-B", build, *options],
            ["--build", build, "--target", "install", "--parallel", str(os.cpu_count())],
        ):
            done = subprocess.run(["cmake", *step], env=environment, capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stdout + done.stderr)


if __name__ == "__main__":
    point_at_local_headers(Path(sys.prefix))
    for folder in sys.argv[1:]:
        generate(Path(folder), Path(sys.prefix))
