"""The options for reading a graph's files."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, TypedDict

from . import _core
from ._choice import choose

# A label, or a number from 1.
Column: TypeAlias = str | int


class Reading(TypedDict, total=False):
    """Each is the option of `rondo partition` that has its name. None leaves it to be detected."""

    src: Column | None
    dst: Column | None
    id: Column | None
    edge_columns: Column | Sequence[Column] | None
    feature_columns: Column | Sequence[Column] | None
    label_columns: Column | Sequence[Column] | None
    format: Literal["edges", "mtx", "metis", "2xE"] | None
    separator: str | None
    header: bool | None
    node_header: bool | None
    comments: bool | None
    decimal: Literal[".", ","] | None
    float32: bool
    names: Literal["numbers", "text"] | None
    first_id: Literal[0, 1] | None
    ignore_counts: bool


def column(choice: Column | None) -> str:
    return "" if choice is None else str(choice)


def columns(choices: Column | Sequence[Column] | None) -> list[str] | None:
    if choices is None:
        return None
    if isinstance(choices, str | int):
        return [] if choices == "none" else [str(choices)]
    return [str(choice) for choice in choices]


def edge_text(reading: Reading) -> _core.TextOptions:
    text = _core.TextOptions()
    if (format := reading.get("format")) is not None:
        text.format = choose("format", format, _core.Format)
    if (names := reading.get("names")) is not None:
        text.names = choose("names", names, _core.Names)
    text.separator = _character("separator", reading.get("separator"))
    text.decimal = _character("decimal", reading.get("decimal"))
    text.header = reading.get("header")
    text.comments = reading.get("comments")
    text.float32 = reading.get("float32", False)
    text.first_id = reading.get("first_id")
    text.ignore_counts = reading.get("ignore_counts", False)
    return text


def node_text(reading: Reading) -> _core.TextOptions:
    text = edge_text(reading).for_other_files()
    text.header = reading.get("node_header")
    return text


def _character(argument: str, given: str | None) -> str | None:
    if given is None:
        return None
    mark = {"tab": "\t", "space": " "}.get(given, given)
    if len(mark) != 1 or not mark.isascii():
        raise ValueError(f"`{argument}` must be one character, not {given!r}")
    return mark
