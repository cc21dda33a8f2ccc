"""Splits small ONNX models with the program that $RONDO names. ONNX Runtime is the judge."""

import json
import os
import re
import subprocess
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from parts import RONDO, WITHOUT_ENGINE, Case, compare, floats, input_options, model_of, run

TEST_DATA = Path("/usr/share/libonnx-testdata/data/node")
WEIGHT = 32 * 32 * 4


def layers(first="float[batch, 32] x"):
    text = "{a = MatMul(x, u)  b = Relu(a)  c = MatMul(b, v)  y = MatMul(c, w)}"
    return model_of(f"g ({first}) => (float[batch, 32] y) {text}", "u v w")


class Sizes(Case):
    def test_symbolic_sizes_are_planned_for_and_stay_symbolic(self):
        model = model_of(
            """g (float[batch, length, 32] x) => (float[batch, length, 32] y) {
              a = MatMul(x, u)
              shape = Shape(a)
              zero = Constant<value_ints = [0]>()
              two = Constant<value_ints = [2]>()
              heads = Constant<value_ints = [4, 8]>()
              outer = Slice(shape, zero, two)
              wider = Concat<axis = 0>(outer, heads)
              b = Reshape(a, wider)
              c = Softmax(b)
              d = Reshape(c, shape)
              y = MatMul(d, v)}""",
            "u v",
        )
        options = ("--dim", "batch=2,length=5", "--devices", 2, "--objective", "load")
        self.check(model, {"x": floats(2, 5, 32)}, *options, parts=2)
        compare(self.path, self.parts, {"x": floats(3, 1, 32)})
        shapes = [item.type.tensor_type.shape.dim for item in self.part(1).graph.input]
        named = [[dim.dim_param or dim.dim_value for dim in dims] for dims in shapes]
        self.assertIn(["batch", "length", 4, 8], named)

    def test_a_size_that_is_not_known_is_named_with_the_way_to_give_it(self):
        self.assertRegex(self.refusal(layers()), "'x' is not known.*--dim batch=N")
        self.assertIn("there is: batch", self.refusal(layers(), "--dim", "Batch=1", code=2))
        self.assertIn("--shape x=Nx32", self.refusal(layers("float[?, 32] x")))
        self.assertIn("Nx32, not 4x8", self.refusal(None, "--shape", "x=4x8", code=2))
        self.assertIn("'z'", self.refusal(None, "--shape", "x=4x32,z=1", code=2))
        self.check(None, {"x": floats(4, 32)}, "--shape", "x=4x32", "--memory", 6000, parts=3)

        found = "g (float[9] x) => (int64[1, ?] y) {at = NonZero(x)  y = Neg(at)}"
        self.assertRegex(self.refusal(model_of(found)), "'at'.*NonZero.*--shape at=")
        plan = self.split(None, "--shape", "at=1x9", "--memory", "1K")
        self.assertEqual(plan["parts"][0]["memory"], 36 + 72 + 72)

        words = "g (string[2] x) => (string[2] y) {y = Identity(x)}"
        self.assertIn("--bytes x=N", self.refusal(model_of(words)))
        plan = self.split(None, "--bytes", "x=50", "--memory", "1K")
        self.assertEqual(plan["parts"][0]["memory"], 100)

    def test_a_size_that_the_model_cannot_take_shows_the_shapes_that_clash(self):
        model = model_of("g (float[n, 32] x) => (float[?, 32] y) {y = Add(x, u)}", "u")
        self.assertRegex(self.refusal(model, "--dim", "n=40"), r"Add.*\[40x32\], \[32x32\]")

    def test_sizes_that_depend_on_data_come_from_example_inputs(self):
        model = model_of(
            """g (float[n] x) => (float[?, 32] y) {
              at = NonZero(x)  first = Constant<value_ints = [0]>()  flat = Squeeze(at, first)
              a = Gather(u, flat)  y = MatMul(a, v)}""",
            "u v",
        )
        self.assertIn("--input x=FILE.npy", self.refusal(model, "--dim", "n=6"))
        feeds = {"x": np.array([0, 1, 0, 1, 1, 0], np.float32)}
        example = input_options(feeds, self.folder)
        plan = self.check(None, feeds, *example, "--memory", 5000, parts=2)
        result = plan["parts"][1]["outputs"][0]
        self.assertEqual((result["type"], result["shape"]), ("float32", [3, 32]))
        compare(self.path, self.parts, {"x": floats(9)})
        self.assertIn("'z'", self.refusal(None, f"--input=z={self.folder}/0.npy", code=2))

    def test_without_onnx_runtime_one_run_lists_all_that_is_missing(self):
        text = """g (float[1, 32] x) => (float[1, 32] y) {
          a = MatMul(x, u)  b = com.microsoft.Gelu(a)  c = MatMul(b, v)
          d = com.microsoft.FastGelu(c)  y = Neg(d)}"""
        model = model_of(text, "u v", more=', "com.microsoft" : 1')
        self.check(model, {"x": floats(1, 32)}, "--memory", 5000, parts=2)
        said = self.refusal(None, variables=WITHOUT_ENGINE)
        self.assertEqual(re.findall(r"--shape (\w+)=TYPE:", said), ["b", "d"])
        self.assertIn("pip install onnxruntime", said)
        shapes = "--shape=b=float32:1x32,d=float32:1x32"
        self.split(None, shapes, "--memory", 5000, variables=WITHOUT_ENGINE)
        compare(self.path, self.parts, {"x": floats(1, 32)})

    def test_an_unknown_operator_is_kept_once_its_output_is_described(self):
        text = """g (float[1, 32] x) => (float[1, 32] y) {
          a = MatMul(x, u)  b = mine.Bend(a)  y = MatMul(b, v)}"""
        model = model_of(text, "u v", more=', "mine" : 1')
        self.assertRegex(self.refusal(model), "'b'.*mine.Bend.*--shape b=TYPE:")
        plan = self.split(None, "--shape", "b=float32:1x32", "--memory", 5000)
        self.assertEqual(plan["communication"], 128)
        model.graph.value_info.append(helper.make_tensor_value_info("b", 1, [1, 32]))
        again = self.split(model, "--memory", 5000)
        for part in plan["parts"] + again["parts"]:
            del part["xxh3"]  # Only the second's files declare the shape.
        self.assertEqual(again, plan)

    def test_sizes_agree_with_onnx_runtime_for_newer_operators_and_computed_shapes(self):
        def ints(name, *values):
            return f"{name} = Constant<value_ints = {list(values)}>() "

        def number(name, value):
            return f"{name} = Constant<value_int = {value}>() "

        bodies = [
            "y = Gelu(x)",
            ints("a", -1) + "y = ReduceMean<keepdims = 0>(x, a)",
            "a, b, y = Split<axis = 2, num_outputs = 3>(x)",
            "y = AveragePool<kernel_shape = [2], dilations = [3]>(x)",
            "y = MaxPool<kernel_shape = [1], strides = [4], ceil_mode = 1>(x)",
            'y = Einsum<equation = "...ij, ...kj -> ...ik">(x, x)',
            'y = Einsum<equation = "bij,cij">(x, x)',
            "a = Cast<to = 17>(x)  y = Cast<to = 10>(a)",
            ints("s", 1, 42, 1) + number("k", 4) + number("n", 8)
            + 'a = Reshape(x, s)  y = STFT(a, k, "", n)',
            "y = Attention<q_num_heads = 1, kv_num_heads = 1>(x, x, x)",
            "a = Cast<to = 3>(x)  y = BitwiseAnd(a, a)",
            "a = Cast<to = 10>(x)  y = LessOrEqual(a, a)",
            "a = Cast<to = 3>(x)  s = Constant<value = float16 {1}>()  y = DequantizeLinear(a, s)",
            "s = Shape<start = 1>(x)  n = ReduceProd(s)" + ints("m", -1)
            + "t = Concat<axis = 0>(n, m)  y = Reshape(x, t)",
            "s = Shape(x)" + number("i", -1) + number("k", 3)
            + "n = Gather(s, i)  y = Range(i, n, k)",
            "s = Shape(x)" + ints("a", -1) + ints("b", -9) + ints("c", 0)
            + "r = Slice(s, a, b, c, a)  y = ConstantOfShape(r)",
            ints("a", 5, -1, -1, -1) + "n = Shape(a) "
            "one = ConstantOfShape<value = int64[1] {1}>(n)"
            "m = Neg(one)  e = Equal(a, m)  t = Where(e, one, a)  y = Expand(x, t)",
            "s = Shape(x)  f = Cast<to = 1>(s)  h = Constant<value_float = 1.5>()  m = Mul(f, h)"
            'c = Ceil(m)  t = Cast<to = 7>(c)  y = Resize(x, "", "", t)',
            ints("a", 1, 2, 3, 4, 5, 6) + ints("b", -1, 2) + ints("c", -1)
            + "r = Reshape(a, b)  t = Transpose(r)  p = Reshape(t, c)  y = Pad(x, p)",
            number("i", 1) + "s = SplitToSequence<axis = 1>(x)  y = SequenceAt(s, i)",
        ]  # fmt: skip
        for body in bodies:
            with self.subTest(body):
                model = model_of(f"g (float[n, 3, 7] x) => (float y) {{{body}}}", opset=23)
                model.graph.output[0].ClearField("type")
                plan = self.split(model, "--memory", "1M", "--dim", "n=2")
                actual = run(self.path, {"x": floats(2, 3, 7)})["y"]
                self.assertEqual(plan["parts"][0]["output_bytes"], actual.nbytes)

    def test_what_a_newer_operator_adds_is_never_ignored(self):
        text = """g (float[2, 3] x) => (float[?, ?] y) {
          p = Constant<value_ints = [1, 1, 0, 0]>()  a = Constant<value_ints = [1, 0]>()
          y = Pad(x, p, "", a)}"""
        said = self.refusal(model_of(text, opset=18), variables=WITHOUT_ENGINE)
        self.assertRegex(said, "'y'.*opsets up to 17")
        plan = self.split(None, "--memory", "1K")
        self.assertEqual(plan["parts"][0]["outputs"][0]["shape"], [3, 4])

    def test_live_tensors_must_fit_unless_that_is_switched_off(self):
        text = """g (float[1] x) => (float[1] y) {
          n = Constant<value_ints = [1000]>()  a = Expand(x, n)  b = Neg(a)  y = ReduceMax(b)}"""
        self.assertEqual(
            self.split(model_of(text), "--memory", "1M")["parts"][0]["live_bytes"], 8000
        )
        self.assertEqual(
            self.split(None, "--memory", 16, "--live", "off")["parts"][0]["memory"], 16
        )
        with self.assertRaisesRegex(AssertionError, "Neg.*try --memory 8000"):
            self.split(None, "--memory", 16)


class Structure(Case):
    def test_a_shared_or_computed_weight_goes_into_each_part_that_needs_it(self):
        model = model_of(
            """g (float[1, 32] x) => (float[1, 32] y) {
              shape = Constant<value_ints = [32, 32]>()
              ones = ConstantOfShape<value = float[1] {0.5}>(shape)
              back = Transpose(u)
              a = MatMul(x, u)  b = MatMul(a, ones)  c = MatMul(b, u)  y = MatMul(c, back)}""",
            "u unused",
        )
        plan = self.check(model, {"x": floats(1, 32)}, "--memory", 5000, parts=4)
        self.assertEqual([part["constant_bytes"] for part in plan["parts"]], [WEIGHT] * 4)
        stored = [[item.name for item in self.part(k).graph.initializer] for k in range(4)]
        self.assertEqual(stored, [["u"], [], ["u"], ["u"]])

    def test_a_slice_of_a_weight_counts_the_whole_weight(self):
        text = """g (float[32] x) => (float[32] y) {
          i = Constant<value_int = 3>()  row = Gather(u, i)  y = Add(x, row)}"""
        plan = self.split(model_of(text, "u"), "--memory", "1M")
        self.assertEqual(plan["parts"][0]["constant_bytes"], WEIGHT + 128 + 8)

    def test_random_numbers_are_drawn_once(self):
        text = """g (float[1, 32] x) => (float[1, 32] y) {
          r = RandomNormal<shape = [1, 32], seed = 1.0>()
          a = Add(x, r)  b = MatMul(a, u)  c = MatMul(b, v)  y = Sub(c, r)}"""
        self.check(model_of(text, "u v"), {"x": floats(1, 32)}, "--memory", 5000, parts=2)
        kinds = [node.op_type for k in range(2) for node in self.part(k).graph.node]
        self.assertEqual(kinds.count("RandomNormal"), 1)

    def test_optional_inputs_and_outputs_of_every_origin(self):
        model = model_of(
            """g (float[1, 32] x, float top, float[2] idle, float[3] same)
              => (float[1, 32] y, float[1, 32] a, float[3] same, float[32, 32] w, int64 k) {
              y = MatMul(c, v)
              k = Constant<value_int = 7>()
              a = MatMul(x, u)
              unread = NonZero(a)
              b = Clip(a, "", top)
              c, mask = Dropout(b)}""",
            "u v w",
        )
        model.graph.initializer.append(numpy_helper.from_array(np.float32(1), "top"))
        feeds = {"x": floats(1, 32), "idle": floats(2), "same": floats(3)}
        self.check(model, feeds, "--memory", 8200, parts=3)
        compare(self.path, self.parts, feeds | {"top": np.array(-1, np.float32)})

    def test_bodies_get_what_they_read_from_outside(self):
        model = model_of(
            """g (float[n, 32] x, bool flag) => (float[n, 32] y, float[?, n, 32] steps) {
              a = MatMul(x, u)
              three = Constant<value_int = 3>()
              b = If(flag) <
                then_branch = yes () => (float[?, ?] t) {t = MatMul(a, v)},
                else_branch = no () => (float[?, ?] e) {e = Neg(x)}>
              y, steps = Loop(three, "", b) <body = turn (int64 i, bool go, float[?, ?] old)
                  => (bool on, float[?, ?] new, float[?, ?] seen) {
                on = Identity(go)
                product = MatMul(old, w)
                new = If(flag) <
                  then_branch = yes () => (float[?, ?] t) {t = Add(product, a)},
                  else_branch = no () => (float[?, ?] e) {e = Sub(product, a)}>
                seen = Neg(new)}>}""",
            "u v w",
        )
        feeds = {"x": floats(2, 32), "flag": np.array(True)}
        plan = self.check(model, feeds, "--dim", "n=2", "--memory", 7000, parts=3)
        self.assertEqual(plan["parts"][2]["output_bytes"], 256 + 3 * 256)
        self.assertGreaterEqual(plan["parts"][2]["live_bytes"], 512)
        compare(self.path, self.parts, {"x": floats(5, 32), "flag": np.array(False)})

    def test_a_loop_whose_value_grows_is_not_taken_for_its_first_size(self):
        text = """g (float[2] x, int64 n) => (float[?] y) {
          y = Loop(n, "", x) <body = turn (int64 i, bool go, float[?] old)
            => (bool on, float[?] new) {on = Identity(go)  new = Concat<axis = 0>(old, old)}>}"""
        self.assertIn("--shape new=N", self.refusal(model_of(text)))
        self.assertIn("--shape y=N", self.refusal(None, "--live", "off"))
        plan = self.split(None, "--shape", "new=16,y=16", "--memory", "1K")
        self.assertEqual(plan["parts"][0]["output_bytes"], 64)

    def test_a_cut_can_fall_inside_a_function(self):
        header = '<domain: "mine", opset_import: ["" : 17, "mine" : 1]>'
        model = model_of(
            f"""g (float[1, 32] x) => (float[1, 32] y) {{
              a = mine.Twice<slope = 0.5>(x, u, v)  y = mine.Layer(a, w)}}
            {header} Twice<slope>(x, p, q) => (y) {{
              a = mine.Layer<leak: float = @slope>(x, p)  y = mine.Layer(a, q)}}
            {header} Layer<leak: float = 0.25>(x, p, top) => (y) {{
              a = MatMul(x, p)  b = LeakyRelu<alpha: float = @leak>(a)  y = Clip(b, "", top)}}""",
            "u v w",
            more=', "mine" : 1',
        )
        self.check(model, {"x": floats(1, 32)}, "--memory", 5000, parts=3)
        model.functions[1].node[0].domain, model.functions[1].node[0].op_type = "mine", "Layer"
        self.assertIn("Layer calls itself", self.refusal(model))

    def test_fields_that_are_newer_than_the_library_are_kept(self):
        model = layers()
        model.metadata_props.add(key="author", value="me")
        model.graph.metadata_props.add(key="graph", value="note")
        model.graph.node[0].metadata_props.add(key="node", value="note")
        self.split(model, "--dim", "batch=1", "--memory", 5000)
        part = self.part(0)
        self.assertEqual(part.ir_version, 10)
        for message, key in [(part, "author"), (part.graph, "graph"), (part.graph.node[0], "node")]:
            self.assertEqual([entry.key for entry in message.metadata_props], [key])

    def test_a_broken_model_is_refused_with_the_cause(self):
        def refusal(body):
            return self.refusal(model_of(f"g (float[2, 3] x) => (float[?, ?] y) {{{body}}}"))

        self.assertIn("needs z, which nothing makes", refusal("y = Neg(z)"))
        self.assertIn("cycle", refusal("a = Neg(y)  y = Neg(a)"))
        self.assertIn("y is made twice", refusal("y = Neg(x)  y = Abs(x)"))
        self.assertIn("Incompatible dimensions", refusal("y = MatMul(x, x)"))
        self.assertIn("MatMul", refusal("y = MatMul(x)"))
        self.path.write_bytes(layers().SerializeToString()[:5000])
        self.assertIn("cut short", self.refusal(None))

    @unittest.skipUnless(TEST_DATA.is_dir(), "libonnx-testdata is missing")
    def test_the_onnx_projects_control_flow_models(self):
        for name in ["if", "loop11", "scan9_sum", "scan_sum"]:
            with self.subTest(name):
                model = onnx.load(TEST_DATA / f"test_{name}" / "model.onnx")
                data = TEST_DATA / f"test_{name}" / "test_data_set_0"
                feeds = {
                    item.name: numpy_helper.to_array(onnx.load_tensor(data / f"input_{i}.pb"))
                    for i, item in enumerate(model.graph.input)
                }
                plan = self.check(model, feeds, "--memory", "1M", parts=1)
                made = sum(value.nbytes for value in run(self.path, feeds).values())
                self.assertEqual(plan["parts"][0]["output_bytes"], made)


class ExternalWeights(Case):
    def external(self, **entries):
        """Saves `layers` with external weights, and changes where the first says that it is."""
        onnx.save(layers(), self.path, save_as_external_data=True, location="w.bin")
        model = onnx.load(self.path, load_external_data=False)
        for entry in model.graph.initializer[0].external_data:
            entry.value = str(entries.get(entry.key, entry.value))
        self.path.write_bytes(model.SerializeToString())

    def test_each_part_gets_a_file_with_only_its_own_weights(self):
        self.external()
        self.check(None, {"x": floats(1, 32)}, "--dim", "batch=1", "--memory", 5000, parts=3)
        self.assertEqual([path.stat().st_size for path in self.parts.glob("*.data")], [WEIGHT] * 3)

    def test_weights_come_only_from_the_models_folder_and_only_whole(self):
        outside = self.folder / "other.bin"
        outside.write_bytes(bytes(WEIGHT))
        (self.path.parent / "link.bin").symlink_to(outside)
        for entries, cause in [
            ({"location": "../other.bin"}, "outside the model's folder"),
            ({"location": outside}, "outside the model's folder"),
            ({"location": "link.bin"}, "outside the model's folder by a link"),
            ({"location": "gone.bin"}, "gone.bin: No such file"),
            ({"offset": 2 * WEIGHT + 1}, "which has only"),
            ({"offset": -1}, "has the offset '-1'"),
            ({"length": 8}, f"its shape takes {WEIGHT}"),
        ]:
            (self.path.parent / "w.bin").unlink(missing_ok=True)
            self.external(**entries)
            self.assertIn(cause, self.refusal(None, "--dim", "batch=1"))

    def test_a_download_cache_may_link_the_model_and_its_weights_to_one_folder(self):
        self.external()
        (self.folder / "blobs").mkdir()
        for name in ["m.onnx", "w.bin"]:
            link = self.path.parent / name
            link.symlink_to(link.rename(self.folder / "blobs" / f"blob-{name}"))
        self.assertEqual(len(self.split(None, "--dim", "batch=1", "--memory", 5000)["parts"]), 3)

    def test_a_weight_above_2_gb_is_copied_without_being_loaded(self):
        rows, offset = (1 << 21) + 1, 1 << 32
        text = "g (int64[1] i) => (float[1, 256] y) {a = Gather(big, i)  y = Neg(a)}"
        model = model_of(text)
        big = model.graph.initializer.add(name="big", data_type=1, dims=[rows, 256])
        big.data_location = onnx.TensorProto.EXTERNAL
        big.external_data.add(key="location", value="w.bin")
        big.external_data.add(key="offset", value=str(offset))
        self.path.write_bytes(model.SerializeToString())
        last_row = floats(256).tobytes()
        with open(self.path.parent / "w.bin", "wb") as sparse:
            sparse.seek(offset + (rows - 1) * 1024)
            sparse.write(last_row)

        parts = self.folder / "parts"
        command = [RONDO, "split", self.path, "-o", parts, "--memory", "5G"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(status, 0)
        self.assertLess(usage.ru_maxrss, 1 << 20)  # KiB
        plan = json.loads((parts / "plan.json").read_text())
        self.assertEqual(plan["parts"][0]["constant_bytes"], rows * 1024)
        with open(parts / "part-0.onnx.data", "rb") as copy:
            copy.seek((rows - 1) * 1024)
            self.assertEqual(copy.read(), last_row)
