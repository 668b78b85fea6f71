from contextlib import suppress

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from dasc_ros.errors import DataError
from dasc_ros.io import mesh_sizes
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.images import write_image
from dasc_ros.io.meshes import MeshFile
from dasc_ros.limits import MESH_UNITS
from tools.rendering import solids

RED, BLUE = (20, 20, 220), (220, 20, 20)
SQUARE = "v 0 0 0\nv .1 0 0\nv .1 .1 0\nv 0 .1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"

SUFFIXES = st.sampled_from([".obj", ".ply", ".stl", ".glb"])

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def write_square(folder, texture="print.png", more=""):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "a.obj").write_text(f"mtllib a.mtl\n{SQUARE}usemtl paper\nf 1/1 2/2 3/3 4/4\n")
    (folder / "a.mtl").write_text(f"newmtl paper\nKd 0.6 0.6 0.6\nmap_Kd {texture}\n{more}")


def plain(colour):
    return np.full((8, 8, 3), colour, np.uint8)


def colour_in(sample):
    photo = sample.load()
    return np.median(photo.image[photo.objects[0].mask], axis=0)


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".glb"])
def test_a_mesh_becomes_views_from_all_sides_in_its_own_colour(tmp_path, suffix):
    solids.write_mesh(tmp_path, "part", solids.bracket(BLUE[::-1]), suffix)
    samples = read_dataset(tmp_path).samples[::7]
    directions = np.array([sample.load().objects[0].pose[2, :3] for sample in samples])
    assert (directions.min(axis=0) < -0.5).all() and (directions.max(axis=0) > 0.5).all()
    assert all(colour_in(sample)[0] > 2 * colour_in(sample)[2] for sample in samples)


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("print.png", "print.png"),
        ("C:\\Users\\Jo\\scan 3\\Print.PNG", "print.png"),
        ("-s 1 1 1 my print.png", "my print.png"),
        ("print.png", "../materials/textures/print.png"),
    ],
)
def test_textures_are_found_and_are_not_photos(tmp_path, written, stored):
    folder = tmp_path / "card/meshes"
    write_square(folder, written, "map_Bump bumps.png\n")
    write_image((folder / stored).resolve(), plain(RED))
    write_image(folder / "bumps.png", plain(BLUE))
    write_image(folder / "photo.png", plain(BLUE))
    photo, first_view, *_ = samples = read_dataset(tmp_path).samples
    assert [each for each in samples if not each.has_pose] == [photo]
    assert photo.source.endswith("photo.png")
    assert colour_in(first_view)[2] > 2 * colour_in(first_view)[0]


def test_a_missing_or_broken_texture_is_named(tmp_path):
    write_square(tmp_path / "card")
    with pytest.raises(DataError, match=r"a\.obj needs print\.png"):
        read_dataset(tmp_path)
    write_image(tmp_path / "card/print.png", np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8))
    whole = (tmp_path / "card/print.png").read_bytes()
    for content in (b"text", whole[: len(whole) // 2]):
        (tmp_path / "card/print.png").write_bytes(content)
        with pytest.raises(DataError, match="cannot read"):
            read_dataset(tmp_path)


def test_the_parts_of_a_scene_keep_their_places_and_colours(tmp_path):
    scene = trimesh.Scene()
    for colour, x in ((RED, 0.0), (BLUE, 0.2)):
        block = solids.painted(trimesh.creation.box((0.1, 0.1, 0.1)), colour[::-1])
        scene.add_geometry(block, transform=trimesh.transformations.translation_matrix((x, 0, 0)))
    parts = solids.write_mesh(tmp_path, "pair", scene).parts
    found = {round(part.vertices[:, 0].mean(), 3): tuple(np.rint(255 * part.tints[0])) for part in parts}
    assert found == {0.0: RED, 0.2: BLUE}


@pytest.mark.parametrize(("unit", "side"), [("mm", 120), ("cm", 12), ("in", 0.12 / 0.0254)])
def test_a_size_that_is_implausible_in_metres_needs_a_unit(tmp_path, unit, side):
    trimesh.creation.box((side, side / 2, side / 4)).export(tmp_path / "a.stl")
    with pytest.raises(DataError, match=r"measures .* implausible in metres.*--mesh-unit"):
        MeshFile(tmp_path / "a.stl", tmp_path)
    assert np.allclose(
        np.ptp(MeshFile(tmp_path / "a.stl", tmp_path, unit).mesh.bounds, axis=0), (0.12, 0.06, 0.03)
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obj", "", "no faces"),
        ("a.obj", SQUARE, "no faces"),
        ("a.obj", f"{SQUARE}f 1 2 9\n", "cannot read"),
        ("a.obj", f"{SQUARE}f 1 1 2\n", "no surface"),
        ("a.obj", f"{SQUARE}v nan 0 0\nf 1 2 5\n", "not numbers"),
        ("a.glb", "glTF and no more", "cannot read"),
        ("a.step", "ISO-10303-21;", "export it as OBJ"),
    ],
)
def test_an_unusable_mesh_is_refused_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(DataError, match=message):
        MeshFile(tmp_path / name, tmp_path)


@seeded
@given(SUFFIXES, st.integers(0, 999), st.integers(1, 20), st.sampled_from(list(MESH_UNITS)))
def test_any_triangles_are_read_back_in_metres(tmp_path_factory, suffix, seed, count, unit):
    corners = np.random.default_rng(seed).uniform(-50, 50, (3 * count, 3))
    path = tmp_path_factory.mktemp("mesh") / f"a{suffix}"
    trimesh.Trimesh(corners, np.arange(3 * count).reshape(-1, 3), process=False).export(path)
    (part,) = MeshFile(path, path.parent, unit).mesh.parts
    assert np.allclose(part.vertices[part.faces.ravel()] / MESH_UNITS[unit], corners, atol=1e-4)
    assert mesh_sizes.declared_faces(path.read_bytes(), suffix) == count


@seeded
@given(
    SUFFIXES,
    st.lists(st.tuples(st.integers(0, 10_000), st.sampled_from(b"\x00\x7f\xff\n -./019e")), max_size=6),
    st.none() | st.integers(0, 2000),
)
def test_any_damaged_file_gives_a_sound_mesh_or_our_error(tmp_path_factory, suffix, changes, length):
    path = tmp_path_factory.mktemp("mesh") / f"a{suffix}"
    solids.bracket().export(path)
    content = bytearray(path.read_bytes())
    for position, value in changes:
        content[position % len(content)] = value
    path.write_bytes(content[:length])
    with suppress(DataError):
        for part in MeshFile(path, path.parent).mesh.parts:  # the renderer checks no bounds
            assert 0 <= part.faces.min() <= part.faces.max() < len(part.vertices)
            assert len(part.vertices) == len(part.normals) == len(part.tints) == len(part.places)
            assert part.tints.shape[1] == part.texture.shape[2] == 3
            assert np.isfinite(np.hstack([part.vertices, part.normals, part.tints, part.places])).all()


def test_a_mesh_past_the_limits_is_refused(tmp_path, monkeypatch):
    with (tmp_path / "a.obj").open("wb") as file:
        file.truncate(mesh_sizes.MAX_MESH_BYTES + 1)
    with pytest.raises(DataError, match="bytes; the limit"):
        MeshFile(tmp_path / "a.obj", tmp_path)
    monkeypatch.setattr(mesh_sizes, "MAX_MESH_FACES", 11)
    with pytest.raises(DataError, match="12 faces; the limit is 11"):
        solids.write_mesh(tmp_path, "box", trimesh.creation.box())


def test_two_meshes_of_one_class_are_ambiguous_but_a_cad_file_beside_one_is_not(tmp_path):
    solids.write_mesh(tmp_path, "part", solids.bracket(), ".stl")
    (tmp_path / "part/part.step").write_text("ISO-10303-21;")
    assert read_dataset(tmp_path).classes == ("part",)
    solids.write_mesh(tmp_path, "part", solids.bracket(), ".ply")
    with pytest.raises(DataError, match=r"several meshes \(part\.ply, part\.stl\)"):
        read_dataset(tmp_path)
