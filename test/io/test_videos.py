import struct

import cv2
import numpy as np
import pytest

from dasc_ros.io.frames import open_frames
from tools.recordings import PERIOD, write_video

IMAGES = np.random.default_rng(0).integers(0, 256, (20, 120, 160, 3), np.uint8)


def read(path):
    """The number of frames that could be read, and the faults."""
    with open_frames(path) as frames:
        return len(list(frames)), list(frames.damage.faults)


def test_frames_are_stamped_from_the_start(tmp_path):
    with open_frames(write_video(tmp_path / "a.avi", IMAGES)) as frames:
        assert [frame.stamp for frame in frames] == [index * PERIOD for index in range(20)]


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.ts", "a.wmv"])
def test_a_cut_is_told_by_the_container(tmp_path, name):
    video = write_video(tmp_path / name, IMAGES)
    assert read(video) == (20, [])
    video.write_bytes(video.read_bytes()[: int(0.77 * video.stat().st_size)])
    count, (fault,) = read(video)
    assert 5 < count < 20
    assert f"{name} is cut off" in fault


def test_an_mp4_may_have_a_trailer_but_no_unfinished_box(tmp_path):
    whole = write_video(video := tmp_path / "a.mp4", IMAGES).read_bytes()
    video.write_bytes(whole + b"a camera's own notes")
    assert read(video) == (20, [])
    video.write_bytes(whole + struct.pack(">I4s", 5000, b"mdat") + bytes(100))
    assert "cut off or damaged (read up to 2.0 s)" in read(video)[1][0]


def test_a_trimmed_mp4_is_whole_though_it_states_more_frames(tmp_path):
    data = bytearray(write_video(video := tmp_path / "a.mp4", IMAGES).read_bytes())
    struct.pack_into(">I", data, data.rindex(b"elst") + 12, 1000)  # the edit list shows one second of two
    video.write_bytes(data)
    assert read(video) == (10, [])


def test_an_mkv_is_whole_though_it_lasts_longer_than_its_pictures(tmp_path):
    data = write_video(video := tmp_path / "a.mkv", IMAGES).read_bytes()
    assert struct.pack(">d", 2000) in data
    video.write_bytes(data.replace(struct.pack(">d", 2000), struct.pack(">d", 100_000)))
    assert read(video) == (20, [])


def test_an_mkv_with_zeros_for_blocks_is_damaged_but_not_one_with_a_trailer(tmp_path):
    whole = write_video(video := tmp_path / "a.mkv", IMAGES).read_bytes()
    video.write_bytes(whole + b"a camera's own notes")
    assert read(video) == (20, [])
    video.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    assert "cut off or damaged" in read(video)[1][-1]


def test_a_stream_with_no_container_is_read(tmp_path):
    (video := tmp_path / "a.mjpeg").write_bytes(b"".join(cv2.imencode(".jpg", each)[1] for each in IMAGES))
    assert read(video) == (20, [])


def test_a_frame_that_does_not_decode_is_reported_and_the_rest_are_read(tmp_path):
    data = bytearray(write_video(video := tmp_path / "a.avi", IMAGES).read_bytes())
    start = data.index(b"\xff\xd8", data.index(b"00dc", len(data) // 2))
    end = data.index(b"\xff\xd9", start)
    data[start:end] = bytes(end - start)
    video.write_bytes(data)
    count, (fault,) = read(video)
    assert count == 19
    assert "cannot be decoded" in fault
