"""The change to the parameters, which is made only once a step counts."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.amp import GradScaler

from ._state import State, parameters_of


class Update:
    """Steps the optimizers, through the GradScaler if there is one, and lets nothing else do so."""

    def __init__(self, state: State) -> None:
        self._optimizers = state.optimizers
        scalers = [part for part in state.parts if isinstance(part, GradScaler)]
        self.scaler = next((each for each in scalers if each.is_enabled()), None)
        self._is_applying = False
        self._hooks = [each.register_step_pre_hook(self._on_step) for each in self._optimizers]

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def _on_step(self, *_: object) -> None:
        if not self._is_applying:
            raise RuntimeError(
                "Elastic steps the optimizer as each block ends, so leave that call out; "
                "give it a GradScaler too, in place of calling the scaler's step and update"
            )

    def begin_step(self, parameters: Sequence[Tensor]) -> None:
        if self.scaler:  # It forgets any `unscale_` of a step that did not count.
            self.scaler.scale(torch.zeros(()))
            self.scaler.update(self.scaler.get_scale())
        self._parameters = parameters
        self._marks = self._take_marks()

    def _take_marks(self) -> tuple[list[int], object]:
        versions = [each._version for each in self._parameters]
        return versions, self.scaler and self.scaler.state_dict()

    def check_untouched(self) -> None:
        versions, scaling = self._take_marks()
        if versions != self._marks[0]:
            raise RuntimeError(
                "a parameter was changed within a step, as by an Embedding's max_norm, so the "
                "members' would differ; change parameters between steps, alike on every member"
            )
        if scaling != self._marks[1]:
            raise RuntimeError("Elastic updates the GradScaler as each block ends; leave that out")

    def apply(self) -> None:
        self._is_applying = True
        try:
            if self.scaler:
                self._apply_scaled(self.scaler)
            else:
                for optimizer in self._optimizers:
                    optimizer.step()
        finally:
            self._is_applying = False

    def _apply_scaled(self, scaler: GradScaler) -> None:
        # The scaler refuses an optimizer that has no gradients.
        used = [
            optimizer
            for optimizer in self._optimizers
            if any(each.grad is not None for each in parameters_of(optimizer))
        ]
        for optimizer in used:
            scaler.step(optimizer)
        if used:
            scaler.update()
