"""Data that the tests share. It is made once a session: copy it before changing it."""

import os
from pathlib import Path

import pytest

import dasc_ros
from dasc_ros.errors import ModelError
from dasc_ros.features.patches.weights import fetch_weights
from dasc_ros.io.meshes import MeshFile
from tools import rendering
from tools.rendering import solids


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real photographs and bags that lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real photographs and bags are not at ../shared/data")
    return folder


@pytest.fixture(scope="session")
def network_weights():
    """The real pretrained weights. Only CI must be able to get them."""
    try:
        return fetch_weights()
    except ModelError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def products():
    """The cartons that the model knows: cocoa, tea and pasta."""
    return rendering.products(3)


@pytest.fixture(scope="session")
def unknown_product():
    return rendering.products(4)[3]


@pytest.fixture(scope="session")
def class_folders(products, tmp_path_factory):
    """12 views of each product with masks, and 4 backgrounds."""
    return rendering.write_class_folders(tmp_path_factory.mktemp("views"), products)


@pytest.fixture(scope="session")
def scenes(products):
    """6 new scenes with all three products in each."""
    return [rendering.random_scene(products, seed) for seed in range(6)]


@pytest.fixture(scope="session")
def labelled_split(products, scenes, tmp_path_factory):
    """`scenes` as a YOLO split with boxes."""
    return rendering.write_yolo_split(tmp_path_factory.mktemp("split"), products, scenes)


@pytest.fixture(scope="session")
def model_path(class_folders, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "cartons.dasc"
    dasc_ros.train(class_folders).save(path)
    return path


@pytest.fixture(scope="session")
def deep_model_path(network_weights, products, tmp_path_factory):
    """Cocoa, tea and a plain carton, with few patches and collages to keep it quick."""
    folder = tmp_path_factory.mktemp("deep")
    views = rendering.write_class_folders(
        folder / "views", [*products[:2], rendering.plain_product()], views=8
    )
    settings = dasc_ros.Settings.preset("deep").changed({"max_patches": 300, "collages": 10})
    dasc_ros.train(views, settings).save(folder / "deep.dasc")
    return folder / "deep.dasc"


@pytest.fixture(scope="session")
def recognizer(model_path):
    return dasc_ros.Recognizer.load(model_path)


@pytest.fixture(scope="session")
def mesh_folders(products, tmp_path_factory):
    """Class folders with the meshes of the cocoa carton and of a plain bracket."""
    root = tmp_path_factory.mktemp("meshes")
    solids.write_mesh(root, "cocoa", solids.carton(products[0]))
    solids.write_mesh(root, "bracket", solids.bracket(), ".ply")
    return root


@pytest.fixture(scope="session")
def meshes(mesh_folders):
    """For `tools.rendering.posed.draw`."""
    return {folder.name: MeshFile(next(folder.iterdir()), folder).mesh for folder in mesh_folders.iterdir()}


@pytest.fixture(scope="session")
def mesh_model_path(mesh_folders, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "meshes.dasc"
    dasc_ros.train(mesh_folders).save(path)
    return path
