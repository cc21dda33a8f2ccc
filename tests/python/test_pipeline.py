import contextlib
import itertools
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import pytest
import torch
from jobs import PROGRAMS, ROOT, finish, on_ranks, start
from jobs import RONDO as COMMAND

import rondo

SUMS = ROOT / "tests/partition/dag/version_1/parts"  # The README beside it has the model.


def fed(feed, parts=SUMS, ranks=3, **options):
    def main(world):
        with rondo.Pipeline(world, parts, threads=1, **options) as pipeline:
            return feed(pipeline) if world.rank == 0 else None

    return on_ranks(ranks, main)[0]


def parts_of(text, folder, **options):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {text}')
    onnx.save(model, folder / "m.onnx")
    options.setdefault("devices", 3)
    rondo.split(folder / "m.onnx", objective="load", output=folder / "parts", **options)
    return folder / "parts"


def test_map_copies_each_batch_takes_few_ahead_and_can_be_left():
    taken = []

    def batches():
        reused = np.zeros(2, np.int64)
        for n in itertools.count():
            taken.append(n)
            reused[:] = n
            yield {"i": reused, "j": torch.tensor([0, 1]), "k": [0, 0], "past": []}

    def feed(pipeline):
        for n, outputs in enumerate(itertools.islice(pipeline.map(batches()), 40)):
            assert outputs["y"].tolist() == [3 * n * n + 1000] * 2
            assert len(taken) == n + 4
            outputs["y"] += 1  # It is the caller's own.
        return pipeline.report()

    assert [stage["rank"] for stage in fed(feed, in_flight=4)["stages"]] == [0, 1, 2]


def test_threads_keep_their_sequences_apart():
    def feed(pipeline):
        def count(i):
            batch = {"i": [i], "j": [0], "k": [0]}
            sums = [pipeline.run(batch, sequence=i)["y"].item() for _ in range(3)]
            pipeline.reset(i)
            return [*sums, pipeline.run(batch, sequence=i)["y"].item()]

        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(count, range(16)))

    found = fed(feed, state={"past": "present"})
    assert found == [[times * i * i for times in (2, 3, 4, 2)] for i in range(16)]


def test_state_goes_back_to_the_parts_that_read_it_or_only_its_shape(tmp_path):
    text = """g (float[1] x, float[1] total, float[n] log)
        => (float[1] y, float[1] sum, float[?] more) {
      n = Shape(log)  count = Cast<to = 1>(n)  a = Add(x, total)  y = Mul(a, count)
      sum = Abs(a)  long = Constant<value_ints = [1000]>()  many = Expand(y, long)
      more = Concat<axis = 0>(log, many)}"""

    def feed(pipeline):
        return [out["y"].item() for out in pipeline.map([{"x": [1]}] * 9)], pipeline.report()

    parts = parts_of(text, tmp_path, dims={"n": 1}, devices=7)
    found, report = fed(feed, parts, state={"total": "sum", "log": "more"})
    assert found == [(n + 1) * 1000 * n for n in range(9)]
    assert report["stages"][0]["received_bytes"] < 1000


def test_state_that_a_part_only_makes_is_not_given_to_it(tmp_path):
    text = "g (float[1] x, float[1] h) => (float[1] y, float[1] sum) {a = Add(x, h)  sum = Abs(a)  "
    parts = parts_of(text + "y = Neg(sum)}", tmp_path)
    found = fed(lambda pipeline: list(pipeline.map([{"x": [2]}] * 3)), parts, state={"h": "sum"})
    assert [outputs["y"].item() for outputs in found] == [-2, -4, -6]


def test_a_map_that_has_run_ahead_spoils_its_state():
    def feed(pipeline):
        good = {"i": [1], "j": [0], "k": [0]}
        for leave in (next, list):
            with contextlib.suppress(rondo.Error):
                leave(pipeline.map([good, {}, good, good]))
            with pytest.raises(rondo.Error, match="needs a reset"):
                pipeline.run(good)
            pipeline.reset()
            assert pipeline.run(good)["y"] == 2

    fed(feed, state={"past": "present"})


def test_a_map_that_is_kept_spoils_its_state_until_a_reset_and_then_ends():
    def feed(pipeline):
        good = {"i": [1], "j": [0], "k": [0]}
        first, second = pipeline.map([good] * 9), pipeline.map([good] * 9)
        for kept in first, second:
            assert next(kept)["y"] == 2
            with pytest.raises(rondo.Error, match="needs a reset"):
                pipeline.run(good)
            pipeline.reset()
        with pytest.raises(rondo.Error, match="was reset"):
            next(first)
        second.close()

        def documents():
            for _ in range(3):
                pipeline.reset()
                yield good

        assert [outputs["y"] for outputs in pipeline.map(documents())] == [2] * 3

    fed(feed, state={"past": "present"})


def test_map_gives_the_outputs_that_come_before_a_wrong_batch():
    def feed(pipeline):
        good = {"i": [1], "j": [0], "k": [0], "past": []}
        for batches, kind in [
            ([good] * 3 + [good | {"j": None}, good], TypeError),
            ((([good] * 3)[n] for n in range(4)), IndexError),
        ]:
            found = []
            with pytest.raises(kind):
                found.extend(pipeline.map(batches))
            assert len(found) == 3

    fed(feed)


def test_numbers_that_overflow_the_type_of_an_input_are_refused(tmp_path):
    def feed(pipeline):
        with pytest.raises(rondo.Error, match="'x' must be float16"):
            pipeline.run({"x": [70_000, 1]})
        return pipeline.run({"x": [0.1, np.inf]})["y"]

    text = "g (float16[2] x) => (float[2] y) {y = Cast<to = 1>(x)}"
    assert fed(feed, parts_of(text, tmp_path)).tolist() == [np.float16(0.1), np.inf]


@pytest.mark.parametrize("name", ["part-1.onnx", "part-1.onnx.data"])
def test_a_file_with_the_weights_of_another_checkpoint_is_refused(tmp_path, name):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
        g (float[1, 256] x) => (float[1, 256] y) {
          a = MatMul(x, v)  b = MatMul(a, w)  y = Add(b, c)}""")
    for value in 1, 2:
        del model.graph.initializer[:]
        for weight, shape in ("v", (256, 256)), ("w", (256, 256)), ("c", 1):
            array = np.full(shape, value, np.float32)
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, weight))
        onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location=f"{value}.bin")
        rondo.split(tmp_path / "m.onnx", devices=2, output=tmp_path / str(value))
    (tmp_path / "2" / name).replace(tmp_path / "1" / name)
    with pytest.raises(rondo.Error, match=f"rank 1 cannot load .*{name} does not match"):
        fed(None, tmp_path / "1", ranks=2)


def test_an_optional_input_may_be_given_or_left_out(tmp_path):
    text = """g (float[2] x, optional(float[2]) o) => (float[2] y) {
      a = Neg(x)  has = OptionalHasElement(o)
      y = If(has) <then_branch = t () => (float[2] r) {q = OptionalGetElement(o)  r = Add(q, a)},
                   else_branch = e () => (float[2] s) {s = Identity(a)}>}"""
    both = {"x": np.float32([1, 2]), "o": np.float32([10, 20])}
    parts = parts_of(text, tmp_path, inputs=both)
    found = fed(lambda pipeline: list(pipeline.map([both, {"x": [1, 2]}])), parts)
    assert [outputs["y"].tolist() for outputs in found] == [[9, 18], [-1, -2]]


def test_a_cut_at_an_output_whose_declared_shape_is_stale_accepts_other_sizes(tmp_path):
    text = "g (float[n] x) => (float[1] a, float[1] y) {a = Neg(x)  y = Abs(a)}"
    parts = parts_of(text, tmp_path, dims={"n": 1})
    assert (parts / "part-1.onnx").exists()
    assert fed(lambda pipeline: pipeline.run({"x": [1, 2]}), parts)["y"].tolist() == [1, 2]


def test_a_model_in_place_of_its_parts_is_refused_with_the_missing_step():
    with pytest.raises(rondo.Error, match="is a file; give the folder that rondo split makes"):
        fed(None, SUMS / "part-0.onnx", ranks=1)


def test_the_command_replaces_only_its_own_outputs_and_only_by_force(tmp_path):
    parts = parts_of("g (float[1] x) => (float[1] y) {y = Neg(x)}", tmp_path)
    results = tmp_path / "results"

    def infer(file, *more, code=0):
        words = "infer", parts, "--input", f"x={file}", "-o", results, *more
        return finish(start(*COMMAND, *words), code)[1]

    for n in 1, 2:
        np.save(tmp_path / f"{n}.npy", np.float32([n]))
    infer(tmp_path / "1.npy")
    assert "--force replaces it" in infer(tmp_path / "2.npy", code=1)
    infer(tmp_path / "2.npy", "--force")
    assert "holds the input" in infer(results / "y.npy", "--force", code=1)
    np.save(results / "mine.npy", 7)
    assert "choose another name" in infer(tmp_path / "1.npy", "--force", code=1)
    assert (np.load(results / "y.npy"), np.load(results / "mine.npy")) == (-2, 7)


def test_wrong_inputs_are_named_and_never_rounded():
    def feed(pipeline):
        good = {"i": [1], "j": [1], "k": [1]}
        assert sorted(pipeline.inputs) == ["i", "j", "k", "past"]
        for wrong, kind, cause in [
            (good | {"j": [1.5]}, rondo.Error, r"'j' must be int64\[n\], not float64"),
            (good | {"j": np.ones(1, np.int32)}, rondo.Error, "not int32"),
            (good | {"j": [None]}, TypeError, "'j' is an array of object"),
            (good | {"j": [[1], []]}, ValueError, "'j' is no array"),
            ([[1]] * 3, TypeError, "a batch is a dict"),
            (good | {"k": [64]}, rondo.Error, r"part \d on rank \d failed.*Gather"),
        ]:
            with pytest.raises(kind, match=cause):
                pipeline.run(wrong)

    fed(feed, state={"past": "present"})


def test_strings_sequences_and_small_floats_pass_between_ranks(tmp_path):
    text = """g (string[2] words, seq(float[?]) rows, bfloat16[2] half)
        => (string[2] twice, seq(float[?]) more, bfloat16[2] minus) {
      copy = Identity(words)  twice = StringConcat(copy, words)
      wide = Cast<to = 1>(half)  neg = Neg(wide)  minus = Cast<to = 16>(neg)
      more = SequenceInsert(rows, neg)}"""
    sizes = dict.fromkeys(["words", "copy", "twice", "rows", "more"], 100)
    inputs = {
        "words": ["é\0", ""],
        "rows": [np.ones(n, np.float32) for n in (0, 3)],
        "half": torch.tensor([1.5, -2], dtype=torch.bfloat16),
    }
    outputs = fed(lambda pipeline: pipeline.run(inputs), parts_of(text, tmp_path, bytes=sizes))
    assert outputs["twice"].tolist() == ["é\0é\0", ""]
    assert [row.tolist() for row in outputs["more"]] == [[], [1, 1, 1], [-1.5, 2]]
    assert outputs["minus"].dtype == ml_dtypes.bfloat16
    assert outputs["minus"].tolist() == [-1.5, 2]


def test_split_takes_examples_and_a_report(tmp_path):
    text = "g (float[n] x) => (int64[1, ?] y) {at = NonZero(x)  a = Neg(at)  y = Abs(a)}"
    inputs = {"x": torch.tensor([1.0, 0, 2])}
    parts = parts_of(text, tmp_path, inputs=inputs)
    times = fed(lambda pipeline: (pipeline.run(inputs), pipeline.report()), parts)[1]
    plan = rondo.split(tmp_path / "m.onnx", memory="1K", inputs=inputs, times=times)
    assert plan["parts"][0]["outputs"][0]["shape"] == [1, 2]
    with pytest.raises(TypeError, match="'x' must be an array of numbers"):
        rondo.split(tmp_path / "m.onnx", memory="1K", inputs={"x": "x.npy"})
    seconds = sum(stage["fastest_seconds"] for stage in times["stages"])
    assert plan["parts"][0]["work"] == pytest.approx(1e9 * seconds, abs=3)


@pytest.mark.parametrize("victim", [0, 2])
def test_a_lost_rank_is_named(victim):
    job = [*COMMAND, "run", "-n", 3, "--keep-going", "--", sys.executable]
    out, _ = finish(start(*job, PROGRAMS / "lose_a_stage.py", SUMS, victim), code=None)
    lines = re.findall(r"rank \d: .*", out)
    assert sorted(lines) == [f"rank {r}: rank_lost [{victim}]" for r in ([1, 2], [0])[victim > 0]]
