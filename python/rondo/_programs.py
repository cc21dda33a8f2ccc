"""Where the compiled programs and libraries lie."""

import importlib.util
import os
from pathlib import Path

from . import _core


def program(name: str) -> Path:
    # An editable install keeps what is compiled apart from the sources.
    return Path(_core.__file__).with_name("bin") / name


def onnxruntime_setting() -> dict[str, str]:
    """What tells rondo of the library in the onnxruntime package, unless another was chosen."""
    package = importlib.util.find_spec("onnxruntime")
    if os.environ.get("RONDO_ONNXRUNTIME") or package is None or package.origin is None:
        return {}
    library = next(Path(package.origin).parent.glob("capi/libonnxruntime.so*"), None)
    return {"RONDO_ONNXRUNTIME": str(library)} if library else {}
