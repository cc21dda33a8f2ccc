"""The compiled part of the package."""

import enum
import os
from collections.abc import Callable, Generator, Sequence
from typing import Any, Generic, Literal, TypeAlias, TypeVar, final

from numpy.typing import NDArray

from ._error import Error
from ._job import Store

# Anything with DLPack or the buffer protocol: on the CPU, aligned, and contiguous in C order.
_Buffer: TypeAlias = object
_Op: TypeAlias = Literal["sum", "product", "min", "max", "average", "bit_and", "bit_or", "bit_xor"]
_Counts: TypeAlias = Sequence[int] | None
_Path: TypeAlias = str | os.PathLike[str]
_Relation: TypeAlias = tuple[str, str, str]
_Rows: TypeAlias = NDArray[Any]
_Part: TypeAlias = tuple[int, End, list[Any], list[Any]]

_Value_co = TypeVar("_Value_co", covariant=True)
_Done_co = TypeVar("_Done_co", covariant=True)
_Received_co = TypeVar("_Received_co", covariant=True)

version: str

@final
class Work(Generic[_Value_co]):
    """A call that has been started. It goes on, and keeps its arrays, even if it is dropped."""

    def done(self) -> bool:
        """Whether the call has ended, with a value or with an error."""

    def wait(self, timeout: float | None = None) -> _Value_co:
        """Gives the call's value or raises its error, however often it is asked.

        Ctrl-C ends only the wait. So does `timeout`, in seconds, with `Code.timeout`.
        """

    def cancel(self) -> None:
        """Returns once the call has ended. A cancelled collective revokes its communicator."""

    def __await__(self) -> Generator[Any, None, _Value_co]:
        """As `wait`, in asyncio. To cancel the awaiting task cancels the call."""

class Collectives(Generic[_Done_co, _Received_co]):
    """A group's calls. Every member makes the same collective calls, in the same order.

    Ranks are the group's own. `counts` says how many elements each member has, in rank order;
    without it, parts are equal. Arrays are used where they lie, and are the call's until it ends.
    An input and an output have one type, and do not overlap, except that `own` may be its part of
    `all`.

    An array that cannot be used as it is raises `TypeError` or `ValueError`, and the call is not
    made. A call raises `Error` if a member is lost (`Code.rank_lost`, `rank_finished`), calls
    something else (`mismatch`), has wrong sizes or ranks (`invalid_argument`), is late (`timeout`)
    or gives up (`revoked`). The output may then hold partial results, and all later calls fail on
    every member, except `agree`, `shrink` and `subgroup`.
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

    def scan(self, values: _Buffer, op: _Op = "sum", *, out: _Buffer = None) -> _Done_co:
        """Gives each member the reduction over itself and all lower ranks."""

    def exclusive_scan(self, values: _Buffer, op: _Op = "sum", *, out: _Buffer = None) -> _Done_co:
        """The same over the lower ranks alone. Rank 0's output stays as it is."""

    def broadcast(self, values: _Buffer, root: int) -> _Done_co:
        """Copies the root's `values` into every other member's."""

    def allgather(self, own: _Buffer, all: _Buffer, *, counts: _Counts = None) -> _Done_co:
        """Fills every member's `all` with every member's `own`, in rank order."""

    def gather(self, own: _Buffer, all: _Buffer, root: int, *, counts: _Counts = None) -> _Done_co:
        """The same for the root alone. The others may pass None for `all`."""

    def scatter(self, all: _Buffer, own: _Buffer, root: int, *, counts: _Counts = None) -> _Done_co:
        """The reverse of `gather`."""

    def alltoall(
        self, values: _Buffer, out: _Buffer, *, counts: _Counts = None, out_counts: _Counts = None
    ) -> _Done_co:
        """Part j of member i's `values` becomes part i of member j's `out`.

        `counts` divides `values` and `out_counts` divides `out`: give both or neither.
        """

    def barrier(self) -> _Done_co:
        """Ends once every member has called it."""

    def send(self, values: _Buffer, to: int, tag: int = 0) -> _Done_co:
        """Ends when `values` may be used again. Only a small message goes before it is asked for.

        Messages with one source and tag arrive in order, beside the order of the collectives.
        """

    def receive(self, out: _Buffer, source: int | None = None, tag: int = 0) -> _Received_co:
        """Gives the sender and the number of elements. Without a `source`, any member will do.

        `out` may have room to spare. A message that does not fit, or has another type, is a
        mismatch.
        """

@final
class Communicator(Collectives[None, tuple[int, int]]):
    """A rank's handle on a group of ranks, which `init` gives.

    Its calls wait, without the GIL, and Ctrl-C cancels them. Once the rank has left the job, and in
    a child of `fork`, they raise `Code.stopped`.
    """

    @property
    def rank(self) -> int:
        """This member's number in the group, from 0."""

    @property
    def size(self) -> int:
        """The number of members."""

    @property
    def members(self) -> list[int]:
        """The job's rank for each of the group's."""

    @property
    def nodes(self) -> list[list[int]]:
        """The ranks on each machine."""

    @property
    def epoch(self) -> int:
        """How many times a group has been replaced on the way to this one."""

    @property
    def is_newcomer(self) -> bool:
        """Whether this rank has joined a job that was already running."""

    @property
    def start(self) -> Collectives[Work[None], Work[tuple[int, int]]]:
        """The same calls, which return at once: `work = world.start.allreduce(values)`."""

    def with_timeout(self, seconds: float) -> Communicator:
        """The same group, with calls that may make no progress for so long. 0 is for ever."""

    def split(self, colour: int, key: int = 0) -> Communicator:
        """Members with one colour form a group, ordered by key. All must call it."""

    def duplicate(self) -> Communicator:
        """A new group of the same members, with its own order of calls. All must call it."""

    def subgroup(self, ranks: Sequence[int]) -> Communicator:
        """These members, in this order. They alone call it."""

    def agree(self, value: int, *, needs_majority: bool = True) -> int:
        """The least of the survivors' values. It works after a failure too; they must all call it.

        Raises `Code.rank_lost` if the others have gone on without this rank, or, with
        `needs_majority`, unless more than half of the members are left.
        """

    def shrink(self, *, needs_majority: bool = True) -> Communicator:
        """Revokes this communicator, and gives one of the survivors, in their old order.

        They must all call it, and it fails as `agree` does.
        """

    def admit(self) -> Communicator:
        """Gives the members, less those that are gone and with the newcomers that wait.

        All must call it, on the world or on the latest group to replace that. If nothing has
        changed, it costs one small allreduce.
        """

    def leave(self) -> None:
        """Leaves the group in good order, where the others call `admit` or `shrink`."""

    def evict_after(self, seconds: float) -> None:
        """Once most members have waited so long in a call, they take those in none for dead.

        It holds for the groups that replace this one. All should call it. 0 is never.
        """

    def close(self, *, failure: BaseException | None = None) -> None:
        """Leaves the job, and so ends all of this rank's groups.

        It first waits for the calls that were started, except receives, and raises the error of one
        that failed unseen. With a `failure`, by default the exception that is being handled, it
        cancels them, and the other ranks' errors quote it. A second call does nothing.
        """

@final
class RangeBook:
    """Says which part owns an id, where each owns one run of them.

    It holds each part's upper bound: [4, 8, 12] gives ids 0 to 3 to part 0. Bounds that fall, and
    an id or a part that does not exist, raise `Code.invalid_argument`.
    """

    def __init__(self, bounds: Sequence[int]) -> None: ...
    @property
    def bounds(self) -> list[int]:
        """For many ids at once, the owners are `numpy.searchsorted(bounds, ids, "right")`."""

    @property
    def parts(self) -> int:
        """The number of parts, some of which may be empty."""

    @property
    def total(self) -> int:
        """The number of ids in all parts."""

    def owner(self, id: int) -> int:
        """The part that owns `id`."""

    def ids(self, part: int) -> range:
        """The ids that `part` owns."""

class Participant:
    def __init__(
        self,
        world: Communicator,
        state: object,
        min_size: int,
        evict_after: float | None,
        checkpoint: str,
        leaves_on_sigterm: bool,
        /,
    ) -> None: ...
    def start(self, saved_steps: int | None, /) -> None: ...
    def begin_step(self) -> None: ...
    def end_step(self, loss: BaseException | None, /) -> bool: ...
    def check_step(self) -> None: ...
    def drop_step(self) -> None: ...
    def finish(self) -> None: ...
    def leave(self) -> None: ...
    def writes_checkpoint(self) -> bool: ...
    @property
    def steps(self) -> int: ...
    @property
    def epoch(self) -> int: ...
    @property
    def group(self) -> Communicator: ...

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
    array = 3

class Method(enum.Enum):
    ranges = 0
    mincut = 1

class End(enum.Enum):
    src = 0
    dst = 1

class Balance(enum.Enum):
    nodes = 1
    edges = 2
    training = 4
    types = 8

class Batch: ...

class PartitionOptions:
    def notes(self) -> bytes: ...

class Format(enum.Enum):
    edges = 0
    mtx = 1
    metis = 2

class Names(enum.Enum):
    numbers = 0
    text = 1

class TextOptions:
    header: bool | None
    separator: str | None
    decimal: str | None
    float32: bool
    format: Format | None
    comments: bool | None
    ignore_counts: bool
    names: Names | None
    first_id: int | None
    def for_other_files(self) -> TextOptions: ...

class Input:
    @staticmethod
    def described(path: _Path, /) -> Input: ...
    def add(self, batch: Batch, /) -> None: ...
    def add_stream(self, next: Callable[[], Batch | None], /) -> None: ...
    def add_edge_files(
        self,
        type: _Relation,
        role: Role,
        paths: Sequence[_Path],
        features: Sequence[_Path],
        text: TextOptions,
        source: str,
        destination: str,
        columns: Sequence[str] | None,
        /,
    ) -> None: ...
    def add_node_files(
        self,
        type: str,
        holds: NodeData,
        paths: Sequence[_Path],
        text: TextOptions,
        id: str,
        columns: Sequence[str] | None,
        name: str = "",
        /,
    ) -> None: ...
    def set_num_nodes(self, count: int, type: str, /) -> None: ...
    def set_owners(self, owners: _Rows, parts: int, type: str, /) -> None: ...

class Sample:
    def get(self) -> tuple[list[Any], list[Any]]: ...
    def cancel(self) -> None: ...

class Sampler:
    def __init__(
        self,
        service: GraphService,
        fanouts: Sequence[int],
        fanouts_by_type: dict[_Relation, Sequence[int]],
        replace: bool,
        weights: str,
        induced: bool,
        /,
    ) -> None: ...
    def start(self, seeds: dict[str, _Rows], random_seed: int, /) -> Sample: ...

class GraphService:
    def __init__(
        self, world: Communicator, parts: list[Any] | _Path, cache_bytes: int, names: bool, /
    ) -> None: ...
    def parts(self) -> list[Any]: ...
    def traffic(self) -> tuple[int, int, int]: ...

_Place: TypeAlias = tuple[int, int, int]

class OnFailure(enum.Enum):
    report = 0
    restart = 1
    stop = 2
    escalate = 3

class Target:
    def __init__(self, place: _Place, kind: str, timeout: float | None, /) -> None: ...

class SpawnOptions:
    def __init__(self, *fields: object) -> None: ...

class Invocation:
    actor: _Place
    instance: int
    method: str
    is_cancelled: bool
    news: tuple[_Place, Error | None]

class ActorSystem:
    rank: int
    def __init__(
        self, world: Communicator, run: Callable[..., object], answer: Callable[..., object], /
    ) -> None: ...
    def send(
        self,
        to: Target,
        method: str,
        data: bytes,
        buffers: list[memoryview],
        caller: Invocation | None,
        asks: bool,
        waits: bool,
        /,
    ) -> Any: ...  # noqa: ANN401
    def try_tell(
        self, to: Target, method: str, data: bytes, buffers: list[memoryview], /
    ) -> int: ...
    def spawn(
        self,
        rank: int,
        options: SpawnOptions,
        kind: str,
        constructor: bytes,
        caller: Invocation | None,
        is_child: bool,
        /,
    ) -> _Place: ...
    def lookup(self, where: Target, caller: Invocation | None, /) -> _Place: ...
    def end(self, to: Target, ending: int, caller: Invocation | None, /) -> Error | None: ...
    def begin_to_stop(self, actors: list[Target], /) -> None: ...
    def watch(self, watched: Target, caller: Invocation, /) -> None: ...
    def linger(self) -> None: ...
    def complete(
        self, invocation: Invocation, outcome: tuple[Error | None, bytes, list[memoryview]], /
    ) -> None: ...

class CompletionQueue:
    def fileno(self) -> int: ...
    def add(self, work: Work[Any], token: int, waiter: int, /) -> None: ...
    def take(self) -> list[int]: ...

class LogQueue:
    def __init__(self, least: int, /) -> None: ...
    def next(self) -> tuple[int, int, bytes, bytes] | None: ...
    def close(self) -> None: ...

def serve_actors_here() -> None: ...
def metrics(world: Communicator, /) -> list[tuple[str, dict[str, str], float]]: ...
def to_prometheus(metrics: Sequence[tuple[str, dict[str, str], float]], /) -> str: ...

class PipelineBatch:
    def get(self) -> dict[str, tuple[str, Any, Any]]: ...

class OpenPipeline:
    def __init__(
        self,
        world: Communicator,
        folder: _Path,
        state: dict[str, str],
        threads: int,
        in_flight: int,
        /,
    ) -> None: ...
    def types(self) -> dict[str, str]: ...
    def in_flight(self) -> int: ...
    def start(self, inputs: dict[str, tuple[str, Any, Any]], sequence: int, /) -> PipelineBatch: ...
    def reset(self, sequence: int, /) -> None: ...
    def report(self) -> str: ...
    def close(self) -> None: ...
    def close_later(self) -> None: ...

def join(
    *,
    rank: int | None,
    size: int | None,
    rendezvous: str,
    store: Store | None,
    secret: str,
    interface: str,
    node: str,
    transport: Transport | None,
    timeout: float | None,
    host_timeout: float | None,
    encrypt: bool | None,
    join: str,
    port: int | None,
) -> Communicator: ...
def close_at_exit(world: Communicator, failure: BaseException | None, /) -> None: ...
def is_usable(world: Communicator, /) -> bool: ...
def end_ranks(exit_code: int, /) -> int: ...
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
    type: str,
    ids: _Rows | None,
    features: _Rows | None,
    labels: _Rows | None,
    arrays: dict[str, _Rows],
    /,
) -> Batch: ...
def partition_options(
    by: End,
    method: Method,
    balance: Sequence[Balance],
    imbalance: float,
    edge_weights: str,
    seed: int,
    undirected: bool,
    csr: bool,
    scratch: _Path,
    /,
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
def load_owners(folder: _Path, type: str, /) -> _Rows: ...
def fetch_rows(world: Communicator, book: RangeBook, own: _Rows, ids: _Rows, /) -> _Rows: ...
