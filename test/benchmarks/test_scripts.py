"""Each script of benchmarks/ runs to its result, at a tiny size. No test looks at how fast anything is."""

import re
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = sorted(path for path in (ROOT / "benchmarks").rglob("*.py") if not path.name.startswith("_"))
SIZE = "--size 128x64"
IN_PROCESS = "--model lite --backend torch"  # which compiles nothing
TRAFFIC = f"sim {SIZE} --points 20000 --frames 1 --model lite"


def rows(output):
    """A Markdown table's cells, by the first of each row, without its head."""
    lines = [line for line in output.splitlines() if line.startswith("|")][2:]
    cells = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {name: others for name, *others in cells}


def all_numbers(cells):
    return all(re.match(r"\d", cell) and "nan" not in cell for cell in cells)


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_every_script_has_a_smoke_test(path):
    assert path.parent.name in ("timings", "experiments")
    assert path.read_text("utf-8").endswith('if __name__ == "__main__":\n    main()\n')
    test = globals().get(f"test_{path.stem}")
    assert test and "script" in test.__code__.co_varnames, f"add test_{path.stem}(script) to this file"


def test_every_script_that_the_manual_names_exists():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *SCRIPTS]
    named = {name for page in pages for name in re.findall(r"\bbenchmarks/[\w/]+\.py", page.read_text("utf-8"))}
    assert {ROOT / name for name in named} == set(SCRIPTS)


def test_ablation(script, load, one_thread):
    command = f"runs {SIZE} --model lite --streets 1 --frames 3 --test-streets 1 --steps 1 --seeds 1 --rows soft|Photo"
    output = script(command)
    assert len(rows(output)) == 4
    assert all(map(all_numbers, rows(output).values()))
    ablation = load("experiments/ablation")
    for keys, _ in ablation.ROWS.values():  # those that were not run are at least recipes
        ablation.Recipe(**ablation.BASE | keys)
    ablation.train = None
    assert script(command) == output, "a second run resumes"


def test_accumulation(script, one_thread):
    table = rows(script(f"{SIZE} --streets 1 --frames 5 --lidars mid70 --rigs 1 {IN_PROCESS}"))
    assert list(table) == ["driving, mid70", "with exact odometry"]
    alone_mm, accumulated_mm, _, *wrong = table["driving, mid70"]
    assert all_numbers([alone_mm, accumulated_mm, *wrong]) and alone_mm != accumulated_mm


def test_alwt(script, one_thread):
    from hfd_ros.sources.sim import SimSource
    from hfd_ros.training.data.labels import label

    Path("samples").mkdir()
    next(label(SimSource(0, 1, 256, 128))).save(Path("samples/000000.npz"))
    table = rows(script(f"sim {SIZE} --frames 1 --model lite --train-on samples --cache cache --steps 1 --batch 1"))
    assert len(table) == 3
    assert all(map(all_numbers, table.values()))


def test_calibration(script):
    output = script("sim --frames 2 --tracked 1 --starts 2 --beams 32")
    assert re.search(r"2 starts end within \d.*\n.*\ntracked over 1 frames.* corrected in 0", output)


def test_fine_stage(script, one_thread):
    table = rows(script(f"--size 256x128 --scenes 1 {IN_PROCESS}"))
    assert len(table) == 5
    assert all_numbers(table["All"][1:])


def test_fine_stage_fits_its_constants(script, monkeypatch, one_thread):
    monkeypatch.setattr("hfd_ros.training.simulated.VIEWS_PER_SCENE", 1)
    assert re.fullmatch(r"doubtful = \d.*\n(\w+ = \d.*\n)+", script("--fit --scenes 1 --steps 4"))


def test_motion(script, one_thread):
    output = script(f"sim {SIZE} --frames 3 {IN_PROCESS}")
    mae_mm = {case: int(mae) for case, mae in re.findall(r"^(\D+?) +(\d+) +\d+ ", output, re.MULTILINE)}
    assert len(mae_mm) == 4
    assert max(mae_mm["old sweep, moved by tf"], mae_mm["old sweep, tf as old too"]) < mae_mm["old sweep, as it is"]


def test_unlike_rig(script, recipe, no_export):
    output = script(f"sim {SIZE} --frames 17 --mount mast --recipe recipe.yaml --backend torch --steps 1")
    assert re.search(r"^before +\d+ +\d+ .*\nafter +\d+ +\d+ .*\nRMSE changed by [+-]\d", output, re.MULTILINE)


def test_geometry(script):
    assert len(re.findall(r"\d+ points +[\d.]+ ms", script(f"{SIZE} --columns 16 --repeats 1"))) == 3


def test_evaluation_throughput(script, commands_in_process, one_thread):
    output = script(f"sim {SIZE} --frames 1 5 {IN_PROCESS}")
    assert re.fullmatch(r" +1 frames .* MB\n +5 frames .* MB\nwithout start-up: ([\d.]+ frames/s|too few .*)\n", output)


def test_training_cost(script, recipe):
    output = script(f"steps sim {SIZE} --frames 3 --steps 1 --recipe recipe.yaml")
    assert len(rows(output)) == 7
    assert output.count("waits for data") == 2


def test_training_cost_in_memory(script, commands_in_process, recipe, no_export):
    output = script(f"memory {SIZE} --frames 3 --steps 1 --recipe recipe.yaml")
    assert re.fullmatch(r"3 frames: \d+ MB, \d+ s of CPU\n", output)


def test_interfaces(script, commands_in_process, one_thread):
    table = rows(script(f"sim --inputs small --frames 2 --parts commands api {IN_PROCESS}"))
    assert {"`hfd --help`", "`hfd complete`", "`hfd demo`", "`hfd doctor`", "`complete_points`"} <= table.keys()


def test_interfaces_of_the_nodes(script):
    table = rows(script("sim --inputs small --frames 2 --parts nodes --seconds 0 --model lite"))
    assert [name.split("`")[1] for name in table] == ["replay_node", "completion_node", "evaluation_node"]


def test_node_latency(script):
    output = script(
        f"{TRAFFIC} --seconds 0.3 --settle 0 --cloud --cameras 2 --jpeg --knock 0.1 --param sync=approximate"
    )
    assert len(re.findall(r"^camera[01]/hfd/\S+ +delivered", output, re.MULTILINE)) == 4
    assert "knock            not corrected" in output
    assert "motion off: tf is not read" in output, "with the script's own sync, assume_static would be the cause"


@pytest.mark.full_ros
def test_node_latency_with_tf(script):
    pytest.importorskip("tf2_ros", reason="source a full ROS 2")
    assert re.search(
        r"motion compensated\nhfd/depth/image +delivered", script(f"{TRAFFIC} --seconds 1 --settle 0 --tf")
    )


def test_soak(script, capsys):
    output = ""
    with suppress(SystemExit):  # some verdicts are on timings
        output = script(f"{TRAFFIC} --minutes 0 --period 0.3")
    output += capsys.readouterr().out
    assert "2 restarts" in output
    assert "pass  no crash" in output


def test_the_soak_judges_memory_only_when_warm(load):
    verdict = load("timings/soak").memory_verdict
    assert [*verdict([100, 300, 400], 400).values()] == [None]
    assert [*verdict([100, 300, 400, 410], 410).values()] == [True]
    assert [*verdict([100, 300, 400, 440], 440).values()] == [False]


def test_a_timed_process_gives_its_own_peak_or_its_error(load):
    run = load("timings/_process").run
    assert 50 < run("-c", "import time; held = b'x' * 50_000_000; time.sleep(0.5)").peak_mb < 100
    with pytest.raises(SystemExit, match="ZeroDivisionError"):
        run("-c", "1 / 0")
