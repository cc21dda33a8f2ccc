"""The splitter, which is a program of its own, so that ONNX's libraries stay out of Python."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np

from ._arrays import ArrayLike, to_numpy
from ._error import Code, Error
from ._programs import onnxruntime_setting, program

_WRONG_USAGE = 2
_Report = Mapping[str, Any] | str | os.PathLike[str]


def split(
    model: str | os.PathLike[str],
    *,
    memory: int | str | Sequence[int | str] = (),
    devices: int | None = None,
    objective: Literal["bytes", "load"] | None = None,
    strategy: Literal["best", "glow", "levels"] = "best",
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, str | Sequence[int]] | None = None,
    bytes: Mapping[str, int] | None = None,
    inputs: Mapping[str, ArrayLike] | None = None,
    fix: Mapping[str, int] | None = None,
    times: _Report | Sequence[_Report] = (),
    live: bool | None = None,
    overhead: bool | None = None,
    output: str | os.PathLike[str] | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Cuts an ONNX model or a JSON graph into parts that fit devices, and gives the plan.

    That is what plan.json holds. The arguments are the options of `rondo split`. `memory` is every
    device's, in bytes or as in "200MiB", or a list with each one's. `inputs` are example arrays,
    and `times` is a file or what `Pipeline.report` gives, or a list of those. With `output`, that
    folder gets the plan and the parts, and with `force` they replace earlier ones.

    Raises `Error`: with `Code.invalid_argument` for wrong options, and otherwise with `Code.failed`
    and the splitter's advice, as for a model that cannot be read or does not fit.
    """
    words = ["split", "--json", f"--strategy={strategy}"]
    words += [
        f"--memory={size}" for size in ([memory] if isinstance(memory, int | str) else memory)
    ]
    words += [f"--dim={name}={size}" for name, size in (dims or {}).items()]
    words += [f"--bytes={name}={size}" for name, size in (bytes or {}).items()]
    words += [f"--fix={name}={int(value)}" for name, value in (fix or {}).items()]
    for name, shape in (shapes or {}).items():
        spelling = shape if isinstance(shape, str) else "x".join(map(str, shape))
        words.append(f"--shape={name}={spelling}")
    for name, value in (("devices", devices), ("objective", objective)):
        if value is not None:
            words.append(f"--{name}={value}")
    for name, is_on in (("live", live), ("overhead", overhead)):
        if is_on is not None:
            words.append(f"--{name}={'on' if is_on else 'off'}")
    if output is not None:
        words.append(f"--output={os.fspath(output)}")
    if force:
        words.append("--force")
    with tempfile.TemporaryDirectory(prefix="rondo-") as scratch:
        for number, (name, example) in enumerate((inputs or {}).items()):
            path = Path(scratch, f"{number}.npy")
            array = to_numpy(example)
            if array.dtype.kind in "OSTU":
                raise TypeError(f"the input '{name}' must be an array of numbers")
            np.save(path, array)
            words.append(f"--input={name}={path}")
        is_one = isinstance(times, Mapping | str | os.PathLike)
        for number, report in enumerate(cast(Sequence[_Report], [times] if is_one else times)):
            path = Path(scratch, f"{number}.json") if isinstance(report, Mapping) else Path(report)
            if isinstance(report, Mapping):
                path.write_text(json.dumps(report))
            words.append(f"--times={path}")
        done = subprocess.run(
            [program("rondo-split"), *words, "--", model],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | onnxruntime_setting(),
            encoding="utf-8",
            errors="backslashreplace",
        )
    if done.returncode != 0:
        told = done.stderr.removeprefix("rondo: ").removesuffix("See 'rondo split --help'.\n")
        cause = told.strip() or f"it ended with {done.returncode}"
        code = Code.invalid_argument if done.returncode == _WRONG_USAGE else Code.failed
        raise Error(cause, code=code, operation="split")
    plan: dict[str, Any] = json.loads(done.stdout)
    return plan
