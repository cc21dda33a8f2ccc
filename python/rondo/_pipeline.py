"""Running the parts of a split model."""

import itertools
import json
import operator
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import ml_dtypes
import numpy as np

from . import _core
from ._arrays import Array, ArrayLike, to_numpy
from ._error import Error
from ._programs import onnxruntime_setting

# By ONNX's names. Its types of under a byte are packed, and NumPy's are not.
_DTYPES = {
    name.replace("_", ""): np.dtype(getattr(ml_dtypes, name, name))
    for name in (
        "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 "
        "complex128 bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz"
    ).split()
}

# A type, a shape and the bytes. Strings are a list of bytes. A sequence has no shape, and a list of
# packed tensors.
_Packed = tuple[str, Any, Any]


def _as_array(value: ArrayLike, wanted: str | None) -> Array:
    """Python's own numbers have no width, so they take the model's if it can hold them."""
    array = to_numpy(value)
    if wanted == "string" and (array.dtype.kind in "SU" or array.size == 0):
        return np.asarray(value, object)  # NumPy's own strings drop the zeros at their ends.
    is_plain = type(value) in (list, tuple, int, float, bool) and array.dtype.kind in "biuf"
    if not is_plain or wanted not in _DTYPES:
        return array
    with np.errstate(invalid="ignore", over="ignore"):
        cast = array.astype(_DTYPES[wanted])
    if cast.dtype.kind in "biu":
        return cast if np.array_equal(cast, array) else array
    return cast if np.array_equal(np.isfinite(cast), np.isfinite(array)) else array


def _pack(name: str, value: ArrayLike, wanted: str | None) -> _Packed:
    if wanted == "" and isinstance(value, list | tuple):
        items = [_pack(name, item, None) for item in value]
        return (items[0][0] if items else "float32", None, items)
    try:
        array = _as_array(value, wanted)
    except ValueError as error:
        raise ValueError(f"the input '{name}' is no array: {error}") from None
    if array.dtype.kind in "OSTU" and all(isinstance(item, str | bytes) for item in array.flat):
        return ("string", array.shape, [_encoded(item) for item in array.flat])
    kind = array.dtype.name.replace("_", "")
    if kind not in _DTYPES:
        raise TypeError(f"the input '{name}' is an array of {array.dtype}, which no model takes")
    return (kind, array.shape, array.astype(_DTYPES[kind], copy=False).tobytes())


def _encoded(text: str | bytes) -> bytes:
    return text.encode("utf-8", "surrogateescape") if isinstance(text, str) else bytes(text)


def _unpack(name: str, packed: _Packed) -> ArrayLike:
    kind, shape, content = packed
    if shape is None:
        return [_unpack(name, item) for item in content]
    if kind == "string":
        texts = [item.decode("utf-8", "surrogateescape") for item in content]
        return np.array(texts, object).reshape(shape)
    if kind not in _DTYPES:
        raise TypeError(f"the output '{name}' is of {kind}, which NumPy cannot hold")
    return np.frombuffer(content, _DTYPES[kind]).reshape(shape)


def _checked(sequence: int) -> int:
    if not 0 <= operator.index(sequence) < 1 << 64:
        raise ValueError(f"`sequence` must be a number from 0 up, not {sequence}")
    return int(sequence)


def _outputs(batch: "_core.PipelineBatch") -> dict[str, Any]:
    return {name: _unpack(name, packed) for name, packed in batch.get().items()}


class Pipeline:
    """Runs the parts that `split` has written to `folder`, in ONNX Runtime.

    Every rank of `world` makes one, and loads its own parts. Rank 0 feeds it, from any thread, and
    the others serve until rank 0 closes it.

    `state` names, for each input that is an output of the call before, that output, as in
    {"past.*": "present.*"}. Those tensors stay on their ranks. `threads` is for each rank, which
    by default takes its share of the cores. `in_flight` is the most batches under way, by default
    two more than there are parts.
    """

    def __init__(
        self,
        world: _core.Communicator,
        folder: str | os.PathLike[str],
        *,
        state: Mapping[str, str] | None = None,
        threads: int | None = None,
        in_flight: int | None = None,
    ) -> None:
        for name, count in (("threads", threads), ("in_flight", in_flight)):
            if count is not None and count < 1:
                raise ValueError(f"`{name}` must be 1 or more, not {count}")
        os.environ.update(onnxruntime_setting())
        self._core = _core.OpenPipeline(
            world, folder, dict(state or {}), threads or 0, in_flight or 0
        )
        self._types = self._core.types()
        self._has_state = bool(state)
        # The batches by which a map has taken the state of sequence 0 beyond its last outputs.
        self._ahead: deque[_core.PipelineBatch] | None = None

    @property
    def inputs(self) -> list[str]:
        """The names of what the model takes, its state too."""
        return list(self._types)

    def run(self, inputs: Mapping[str, ArrayLike], sequence: int = 0) -> dict[str, Any]:
        """Gives the model's outputs as NumPy arrays, less its state.

        An input is an array or tensor of the model's own type, or a plain list. It may also hold
        strings, or be a sequence of tensors. An input with the name of some state replaces it.

        Each `sequence` has a state of its own, which starts as zeros. Raises `Error` with
        `Code.invalid_argument` for an input that the model does not take, and with `Code.failed`
        if a part fails. That spoils the sequence's state until `reset`.
        """
        return _outputs(self._start(inputs, sequence))

    def map(self, batches: Iterable[Mapping[str, ArrayLike]]) -> Iterator[dict[str, Any]]:
        """Runs several batches at a time, and gives their outputs in order.

        It copies each batch as it takes it, and takes one only when there is room for it.
        They are of sequence 0, which needs a `reset` if this is left with batches under way.
        """
        starts = (self._start(inputs, 0) for inputs in batches)
        under_way: deque[_core.PipelineBatch] = deque()
        failure: Exception | None = None
        while True:
            if self._ahead is under_way:
                self._ahead = None
            elif self._has_state and under_way:
                raise Error("sequence 0 was reset while this map had batches under way")
            try:
                under_way.extend(itertools.islice(starts, self._core.in_flight() - len(under_way)))
            except Exception as error:
                failure = error  # The batches before it still give their outputs.
            finally:
                if self._has_state and under_way:
                    self._ahead = under_way
            if not under_way:
                break
            yield _outputs(under_way.popleft())
        if failure is not None:
            raise failure

    def reset(self, sequence: int = 0) -> None:
        """Frees a sequence's state, so that it starts anew."""
        self._core.reset(_checked(sequence))
        if sequence == 0:
            self._ahead = None

    def report(self) -> dict[str, Any]:
        """Each stage's time and bytes so far. `split` takes it as `times`."""
        report: dict[str, Any] = json.loads(self._core.report())
        return report

    def close(self) -> None:
        """On rank 0, waits for the batches under way. On the others, serves until then."""
        self._core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._core.close_later()

    def _start(self, inputs: Mapping[str, ArrayLike], sequence: int) -> "_core.PipelineBatch":
        if not isinstance(inputs, Mapping):
            raise TypeError(f"a batch is a dict of {self.inputs}, not a {type(inputs).__name__}")
        if self._ahead and sequence == 0:
            raise Error("sequence 0 needs a reset, as a map was left with batches under way")
        packed = {name: _pack(name, value, self._types.get(name)) for name, value in inputs.items()}
        return self._core.start(packed, _checked(sequence))
