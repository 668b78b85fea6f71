import gzip
import struct
from contextlib import suppress
from itertools import takewhile
from types import SimpleNamespace as Message

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dasc_ros.errors import ImageError
from dasc_ros.io.compression import zstd
from dasc_ros.io.encodings import ENCODINGS, decode_compressed, decode_depth, decode_image, encoding_of
from tools.cameras import image_fields

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_picture_with_and_without_padding(picture, encoding):
    plain, padded = (decode_image(Message(**image_fields(picture, encoding, extra))) for extra in (0, 7))
    assert np.array_equal(plain, padded)
    assert difference(plain, picture if plain.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)) < 3


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("order", "<>")
def test_mono16_of_any_depth_and_byte_order(picture, bits, order):
    data = (picture[..., 0].astype(int) << bits - 8).astype(f"{order}u2").tobytes()
    message = Message(width=64, height=48, step=128, encoding="mono16", is_bigendian=order == ">", data=data)
    assert np.array_equal(decode_image(message), picture[..., 0])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"step": 100}, "step 100 is too short"),
        ({"data": b"123"}, "truncated"),
        ({"width": 0}, "empty"),
        ({"encoding": "h264"}, "unknown encoding 'h264'"),
        ({"encoding": "yuyv", "width": 63}, "even width"),
        ({"width": 60_000, "height": 60_000}, "limit"),
    ],
)
def test_a_broken_frame_names_its_fault(picture, change, cause):
    with pytest.raises(ImageError, match=cause):
        decode_image(Message(**image_fields(picture, "bgr8") | change))


@pytest.mark.parametrize("form", ["png", "", "rgb8; png compressed bgr8"])
def test_the_format_does_not_change_the_channel_order(picture, form):
    message = Message(format=form, data=cv2.imencode(".png", picture)[1].ravel())
    assert np.array_equal(decode_compressed(message), picture)


@pytest.mark.parametrize(
    ("form", "suffix"),
    [
        ("rgb8; jpeg compressed rgb8", ".jpg"),
        ("bgr8; png compressed rgb8", ".png"),
        ("rgb8; tiff compressed ", ".tiff"),
    ],
)
def test_channels_that_were_stored_as_rgb_are_put_back(picture, form, suffix):
    message = Message(format=form, data=cv2.imencode(suffix, picture[..., ::-1])[1].ravel())
    assert difference(decode_compressed(message), picture) < 3


def test_12_bit_colour_in_a_png(picture):
    data = cv2.imencode(".png", picture.astype(np.uint16) * 16)[1].ravel()
    assert np.array_equal(
        decode_compressed(Message(format="rgb16; png compressed bgr16", data=data)), picture
    )


def zstd_frame(raw, compress):
    head = struct.pack("<II?II", raw.height, raw.width, raw.is_bigendian, raw.step, len(raw.encoding))
    return Message(format="zstd", data=head + raw.encoding.encode() + compress(bytes(raw.data)))


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_the_zstd_transport_gives_the_raw_frame_unless_it_is_cut(picture, compress):
    message = zstd_frame(Message(**image_fields(picture, "rgb8", 7)), compress)
    assert encoding_of(message) == "rgb8"
    assert np.array_equal(decode_compressed(message), picture)
    for length in (5, 500):
        with pytest.raises(ImageError):
            decode_compressed(Message(format="zstd", data=message.data[:length]))


@pytest.mark.parametrize("progressive", [0, 1])
def test_a_jpeg_equals_opencvs_unless_it_is_cut_short(picture, progressive):
    data = cv2.imencode(".jpg", picture[:, :61], [cv2.IMWRITE_JPEG_PROGRESSIVE, progressive])[1].ravel()
    assert np.array_equal(decode_compressed(Message(format="jpg", data=data)), cv2.imdecode(data, 1))
    with pytest.raises(ImageError, match="cannot read the compressed frame"):
        decode_compressed(Message(format="jpg", data=data[:-100]))


def test_a_jpeg_with_a_webcams_stray_bytes_is_read_in_silence(picture, capfd):
    data = cv2.imencode(".jpg", picture)[1].tobytes()
    odd = data.replace(b"\xff\xda", b"stray\xff\xda", 1)
    assert difference(decode_compressed(Message(format="jpeg", data=odd)), picture) < 3
    assert not capfd.readouterr().err


def test_a_compressed_mosaic_gets_its_colours(picture):
    mosaic = image_fields(picture, "bayer_grbg8")["data"].reshape(48, 64)
    message = Message(format="bayer_grbg8; png compressed ", data=cv2.imencode(".png", mosaic)[1].tobytes())
    assert difference(decode_compressed(message), picture) < 3


def test_a_mosaic_that_the_transport_made_grey_stays_grey(picture):
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    message = Message(format="bayer_rggb8; jpeg compressed mono8", data=cv2.imencode(".jpg", grey)[1].ravel())
    assert decode_compressed(message).shape == grey.shape


METRES = np.array([[0.5, 1.25], [0.0, 4.0]], np.float32)


def raw_depth(encoding, values):
    return Message(
        width=2, height=2, step=values[0].nbytes, encoding=encoding, is_bigendian=0, data=values.tobytes()
    )


def compressed_depth(form, values, scale=0.0, offset=0.0):
    png = cv2.imencode(".png", np.rint(values).astype(np.uint16))[1].tobytes()
    return Message(format=form, data=struct.pack("<iff", 0, scale, offset) + png)


def rvl_depth(form, values, scale=0.0, offset=0.0):
    flat, numbers, previous = [int(value) for value in np.ravel(values)], [], 0
    while flat:
        holes = len(list(takewhile(lambda value: not value, flat)))
        run = list(takewhile(bool, flat[holes:]))
        numbers += [holes, len(run)]
        for value in run:
            numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
        flat = flat[holes + len(run) :]
    nibbles = ""
    for number in numbers:
        *lower, highest = reversed(f"{number:o}")
        nibbles += "".join(f"{int(digit) + 8:x}" for digit in lower) + highest
    words = [int(nibbles[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(nibbles), 8)]
    data = struct.pack(f"<iffII{len(words)}I", 0, scale, offset, *np.shape(values)[::-1], *words)
    return Message(format=form, data=data)


def test_rvl_keeps_every_value_and_notices_a_cut():
    random = np.random.default_rng(0)
    values = random.integers(1, 65_535, (20, 30)) * (random.random((20, 30)) < 0.7)
    message = rvl_depth("16UC1; compressedDepth rvl", values)
    assert np.array_equal(np.rint(np.nan_to_num(decode_depth(message)) * 1000), values)
    for length in (10, 23, len(message.data) - 4):
        with pytest.raises(ImageError, match="truncated"):
            decode_depth(Message(format=message.format, data=message.data[:length]))


@pytest.mark.parametrize(
    "message",
    [
        raw_depth("32FC1", METRES),
        raw_depth("32FC1", np.where(METRES, METRES, np.float32("inf"))),
        raw_depth("16UC1", (METRES * 1000).astype(np.uint16)),
        raw_depth("mono16", (METRES * 1000).astype(np.uint16)),
        raw_depth("16UC1", np.where(METRES, METRES * 1000, 65535).astype(np.uint16)),
        compressed_depth("16UC1; compressedDepth png", METRES * 1000),
        compressed_depth("32FC1; compressedDepth", np.array([[19_000, 7_000], [0, 1_500]]), 10_000, -1_000),
        rvl_depth("32FC1; compressedDepth rvl", [[19_000, 7_000], [0, 1_500]], 10_000, -1_000),
        zstd_frame(raw_depth("32FC1", METRES), gzip.compress),
    ],
)
def test_depth_is_metres_with_nan_for_holes(message):
    depth = decode_depth(message)
    assert depth.dtype == np.float32
    np.testing.assert_allclose(depth, [[0.5, 1.25], [np.nan, 4.0]], rtol=1e-6)


@seeded
@given(
    st.sampled_from(ENCODINGS),
    *[st.integers(0, 9)] * 2,
    st.integers(0, 80),
    st.integers(0, 800),
    st.booleans(),
)
def test_any_raw_frame_gives_an_image_of_its_size_or_our_error(encoding, width, height, step, size, big):
    data = np.random.default_rng(size).bytes(size)
    message = Message(width=width, height=height, step=step, encoding=encoding, is_bigendian=big, data=data)
    with suppress(ImageError):
        image = decode_image(message)
        assert image.dtype == np.uint8
        assert image.shape in ((height, width), (height, width, 3))


@seeded
@given(
    st.sampled_from([".jpg", ".png", ".webp", ".bmp", ".tiff"]),
    st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), max_size=4),
    st.integers(0, 1500),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_any_damaged_file_gives_an_image_or_our_error(suffix, changes, length):
    data = bytearray(cv2.imencode(suffix, np.arange(192, dtype=np.uint8).reshape(8, 8, 3))[1].tobytes())
    for position, value in changes:
        data[position % len(data)] = value
    with suppress(ImageError):
        image = decode_compressed(Message(format="", data=bytes(data[:length])))
        assert image.dtype == np.uint8
        assert image.size and image.shape[2:] in ((), (3,))


DEPTH_ROWS = st.lists(st.just(0) | st.integers(1, 65_534), min_size=1, max_size=60)


@seeded
@given(DEPTH_ROWS)
def test_any_depth_comes_back_from_rvl(row):
    depth = decode_depth(rvl_depth("16UC1; compressedDepth rvl", [row]))
    assert np.rint(np.nan_to_num(depth) * 1000).tolist() == [row]


@seeded
@given(
    DEPTH_ROWS, st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), max_size=4), st.integers(0, 400)
)
def test_any_damaged_rvl_gives_depth_of_its_stated_size_or_our_error(row, changes, length):
    message = rvl_depth("16UC1; compressedDepth rvl", [row])
    data = bytearray(message.data)
    for position, value in changes:
        data[position % len(data)] = value
    with suppress(ImageError):
        depth = decode_depth(Message(format=message.format, data=bytes(data[:length])))
        assert depth.shape[::-1] == struct.unpack_from("<II", data, 12)
        assert not (depth <= 0).any()
