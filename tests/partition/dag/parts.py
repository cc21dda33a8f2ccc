"""Splits an ONNX model with the rondo command, and runs its parts, by itself and with rondo."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper, parser

RONDO = os.environ["RONDO"]
RANDOM = np.random.default_rng(0)
# The library that judges is the one that rondo runs.
[LIBRARY] = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*")
WITHOUT_ENGINE = {"RONDO_ONNXRUNTIME": "/nowhere"}


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def model_of(text, weights="", opset=17, more=""):
    """A model in ONNX's text form, with a 32x32 initializer for each name in `weights`."""
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}{more}]> {text}')
    for name in weights.split():
        model.graph.initializer.append(numpy_helper.from_array(floats(32, 32), name))
    return model


def rondo(*words, code=0, variables=()):
    """Gives all that it prints."""
    command = [RONDO, *map(str, words)]
    settings = {**os.environ, "RONDO_ONNXRUNTIME": str(LIBRARY), **dict(variables)}
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, env=settings)
    assert result.returncode == code, f"{command}: {result.returncode}, {result.stderr}"
    return result.stdout + result.stderr


def input_options(feeds, folder):
    for number, value in enumerate(feeds.values()):
        np.save(Path(folder, f"{number}.npy"), value)
    return [f"--input={name}={folder}/{number}.npy" for number, name in enumerate(feeds)]


def infer(parts, feeds, *options):
    with tempfile.TemporaryDirectory() as folder:
        rondo("infer", parts, *input_options(feeds, folder), "-o", f"{folder}/out", *options)
        return {path.stem: np.load(path) for path in Path(folder).glob("out/*")}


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


def compare(model, folder, feeds, tolerance=1e-5, is_rank_open=False):
    """Checks that the parts are valid, and together give the model's outputs bit for bit.

    Returns the bytes that passed between them.
    """
    plan = json.loads((Path(folder) / "plan.json").read_text())
    known = dict(feeds)
    moved = 0
    for part in plan["parts"]:
        path = Path(folder) / part["file"]
        if not is_rank_open:  # The checker demands a rank of every input and output.
            onnx.checker.check_model(path, full_check=True)
        received = [item["name"] for item in part["inputs"] if item["from"] is not None]
        moved += sum(bytes_of(known[name]) for name in received)
        known |= run(path, known)
    expected = run(model, feeds)
    assert expected
    for name, value in expected.items():
        np.testing.assert_equal(known[name], value, err_msg=name)
    # It optimises the parts, which may change the rounding.
    inferred = infer(folder, feeds, "-n", 2)
    assert inferred.keys() == expected.keys()
    for name, value in expected.items():
        error = tolerance * np.abs(value).max(initial=0)
        np.testing.assert_allclose(inferred[name], value, atol=error, err_msg=name, strict=True)
    return moved


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.path = self.folder / "model" / "m.onnx"
        self.path.parent.mkdir()
        self.splits = 0

    def split(self, model, *options, **settings):
        if model is not None:
            onnx.save(model, self.path)
        self.splits += 1
        self.parts = self.folder / f"parts{self.splits}"
        rondo("split", self.path, "-o", self.parts, *options, **settings)
        return json.loads((self.parts / "plan.json").read_text())

    def check(self, model, feeds, *options, parts):
        """The parts give the same outputs, and move just the bytes that were planned."""
        plan = self.split(model, *options)
        self.assertEqual(len(plan["parts"]), parts)
        self.assertEqual(compare(self.path, self.parts, feeds), plan["communication"])
        return plan

    def part(self, number):
        return onnx.load(self.parts / f"part-{number}.onnx", load_external_data=False)

    def refusal(self, model, *options, code=1, **settings):
        if model is not None:
            self.path.write_bytes(model.SerializeToString())
        words = ["split", self.path, "-o", self.folder / "no", "--memory", "1G", *options]
        said = rondo(*words, code=code, **settings)
        self.assertFalse((self.folder / "no").exists())
        return said
