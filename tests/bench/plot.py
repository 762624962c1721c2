"""Draws curves as an SVG picture of one or more panels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 300, 230  # of one panel's axes
MARGIN, TOP, GAP = 50, 40, 70
BLUE, ORANGE, GREY = "#0b5cad", "#c2570c", "#6b7480"


@dataclass(frozen=True)
class Axis:
    """The horizontal one, which starts at zero. `values` has one for each point of a curve."""

    title: str
    values: Sequence[float]
    tick_format: str = "g"


@dataclass(frozen=True)
class Curve:
    label: str
    colour: str
    values: Sequence[float]
    dashed: bool = False


@dataclass(frozen=True)
class Panel:
    title: str
    curves: Sequence[Curve]


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#1b2430") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def ticks_up_to(highest: float) -> list[float]:
    """From zero to at least `highest`, in at most five round steps."""
    power = 10 ** math.floor(math.log10(highest / 5))
    step = next(factor * power for factor in (1, 2, 5, 10) if highest / (factor * power) <= 5)
    return [tick * step for tick in range(math.ceil(highest / step) + 1)]


def draw_panel(left: int, axis: Axis, panel: Panel) -> list[str]:
    across = ticks_up_to(max(axis.values))
    up = ticks_up_to(max(max(curve.values) for curve in panel.curves) or 1)

    def x(value: float) -> float:
        return left + WIDTH * value / across[-1]

    def y(value: float) -> float:
        return TOP + HEIGHT * (1 - value / up[-1])

    parts = [text(left + WIDTH / 2, 22, panel.title), text(left + WIDTH / 2, TOP + HEIGHT + 40, axis.title)]
    for value in up:
        parts.append(f'<path d="M{left} {y(value):.1f}h{WIDTH}" stroke="#dfe3e8"/>')
        parts.append(text(left - 8, y(value) + 4, f"{value:g}", "end"))
    parts += [text(x(value), TOP + HEIGHT + 20, format(value, axis.tick_format)) for value in across]
    for number, curve in enumerate(panel.curves):
        points = [(x(a), y(b)) for a, b in zip(axis.values, curve.values, strict=True)]
        line = " ".join(f"{a:.1f},{b:.1f}" for a, b in points)
        style = 'stroke-dasharray="4 4"' if curve.dashed else 'stroke-width="2"'
        parts.append(f'<polyline points="{line}" fill="none" stroke="{curve.colour}" {style}/>')
        if not curve.dashed:
            parts += [f'<circle cx="{a:.1f}" cy="{b:.1f}" r="3" fill="{curve.colour}"/>' for a, b in points]
        parts.append(text(left + 8, TOP + 17 * (number + 1), curve.label, "start", curve.colour))
    return parts


def draw(axis: Axis, *panels: Panel) -> str:
    width, height = MARGIN + len(panels) * (WIDTH + GAP) - GAP + 30, TOP + HEIGHT + 52
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    for number, panel in enumerate(panels):
        parts += draw_panel(MARGIN + number * (WIDTH + GAP), axis, panel)
    return "\n".join([*parts, "</svg>\n"])
