"""However a recording is damaged, reading it ends in little memory, with frames or with our error."""

import resource
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dasc_ros.errors import DascError
from dasc_ros.io.containers import is_cut
from dasc_ros.io.frames import open_frames
from dasc_ros.io.kinds import bag_files
from tools.recordings import KINDS, camera, write_bag, write_plain_mcap, write_video

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 6, 8, 3), np.uint8)
# Sizes and offsets are what a reader must not trust, so half of the changes write a huge one.
NEW_BYTES = st.binary(min_size=1, max_size=2) | st.sampled_from([b"\xff\xff\xff\x3f", b"\xff" * 8, bytes(8)])
CHANGES = st.lists(st.tuples(st.integers(0, 2**20), NEW_BYTES), max_size=4)
KEPT = st.just(1.0) | st.floats(0, 1)

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


@pytest.fixture
def little_memory():
    """300 MB more than the process has now."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 300 * 2**20, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


def damaged(whole, changes, kept):
    data = bytearray(whole)
    for position, new in changes:
        data[position % len(whole) : position % len(whole) + len(new)] = new
    return data[: int(kept * len(data))]


@pytest.mark.parametrize("kind", [*KINDS, "plain"])
def test_any_damaged_bag_gives_frames_or_our_error(tmp_path, little_memory, kind):
    if kind == "plain":
        bag = write_plain_mcap(tmp_path / "a.mcap", camera(IMAGES), with_json=True)
    else:
        bag = write_bag(tmp_path / "bag", camera(IMAGES), kind)
    (file,) = bag_files(bag)
    whole = file.read_bytes()

    @seeded
    @given(CHANGES, KEPT)
    def check(changes, kept):
        file.write_bytes(damaged(whole, changes, kept))
        with suppress(DascError), open_frames(bag) as frames:
            images = [image for image in map(frames.image_of, frames) if image is not None]
            assert len(images) <= len(IMAGES)
            assert all(image.dtype == np.uint8 and image.size <= IMAGES[0].size for image in images)
            assert changes or frames.damage.faults or np.array_equal(images, IMAGES)

    check()


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.mp4", "a.ts", "a.wmv"])
def test_any_damaged_container_is_judged(tmp_path, name):
    video = write_video(tmp_path / name, IMAGES.repeat(8, axis=1).repeat(8, axis=2))
    whole = video.read_bytes()

    @seeded
    @given(CHANGES, KEPT)
    def check(changes, kept):
        video.write_bytes(data := damaged(whole, changes, kept))
        assert is_cut(video) in ((False,) if data == whole else (False, True))

    check()
