import json

import onnx
import pytest

from hfd_ros.cli import main
from hfd_ros.evaluation.speed import STAGES


def test_benchmark_reports_every_stage_beside_eager_torch(shared_data, tmp_path, capsys):
    drive, report = shared_data / "kitti_raw/2011_09_26/2011_09_26_drive_0013_sync", tmp_path / "speed.json"
    options = ["--model", "lite", "--backend", "openvino", "--size", "160x64", "--seconds", "0"]
    assert main(["benchmark", str(drive), *options, "--json", str(report)]) == 0
    timings = json.loads(report.read_text())["timings"]
    assert [(t["backend"], t["width"], t["height"]) for t in timings] == [("openvino", 160, 64), ("torch", 160, 64)]
    assert all(0 < t["p50_ms"][stage] <= t["p99_ms"][stage] for t in timings for stage in STAGES)
    assert "160x64 openvino" in capsys.readouterr().out


def test_export_writes_one_file_for_the_padded_size(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["export", "lite", "--size", "100x50"]) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["lite-100x50.onnx"]
    image = onnx.load("lite-100x50.onnx").graph.input[0]
    assert [dim.dim_value for dim in image.type.tensor_type.shape.dim] == [1, 64, 128 * 3]
    assert main(["export", "lite", "--size", "100x50"]) == 1


@pytest.mark.parametrize(
    ("arguments", "named"),
    [(["export", "lite", "--size", "0x50"], "0x50"), (["benchmark", "--model", "nothing"], "'nothing'")],
)
def test_bad_arguments_are_named(arguments, named, capsys):
    assert main(arguments) == 1
    assert named in capsys.readouterr().err
