import json

import pytest
from jobs import shared

import rondo


def test_the_plan_fits_and_is_the_one_that_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-model.onnx").symlink_to(shared("dags/light_squeezenet.onnx"))
    plan = rondo.split("-model.onnx", memory=["8MiB", 6 << 20], live=False, output="-a, b")
    assert plan == json.loads((tmp_path / "-a, b/plan.json").read_text())
    assert not plan["count_live"]
    assert all(part["memory"] <= [8 << 20, 6 << 20][part["device"]] for part in plan["parts"])
    assert len(rondo.split("-model.onnx", devices=3, objective="load")["parts"]) == 3


def test_what_cannot_be_split_raises_the_splitters_advice():
    with pytest.raises(rondo.Error, match="try --memory"):
        rondo.split(shared("dags/light_squeezenet.onnx"), memory=1000)
    with pytest.raises(rondo.Error, match="strategy") as caught:
        rondo.split("model.onnx", memory=1000, strategy="guess")
    assert caught.value.code == rondo.Code.invalid_argument
