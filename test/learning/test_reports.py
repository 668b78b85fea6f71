import cv2
import pytest

from dasc_ros import Settings, train
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.records import Dataset, Instance, Photo, Sample
from tools.rendering import Placement, plain_product, render


def advice(product, distance=0.55, light=1.0):
    scene = render([Placement(product, distance=distance)])
    mask = scene.objects[0].mask
    photo = Photo(cv2.convertScaleAbs(scene.image, alpha=light), (Instance("it", mask_box(mask), mask),))
    dataset = Dataset(("it",), [Sample("", ("it",), lambda: photo)])
    return " ".join(train(dataset, Settings(atoms=16, background_atoms=16, copies=0)).reports[0].warnings)


@pytest.mark.parametrize(
    ("photo", "cause"), [({"distance": 7.0}, "take closer photos"), ({"light": 0.16}, "add light")]
)
def test_print_that_the_photos_do_not_show_is_not_called_a_lack_of_texture(products, photo, cause):
    warnings = advice(products[0], **photo)
    assert cause in warnings and "texture" not in warnings


def test_a_plain_object_is_called_plain():
    assert "almost no texture" in advice(plain_product())
