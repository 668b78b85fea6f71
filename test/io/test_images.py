import cv2
import numpy as np
import pytest
from PIL import Image

from dasc_ros.errors import ImageError
from dasc_ros.io.images import read_cutout, read_image, read_mask, write_image


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_as_opencv_does(tmp_path, picture, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(picture).save(path := tmp_path / "IMG_1.JPG", exif=exif.tobytes())
    assert np.array_equal(read_image(path), cv2.imread(str(path)))
    assert read_image(path).shape[:2] == ((64, 48) if orientation > 4 else (48, 64))


@pytest.mark.parametrize("suffix", [".png", ".webp", ".tiff"])
def test_other_formats_are_turned_once(tmp_path, picture, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = Image.fromarray(np.rot90(picture[..., ::-1]))
    stored.save(path := tmp_path / f"a{suffix}", exif=exif, lossless=True)
    assert np.array_equal(read_image(path), picture)


@pytest.mark.parametrize("suffix", [".png", ".webp", ".bmp", ".tiff", ".ppm"])
def test_lossless_formats_give_the_same_pixels(tmp_path, picture, suffix):
    write_image(path := tmp_path / f"a{suffix}", picture)
    assert np.array_equal(read_image(path), picture)


@pytest.mark.parametrize(("grey", "factor"), [(False, 257), (False, 16), (True, 257), (True, 16), (True, 4)])
def test_a_16_bit_png_equals_its_8_bit_original(tmp_path, picture, grey, factor):
    original = picture[..., :1] if grey else picture
    write_image(path := tmp_path / "deep.png", original.astype(np.uint16) * factor)
    assert np.array_equal(read_image(path), np.broadcast_to(original, picture.shape))


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_12_bit_colour_keeps_its_cutout(tmp_path, picture, suffix):
    opaque = np.tri(48, 64, dtype=bool)
    deep = np.dstack([picture.astype(np.uint16) * 16, opaque * np.uint16(65_535)])
    write_image(path := tmp_path / f"deep{suffix}", deep)
    image, mask = read_cutout(path)
    assert np.array_equal(image, picture)
    assert np.array_equal(mask, opaque)


def test_pillows_limit_stays_for_others_and_does_not_bind_photos(tmp_path, picture, monkeypatch):
    assert Image.MAX_IMAGE_PIXELS
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    for name in ("a.jpg", "a.png", "a.tiff"):
        write_image(tmp_path / name, picture)
        assert read_image(tmp_path / name).shape == picture.shape
        assert Image.MAX_IMAGE_PIXELS == 100


def test_an_image_too_long_for_its_format_is_refused(tmp_path):
    with pytest.raises(ImageError, match="cannot hold this image of 70000 x 2"):
        write_image(tmp_path / "a.jpg", np.zeros((2, 70_000), np.uint8))


@pytest.mark.parametrize("colour", [(1, 1, 1), (255, 255, 255), (0, 0, 128)])
def test_masks_of_any_brightness(tmp_path, colour):
    mask = np.eye(5, dtype=bool)
    write_image(path := tmp_path / "mask.png", (mask[..., None] * colour).astype(np.uint8))
    assert np.array_equal(read_mask(path), mask)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.heic", "HEIC"),
        ("text.jpg", "not a JPEG"),
        ("cut.jpg", "(?i)truncated"),
        ("absent.png", "No such file"),
    ],
)
def test_an_unreadable_image_is_named_with_the_cause(tmp_path, picture, name, cause):
    (tmp_path / "text.jpg").write_text("<html>")
    (tmp_path / "cut.jpg").write_bytes(cv2.imencode(".jpg", picture)[1].tobytes()[:-300])
    with pytest.raises(ImageError, match=cause) as error:
        read_image(tmp_path / name)
    assert name in str(error.value)
