"""A tally as plain data: what `--json` writes, and the table and the report show."""

from collections import Counter
from itertools import zip_longest
from typing import Any

import numpy as np

from hfd_ros import __version__
from hfd_ros.errors import HfdError
from hfd_ros.evaluation.cases import Cases
from hfd_ros.evaluation.frequency import EDGES_M, centres_m, earth_movers_distance_m
from hfd_ros.evaluation.metrics import BAND_EDGES_M, mean_over_frames
from hfd_ros.evaluation.tally import TRUTH, Score, Tally

Summary = dict[str, Any]

LATENCY_PERCENTILES = {"p50": 50, "p95": 95, "max": 100}
_CAUSES_SHOWN = 3


def summarise(source: str, cases: Cases, tally: Tally, notes: list[str]) -> Summary:
    rows = [row for _, row in sorted(tally.rows.items())]
    left_out = [entry for _, entry in sorted(tally.left_out.items())]
    if not rows:
        causes = "".join(f"\n  {entry.cause}" for entry in left_out[:_CAUSES_SHOWN])
        raise HfdError(f"no frame of {source} could be scored; {sum(e.count for e in left_out)} left out:{causes}")
    methods = [
        {"name": name, "backend": tally.backends.get(name)} | _method([row.scores[name] for row in rows])
        for name in rows[0].scores
    ]
    protocol, terms = cases.protocol, Counter(row.terms for row in rows)
    parts = [
        protocol.name,
        *([f"at {protocol.size[0]}x{protocol.size[1]}"] if protocol.size else []),
        *([f"to {protocol.max_depth_m:g} m"] if protocol.max_depth_m < np.inf else []),
        *(text if len(terms) == 1 else f"{text} ({count} of the frames)" for text, count in terms.items()),
        f"seed {cases.settings.seed}",
    ]
    return {
        "version": __version__,
        "source": source,
        "cameras": list(cases.cameras),
        "protocol": "; ".join(parts),
        "frames": len(rows),
        "left_out": sum(entry.count for entry in left_out),
        "left_out_causes": [entry.cause for entry in left_out],
        "notes": notes,
        "metrics": methods[0]["metrics"],
        "methods": methods,
        "frequency": _frequency(tally) if tally.histograms and tally.histograms[TRUTH].any() else None,
        "per_frame": [{"name": row.name, "metrics": {k: s.metrics for k, s in row.scores.items()}} for row in rows],
    }


def _method(scores: list[Score]) -> dict[str, Any]:
    sums = np.sum([score.bands for score in scores], axis=0).T.tolist()
    latencies_ms = [score.latency_ms for score in scores if score.latency_ms is not None]
    counts = Counter(key for score in scores for key in score.metrics)
    return {
        "metrics": mean_over_frames([score.metrics for score in scores]),
        "frames_without": {key: len(scores) - count for key, count in counts.items() if count < len(scores)},
        "by_distance": [
            {
                "from_m": from_m,
                "to_m": to_m,
                "pixels": int(pixels),
                "mae_mm": 1000 * absolute_m / pixels,
                "rmse_mm": 1000 * (squared_m2 / pixels) ** 0.5,
                "coverage": published / pixels,
            }
            for (from_m, to_m), (pixels, absolute_m, squared_m2, published) in zip(
                zip_longest(BAND_EDGES_M, BAND_EDGES_M[1:]), sums, strict=True
            )
            if pixels
        ],
        "latency_ms": {key: float(np.percentile(latencies_ms, q)) for key, q in LATENCY_PERCENTILES.items()}
        if latencies_ms
        else None,
    }


def _frequency(tally: Tally) -> dict[str, Any]:
    return {
        band: {
            "centres_m": centres_m(band).tolist(),
            "counts": {name: counts[row].tolist() for name, counts in tally.histograms.items()},
            "emd_to_truth_m": {
                name: earth_movers_distance_m(band, counts[row], tally.histograms[TRUTH][row])
                for name, counts in tally.histograms.items()
                if name != TRUTH
            },
        }
        for row, band in enumerate(EDGES_M)
    }
