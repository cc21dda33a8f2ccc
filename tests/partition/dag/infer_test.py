"""`rondo infer`, and what `rondo split` takes from it."""

import json
import os
import unittest

import numpy as np
from onnx import numpy_helper
from parts import WITHOUT_ENGINE, Case, floats, infer, input_options, model_of, rondo

CONVOLVE = "c{n} = Conv<pads = [1, 1, 1, 1]>(t{m}, w{n})  "
RECTIFIED = CONVOLVE + "t{n} = Relu(c{n})"
FILTERS, IMAGE = (512, 512, 3, 3), (1, 512, 8, 8)


class Infer(Case):
    def split_chain(self, *options):
        text = "g (float[n, 32] x) => (float[n, 32] y) {a = MatMul(x, u)  b = MatMul(a, v)  "
        model = model_of(text + "c = MatMul(b, w)  y = MatMul(c, z)}", "u v w z")
        return self.split(model, "--dim", "n=2", "--objective", "load", *options)

    def test_the_report_has_the_planned_bytes_and_its_times_move_the_cut(self):
        self.split_chain("--devices", 4)
        times = self.folder / "times.json"
        infer(self.parts, {"x": floats(2, 32)}, "-n", 3, "--repeat", 5, "--report", times)
        report = json.loads(times.read_text())
        stages = report["stages"]
        self.assertEqual([stage["sent_bytes"] for stage in stages], [5 * 256] * 3 + [0])
        self.assertEqual([stage["rank"] for stage in stages], [0, 0, 1, 2])
        for stage, seconds in zip(stages, [1, 1, 1, 3], strict=True):
            stage["fastest_seconds"] = seconds
        times.write_text(json.dumps(report))
        halves = [
            [name for s in two for name in s["operations"]] for two in (stages[:2], stages[2:])
        ]
        report["stages"] = [{"operations": names, "fastest_seconds": 1} for names in halves]
        (even := self.folder / "even.json").write_text(json.dumps(report))
        once = ("--times", times)
        for options, sizes in [((), [2, 2]), (once, [3, 1]), ((*once, "--times", even), [2, 2])]:
            plan = self.split_chain("--devices", 2, *options)
            self.assertEqual([len(part["operations"]) for part in plan["parts"]], sizes)
        other = model_of("g (float[1] x) => (float[1] y) {y = Neg(x)}")
        self.assertIn("of another model", self.refusal(other, "--times", times))

    def test_an_array_may_be_saved_in_any_order(self):
        self.split(model_of("g (float[?, ?, ?] x) => (float[?, ?, ?] y) {y = Neg(x)}"),
                   "--shape", "x=2x3x4", "--memory", "1K")  # fmt: skip
        x = floats(2, 3, 4)
        for saved in [np.asfortranarray(x), x.astype(">f4"), x[:0]]:
            np.testing.assert_equal(infer(self.parts, {"x": saved})["y"], -saved)

    def test_an_outputs_name_cannot_lead_out_of_the_folder(self):
        model = model_of("g (float[1] x) => (float[1] y) {y = Neg(x)}")
        model.graph.node[0].output[0] = model.graph.output[0].name = "../a%2F\n"
        self.split(model, "--memory", "1K")
        self.assertEqual(list(infer(self.parts, {"x": floats(1)})), ["..%2Fa%252F%0A"])

    def test_a_failure_is_said_once_and_leaves_no_folder(self):
        self.split_chain("--devices", 2)
        good = input_options({"x": floats(2, 32)}, self.folder)
        (self.folder / "cut.npy").write_bytes((self.folder / "0.npy").read_bytes()[:-1])
        np.save(self.folder / "wide.npy", np.zeros((2, 32)))
        for options, variables, cause in [
            ([], {}, "no value is given for the input 'x'"),
            ([f"--input=x={self.folder}/cut.npy"], {}, "cut.npy"),
            ([f"--input=x={self.folder}/wide.npy"], {}, "not float64[2, 32]"),
            (good, WITHOUT_ENGINE, "pip install onnxruntime"),
        ]:
            words = ["infer", self.parts, "-n", 2, "-o", self.folder / "no", *options]
            self.assertEqual(rondo(*words, code=1, variables=variables).count(cause), 1)
            self.assertFalse((self.folder / "no").exists())

    def test_what_the_engine_adds_to_a_weight_is_counted_unless_that_is_switched_off(self):
        model = model_of("g (float[1, 1024] x) => (float[1, 1024] y) {y = MatMul(x, big)}")
        model.graph.initializer.append(numpy_helper.from_array(floats(1024, 1024), "big"))
        bare = self.split(model, "--memory", "1G", "--overhead", "off")["parts"][0]["memory"]
        self.assertEqual(bare, (4 << 20) + 2 * 4096)
        for variables in [{}, WITHOUT_ENGINE]:
            plan = self.split(None, "--memory", "1G", variables=variables)
            self.assertGreater(plan["parts"][0]["memory"], 2 * bare)  # It is packed as it loads.
            self.assertEqual(plan.get("estimated_operations", 0), len(variables))

    def peak_of(self, feeds, parts=None):
        report = self.folder / "report.json"
        infer(parts or self.parts, feeds, "--threads=1", "--repeat=2", "--report", report)
        return json.loads(report.read_text())["stages"][0]["peak_memory"]

    def split_layers(self, layer, count, kind, weights, shape):
        """Gives the memory that is planned for a chain of such layers, and an input for it."""
        dtype = "f4" if kind == "float" else "f2"
        body = "  ".join(layer.format(n=n + 1, m=n) for n in range(count))
        declared = f"{kind}{list(shape)}"
        model = model_of(f"g ({declared} t0) => ({declared} t{count}) {{{body}}}")
        sizes = {"s": (shape[1],)} | {f"w{n + 1}": weights for n in range(count)}
        for name, size in sizes.items():
            values = (np.abs(floats(*size)) / 100).astype(dtype)
            model.graph.initializer.append(numpy_helper.from_array(values, name))
        planned = self.split(model, "--memory", "1G")["parts"][0]["memory"]
        return planned, {"t0": floats(*shape).astype(dtype)}

    @unittest.skipIf(os.environ.get("IS_SANITIZED") == "1", "sanitizers take memory")
    def test_what_only_several_nodes_together_take_is_counted(self):
        self.split(model_of("g (float[1] x) => (float[1] y) {y = Neg(x)}"), "--memory", "1K")
        empty = self.peak_of({"x": floats(1)})
        folded = CONVOLVE + "t{n} = BatchNormalization(c{n}, s, s, s, s)"
        branches = "a{n} = Mul(t0, w{n})  b{n} = Tanh(a{n})  t{n} = Add(b{n}, t{m})"
        table = "i{n} = ArgMax<axis = 1, keepdims = 0>(t{m})  t{n} = Gather(w{n}, i{n})"
        for case in [
            (RECTIFIED, 3, "float", FILTERS, IMAGE),
            (RECTIFIED, 4, "float16", FILTERS, IMAGE),
            (RECTIFIED, 1, "float16", (1024, 1024, 3, 3), (1, 1024, 4, 4)),
            (folded, 3, "float", FILTERS, IMAGE),
            (branches, 12, "float", (1,), (1, 1 << 20)),
            (table, 2, "float16", (20_000, 512), (4, 512)),
        ]:
            with self.subTest(case=case):
                planned, feeds = self.split_layers(*case)
                taken = self.peak_of(feeds) - empty
                self.assertTrue(planned / 3 < taken <= planned, (planned, taken))

    @unittest.skipIf(os.environ.get("IS_SANITIZED") == "1", "sanitizers take memory")
    def test_the_peak_does_not_depend_on_where_small_blocks_fall_in_the_heap(self):
        _, feeds = self.split_layers(RECTIFIED, 4, "float", FILTERS, IMAGE)
        peaks, parts = [], self.parts
        for length in [1, 30, 100, 200]:
            parts = parts.rename(parts.with_name("p" * length))
            peaks.append(self.peak_of(feeds, parts))
        self.assertLess(max(peaks) - min(peaks), 4 * np.prod(FILTERS) / 2, peaks)
