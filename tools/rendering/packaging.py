"""Invented groceries: cartons, each with colours, lettering and artwork of its own."""

import colorsys
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dasc_ros.records import Array

_PIXELS_A_METRE = 2600
_GOODS = ("cocoa", "tea", "pasta", "muesli", "rice", "coffee", "soap", "oats", "sugar", "juice", "salt")
_FONTS = (
    "DejaVuSans-Bold",
    "DejaVuSerif-BoldItalic",
    "DejaVuSansMono-Bold",
    "STIXGeneralBol",
    "DejaVuSans-BoldOblique",
    "DejaVuSerif-Bold",
    "STIXGeneralBolIta",
)

_Colour = tuple[int, ...]
_Area = tuple[float, float, float, float]  # left, top, right, bottom, as shares of a panel


@dataclass(frozen=True, eq=False)
class Product:
    name: str
    size: tuple[float, float, float]  # width, height and depth in metres
    faces: tuple[Array, ...]  # BGR: front, right, back, left, top, bottom


def products(count: int) -> list[Product]:
    """Distinct textured cartons. A longer list starts with the shorter one."""
    return [_product(index) for index in range(count)]


def plain_product() -> Product:
    """A carton with nothing printed on it."""
    return Product("plain", (0.15, 0.2, 0.07), (np.full((400, 300, 3), (170, 196, 214), np.uint8),) * 6)


@cache
def _product(index: int) -> Product:
    brand = _Brand(index)
    width, height, depth = (float(side) for side in brand.rng.uniform((0.13, 0.18, 0.05), (0.17, 0.23, 0.08)))
    faces = (
        _front(_Panel(brand, width, height)),
        _side(_Panel(brand, depth, height)),
        _back(_Panel(brand, width, height)),
        _side(_Panel(brand, depth, height)),
        _lid(_Panel(brand, width, depth)),
        _lid(_Panel(brand, width, depth)),
    )
    series = index // len(_GOODS)
    return Product(f"{brand.goods}_{series + 1}" if series else brand.goods, (width, height, depth), faces)


class _Brand:
    def __init__(self, index: int) -> None:
        self.rng = np.random.default_rng(index)
        self.goods = _GOODS[index % len(_GOODS)]
        self.name = self.word().capitalize()
        self.font = _FONTS[index % len(_FONTS)]
        self.motif = index % 4
        hue = 0.99 + 0.382 * index  # the golden angle keeps any run of brands apart
        contrast = hue + self.rng.choice((0.14, 0.45, 0.58))
        self.ground, self.tint = _colour(hue, 0.85, 0.78), _colour(hue + 0.02, 0.7, 0.92)
        self.accent, self.paper = _colour(contrast, 0.85, 0.98), _colour(contrast, 0.12, 1.0)
        self.ink = _colour(hue, 0.9, 0.25)

    def word(self) -> str:
        consonants, vowels = list("bdfgklmnprstvz"), list("aeiou")
        syllables = range(self.rng.integers(2, 4))
        return "".join(self.rng.choice(consonants) + self.rng.choice(vowels) for _ in syllables)


def _colour(hue: float, saturation: float, value: float) -> _Colour:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue % 1, saturation, value))


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/{name}.ttf", size)


class _Panel:
    """One face while it is being printed. Places are shares of its width and height."""

    def __init__(self, brand: _Brand, width: float, height: float) -> None:
        self.brand, self.rng = brand, brand.rng
        self.size = np.array([round(width * _PIXELS_A_METRE), round(height * _PIXELS_A_METRE)])
        self.image = Image.new("RGB", tuple(self.size.tolist()), brand.ground)
        self.pen = ImageDraw.Draw(self.image)

    def printed(self) -> Array:
        return np.ascontiguousarray(np.asarray(self.image)[..., ::-1])

    def block(self, area: _Area, colour: _Colour, rounding: int = 0) -> None:
        self.pen.rounded_rectangle((np.array(area) * np.tile(self.size, 2)).tolist(), rounding, colour)

    def text(self, words: str, area: _Area, colour: _Colour, outline: _Colour | None = None) -> None:
        """Centre `words` in `area`, as large as they fit."""
        start, end = np.reshape(area, (2, 2)) * self.size
        width, height = end - start
        size = min(height, 100 * width / _font(self.brand.font, 100).getlength(words))
        font = _font(self.brand.font, max(6, int(size)))
        stroke = 4 if outline else 0
        centre = tuple((start + end) / 2)
        self.pen.text(centre, words, colour, font, "mm", stroke_width=stroke, stroke_fill=outline)

    def shape(self, at: Array, radii: Array, colour: _Colour, outline: _Colour | None = None) -> None:
        """A polygon with evenly spaced corners, `radii` pixels from its middle."""
        angles = self.rng.uniform(0, 7) + np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
        corners = at * self.size + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        self.pen.polygon(corners.ravel().tolist(), colour)
        if outline:
            self.pen.line([*corners.ravel(), *corners[:2].ravel()], outline, 3, "curve")

    def motifs(self, area: _Area, count: int, radius: float) -> None:
        """A heap of the brand's own figure: flowers, leaves, stars or cubes."""
        brand, turn = self.brand, np.linspace(0, 2 * np.pi, 60, endpoint=False)
        outline = (
            0.55 + 0.45 * np.abs(np.cos(2.5 * turn)),
            1.25 / (1 + 1.6 * np.abs(np.sin(turn))),
            np.tile([1.1, 0.5], 5),
            np.ones(4),
        )[brand.motif]
        colours = (brand.accent, brand.paper, brand.tint)
        for at in self.rng.uniform(area[:2], area[2:], (count, 2)):
            size, first = radius * self.rng.uniform(0.55, 1.2), self.rng.integers(3)
            self.shape(at, size * outline, colours[first], brand.ink)
            self.shape(at, 0.35 * size * outline, colours[first - 1], brand.ink)

    def badge(self, at: Array, radius: float, words: str) -> None:
        self.shape(at, radius * np.tile([1, 0.8], self.rng.integers(7, 14)), self.brand.paper, self.brand.ink)
        reach = 0.62 * radius / self.size
        self.text(words, (*(at - reach), *(at + reach)), self.brand.ink)

    def small_print(self, area: _Area, lines: int, words: int) -> None:
        self.block(area, self.brand.paper, 10)
        edges = np.linspace(area[1] + 0.01, area[3] - 0.01, lines + 1)
        for top, bottom in pairwise(edges):
            line = " ".join(self.brand.word() for _ in range(words)) + f" {self.rng.integers(1, 99)}"
            self.text(line, (area[0] + 0.04, top, area[2] - 0.04, bottom), self.brand.ink)


def _front(panel: _Panel) -> Array:
    brand, rng = panel.brand, panel.rng
    panel.shape(np.array([0.5, 0.62]), np.tile([420, 130], rng.integers(6, 14)), brand.tint)
    panel.motifs((0.14, 0.52, 0.86, 0.8), 20, 46)
    panel.block((0.07, 0.04, 0.93, 0.19), brand.paper, int(rng.integers(4, 34)))
    panel.text(brand.name, (0.13, 0.055, 0.87, 0.175), brand.ink)
    panel.text(brand.goods.upper(), (0.06, 0.21, 0.94, 0.41), brand.accent, brand.ink)
    panel.block((0, 0.89, 1, 1), brand.ink)
    panel.text(f"{brand.word()} {50 * rng.integers(3, 19)} g", (0.06, 0.9, 0.94, 0.98), brand.paper)
    panel.badge(np.array([rng.choice((0.2, 0.8)), rng.uniform(0.5, 0.75)]), 58, f"{rng.integers(11, 99)}%")
    return panel.printed()


def _back(panel: _Panel) -> Array:
    brand = panel.brand
    panel.text(f"{brand.name} {brand.goods}", (0.06, 0.03, 0.94, 0.17), brand.paper, brand.ink)
    panel.small_print((0.07, 0.2, 0.93, 0.56), 5, 2)
    panel.motifs((0.12, 0.68, 0.88, 0.9), 14, 42)
    return panel.printed()


def _side(panel: _Panel) -> Array:
    brand = panel.brand
    panel.text(brand.name, (0.08, 0.04, 0.92, 0.15), brand.paper)
    panel.motifs((0.25, 0.24, 0.75, 0.48), 6, 34)
    panel.small_print((0.08, 0.57, 0.92, 0.86), 5, 1)
    panel.block((0, 0.89, 1, 1), brand.ink)
    panel.text(brand.goods.upper(), (0.08, 0.9, 0.92, 0.99), brand.accent)
    return panel.printed()


def _lid(panel: _Panel) -> Array:
    panel.motifs((0.1, 0.3, 0.24, 0.7), 3, 32)
    panel.text(panel.brand.name, (0.36, 0.2, 0.94, 0.8), panel.brand.paper, panel.brand.ink)
    return panel.printed()
