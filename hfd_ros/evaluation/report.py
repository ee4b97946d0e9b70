"""A summary as one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hfd_ros.evaluation import chart
from hfd_ros.evaluation.error_map import FULL_SCALE
from hfd_ros.evaluation.frequency import BASIS
from hfd_ros.evaluation.summary import Summary
from hfd_ros.evaluation.table import band_name, remarks, tables
from hfd_ros.evaluation.tally import TEACHER, TRUTH, Example

_COLORS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#8c6d31")  # told apart by the colour-blind too


def as_html(summary: Summary, examples: Sequence[Example]) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    methods, half = summary["methods"], len(examples) // 2
    names = dict(enumerate(map(band_name, methods[0]["by_distance"])))
    return environment.get_template("report.html").render(
        summary=summary,
        tables=tables(summary),
        remarks=remarks(summary),
        colors={TRUTH: "#222", TEACHER: "#cc79a7"} | dict(zip((m["name"] for m in methods), cycle(_COLORS))),
        distance_charts=[
            chart.line_chart(
                ("true depth", title),
                list(names),
                {float(place): name for place, name in names.items()},
                {method["name"]: [scale * band[key] for band in method["by_distance"]] for method in methods},
            )
            for key, title, scale in (("mae_mm", "MAE, mm", 1), ("coverage", "coverage, %", 100))
        ],
        frequency={band: _histogram(band, found) for band, found in (summary["frequency"] or {}).items()},
        galleries={"Worst frames": examples[half:][::-1], "Best frames": examples[:half]},
        frame=chart,
        basis=BASIS,
        full_scale=f"{FULL_SCALE:.0%}",
    )


def _histogram(band: str, found: dict[str, Any]) -> tuple[chart.Chart, list[list[str]]]:
    shown = np.s_[1:] if band == "high" else np.s_[:]  # flat surfaces fill its first bin, which would dwarf the rest
    shares = {name: (100 * np.divide(counts[shown], sum(counts))).tolist() for name, counts in found["counts"].items()}
    ticks_m = 2.0 ** np.arange(-1, 8) if band == "low" else 10.0 ** np.arange(-3, 2)
    drawing = chart.line_chart(
        (f"{band} band, m", "share of coefficients, %"),
        np.log(found["centres_m"][shown]).tolist(),
        {float(np.log(tick_m)): f"{tick_m:g}" for tick_m in ticks_m},
        shares,
    )
    distances = [[name, f"{1000 * distance_m:.1f}"] for name, distance_m in found["emd_to_truth_m"].items()]
    return drawing, [[f"{band} band", "earth mover's distance to truth, mm"], *distances]
