import numpy as np
import pytest
import trimesh

from dasc_ros.errors import DataError
from dasc_ros.io import meshes
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.images import write_image
from dasc_ros.io.meshes import MeshFile
from tools.rendering import solids

RED, BLUE = (20, 20, 220), (220, 20, 20)
SQUARE = "v 0 0 0\nv .1 0 0\nv .1 .1 0\nv 0 .1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"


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


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".stl", ".glb"])
def test_a_damaged_file_gives_a_mesh_or_our_error(tmp_path, suffix):
    path, random = tmp_path / f"a{suffix}", np.random.default_rng(0)
    solids.bracket().export(path)
    whole, refused = np.frombuffer(path.read_bytes(), np.uint8), 0
    for trial in range(30):
        damaged = whole[: random.integers(len(whole)) if trial % 2 else None].copy()
        damaged[random.random(len(damaged)) < 0.002] = random.integers(256)
        path.write_bytes(damaged.tobytes())
        try:
            parts = MeshFile(path, tmp_path).mesh.parts
        except DataError:
            refused += 1
        else:
            assert all(0 <= part.faces.min() <= part.faces.max() < len(part.vertices) for part in parts)
    assert refused


def test_a_mesh_past_the_limits_is_refused(tmp_path, monkeypatch):
    with (tmp_path / "a.obj").open("wb") as file:
        file.truncate(meshes.MAX_MESH_BYTES + 1)
    with pytest.raises(DataError, match="bytes; the limit"):
        MeshFile(tmp_path / "a.obj", tmp_path)
    monkeypatch.setattr(meshes, "MAX_MESH_FACES", 11)
    with pytest.raises(DataError, match="12 faces; the limit is 11"):
        solids.write_mesh(tmp_path, "box", trimesh.creation.box())


def test_two_meshes_of_one_class_are_ambiguous_but_a_cad_file_beside_one_is_not(tmp_path):
    solids.write_mesh(tmp_path, "part", solids.bracket(), ".stl")
    (tmp_path / "part/part.step").write_text("ISO-10303-21;")
    assert read_dataset(tmp_path).classes == ("part",)
    solids.write_mesh(tmp_path, "part", solids.bracket(), ".ply")
    with pytest.raises(DataError, match=r"several meshes \(part\.ply, part\.stl\)"):
        read_dataset(tmp_path)
