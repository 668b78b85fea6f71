"""Holds the package to the layers of docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "dasc_ros"
ROS = re.compile(r"rclpy|launch.*|ament_.*|rosidl_.*|.*_(msgs|srvs|interfaces)")


def documented_layers():
    """A part's layer is its row in the architecture page's table."""
    rows = re.findall(r"^\| (\d+) \| (.*?) \|", (ROOT / "docs" / "architecture.md").read_text(), re.MULTILINE)
    return {part: int(layer) for layer, parts in rows for part in re.findall(r"`(\w+)(?:\.py|/)`", parts)}


def imports():
    """(file, the part that it is in, a module that it imports)"""
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        part = Path(path.relative_to(PACKAGE).parts[0]).stem
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path, part, (prefix + alias.name).split(".")) for alias in node.names)


def test_the_page_lists_every_part():
    parts = {
        path.stem for path in PACKAGE.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists()
    }
    assert documented_layers().keys() == parts - {"__init__"}


def test_imports_go_downwards_only():
    layers = documented_layers()
    upwards = [
        (path, module)
        for path, part, module in imports()
        if module[0] == "dasc_ros"
        and len(module) > 1  # the package itself imports nothing until it is used
        and module[1] not in (part, "__version__")
        and layers[module[1]] >= layers[part]
    ]
    assert upwards == []


def test_only_the_ros_package_imports_ros():
    assert {part for _, part, module in imports() if ROS.fullmatch(module[0])} == {"ros"}
