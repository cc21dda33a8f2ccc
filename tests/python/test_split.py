import json

import numpy as np
import onnx
import pytest

import rondo


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Twelve layers of 1 MiB each."""
    monkeypatch.chdir(tmp_path)
    layers = " ".join(f"t{n + 1} = MatMul(t{n}, w{n})" for n in range(12))
    graph = f"g (float[1, 512] t0) => (float[1, 512] t12) {{{layers}}}"
    chain = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}')
    for n in range(12):
        chain.graph.initializer.append(
            onnx.numpy_helper.from_array(np.ones((512, 512), "f4"), f"w{n}")
        )
    onnx.save(chain, "-model.onnx")
    return "-model.onnx"


def test_the_plan_fits_and_is_the_one_that_is_written(model, tmp_path):
    plan = rondo.split(model, memory=["8MiB", 6 << 20], live=False, output="-a, b")
    assert sorted(len(part["operations"]) for part in plan["parts"]) == [5, 7]
    assert plan == json.loads((tmp_path / "-a, b/plan.json").read_text())
    assert not plan["count_live"]
    assert all(part["memory"] <= [8 << 20, 6 << 20][part["device"]] for part in plan["parts"])
    assert len(rondo.split(model, devices=3, objective="load")["parts"]) == 3


def test_what_cannot_be_split_raises_the_splitters_advice(model):
    with pytest.raises(rondo.Error, match="try --memory"):
        rondo.split(model, memory=1000)
    with pytest.raises(rondo.Error, match="strategy") as caught:
        rondo.split("model.onnx", memory=1000, strategy="guess")
    assert caught.value.code == rondo.Code.invalid_argument and "--help" not in str(caught.value)


def test_devices_alone_give_even_stages_and_force_replaces_only_a_plan(tmp_path):
    model, parts = tmp_path / "chain.json", tmp_path / "parts"
    kinds = "input", "intermediate", "intermediate", "intermediate", "output"
    tensors = [{"name": f"t{n}", "bytes": 8, "kind": kind} for n, kind in enumerate(kinds)]
    ops = [{"name": f"f{n}", "inputs": [f"t{n}"], "outputs": [f"t{n + 1}"]} for n in range(4)]
    model.write_text(json.dumps({"tensors": tensors, "ops": ops}))

    def sizes():
        plan = json.loads((parts / "plan.json").read_text())
        return [len(part["operations"]) for part in plan["parts"]]

    rondo.split(model, devices=2, output=parts)
    with pytest.raises(rondo.Error, match="--force replaces it"):
        rondo.split(model, devices=4, output=parts)
    assert sizes() == [2, 2]
    rondo.split(model, devices=4, output=parts, force=True)
    assert sizes() == [1, 1, 1, 1]

    (tmp_path / "plan.json").write_text('{"holiday": "July"}')
    with pytest.raises(rondo.Error, match="choose another name"):
        rondo.split(model, devices=2, output=tmp_path, force=True)
    with pytest.raises(rondo.Error, match="holds the input"):
        rondo.split(model.rename(parts / model.name), devices=2, output=parts, force=True)
    assert sizes() == [1, 1, 1, 1]
