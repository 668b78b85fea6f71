from dataclasses import fields

import pytest

from dasc_ros.cli.arguments import parse
from dasc_ros.cli.configuration import chosen_settings
from dasc_ros.errors import DascError
from dasc_ros.settings import PRESETS, Settings


def chosen(folder, text, *words):
    (folder / "a.yaml").write_bytes(text.encode())
    return chosen_settings(
        parse(["train", "data", "-o", "model", "--config", str(folder / "a.yaml"), *words])
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_the_list_of_settings_explains_each_and_is_a_config_file(dasc, tmp_path, preset):
    listing = dasc("settings", "--preset", preset).out
    assert all(each.metadata["meaning"] in listing for each in fields(Settings))
    assert chosen(tmp_path, listing) == Settings.preset(preset)


def test_later_sources_win(tmp_path):
    text = (
        "\ufeffpreset: paper\r\nseed: 1\r\natoms: 010\r\nmu: 1e-3  # comment\r\nlam: .2\r\noriented: Yes\r\n"
    )
    changes = {"seed": 3, "atoms": 10, "mu": 0.001, "lam": 0.3, "oriented": True}
    assert chosen(tmp_path, text, "--set", "lam=0.3", "--seed", "3") == Settings.preset("paper").changed(
        changes
    )
    assert (
        chosen(tmp_path, "preset: paper", "--preset", "objects") == chosen(tmp_path, "# empty") == Settings()
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("atom: 5", "unknown setting 'atom'; did you mean 'atoms'"),
        ("atoms: 5.5", "atoms must be a whole number"),
        ("lam: 0,5", "lam must be a number, not '0,5'"),
        ("lam: nan", "lam must be from"),
        ("oriented: 2", "oriented must be true or false"),
        ("atoms: 5\natoms: 6", "line 2: .* given twice"),
        ("features:\n  atoms: 5", "not nested"),
        ("atoms = 5", "name: value"),
    ],
)
def test_bad_settings_are_named(tmp_path, text, cause):
    with pytest.raises(DascError, match=cause):
        chosen(tmp_path, text)
