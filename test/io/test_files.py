import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from dasc_ros.errors import DataError
from dasc_ros.io.files import class_folder, files_under, new_folder, replacing


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left on device"), DataError)],
)
def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path, failure, raised):
    (path := tmp_path / "model").write_text("old")
    with pytest.raises(raised), replacing(path) as file:
        file.write(b"half")
        raise failure
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("model", "old")]


SAVE_AND_WAIT = """
import sys
from dasc_ros.io.files import replacing

with replacing(sys.argv[1]) as file:
    file.write(b"slow")
    print(flush=True)
    input()
"""


def test_a_save_removes_the_draft_of_a_killed_process_but_not_of_a_live_one(tmp_path):
    def start_saving(name):
        command = [sys.executable, "-c", SAVE_AND_WAIT, tmp_path / name]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        child = subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes)
        assert child.stdout.readline()
        return child

    (tmp_path / ".dasc-notes").mkdir()
    with start_saving("live") as live, start_saving("killed") as killed:
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.iterdir())) == 3
        with replacing(tmp_path / "next"):
            pass
        live.communicate(b"\n")
    assert sorted(each.name for each in tmp_path.iterdir()) == [".dasc-notes", "live", "next"]
    assert (tmp_path / "live").read_text() == "slow"


def test_replacing_keeps_links_and_permissions(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(pipe) as file:
            file.write(b"line")
        assert reader.read() == b"line"
    assert pipe.is_fifo()


def test_a_new_folder_never_replaces_content(tmp_path):
    (tmp_path / "labels.txt").write_text("a day's work")
    with pytest.raises(DataError, match="not empty"), new_folder(tmp_path):
        pass


@pytest.mark.parametrize(
    "name", ["..", ".", "", " ", "../up", "/root", "a/b", "a\\b", ".git", "a\0", "é" * 128]
)
def test_a_class_name_cannot_leave_its_folder(tmp_path, name):
    with pytest.raises(DataError, match="class folder"):
        class_folder(tmp_path, name)


@pytest.mark.parametrize("name", ["green tea", "7", "чай", "茶", "<b>", "=1+1", "v1..2"])
def test_other_class_names_stay_as_they_are(tmp_path, name):
    assert class_folder(tmp_path, name) == tmp_path / name


def test_files_come_in_natural_order_without_clutter_or_circles(tmp_path):
    for name in ("f10", "f2", "sub/f1", "._f2", ".cache/f", "__MACOSX/f", "Thumbs.db"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub" / "circle").symlink_to(tmp_path)
    assert [str(path.relative_to(tmp_path)) for path in files_under(tmp_path)] == ["f2", "f10", "sub/f1"]
