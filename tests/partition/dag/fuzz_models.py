"""Spoils ONNX models a field at a time. `rondo split` must plan each, or soon say what is wrong."""

import argparse
import itertools
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import onnx

NODE_TESTS = Path("/usr/share/libonnx-testdata/data/node")
NUMBERS = [0, 1, -1, 2, 3, -2, 7, 16, 255, 1 << 20, 2**31 - 1, -(2**31), 2**40, 2**63 - 1, -(2**63)]
OPERATORS = sorted({schema.name for schema in onnx.defs.get_all_schemas()})
MOST_SECONDS = 60  # Of processor time. It is there to end a hang, not to measure.
MOST_KIB = 2 << 20


def places_in(message):
    """Each field that is set, with the message that has it."""
    for field, value in message.ListFields():
        yield message, field
        if field.type == field.TYPE_MESSAGE:
            for inner in value if field.is_repeated else [value]:
                yield from places_in(inner)


def other_value(dice, field, old, words):
    if field.name == "op_type":
        return dice.choice(OPERATORS)
    if field.type == field.TYPE_STRING:
        return dice.choice(words)
    if field.type == field.TYPE_BYTES:
        number = dice.choice(NUMBERS).to_bytes(8, "little", signed=True)
        return dice.choice([old[: len(old) // 2], number + old[8:], old + number, b""])
    if field.type == field.TYPE_ENUM:
        return dice.choice(field.enum_type.values).number
    if field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
        return dice.choice([0, -1, 1e30, 1e-30, float("nan"), float("inf")])
    low = 0 if field.type == field.TYPE_UINT64 else -(2**63)
    low, high = (-(2**31), 2**31) if field.type == field.TYPE_INT32 else (low, 2**63)
    return dice.choice([number for number in [*NUMBERS, old // 2] if low <= number < high])


def spoil(dice, model):
    places = list(places_in(model))
    words = ["", "com.microsoft", *(name for node in model.graph.node for name in node.output)]
    words += [item.name for item in model.graph.input]
    message, field = dice.choice(places[1:] or places)
    value = getattr(message, field.name)
    is_message = field.type == field.TYPE_MESSAGE
    if not field.is_repeated:
        if is_message or dice.random() < 0.2:
            message.ClearField(field.name)
        else:
            setattr(message, field.name, other_value(dice, field, value, words))
        return
    index = dice.randrange(len(value))
    way = dice.randrange(2 if is_message else 5)
    if way == 0:
        del value[index]
    elif way == 1:
        value.append(value[index])
    else:
        value[index] = other_value(dice, field, value[index], words)


def specimen(dice, sources):
    source = dice.choice(dice.choice(sources))
    model = onnx.load(source)
    # Constants are worked with, where inputs are not.
    for number, item in reversed(list(enumerate(model.graph.input))):
        data = source.parent / f"test_data_set_0/input_{number}.pb"
        if (
            number > 0
            and item.type.HasField("tensor_type")
            and data.exists()
            and dice.random() < 0.7
        ):
            model.graph.initializer.append(onnx.load_tensor(data))
            del model.graph.input[number]
    if dice.random() < 0.5:
        for item in model.graph.output:
            item.ClearField("type")
    if dice.random() < 0.2:
        model.opset_import[0].version = dice.randrange(7, 25)
    if dice.random() < 0.2:  # Overhead is counted only from this size on.
        model.graph.initializer.add(
            name="ballast", data_type=2, dims=[1 << 20], raw_data=bytes(1 << 20)
        )
        model.graph.output.add(name="ballast")
    for _ in range(dice.choice([1, 1, 2, 4])):
        spoil(dice, model)
    data = bytearray(model.SerializeToString())
    if data and dice.random() < 0.1:
        data[dice.randrange(len(data))] = dice.randrange(256)
    symbols = {
        dim.dim_param for item in model.graph.input for dim in item.type.tensor_type.shape.dim
    }
    return data, [f"--dim={name}=2" for name in sorted(symbols) if name.isidentifier()]


def fault_of(command):
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))

    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=limit, **pipes) as process:
        said = process.stderr.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
    code = os.waitstatus_to_exitcode(status)
    is_vague = any(
        word in said for word in ("has died", "std::", "::at", "runtime error:", "a fault in")
    )
    if code not in (0, 1, 2) or is_vague or (code != 0 and "rondo: " not in said):
        return code, f"it ended with {code}: {said}"
    return code, f"it took {usage.ru_maxrss >> 10} MiB" if usage.ru_maxrss > MOST_KIB else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rondo")
    parser.add_argument(
        "more", nargs="*", type=Path, help="folders with other models to start from"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the first model")
    parser.add_argument("--count", type=int)
    parser.add_argument("--seconds", type=float, default=float("inf"))
    options = parser.parse_args()
    sources = [sorted(NODE_TESTS.glob("*/model.onnx"))] * 3
    sources += [sorted(folder.glob("*.onnx")) for folder in options.more]
    sources = [some for some in sources if some]
    end = time.monotonic() + options.seconds
    planned = refused = faults = 0
    for seed in itertools.islice(itertools.count(options.seed), options.count):
        if time.monotonic() > end:
            break
        data, sizes = specimen(random.Random(seed), sources)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "m.onnx")).write_bytes(data)
            words = [path, "-o", f"{folder}/parts", "--devices=2", "--objective=load", *sizes]
            code, fault = fault_of([options.rondo, "split", *words])
        planned, refused = planned + (code == 0), refused + (code != 0)
        if fault:
            faults += 1
            print(f"--seed {seed} --count 1: {fault}", flush=True)
    print(f"{planned} planned, {refused} refused, {faults} faults")
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
