"""Data-parallel training that goes on as ranks die and others join."""

import operator
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import nn
from torch.utils.data import DataLoader

from .. import _core
from .._core import Communicator
from .._error import Code, Error
from .._job import claim_world
from ._gradients import Averager
from ._snapshot import Snapshot
from ._state import State, Stateful
from ._update import Update

Batch = TypeVar("Batch")

_LOSSES = Code.rank_lost, Code.rank_finished, Code.revoked


@dataclass
class Step:
    """What `with job.step() as step` gives."""

    counted: bool = False
    """Set as the block ends, if the step has counted."""


class Elastic:
    """Takes the place of DistributedDataParallel and of `optimizer.step()`.

        job = rondo.torch.Elastic(model, optimizer, scheduler)
        while job.steps < 1000:
            with job.step():
                loss_of(model, job.steps, job.rank, job.size).backward()
            scheduler.step()
        job.finish()

    It returns once the objects hold the job's state: rank 0's, or the latest `checkpoint`'s, or for
    a newcomer the members'. `others` are any more objects with `state_dict` and `load_state_dict`.
    The optimizers step through a GradScaler that is among them.

    With fewer members than `min_size`, the job waits for newcomers. A member for which most others
    have waited `evict_after` seconds is evicted; by default that is a third of the job's timeout,
    and 0 is never. `world` is the group to train on, by default what `rondo.init()` gives.

    A call raises `rondo.Error` if the majority is lost, or has gone on without this rank.
    """

    def __init__(
        self,
        model: nn.Module,
        optimizer: torch.optim.Optimizer,
        *others: Stateful,
        min_size: int = 1,
        evict_after: float | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        leaves_on_sigterm: bool = True,
        world: Communicator | None = None,
    ) -> None:
        if not isinstance(model, nn.Module) or not isinstance(optimizer, torch.optim.Optimizer):
            raise TypeError("Elastic takes a model, then its optimizer, and then any other objects")
        if isinstance(model, nn.parallel.DistributedDataParallel):
            raise TypeError("Elastic averages gradients itself; give it the model without DDP")
        for part in others:
            if not (hasattr(part, "state_dict") and hasattr(part, "load_state_dict")):
                raise TypeError(f"a {type(part).__name__} lacks state_dict or load_state_dict")
        self._state = State([model, optimizer, *others])
        self._averager = Averager([])
        self._follow_parameters()
        self._checkpoint = None if checkpoint is None else Path(checkpoint)
        self._iterators: dict[int, tuple[object, Iterator[Any]]] = {}  # By the loader's id.
        self._is_to_restore = False
        self._is_step_entered = True
        self._failure: BaseException | None = None

        self._group = world = world or claim_world()
        self._participant = _core.Participant(
            world,
            self._state,
            min_size,
            evict_after,
            "saved" if checkpoint else "",
            leaves_on_sigterm,
        )
        saved = None
        if self._checkpoint and not world.is_newcomer:
            saved = self._state.resume(self._checkpoint)
        self._update = Update(self._state)
        self._call(lambda: self._participant.start(saved))
        self._snapshot = Snapshot(self._state)

    @property
    def steps(self) -> int:
        """How many have counted since the job began, including those before a checkpoint."""
        return self._participant.steps

    @property
    def group(self) -> Communicator:
        """The members, who may change as a step begins or ends. Call on it within a step."""
        return self._group

    @property
    def rank(self) -> int:
        """This member's place among them."""
        return self._group.rank

    @property
    def size(self) -> int:
        """How many members there are."""
        return self._group.size

    def step(self) -> AbstractContextManager[Step]:
        """A block that begins with no gradients. Each `backward` in it leaves the members' mean
        gradients, which may then be clipped. As it ends, either the optimizer steps on every member
        and `steps` grows, or a rank has been lost and the block is to be run again.

        Sparse gradients are made dense. When a step counts, every member takes the first member's
        buffers. Learning rates that differ among the members are an error.

        On SIGTERM, the rank leaves the job as the next step begins, and this raises `SystemExit`.
        """
        self._check_entered()
        self._is_step_entered = False
        return self._step()

    @contextmanager
    def _step(self) -> Iterator[Step]:
        self._is_step_entered = True
        self._roll_back()
        self._call(self._participant.begin_step)
        step, loss = Step(), None
        try:
            is_trained = self._follow_parameters()
            self._update.begin_step(self._averager.parameters)
            self._snapshot.take()
            settings = self._learning_rates(), is_trained
            self._averager.begin_step(self._group, settings, self._participant.check_step)
            self._is_to_restore = True
            yield step
            self._check_block()
            self._averager.end_step(may_sit_out=self._update.scaler is None)
            self._snapshot.share_buffers(self._group)
        except BaseException as error:
            if not (isinstance(error, Error) and error.code in _LOSSES):
                self._participant.drop_step()
                raise
            loss = error.with_traceback(None)
        finally:
            self._averager.stop()
        before = self.steps
        try:
            self._call(lambda: self._participant.end_step(loss))
            if self.steps == before:
                return self._restore()
            self._is_to_restore = False
            self._update.apply()
            step.counted = True
        except BaseException as error:
            if self.steps != before:
                self._failure = error
            raise

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """Within it, `backward` only accumulates, as with DDP."""
        was_paused, self._averager.is_paused = self._averager.is_paused, True
        try:
            yield
        finally:
            self._averager.is_paused = was_paused

    def draw(self, loader: Iterable[Batch]) -> Batch:
        """The loader's next batch, from one epoch on into the next. For a loader that is part of
        the state, it makes a new iterator whenever that state has been loaded."""
        if id(loader) in self._iterators:
            for batch in self._iterators[id(loader)][1]:
                return batch  # type: ignore[no-any-return]
        for _ in range(2):  # A state may have been taken at the very end of an epoch.
            self._iterators[id(loader)] = loader, (batches := iter(loader))
            for batch in batches:
                return batch
        raise ValueError("the loader gives no batch")

    def save(self) -> None:
        """Writes the checkpoint, on the first member. On any other it does nothing."""
        if self._participant.writes_checkpoint() and self._checkpoint:
            self._roll_back(again_later=True)  # The others have yet to.
            self._state.save(self._checkpoint, self.steps)

    def finish(self) -> None:
        """Returns once every member has called it, after the same number of steps."""
        self._end(self._participant.finish)

    def leave(self) -> None:
        """Leaves the job between two steps. The others go on."""
        self._end(self._participant.leave)

    def _check_entered(self) -> None:
        """A bare `job.step()` in the place of `optimizer.step()` would train nothing."""
        if not self._is_step_entered:
            self._is_step_entered = True
            raise RuntimeError("put the forward and backward pass inside `with job.step():`")

    def _end(self, call: Callable[[], None]) -> None:
        self._check_entered()
        self._roll_back()
        self._call(call)
        self._averager.close()
        self._update.close()

    def _roll_back(self, again_later: bool = False) -> None:
        """Also undoes what the program has done since a step that did not count."""
        if self._failure is not None:
            raise RuntimeError(
                "this rank's state is spoilt: a step was cut short"
            ) from self._failure
        if self._is_to_restore:
            self._restore()
            self._is_to_restore = again_later

    def _restore(self) -> None:
        self._snapshot.restore()
        for part in self._state.parts:
            if id(part) in self._iterators:
                self._iterators[id(part)] = part, iter(())

    def _check_block(self) -> None:
        self._update.check_untouched()
        # Later on, that is a way to skip a bad batch.
        if self.steps == 0 and self._averager.were_gradients_cleared():
            raise RuntimeError(
                "the gradients were cleared before Elastic could step the optimizer; "
                "leave out zero_grad, as each block begins with none"
            )
        for part in self._state.parts:
            if isinstance(part, DataLoader) and id(part) not in self._iterators:
                raise ValueError(
                    "take batches by job.draw(loader): your own iterator cannot be rolled back"
                )

    def _call(self, call: Callable[[], object]) -> None:
        try:
            call()
        except Error as error:
            self._update.close()
            if error.operation == "SIGTERM":
                raise SystemExit(128 + signal.SIGTERM) from error
            raise
        finally:
            self._state.release()
        if self._participant.epoch != self._group.epoch:
            self._group = self._participant.group

    def _learning_rates(self) -> tuple[float, ...]:
        groups = [group for each in self._state.optimizers for group in each.param_groups]
        if len(self._state.parts) == 2 and any("initial_lr" in group for group in groups):
            raise ValueError("give Elastic the scheduler too, or a newcomer's would start afresh")
        return tuple(float(group.get("lr") or 0) for group in groups)

    def _follow_parameters(self) -> tuple[bool, ...]:
        """They may be frozen, thawed or added between steps. Says which are trained."""
        parameters = self._state.parameters()
        trained = [each for each in parameters if each.requires_grad]
        known = self._averager.parameters
        if len(trained) != len(known) or not all(map(operator.is_, trained, known)):
            for each in known:
                each.grad = None
            self._averager.close()
            self._averager = Averager(trained)
        return tuple(each.requires_grad for each in parameters)
