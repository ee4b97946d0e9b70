"""The geometry of a line chart, which the report draws as SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import floor, log10

import numpy as np

WIDTH, HEIGHT = 520, 270
LEFT, RIGHT, TOP, BOTTOM = 58, WIDTH - 30, 12, HEIGHT - 44


@dataclass(frozen=True)
class Chart:
    x_title: str
    y_title: str
    x_ticks: list[tuple[float, str]]  # position and label
    y_ticks: list[tuple[float, str]]
    lines: dict[str, list[tuple[float, float]]]


def line_chart(
    titles: tuple[str, str], xs: Sequence[float], ticks: Mapping[float, str], series: Mapping[str, Sequence[float]]
) -> Chart:
    """Each series has a value for each of the rising `xs`. The y axis runs from zero."""
    highest = max(max(values) for values in series.values()) or 1.0
    power = 10.0 ** floor(log10(highest / 5))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if 5 * power * factor >= highest)
    levels = step * np.arange(np.ceil(highest / step) + 1)
    x_range = (xs[0], xs[-1]) if len(xs) > 1 else (xs[0] - 1, xs[0] + 1)

    def at(x: float, y: float) -> tuple[float, float]:
        across, down = np.interp(x, x_range, (LEFT, RIGHT)), np.interp(y, (0, levels[-1]), (BOTTOM, TOP))
        return round(float(across), 1), round(float(down), 1)

    return Chart(
        *titles,
        [(at(x, 0)[0], label) for x, label in ticks.items() if x_range[0] <= x <= x_range[1]],
        [(at(0, level)[1], f"{level:g}") for level in levels],
        {name: list(map(at, xs, values)) for name, values in series.items()},
    )
