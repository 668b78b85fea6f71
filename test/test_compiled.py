import os
import shutil
import subprocess
import sys
from pathlib import Path

import dasc_ros

PART = """
from dasc_ros.compiled import inlined
from dasc_ros.constant import VALUE
@inlined
def part(): return VALUE
"""
WHOLE = """
from dasc_ros.compiled import kernel
from dasc_ros.part import part
@kernel
def whole(): return part()
print(whole(), sum(whole.stats.cache_hits.values()))
"""


def test_a_kernel_is_cached_until_a_constant_that_it_freezes_is_updated(tmp_path):
    package = tmp_path / "dasc_ros"
    shutil.copytree(Path(dasc_ros.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "whole.py").write_text(WHOLE)
    (package / "part.py").write_text(PART)

    def result_and_hits(value):
        (package / "constant.py").write_text(f"VALUE = {value}")
        command = [sys.executable, "-B", "-m", "dasc_ros.whole"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert [result_and_hits(value) for value in (1, 1, 2)] == ["1 0", "1 1", "2 0"]
    assert sorted(path.suffix for path in (tmp_path / "cache").rglob("whole.*")) == [".nbc", ".nbi"]
