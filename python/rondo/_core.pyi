"""The compiled part of the package."""

import enum
import os
from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, TypeAlias, TypeVar, final

from numpy.typing import NDArray

from ._job import Store

# Anything with DLPack or the buffer protocol: on the CPU, aligned, and contiguous in C order.
_Buffer: TypeAlias = object
_Op: TypeAlias = Literal["sum", "product", "min", "max", "average", "bit_and", "bit_or", "bit_xor"]
_Counts: TypeAlias = Sequence[int] | None
_Path: TypeAlias = str | os.PathLike[str]
_Relation: TypeAlias = tuple[str, str, str]
_Rows: TypeAlias = NDArray[Any]
_Part: TypeAlias = tuple[int, list[Any], list[Any]]

_Value_co = TypeVar("_Value_co", covariant=True)
_Done_co = TypeVar("_Done_co", covariant=True)
_Received_co = TypeVar("_Received_co", covariant=True)

version: str

@final
class Work(Generic[_Value_co]):
    """A call that has been started. It goes on, and keeps its arrays, even if it is dropped."""

    def done(self) -> bool: ...
    def wait(self, timeout: float | None = None) -> _Value_co:
        """Gives the call's value or raises its error. A timeout or Ctrl-C ends only the wait."""

    def cancel(self) -> None:
        """Returns once the call has ended. A cancelled collective revokes its communicator."""

class Collectives(Generic[_Done_co, _Received_co]):
    """A group's calls. Every member makes the same collective calls, in the same order.

    Ranks are the group's own. `counts` says how many elements each member has, in rank order.
    """

    def allreduce(self, values: _Buffer, op: _Op = "sum", *, out: _Buffer = None) -> _Done_co:
        """Gives every member the reduction over all members, in place unless there is an `out`."""

    def reduce(
        self, values: _Buffer, root: int, op: _Op = "sum", *, out: _Buffer = None
    ) -> _Done_co:
        """The same for the root alone."""

    def reduce_scatter(
        self, all: _Buffer, own: _Buffer, op: _Op = "sum", *, counts: _Counts = None
    ) -> _Done_co:
        """Reduces `all`, and gives each member its part."""

    def scan(
        self, values: _Buffer, op: _Op = "sum", *, out: _Buffer = None, exclusive: bool = False
    ) -> _Done_co:
        """Gives each member the reduction over the lower ranks and, unless `exclusive`, itself."""

    def broadcast(self, values: _Buffer, root: int) -> _Done_co: ...
    def allgather(self, own: _Buffer, all: _Buffer, *, counts: _Counts = None) -> _Done_co: ...
    def gather(self, own: _Buffer, all: _Buffer, root: int, *, counts: _Counts = None) -> _Done_co:
        """Only the root's `all` is looked at, so the others may pass None."""

    def scatter(self, all: _Buffer, own: _Buffer, root: int, *, counts: _Counts = None) -> _Done_co:
        """The reverse of `gather`."""

    def alltoall(
        self, values: _Buffer, out: _Buffer, *, counts: _Counts = None, out_counts: _Counts = None
    ) -> _Done_co:
        """Part j of member i's `values` becomes part i of member j's `out`."""

    def barrier(self) -> _Done_co: ...
    def send(self, values: _Buffer, to: int, tag: int = 0) -> _Done_co: ...
    def receive(self, out: _Buffer, source: int | None = None, tag: int = 0) -> _Received_co:
        """Gives the sender and the number of elements. `out` may have room to spare."""

@final
class Communicator(Collectives[None, tuple[int, int]]):
    """A rank's handle on a group of ranks. Its calls wait, without the GIL."""

    @property
    def rank(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def members(self) -> list[int]:
        """The job's rank for each of the group's."""

    @property
    def nodes(self) -> list[list[int]]:
        """The ranks on each machine."""

    @property
    def epoch(self) -> int:
        """How many shrinks have led to this group."""

    @property
    def start(self) -> Collectives[Work[None], Work[tuple[int, int]]]:
        """The same calls, which return at once: `work = world.start.allreduce(values)`."""

    def with_timeout(self, seconds: float) -> Communicator:
        """The same group, with calls that may make no progress for so long. 0 is for ever."""

    def split(self, colour: int, key: int = 0) -> Communicator:
        """Members with one colour form a group, ordered by key. All must call it."""

    def duplicate(self) -> Communicator: ...
    def subgroup(self, ranks: Sequence[int]) -> Communicator:
        """These members, in this order. They alone call it."""

    def agree(self, value: int, *, needs_majority: bool = True) -> int:
        """The least of the survivors' values. It works after a failure too."""

    def shrink(self, *, needs_majority: bool = True) -> Communicator:
        """Revokes this communicator, and gives one of the survivors. They must all call it."""

    def close(self, failure: BaseException | None = None) -> None:
        """Leaves the job, and so ends all of this rank's groups.

        It first waits for the calls that were started, except receives. With a `failure`, it
        cancels them, and the other ranks' errors quote it.
        """

@final
class Book:
    """Says which part owns an id. Each owns one run of them, up to its bound."""

    def __init__(self, bounds: Sequence[int]) -> None: ...
    @property
    def bounds(self) -> list[int]: ...
    @property
    def total(self) -> int: ...
    def owner(self, id: int) -> int: ...
    def ids(self, part: int) -> range: ...

class Transport(enum.Enum):
    auto = 0
    shm = 1
    tcp = 2
    fabric = 3

class Role(enum.Enum):
    message = 0
    positive = 1
    negative = 2

class NodeData(enum.Enum):
    features = 0
    labels = 1
    owners = 2

class End(enum.Enum):
    src = 0
    dst = 1

class Balance(enum.Enum):
    nodes = 0
    edges = 1

class Batch: ...
class PartitionOptions: ...

class Input:
    def add(self, batch: Batch, /) -> None: ...
    def add_stream(self, next: Callable[[], Batch | None], /) -> None: ...
    def add_edge_files(
        self, type: _Relation, role: Role, paths: Sequence[_Path], features: Sequence[_Path], /
    ) -> None: ...
    def add_node_files(self, type: str, holds: NodeData, paths: Sequence[_Path], /) -> None: ...
    def set_num_nodes(self, count: int, type: str, /) -> None: ...
    def set_owners(self, owners: _Rows, parts: int, type: str, /) -> None: ...

def join(
    rank: int | None,
    size: int | None,
    rendezvous: str,
    store: Store | None,
    secret: str,
    interface: str,
    transport: Transport | None,
    timeout: float | None,
    /,
) -> Communicator: ...
def close_at_exit(world: Communicator, failure: BaseException | None, /) -> None: ...
def edge_batch(
    type: _Relation,
    role: Role,
    sources: _Rows,
    destinations: _Rows,
    features: _Rows | None,
    ids: _Rows | None,
    /,
) -> Batch: ...
def node_batch(
    type: str, ids: _Rows | None, features: _Rows | None, labels: _Rows | None, /
) -> Batch: ...
def partition_options(
    by: End, balance: Balance, undirected: bool, csr: bool, /
) -> PartitionOptions: ...
def partition(world: Communicator, input: Input, options: PartitionOptions, /) -> _Part: ...
def partition_into(
    world: Communicator,
    input: Input,
    folder: _Path,
    options: PartitionOptions,
    parts: int,
    force: bool,
    /,
) -> None: ...
def load_part(folder: _Path, index: int, /) -> _Part: ...
def fetch_rows(world: Communicator, book: Book, own: _Rows, ids: _Rows, /) -> _Rows: ...
