"""The stores and plans that release 0.1.0 wrote open whole, in Python and by the command.

The expected values are worked out from the inputs that each folder's README.md gives. C++ opens
the same files in tests/partition.
"""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from release import FILES, ROOT
from user import sh

import rondo

STORES = ROOT / "tests/partition/graph/version_1"
PLANS = ROOT / "tests/partition/dag/version_1"
PLAIN = ("", "", "")
BUYS = ("shop user", "buys", "item")


def contents(value: Any) -> Any:
    """As plain lists and dictionaries, without the fields that hold nothing."""
    if is_dataclass(value):
        found = {field.name: contents(getattr(value, field.name)) for field in fields(value)}
        return {name: each for name, each in found.items() if each not in (None, [], {})}
    if isinstance(value, dict):
        return {key: contents(each) for key, each in value.items()}
    if isinstance(value, rondo.RangeBook):
        return value.bounds
    return value.tolist() if isinstance(value, np.ndarray) else value


def test_the_files_are_those_of_the_release() -> None:
    stored = {name: data for name, data in FILES.items() if "/version_1/" in name}
    changed = [name for name, data in stored.items() if (ROOT / name).read_bytes() != data]
    assert stored and [name for name in changed if not name.endswith(".md")] == []


def test_python_has_every_array_of_a_homogeneous_store() -> None:
    first, second = (contents(rondo.load_part(STORES / "plain", index)) for index in (0, 1))
    assert first["by"] == second["by"] == "src"
    assert (
        first["node_types"][""].items()
        >= {
            "book": [2, 4],
            "ids": range(2),
            "names": ["ann", "bob"],
            "features": [[10, 1.25], [20, 1.5]],
            "labels": [0, 1],
            "feature_names": ["age", "height"],
        }.items()
    )
    assert (
        second["node_types"][""].items()
        >= {
            "book": [2, 4],
            "ids": range(2, 4),
            "names": ["cy", "zoë"],
            "features": [[30, 2], [40, 1.75]],
            "labels": [2, 1],
        }.items()
    )
    assert first["edge_types"][PLAIN] == {
        "book": [3, 4],
        "index": [[0, 1, 0], [1, 3, 2]],
        "features": [[0.5], [1.5], [3.5]],
        "feature_names": ["weight"],
        "csr": {"indptr": [0, 2, 3], "indices": [1, 2, 3], "edges": [0, 2, 1], "halo": [2, 3]},
    }
    assert second["edge_types"][PLAIN] == {
        "book": [3, 4],
        "index": [[3], [0]],
        "features": [[2.5]],
        "feature_names": ["weight"],
        "csr": {"indptr": [0, 0, 1], "indices": [2], "edges": [0], "halo": [0]},
    }
    assert first["positive_edge_types"][PLAIN] == {"book": [1, 1], "index": [[0], [3]]}
    assert second["positive_edge_types"][PLAIN] == {"book": [1, 1], "index": [[], []]}
    assert first["negative_edge_types"][PLAIN] == {"book": [0, 1], "index": [[], []]}
    assert second["negative_edge_types"][PLAIN] == {"book": [0, 1], "index": [[2], [1]]}


def test_python_has_every_array_of_a_heterogeneous_store() -> None:
    first, second = (contents(rondo.load_part(STORES / "typed", index)) for index in (0, 1))
    assert first["by"] == second["by"] == "dst"
    assert first["node_types"] == {
        "item": {"book": [1, 2], "ids": range(1), "names": [5]},
        "shop user": {"book": [2, 3], "ids": range(2), "names": ["ann", "bob"]},
    }
    assert second["node_types"] == {
        "item": {"book": [1, 2], "ids": range(1, 2), "names": [70]},
        "shop user": {"book": [2, 3], "ids": range(2, 3), "names": ["cy"]},
    }
    assert first["edge_types"] == {BUYS: {"book": [1, 3], "index": [[1], [0]]}}
    assert second["edge_types"] == {BUYS: {"book": [1, 3], "index": [[0, 2], [1, 1]]}}


@pytest.mark.parametrize(
    ("store", "shown"),
    [
        (
            "plain",
            [
                "4 nodes, names <U3, features 2 x <f8, labels <i8",
                "4 edges, features 1 x <f8, with CSR",
                "1 positive edges",
                "1 negative edges",
                "0 2 3 1656 1.50 2 66.7%",
                "1 2 1 1568 0.50 1 100.0%",
            ],
        ),
        (
            "typed",
            [
                "2 item nodes, names <i8",
                "3 shop user nodes, names <U3",
                "3 shop user,buys,item edges",
                "0 3 1 432 0.67 0 0.0%",
                "1 2 2 436 1.33 1 50.0%",
            ],
        ),
    ],
)
def test_the_command_verifies_and_describes_a_store(store: str, shown: list[str]) -> None:
    Path("store").symlink_to(STORES / store)
    out = " ".join(sh("rondo inspect store --verify").out.split())
    assert [line for line in [*shown, "Every file matches"] if line not in out] == []


INPUTS = {"i": [3], "j": [2], "k": [7], "past": [10]}
OUTPUTS = {"present": [10, 9 + 2000], "y": [-7 + 9 + 2019]}


def test_the_command_runs_the_parts_of_a_plan() -> None:
    Path("parts").symlink_to(PLANS / "parts")
    for name, values in INPUTS.items():
        np.save(name, np.int64(values))
    sh("rondo infer parts -n 3 -o out " + " ".join(f"--input {n}={n}.npy" for n in INPUTS))
    assert {file.stem: np.load(file).tolist() for file in Path("out").iterdir()} == OUTPUTS


def test_python_runs_the_parts_of_a_plan() -> None:
    world = rondo.init()
    try:
        with rondo.Pipeline(world, PLANS / "parts") as pipeline:
            assert contents(pipeline.run(INPUTS)) == OUTPUTS
    finally:
        world.close()


def holds(new: Any, old: Any) -> bool:
    """Whether `new` is `old`, but for keys that have been added."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_model_gets_its_old_plan_where_the_overhead_is_off() -> None:
    Path("sums.onnx").symlink_to(PLANS / "sums.onnx")
    sh("rondo split sums.onnx --memory 700 --dim n=1,seen=1 -o parts --overhead off")
    new, old = (json.loads((at / "parts/plan.json").read_text()) for at in (Path(), PLANS))
    assert holds(new, old), new
