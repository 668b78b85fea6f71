import json
from typing import NamedTuple

import pytest

from dasc_ros.cli.main import run
from dasc_ros.threads import set_threads
from tools.recordings import camera, write_bag


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def refused(self, cause):
        """It failed with one line, which names the cause."""
        assert self.status and len(self.err.splitlines()) == 1, self
        assert cause in self.err
        return True


@pytest.fixture
def dasc(capfd, tmp_path, monkeypatch):
    """Runs a command line in this process, in the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def dasc(*words):
        capfd.readouterr()
        try:
            status = run([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capfd.readouterr())

    yield dasc
    set_threads(0)


@pytest.fixture(scope="session")
def bag(scenes, tmp_path_factory):
    """The frames of `labelled_split`."""
    return write_bag(tmp_path_factory.mktemp("bags") / "scenes", camera(scene.image for scene in scenes))
