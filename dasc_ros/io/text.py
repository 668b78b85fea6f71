"""Text files, each kind through its ordinary parser, with errors that name the file and line."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

import yaml

from dasc_ros.errors import DataError
from dasc_ros.io.files import accessing
from dasc_ros.limits import MAX_TEXT_BYTES, MAX_YAML_BYTES


def check_text_size(path: Path, most: int = MAX_TEXT_BYTES) -> None:
    with accessing(path):
        size = path.stat().st_size
    if size > most:
        raise DataError(f"{path} has {size:,} bytes; the limit for its kind is {most:,}")


def read_text(path: Path, most: int = MAX_TEXT_BYTES) -> str:
    check_text_size(path, most)
    try:
        with accessing(path):
            return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {error.lineno}: not JSON: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise DataError(f"{path}: nested too deeply, or holds an endless number") from error


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        for (key, _), expected in zip(node.value, [*mapping, None], strict=False):
            if key.value != expected:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                )
        return mapping


def read_yaml(path: Path) -> Any:
    """Every value stays text: the class `007` is not 7, nor is `no` false. Aliases are never expanded."""
    text = read_text(path, MAX_YAML_BYTES)
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise DataError(f"{path}, line {line}: bad YAML: {error.problem}") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise DataError(f"{path}: bad YAML: it holds control characters or is nested too deeply") from error


def read_xml(path: Path) -> ElementTree.Element:
    def refuse_entity(*_: object) -> None:
        raise DataError(f"{path} declares XML entities, which are not accepted")

    check_text_size(path)
    parser, tree = expat.ParserCreate(), ElementTree.TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = tree.start, tree.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = tree.data, refuse_entity
    try:
        with accessing(path):
            parser.Parse(path.read_bytes(), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise DataError(f"{path}: not XML: {error}") from error
    return tree.close()


def as_utf8(text: str) -> bytes:
    """File names can hold bytes that are no characters."""
    return text.encode(errors="backslashreplace")
