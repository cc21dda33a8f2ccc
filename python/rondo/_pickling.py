"""Pickles whose arrays and tensors stay out of band, and exceptions that keep their traceback."""

import contextlib
import pickle
import sys
import traceback
import types
from typing import Any

from ._error import Error

# The runtime copies what is smaller into a message's head anyway.
_SMALLEST_BLOCK = 4096

# Its stream, and its out-of-band buffers.
Pickle = tuple[bytes, list[memoryview]]


class _Packer(pickle.Pickler):
    """It takes longer to make than to use, so it is used again."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []
        self.buffers: list[memoryview] = []
        file = types.SimpleNamespace(write=self.chunks.append)
        super().__init__(file, 5, buffer_callback=self._stays_in_band)

    def _stays_in_band(self, buffer: pickle.PickleBuffer) -> bool:
        view = buffer.raw()
        if view.nbytes >= _SMALLEST_BLOCK:
            self.buffers.append(view)
        return view.nbytes < _SMALLEST_BLOCK

    def reducer_override(self, value: object) -> tuple[Any, ...]:
        torch = sys.modules.get("torch")
        tensor: Any = value
        if (
            torch is None
            or type(value) is not torch.Tensor
            or not tensor.is_cpu
            or tensor.layout != torch.strided
            or tensor.is_quantized
            or tensor.is_nested
            or tensor.numel() == 0
            or vars(tensor)
        ):
            return NotImplemented  # type: ignore[no-any-return]
        dense = tensor.detach().resolve_conj().resolve_neg().contiguous()
        data = dense.as_strided([dense.numel()], [1]).view(torch.uint8).numpy()
        shape = tuple(tensor.shape)
        return (_tensor, (pickle.PickleBuffer(data), tensor.dtype, shape, tensor.requires_grad))


def _tensor(data: bytearray, dtype: object, shape: tuple[int, ...], requires_grad: bool) -> object:
    torch = sys.modules["torch"]  # The type has brought it in.
    flat = torch.frombuffer(data, dtype=dtype)
    return flat.reshape(shape).detach().requires_grad_(requires_grad)


_spare_packers: list[_Packer] = []


def pack(value: object) -> Pickle:
    try:
        packer = _spare_packers.pop()
    except IndexError:
        packer = _Packer()
    packer.dump(value)
    packer.clear_memo()
    packed = b"".join(packer.chunks), packer.buffers
    packer.chunks.clear()
    packer.buffers = []
    # The memo would stay as large, and be slow to clear.
    if len(packed[0]) < 1024:
        _spare_packers.append(packer)
    return packed


def pack_failure(failure: BaseException, is_asked: bool) -> tuple[Error, bytes, list[memoryview]]:
    """An asker gets the exception itself. Otherwise only text can travel, up to the supervisors."""
    frames = failure.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    trace = "".join(traceback.format_exception(type(failure), failure, frames)).rstrip()
    own = failure if isinstance(failure, Error) else Error(_last_line(failure))
    text = str(own)[:4000] + ("" if is_asked else "\n" + trace[-8000:])
    error = Error(text, code=own.code, ranks=own.ranks, operation=own.operation)

    chain: list[bytes] = []
    link: BaseException | None = failure
    with contextlib.suppress(Exception):  # The traceback still tells of one that cannot be pickled.
        while link is not None and is_asked and len(chain) < 16:
            chain.append(pickle.dumps(link))
            link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    return error, pickle.dumps((trace, chain)), []


def _last_line(failure: BaseException) -> str:
    try:
        return f"{type(failure).__name__}: {failure}".removesuffix(": ")
    except Exception:
        return type(failure).__name__


def unpack_answer(failure: Error | None, data: bytes, buffers: list[Any]) -> object:
    if failure is None:
        return pickle.loads(data, buffers=buffers)
    trace, chain = pickle.loads(data) if data else ("", [])
    if trace:
        failure.add_note(f"\nIn the actor:\n{trace}")
    effect: BaseException = failure
    with contextlib.suppress(Exception):
        for link in chain:
            cause = pickle.loads(link)
            effect.__cause__, effect = cause, cause
    raise failure
