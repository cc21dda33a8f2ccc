"""What is compared with what."""

from dataclasses import dataclass

KIB, MIB = 1 << 10, 1 << 20
SIZES = (8, KIB, 16 * KIB, 256 * KIB, MIB, 16 * MIB, 128 * MIB)


@dataclass(frozen=True)
class Job:
    """Rows with the same job share their rounds."""

    operation: str = "allreduce"
    ranks: int = 2
    transport: str = "shm"
    hosts: tuple[int, ...] = ()  # Each rank's, if the job spans a link.
    megabits: int = 0
    delay_ms: int = 0


@dataclass(frozen=True)
class Ratio:
    """The time of the fastest of `peers` over that of `ours`."""

    label: str
    ours: str
    peers: tuple[str, ...]


@dataclass(frozen=True)
class Row:
    title: str
    job: Job
    sizes: tuple[int, ...]
    ratios: tuple[Ratio, ...]

    @property
    def contenders(self) -> list[str]:
        names = [ratio.ours for ratio in self.ratios]
        names += [peer for ratio in self.ratios for peer in ratio.peers]
        return list(dict.fromkeys(names))


OPEN_MPIS = ("Open MPI 4", "Open MPI 5")
MPIS = (*OPEN_MPIS, "MPICH", "Intel MPI")
GLOOS = ("Gloo chunked", "Gloo new")


def crowded(ranks: int) -> Row:
    ratio = Ratio("Open MPI", "rondo", OPEN_MPIS)
    return Row(f"allreduce on {ranks} ranks", Job(ranks=ranks), (8, 16 * KIB, MIB), (ratio,))


def other(operation: str) -> Row:
    ratio = Ratio("best MPI", "rondo", MPIS)
    return Row(operation, Job(operation), (0,) if operation == "barrier" else SIZES, (ratio,))


def two_nodes(layout: str, hosts: tuple[int, ...]) -> Row:
    job = Job(ranks=len(hosts), transport="auto", hosts=hosts, megabits=1000)
    ratios = tuple(Ratio(flat, "hierarchical", (flat,)) for flat in ("ring", "halving_doubling"))
    return Row(f"allreduce on two nodes, {layout}", job, (16 * KIB, 256 * KIB, MIB), ratios)


def on_libfabric(version: int, open_mpi: str) -> Row:
    ours = f"rondo, libfabric {version}"
    ratios = (
        Ratio("Open MPI", ours, (open_mpi,)),
        Ratio("own TCP", ours, ("rondo, TCP",)),
    )
    title = f"allreduce on the provider tcp of libfabric {version}"
    return Row(title, Job(transport="fabric"), SIZES, ratios)


def long_link(delay_ms: int) -> Row:
    job = Job(transport="auto", hosts=(0, 1), megabits=1000, delay_ms=delay_ms)
    ratio = Ratio("best peer", "rondo", (*OPEN_MPIS, *GLOOS))
    return Row(f"allreduce with {delay_ms} ms of delay", job, SIZES, (ratio,))


ROWS = {
    "shm": Row(
        "allreduce over shared memory",
        Job(),
        SIZES,
        (
            Ratio("best MPI", "rondo", MPIS),
            Ratio("bare loop", "rondo", ("bare loop",)),
        ),
    ),
    "shared": Row(
        "allreduce in shared buffers",
        Job(),
        SIZES[3:],
        (
            Ratio("best MPI", "rondo, shared", MPIS),
            Ratio("bare loop", "rondo, shared", ("bare loop, shared",)),
        ),
    ),
    "half": Row(
        "allreduce of 16-bit numbers",
        Job(),
        SIZES[4:],
        tuple(
            Ratio(f"float32, for {half}", f"rondo, {half}", ("rondo",))
            for half in ("bfloat16", "float16")
        ),
    ),
    "tcp": Row(
        "allreduce over TCP",
        Job(transport="tcp"),
        SIZES,
        (
            Ratio("Open MPI", "rondo", OPEN_MPIS),
            Ratio("best Gloo", "rondo", GLOOS),
            Ratio("bare loop", "rondo", ("bare loop",)),
        ),
    ),
    "libfabric-1": on_libfabric(1, "Open MPI 4"),
    "libfabric-2": on_libfabric(2, "Open MPI 5"),
    "encryption": Row(
        "an encrypted allreduce",
        Job(transport="auto", hosts=(0, 1)),
        SIZES[:-1],
        (Ratio("plain", "rondo", ("rondo, plain",)),),
    ),
    "2-ms": long_link(2),
    "20-ms": long_link(20),
    "8-ranks": crowded(8),
    "16-ranks": crowded(16),
    "broadcast": other("broadcast"),
    "allgather": other("allgather"),
    "reduce_scatter": other("reduce_scatter"),
    "alltoall": other("alltoall"),
    "barrier": other("barrier"),
    "nodes": two_nodes("ranks 0 and 1 on one", (0, 0, 1, 1)),
    "round-robin": two_nodes("ranks 0 and 2 on one", (0, 1, 0, 1)),
}
