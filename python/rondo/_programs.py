"""Where the compiled programs lie."""

from pathlib import Path

from . import _core


def program(name: str) -> Path:
    # An editable install keeps what is compiled apart from the sources.
    return Path(_core.__file__).with_name("bin") / name
