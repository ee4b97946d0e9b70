import json
import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from hfd_ros.cli import main

NAMES = [f"{number:010}" for number in range(8)]


def write_depth(path, depth_m):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), (256 * depth_m).astype(np.uint16))


@pytest.fixture
def walls(tmp_path):
    """Walls at 8 m in KITTI's layout, and predictions that put the nth of them n + 1 metres too far."""
    wall_m = np.full((32, 64), 8)
    for kind in ("image", "intrinsics"):
        (tmp_path / "set" / kind).mkdir(parents=True)
    for number, name in enumerate(NAMES):
        cv2.imwrite(str(tmp_path / f"set/image/{name}.png"), np.full((32, 64, 3), 128, np.uint8))
        (tmp_path / f"set/intrinsics/{name}.txt").write_text("100 0 32\n0 100 16\n0 0 1\n")
        write_depth(tmp_path / f"set/velodyne_raw/{name}.png", wall_m * (np.arange(64) % 4 == 0))
        write_depth(tmp_path / f"set/groundtruth_depth/{name}.png", wall_m)
        write_depth(tmp_path / f"theirs/{name}.png", wall_m + number + 1)
    return tmp_path / "set", "--predictions", tmp_path / "theirs"


@pytest.fixture
def evaluate(tmp_path):
    def run(*words):
        assert main(["evaluate", *map(str, words), "--json", str(tmp_path / "result.json"), "--overwrite"]) == 0
        return json.loads((tmp_path / "result.json").read_text())

    return run


def test_predictions_are_scored_beside_the_baseline(walls, evaluate, capsys):
    result = evaluate(*walls)
    theirs, baseline = result["methods"]
    assert result["metrics"] == theirs["metrics"]
    assert (result["metrics"]["rmse_mm"], result["metrics"]["abs_rel"], result["metrics"]["delta1"]) == (
        4500,
        0.5625,
        1 / 8,
    )
    assert [(band["from_m"], band["pixels"], band["mae_mm"]) for band in theirs["by_distance"]] == [(5, 8 * 2048, 4500)]
    assert baseline["metrics"]["rmse_mm"] == pytest.approx(0, abs=0.1)
    assert re.search(r"protocol +KITTI.*\nframes +8 scored, 0 left out.*theirs +4500.0", capsys.readouterr().out, re.S)


def test_the_returns_that_are_kept_and_those_published_too_far_are_counted(walls, evaluate, capsys):
    np.save(
        walls[2] / f"{NAMES[0]}.npy", np.repeat([8.5, 8.0, 12.0, np.nan, 3.0, 8.0, 8.0, 12.0], 8) * np.ones((32, 1))
    )
    ours, theirs, _ = (m["metrics"] for m in evaluate(*walls, "--frames", 1, "--model", "lite")["methods"])
    assert (theirs["returns_kept"], theirs["returns_too_far"]) == (0.5, 0.25)
    assert (ours["returns_kept"], ours["returns_too_far"]) == (1, 0)
    assert re.search(r"returns kept +returns too far.*50.00% +25.00%", capsys.readouterr().out, re.S)


def test_holes_in_a_prediction_are_filled_and_stated(walls, evaluate, capsys):
    np.save(walls[2] / f"{NAMES[0]}.npy", np.where(np.arange(64) < 16, 9.0, np.nan) * np.ones((1, 32, 1)))
    metrics = evaluate(*walls, "--frames", 1)["metrics"]
    assert (metrics["mae_mm"], metrics["coverage"], metrics["filled"]) == (1000, 0.25, 0.75)
    assert "75% of the true pixels empty" in capsys.readouterr().out


def test_corrupt_and_unmatched_files_are_named_and_counted(walls, evaluate, capsys):
    folder, _, theirs = walls
    cut = folder / f"image/{NAMES[1]}.png"
    cut.write_bytes(cut.read_bytes()[:60])
    (folder / f"velodyne_raw/{NAMES[2]}.png").unlink()
    (folder / f"intrinsics/{NAMES[3]}.txt").write_text("100,5 0 32")
    (theirs / f"{NAMES[4]}.png").rename(theirs / "extra.png")
    cv2.imwrite(str(theirs / f"{NAMES[5]}.png"), np.ones((32, 64), np.uint8))
    write_depth(theirs / f"{NAMES[6]}.png", np.ones((16, 64)))
    result, text = evaluate(*walls), capsys.readouterr().out
    assert (result["frames"], result["left_out"], result["metrics"]["mae_mm"]) == (2, 6, 4500)
    assert sorted(re.search(r"\d{10}", cause)[0] for cause in result["left_out_causes"]) == NAMES[1:7]
    assert all(words in text for words in (*result["left_out_causes"], "2 scored, 6 left out", "extra.png"))


def test_files_as_users_keep_them_give_the_same_result(walls, evaluate):
    before = evaluate(walls[0])
    for path in walls[0].glob("intrinsics/*"):
        path.write_bytes(("\ufeff\r\n" + path.read_text().replace("\n", " \r\n\r\n")).encode())
    for path in list(walls[0].glob("image/*")):
        cv2.imwrite(str(path.with_suffix(".JPG")), cv2.imread(str(path)))
        path.rename(path.with_name(f"._{path.name}"))
    after = evaluate(walls[0])
    assert (after["per_frame"], after["left_out"]) == (before["per_frame"], 0)


def test_processes_give_the_same_result_and_pictures(walls, evaluate, tmp_path):
    results, pictures = [], []
    for jobs in (1, 2):
        words = "--model", "lite", "--input", "points:40", "--jobs", jobs, "--report", tmp_path / "report.html"
        results.append(evaluate(*walls, *words))
        pictures.append(re.findall("<img[^>]*>", (tmp_path / "report.html").read_text("utf-8")))
        for method in results[-1]["methods"]:
            del method["latency_ms"]
    assert results[0] == results[1]
    assert pictures[0] == pictures[1]
    assert len(pictures[0]) == 18


def test_the_report_stands_alone_and_keeps_names_as_text(walls, evaluate, tmp_path):
    folder = walls[2].rename(tmp_path / "<script>&")
    result = evaluate(*walls[:2], folder, "--teacher", folder, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;&amp;" in page
    assert set(re.findall(r'(?:src|href)="(\w*)', page)) == {"data"}
    assert re.findall(r"<b>(\d+)</b>", page) == [NAMES[number] for number in (7, 6, 5, 0, 1, 2)]
    distances_m = result["frequency"]["low"]["emd_to_truth_m"]
    assert distances_m[str(folder)] == pytest.approx(4.5, abs=0.6)
    assert distances_m["teacher"] == 0


def test_saved_inputs_are_a_source_with_the_same_names_and_scores(walls, evaluate, tmp_path):
    first = evaluate(*walls, "--input", "share:0.1", "--save-inputs", tmp_path / "inputs")
    assert np.count_nonzero(cv2.imread(str(tmp_path / f"inputs/velodyne_raw/{NAMES[0]}.png"), -1)) == 51
    assert evaluate(tmp_path / "inputs", *walls[1:])["per_frame"] == first["per_frame"]


def test_the_test_set_gives_submission_files_and_a_held_out_score(walls, evaluate, tmp_path):
    shutil.rmtree(walls[0] / "groundtruth_depth")
    assert main(["complete", str(walls[0]), "--dense", "--out", str(tmp_path / "out")]) == 0
    assert [path.name for path in sorted((tmp_path / "out/depth").iterdir())] == [f"{name}.png" for name in NAMES]
    result = evaluate(walls[0], "--predictions", tmp_path / "out")
    assert "held-out" in result["protocol"]
    assert "cannot tell whether" in result["notes"][0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--jobs", "0"], "--jobs is 0"),
        (["--model", "lite", "--model", "lite"], "two rows would be called 'lite'"),
        (["--predictions", "nowhere"], "nowhere has no .png"),
        (["--predictions", "set/image"], "no frame of set could be scored; 8 left out"),
        (["--teacher", "theirs"], "give --report too"),
        (["--report", "result.json"], "give two names"),
        (["--report", f"theirs/{NAMES[0]}.png"], "already exists"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(walls, tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    assert main(["evaluate", "set", "--json", "result.json", *words]) == 1
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["set", "theirs"]


def test_evaluation_needs_no_torch(walls, tmp_path):
    program = "import sys; from hfd_ros.cli import main; sys.exit(main() or 'torch' in sys.modules)"
    words = ["evaluate", walls[0], "--backend", "openvino", "--report", tmp_path / "report.html"]
    done = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_the_baseline_has_the_errors_of_its_authors_code(shared_data, evaluate):
    suite = shared_data / "suites/kitti"
    truth, baseline = evaluate(suite, "--predictions", suite / "groundtruth_depth")["methods"]
    assert truth["metrics"]["rmse_mm"] == 0
    assert [baseline["metrics"][key] for key in ("rmse_mm", "mae_mm")] == pytest.approx([1156, 283], abs=1)
