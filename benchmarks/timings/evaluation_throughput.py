"""Frames a second and peak memory of `hfd evaluate`, for 100 and for 1,000 frames.

    python benchmarks/timings/evaluation_throughput.py FOLDER|sim [--frames FEW MANY] [options of hfd evaluate]

FOLDER has the layout of KITTI's depth completion selection. Its frames are linked in turn until there are enough, so
each is decoded anew but comes from the page cache.
"""

import argparse
import json
import tempfile
from itertools import cycle
from pathlib import Path

from _process import run

from hfd_ros.cli.image_size import image_size
from hfd_ros.cli.options import positive_count
from hfd_ros.evaluation.cases import Cases
from hfd_ros.evaluation.outputs import save_case
from hfd_ros.evaluation.settings import CaseSettings
from hfd_ros.sources.kitti.depth import SELECTION_FOLDERS
from hfd_ros.sources.sim import SimSource

SIMULATED_FRAMES = 4


def simulate(folder, size):
    folder.mkdir()
    for _, case in Cases(SimSource(0, SIMULATED_FRAMES, *size), SimSource.cameras, CaseSettings()).read():
        save_case(folder, case)
    return folder


def link(source, folder, count):
    for kind in SELECTION_FOLDERS:
        (folder / kind).mkdir(parents=True)
        for number, path in zip(range(count), cycle(sorted((source / kind).resolve().iterdir()))):
            (folder / kind / f"{number:06d}{path.suffix}").symlink_to(path)


def measure(folder, count, passed_on):
    result = folder.with_name(f"{count}.json")
    cost = run("-m", "hfd_ros", "evaluate", folder, "--frames", count, "--json", result, *passed_on)
    if json.loads(result.read_text())["frames"] != count:
        raise SystemExit(f"hfd evaluate did not score {count} frames")
    return cost


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", help="or sim")
    parser.add_argument("--frames", type=positive_count, nargs=2, default=(100, 1000), metavar=("FEW", "MANY"))
    parser.add_argument("--size", type=image_size, default="1216x352", metavar="WxH", help="of sim")
    options, passed_on = parser.parse_known_args()
    few, many = options.frames
    if few >= many:
        parser.error(f"--frames is {few} {many}; the second must be larger")
    if options.folder != "sim" and not Path(options.folder, "groundtruth_depth").is_dir():
        parser.error(f"{options.folder} has no groundtruth_depth; name KITTI's val_selection_cropped, or sim")
    with tempfile.TemporaryDirectory() as work:
        source = simulate(Path(work, "sim"), options.size) if options.folder == "sim" else Path(options.folder)
        link(source, linked := Path(work, "linked"), many)
        costs = [measure(linked, count, passed_on) for count in options.frames]
    for count, (seconds, _, peak_mb) in zip(options.frames, costs, strict=True):
        print(f"{count:5} frames  {seconds:5.1f} s  {count / seconds:5.1f} frames/s with start-up  {peak_mb:.0f} MB")
    extra_s = costs[1].seconds - costs[0].seconds
    print("without start-up:", f"{(many - few) / extra_s:.1f} frames/s" if extra_s > 0 else "too few frames to tell")


if __name__ == "__main__":
    main()
