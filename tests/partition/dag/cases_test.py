"""The models in the folder that $CASES names. Each has shown a fault."""

import os
from pathlib import Path

import numpy as np
from parts import Case, compare, floats, input_options, rondo

EVEN = ("--devices", 4, "--objective", "load")


class KnownFaults(Case):
    def plan_for(self, name, *options):
        self.path = Path(os.environ["CASES"], f"{name}.onnx")
        return self.split(None, *options)

    def test_operators_that_only_onnx_runtime_knows(self):
        for name, shape, tolerance in [
            ("dft20", (1, 64, 4, 1), 1e-5),
            ("function-value-info", (256, 256), 1e-5),
            ("matmulnbits", (2, 64), 1e-5),
            ("pad18", (2, 64), 1e-5),
            ("qdq16-contrib", (2, 64), 0.03),
            ("resize18", (1, 1, 4, 8), 1e-5),
        ]:
            with self.subTest(name):
                plan = self.plan_for(name, *EVEN)
                moved = compare(self.path, self.parts, {"x": floats(*shape)}, tolerance)
                self.assertEqual(moved, plan["communication"])
                self.assertTrue(moved > 0 or name == "function-value-info")

    def test_an_input_with_a_default_may_be_given(self):
        plan = self.plan_for("overridable-input", *EVEN)
        inputs = [item for part in plan["parts"] for item in part["inputs"]]
        self.assertEqual([it["name"] for it in inputs if it.get("has_default")], ["temperature"])
        for more in [{}, {"temperature": np.float32(7)[...]}]:
            compare(self.path, self.parts, {"x": floats(2, 64), **more})

    def test_a_rank_that_depends_on_a_size_stays_open(self):
        plan = self.plan_for("if-of-two-ranks", "--memory", 264200, "--dim", "b=1")
        self.assertGreater(len(plan["parts"]), 1)
        for batch in 1, 3:
            compare(self.path, self.parts, {"x": floats(batch, 256)}, is_rank_open=True)

    def test_quantised_weights_count_as_they_are_stored(self):
        plan = self.plan_for("qdq-memory", "--memory", "12K")
        nibbles_and_scales = 64 * 64 // 2 + 2 * 64 * 4
        self.assertEqual(sum(p["constant_bytes"] for p in plan["parts"]), 3 * nibbles_and_scales)
        compare(self.path, self.parts, {"x": floats(2, 64)}, tolerance=0.03)  # It multiplies int8.

    def test_work_is_counted_in_multiply_adds(self):
        for name, work in [("einsum", 256**3), ("attention", 2 * 8 * 2048 * 2048 * 64)]:
            self.assertEqual(self.plan_for(name, *EVEN)["parts"][0]["work"], work)

    def test_grouped_query_attention(self):
        plan = self.plan_for("gqa", *EVEN, "--dim", "B=1,S=1,P=3,T=4")
        feeds = {"x": floats(1, 1, 64), "pk": floats(1, 2, 3, 32), "pv": floats(1, 2, 3, 32)}
        feeds |= {"sl": np.array([3], np.int32), "tl": np.array(4, np.int32)}
        self.assertEqual(compare(self.path, self.parts, feeds), plan["communication"])

    def test_a_size_may_be_a_formula(self):
        plan = self.plan_for("kv-dim-expression", *EVEN, "--dim", "B=1,S=1,past_sequence_length=3")
        for past in 5, 3:
            feeds = {"x": floats(1, 1, 64), "pk": floats(1, past, 64), "mask": floats(1, past + 1)}
            moved = compare(self.path, self.parts, feeds)
        self.assertEqual(moved, plan["communication"])

    def test_a_branch_is_cut_once_its_condition_is_fixed(self):
        with self.assertRaisesRegex(AssertionError, "--fix use_cache_branch=0 or =1"):
            self.plan_for("merged-decoder", "--memory", "40K")
        for value in 0, 1:
            plan = self.plan_for(
                "merged-decoder", "--memory=40K", f"--fix=use_cache_branch={value}"
            )
            self.assertEqual(len(plan["parts"]), 2)
            feeds = {"x": floats(2, 64), "use_cache_branch": np.array([value], bool)}
            compare(self.path, self.parts, feeds)
        other = input_options(feeds | {"use_cache_branch": np.array([False])}, self.folder)
        self.assertIn("'use_cache_branch' must be 1", rondo("infer", self.parts, *other, code=1))

    def test_malformed_models_are_refused(self):
        for name, cause in [
            ("block-size", "DepthToSpace"),
            ("conv-ranks", "Conv"),
            ("conv-stride-0", "Conv"),
            ("doubling-functions", "functions"),
        ]:
            self.path = Path(os.environ["CASES"], f"bad-{name}.onnx")
            self.assertIn(cause, self.refusal(None))
