"""Draws the load sweep as an SVG picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 300, 230  # of one panel's axes
MARGIN, TOP, GAP = 50, 40, 70
BLUE, ORANGE, GREY = "#0b5cad", "#c2570c", "#6b7480"


@dataclass(frozen=True)
class Curve:
    label: str
    colour: str
    values: Sequence[float]
    dashed: bool = False


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#1b2430") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def panel(left: int, title: str, loads: Sequence[float], curves: list[Curve]) -> list[str]:
    highest = max(max(curve.values) for curve in curves)
    power = 10 ** math.floor(math.log10(highest / 5))
    step = next(factor * power for factor in (1, 2, 5, 10) if highest / (factor * power) <= 5)
    ticks = math.ceil(highest / step)

    def x(load: float) -> float:
        return left + WIDTH * load / max(loads)

    def y(value: float) -> float:
        return float(TOP + HEIGHT * (1 - value / (ticks * step)))

    parts = [text(left + WIDTH / 2, 22, title), text(left + WIDTH / 2, TOP + HEIGHT + 40, "requests, of capacity")]
    for value in (tick * step for tick in range(ticks + 1)):
        parts.append(f'<path d="M{left} {y(value):.1f}h{WIDTH}" stroke="#dfe3e8"/>')
        parts.append(text(left - 8, y(value) + 4, f"{value:g}", "end"))
    parts += [text(x(half / 2), TOP + HEIGHT + 20, f"{half / 2:.0%}") for half in range(int(2 * max(loads)) + 1)]
    for number, curve in enumerate(curves):
        points = [(x(load), y(value)) for load, value in zip(loads, curve.values, strict=True)]
        line = " ".join(f"{across:.1f},{down:.1f}" for across, down in points)
        style = 'stroke-dasharray="4 4"' if curve.dashed else 'stroke-width="2"'
        parts.append(f'<polyline points="{line}" fill="none" stroke="{curve.colour}" {style}/>')
        if not curve.dashed:
            parts += [f'<circle cx="{a:.1f}" cy="{d:.1f}" r="3" fill="{curve.colour}"/>' for a, d in points]
        parts.append(text(left + 8, TOP + 17 * (number + 1), curve.label, "start", curve.colour))
    return parts


def draw(loads: Sequence[float], gauges: Sequence[float], cpu: Sequence[float], latencies: Sequence[float]) -> str:
    signals = [Curve("ferry_load", BLUE, gauges), Curve("CPU use", ORANGE, cpu), Curve("ideal", GREY, loads, True)]
    width, height = MARGIN + 2 * WIDTH + GAP + 30, TOP + HEIGHT + 52
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        *panel(MARGIN, "What to scale on", loads, signals),
        *panel(MARGIN + WIDTH + GAP, "Seconds to an answer", loads, [Curve("median", BLUE, latencies)]),
        "</svg>\n",
    ]
    return "\n".join(parts)
