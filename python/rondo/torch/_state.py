"""An elastic job's state: as bytes for newcomers, and as a checkpoint."""

import contextlib
import ctypes
import io
import os
import pickle
import secrets
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from .._error import Code, Error

_FORMAT = 1
# A smaller tensor travels in the head, and so comes whole from one member.
_SMALLEST_BLOCK = 1 << 16

Place = tuple[int, int]  # An address, and a number of bytes.


class Stateful(Protocol):
    def state_dict(self) -> Any: ...  # noqa: ANN401

    def load_state_dict(self, state: Any, /) -> object: ...  # noqa: ANN401


def dense_strides(tensor: Tensor) -> tuple[int, ...]:
    """Its own, unless it has gaps or overlaps."""
    return torch.empty_like(tensor, device="meta").stride()


def _is_plain(value: object) -> bool:
    return (
        isinstance(value, Tensor)
        and type(value) in (Tensor, nn.Parameter)
        and value.is_cpu
        and value.layout is torch.strided
        and not (value.is_quantized or value.is_conj() or value.is_neg())
    )


def _tensors_in(value: object, path: str = "") -> Iterator[tuple[str, Tensor]]:
    if isinstance(value, Tensor):
        yield path, value
    elif isinstance(value, dict | list | tuple):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _tensors_in(part, f"{path}/{key!r}")


def parameters_of(optimizer: torch.optim.Optimizer) -> Iterator[Tensor]:
    for group in optimizer.param_groups:
        yield from group["params"]


def _undo_casts(optimizer: torch.optim.Optimizer, saved: dict[str, Any]) -> None:
    """`load_state_dict` gives each tensor its parameter's type, whichever it had."""
    numbers = (number for group in saved.get("param_groups", ()) for number in group["params"])
    for number, parameter in zip(numbers, parameters_of(optimizer), strict=False):
        for key, value in saved["state"].get(number, {}).items():
            loaded = optimizer.state[parameter].get(key)
            if isinstance(value, Tensor) and getattr(loaded, "dtype", value.dtype) != value.dtype:
                optimizer.state[parameter][key] = value


def _memory_of(dense: Tensor) -> memoryview:
    return memoryview((ctypes.c_char * dense.nbytes).from_address(dense.data_ptr()))


class State:
    """The `state_dict`s of a model, its optimizer and other objects."""

    def __init__(self, parts: Sequence[Stateful]) -> None:
        self.parts = parts
        self.modules = [part for part in parts if isinstance(part, nn.Module)]
        self.optimizers = [part for part in parts if isinstance(part, torch.optim.Optimizer)]
        self._models_parameters = list(self.modules[0].parameters())
        self._blocks: list[Tensor] = []
        self._arriving: Any = None

    def optimized(self) -> Iterator[Tensor]:
        for optimizer in self.optimizers:
            yield from parameters_of(optimizer)

    def parameters(self) -> list[Tensor]:
        """The model's, and any more that are optimized."""
        every = *self._models_parameters, *self.optimized()
        return list({id(each): each for each in every}.values())

    def _loose_parameters(self) -> list[Tensor]:
        owned = {id(each) for module in self.modules for each in module.parameters()}
        return [each.detach() for each in self.optimized() if id(each) not in owned]

    def _gather(self) -> dict[str, Any]:
        model, optimizer, *others = (part.state_dict() for part in self.parts)
        return {
            "model": model,
            "optimizer": optimizer,
            "others": others,
            "parameters": self._loose_parameters(),
            "requires_grad": [each.requires_grad for each in self.parameters()],
        }

    def _load(self, state: dict[str, Any]) -> None:
        given = [state["model"], state["optimizer"], *state["others"]]
        if len(given) != len(self.parts):
            raise ValueError(f"it has {len(given)} parts, but Elastic was given {len(self.parts)}")
        for part, its_state in zip(self.parts, given, strict=True):
            part.load_state_dict(its_state)
            if isinstance(part, torch.optim.Optimizer):
                _undo_casts(part, its_state)
        for parameter, is_trained in zip(self.parameters(), state["requires_grad"], strict=True):
            parameter.requires_grad_(is_trained)
        for own, other in zip(self._loose_parameters(), state["parameters"], strict=True):
            own.copy_(other)

    # The next three are as in C++'s Replica.

    def describe(self) -> tuple[bytes, list[Place], str]:
        state = self._gather()
        paths = {id(tensor): path for path, tensor in _tensors_in(state)}
        blocks: dict[object, tuple[int, Tensor]] = {}
        layout: list[object] = []
        # These are the same on all members. Any other needs a checksum, as several may send it.
        kept_equal = [state["model"], state["optimizer"], state["parameters"]] + [
            its_state
            for part, its_state in zip(self.parts[2:], state["others"], strict=True)
            if isinstance(part, nn.Module | torch.optim.Optimizer)
        ]
        equal = {id(tensor) for _, tensor in _tensors_in(kept_equal)}

        class Pickler(pickle.Pickler):
            def persistent_id(self, value: Any) -> object:  # noqa: ANN401
                if not _is_plain(value):
                    return None
                form = value.dtype, tuple(value.shape), dense_strides(value)
                dense = value if value.stride() == form[2] else value.detach().clone()
                if value.nbytes < _SMALLEST_BLOCK:
                    return form, bytes(_memory_of(dense))
                index, _ = blocks.setdefault((dense.data_ptr(), form), (len(blocks), dense))
                if id(value) not in equal:
                    layout.append(zlib.crc32(_memory_of(dense)))
                layout.append((form, index, paths.get(id(value))))
                return layout[-1]

        head = io.BytesIO()
        Pickler(head, pickle.HIGHEST_PROTOCOL).dump(state)
        self._blocks = [tensor for _, tensor in blocks.values()]
        return head.getvalue(), self._places(), repr(layout)

    def prepare(self, head: bytes) -> list[Place]:
        """A tensor arrives in the one that it replaces, if there is one of its form."""
        own = {path: tensor for path, tensor in _tensors_in(self._gather()) if _is_plain(tensor)}
        blocks: dict[int, Tensor] = {}
        taken = set()

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, record: Any) -> Tensor:  # noqa: ANN401
                (dtype, shape, strides), content, *path = record
                if isinstance(content, bytes):
                    small = torch.empty_strided(shape, strides, dtype=dtype)
                    ctypes.memmove(small.data_ptr(), content, len(content))
                    return small
                if content not in blocks:
                    old = own.get(path[0])
                    form = None if old is None else (old.dtype, tuple(old.shape), old.stride())
                    if old is None or form != record[0] or old.data_ptr() in taken:
                        old = torch.empty_strided(shape, strides, dtype=dtype)
                    taken.add(old.data_ptr())
                    blocks[content] = old
                return blocks[content]

        self._arriving = Unpickler(io.BytesIO(head)).load()
        self._blocks = list(blocks.values())
        return self._places()

    def complete(self) -> None:
        self._load(self._arriving)
        self.release()

    def release(self) -> None:
        self._blocks, self._arriving = [], None

    def _places(self) -> list[Place]:
        return [(tensor.data_ptr(), tensor.nbytes) for tensor in self._blocks]

    def save(self, path: Path, steps: int) -> None:
        """Writes a dict of `format`, `steps`, `model`, `optimizer`, `others`, `requires_grad` and
        `parameters`, which are any outside the model."""
        draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
        try:
            with draft.open("wb") as file:
                torch.save({"format": _FORMAT, "steps": steps, **self._gather()}, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def resume(self, path: Path) -> int | None:
        """Gives the checkpoint's steps, or None if there is none yet. It makes the folder."""
        if not path.exists():
            with contextlib.suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
            if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
                text = f"cannot keep a checkpoint at {path}: its folder cannot be made or written"
                raise Error(text, code=Code.system)
            return None
        try:
            saved = torch.load(path, weights_only=False)
            if not isinstance(saved, dict) or saved.get("format") != _FORMAT:
                raise ValueError("it is no checkpoint of this release's Elastic")
            self._load(saved)
            return int(saved["steps"])
        except Exception as error:
            raise Error(f"cannot resume from {path}: {error}", code=Code.bad_input) from error
