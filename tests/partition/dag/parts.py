"""Splits an ONNX model with the rondo command, and runs its parts in ONNX Runtime."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime


def split(rondo, model, folder, *options):
    command = [str(word) for word in (rondo, "split", model, "-o", folder, *options)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, f"{command}: {result.stderr}"
    return json.loads((Path(folder) / "plan.json").read_text())


def run(model, feeds):
    """Gives the model's outputs by name, for those of `feeds` that it takes."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    taken = {item.name for item in session.get_inputs() + session.get_overridable_initializers()}
    values = session.run(None, {name: feeds[name] for name in taken & feeds.keys()})
    return dict(zip((item.name for item in session.get_outputs()), values, strict=True))


def bytes_of(value):
    return sum(map(bytes_of, value)) if isinstance(value, list) else value.nbytes


def compare(model, folder, feeds):
    """Checks that the parts are valid, and together give the model's outputs bit for bit.

    Returns the bytes that passed between them.
    """
    plan = json.loads((Path(folder) / "plan.json").read_text())
    known = dict(feeds)
    moved = 0
    for part in plan["parts"]:
        path = Path(folder) / part["file"]
        onnx.checker.check_model(path, full_check=True)
        received = [item["name"] for item in part["inputs"] if item["from"] is not None]
        moved += sum(bytes_of(known[name]) for name in received)
        known |= run(path, known)
    expected = run(model, feeds)
    assert expected
    for name, value in expected.items():
        np.testing.assert_equal(known[name], value, err_msg=name)
    return moved
