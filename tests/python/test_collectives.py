import array
import functools
import gc
import pickle
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from jobs import PATIENCE, DictStore, on_ranks

import rondo

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
OPS = {"sum": np.add, "product": np.multiply, "min": np.minimum, "max": np.maximum}
BITWISE = {"bit_and": np.bitwise_and, "bit_or": np.bitwise_or, "bit_xor": np.bitwise_xor}
equal = np.testing.assert_array_equal


def values_of(rank, count, dtype="int64"):
    return np.random.default_rng(rank).integers(1, 5, count).astype(dtype)


@pytest.fixture
def alone():
    world = rondo.init(rank=0, size=1)
    yield world
    world.close()


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_every_reduction_of_every_type_is_numpys(transport):
    def main(world):
        for dtype in [*INTEGERS, "float16", "float32", "float64"]:
            for op, combine in (OPS | BITWISE if dtype in INTEGERS else OPS).items():
                for count in (0, 1, 20_001):
                    values = values_of(world.rank, count, dtype)
                    world.allreduce(values, op)
                    every = [values_of(rank, count, dtype) for rank in range(3)]
                    equal(values, functools.reduce(combine, every))

    on_ranks(3, main, transport=transport)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("waits", [True, False])
def test_every_call_gives_what_numpy_does(waits, dtype):
    every = np.stack([values_of(rank, 6, dtype) for rank in range(3)])
    if dtype == "complex128":
        every += 1j * every[::-1]
    counts, bounds = [1, 0, 5], [0, 1, 1, 6]

    def main(world):
        def call(name, *arguments, **options):
            result = getattr(world if waits else world.start, name)(*arguments, **options)
            return result if waits else result.wait()

        def room(count):
            return np.zeros(count, dtype)

        me, own = world.rank, every[world.rank].copy()
        own.flags.writeable = False
        mine = slice(bounds[me], bounds[me + 1])
        uneven = np.concatenate([every[rank, : counts[rank]] for rank in range(3)])

        call("allreduce", own, "average", out=(out := room(6)))
        np.testing.assert_allclose(out, every.mean(0), rtol=1e-6)
        call("reduce", out := own.copy(), 1)
        equal(out, every.sum(0) if me == 1 else own)
        call("reduce_scatter", own, out := room(2))
        equal(out, every.sum(0)[2 * me : 2 * me + 2])
        call("reduce_scatter", own, out := room(counts[me]), counts=counts)
        equal(out, every.sum(0)[mine])
        call("scan", out := own.copy())
        equal(out, every[: me + 1].sum(0))
        call("exclusive_scan", own, out=(out := room(6)))
        equal(out, every[:me].sum(0))
        call("broadcast", out := own if me == 2 else room(6), 2)
        equal(out, every[2])
        call("allgather", own, out := room((3, 6)))
        equal(out, every)
        call("allgather", own[: counts[me]], out := room(6), counts=counts)
        equal(out, uneven)
        call("gather", own[: counts[me]], out := room(6) if me == 1 else None, 1, counts=counts)
        equal(out, uneven if me == 1 else None)
        call("scatter", own if me == 0 else None, out := room(counts[me]), 0, counts=counts)
        equal(out, every[0, mine])
        call("alltoall", own, out := room((3, 2)))
        equal(out, every[:, 2 * me : 2 * me + 2])
        out = room((3, counts[me]))
        call("alltoall", own, out, counts=counts, out_counts=[counts[me]] * 3)
        equal(out, every[:, mine])
        call("barrier")
        call("send", own[:4], (me + 1) % 3, tag=7)
        assert call("receive", out := room(6), tag=7) == ((me - 1) % 3, 4)
        equal(out[:4], every[me - 1, :4])

    on_ranks(3, main)


def test_new_groups_have_the_members_asked_for():
    def main(world):
        halves = world.split(world.rank % 2, key=-world.rank)
        halves.allreduce(total := np.array([world.rank]))
        pair = world.subgroup([3, 0]).rank if world.rank in (0, 3) else None
        return (
            halves.members,
            int(total[0]),
            pair,
            world.duplicate().nodes,
            world.agree(9 - world.rank),
        )

    assert on_ranks(4, main) == [
        (members, sum(members), pair, [[0, 1, 2, 3]], 6)
        for members, pair in [([2, 0], 1), ([3, 1], None), ([2, 0], None), ([3, 1], 0)]
    ]


def test_ranks_with_different_labels_act_as_two_machines():
    store = DictStore()

    def nodes(rank):
        place = {"rank": rank, "size": 2, "store": store, "interface": "127.0.0.1"}
        world = rondo.init(**place, node=f"host {rank}", host_timeout=0)
        world.barrier()
        found = world.nodes
        world.close()
        return found

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(nodes, range(2))) == [[[0], [1]]] * 2


def test_anything_with_dlpack_or_a_buffer_is_reduced_where_it_lies():
    class Foreign:
        def __init__(self, values):
            self.values = values

        def __dlpack__(self, **options):
            return self.values.__dlpack__(**options)

    def main(world):
        foreign, whole = np.ones(3), np.ones((4, 3), np.int32)
        arrays = [
            array.array("d", [1, 1, 1]),
            bytearray([1, 1, 1]),
            torch.ones(3, dtype=torch.bfloat16),
            torch.ones(5, dtype=torch.int16)[2:],
        ]
        for values in [*arrays, Foreign(foreign), whole[1:2]]:
            world.allreduce(values)
        assert [[float(x) for x in values] for values in [*arrays, foreign]] == [[2, 2, 2]] * 5
        equal(whole.sum(1), [3, 6, 3, 3])
        world.allreduce(flags := np.array([True, world.rank == 0, False]), "min")
        equal(flags, [True, False, False])
        small = torch.full([2], world.rank + 1.0).to(torch.float8_e4m3fn)
        world.allgather(small, every := torch.empty(4, dtype=small.dtype))
        assert every.float().tolist() == [1, 1, 2, 2]

    on_ranks(2, main)


WRONG_ARRAYS = {
    "read-only": (lambda: np.frombuffer(bytes(8)), ValueError, "`values` is read-only"),
    "bytes": (lambda: b"abc", ValueError, "read-only"),
    "strided": (lambda: np.ones(8)[::2], ValueError, "not contiguous"),
    "reversed": (lambda: np.ones(8)[::-1], ValueError, "not contiguous"),
    "fortran": (lambda: np.ones((2, 3), order="F"), ValueError, "not contiguous"),
    "expanded": (lambda: torch.ones(1).expand(4), ValueError, "not contiguous"),
    "misaligned": (lambda: np.frombuffer(bytearray(17), offset=1), ValueError, "not aligned"),
    "negated": (lambda: torch.ones(1, dtype=torch.cfloat).conj().imag, ValueError, "negated"),
    "conjugated": (lambda: torch.ones(2, dtype=torch.cfloat).conj(), ValueError, "conjugated"),
    "meta": (lambda: torch.ones(2, device="meta"), (TypeError, ValueError), "`values`"),
    "sparse": (lambda: torch.ones(2).to_sparse(), TypeError, "`values`"),
    "big-endian": (lambda: np.ones(2, ">f4"), TypeError, "of >f4"),
    "objects": (lambda: np.array([1, None]), TypeError, "of object"),
    "text": (lambda: np.array(["a"]), TypeError, "of <U1"),
    "records": (lambda: np.zeros(2, "i4,f4"), TypeError, "must be an array of numbers"),
    "long double": (lambda: np.ones(2, np.longdouble), TypeError, "of float128"),
    "dates": (lambda: np.zeros(2, "datetime64[s]"), TypeError, "of datetime64"),
    "list": (lambda: [1, 2], TypeError, "not list"),
}


@pytest.mark.parametrize("name", WRONG_ARRAYS)
def test_a_wrong_array_is_refused_and_the_group_still_works(alone, name):
    make, error, words = WRONG_ARRAYS[name]
    with pytest.raises(error, match=words):
        alone.allreduce(make())
    alone.allreduce(np.ones(2), out=(out := np.zeros(2)))
    equal(out, [1, 1])


def test_wrong_arguments_are_named(alone):
    with pytest.raises(ValueError, match="no reduction 'mean'"):
        alone.allreduce(np.ones(2), "mean")
    with pytest.raises(ValueError, match="no max of complex"):
        alone.allreduce(np.ones(2, complex), "max")
    with pytest.raises(ValueError, match="from 0 up"):
        alone.with_timeout(float("nan"))
    with pytest.raises(ValueError, match="`transport` must be one of"):
        rondo.init(transport="pigeon")
    with pytest.raises(rondo.Error, match="no rank 3 in a job of 2"):
        rondo.init(rank=3, size=2)
    with pytest.raises(rondo.Error, match="no sum of"):
        alone.allreduce(torch.zeros(2, dtype=torch.float8_e5m2))
    alone.close()
    with pytest.raises(rondo.Error, match="has left the job"):
        alone.barrier()
    assert (alone.rank, alone.size) == (0, 1)


def test_an_error_names_the_ranks_and_can_be_pickled():
    def main(world):
        with pytest.raises(rondo.Error) as caught:
            world.allreduce(np.ones(3 + world.rank, np.float32))
            world.barrier()
        return pickle.loads(pickle.dumps(caught.value))

    for error in on_ranks(2, main):
        assert (error.code, error.ranks, error.operation) == (
            rondo.Code.mismatch,
            [0, 1],
            "allreduce",
        )
        assert "rank 1  allreduce(sum) of 4 float32" in str(error)


def test_a_timeout_names_the_late_rank():
    def main(world):
        world.barrier()
        if world.rank != 1:
            with pytest.raises(rondo.Error) as caught:
                world.with_timeout(0.1).barrier()
            return caught.value.code, caught.value.ranks

    assert on_ranks(2, main)[0] == (rondo.Code.timeout, [1])


def test_a_store_that_raises_ends_the_join():
    class Broken:
        def set(self, key, value):
            pass

        def get(self, key):
            raise KeyError("no such shelf")

    with pytest.raises(rondo.Error, match="KeyError: 'no such shelf'"):
        rondo.init(rank=1, size=2, store=Broken())


def test_dropped_work_goes_on_and_keeps_its_array_only_until_it_ends():
    dropped = threading.Event()

    def main(world):
        values = np.ones(1 << 20)
        if world.rank == 0:
            watched = weakref.ref(values)
            world.start.allreduce(values)
            del values
            gc.collect()
            assert watched() is not None
            dropped.set()
            world.barrier()
            return watched()
        dropped.wait(PATIENCE)
        world.allreduce(values)
        world.barrier()
        return set(values)

    assert on_ranks(2, main) == [None, {2}]


def test_started_work_ends_with_nobody_waiting_and_a_wait_can_be_tried_again():
    asked = threading.Event()

    def main(world):
        if world.rank == 1:
            asked.wait(PATIENCE)
        work = world.start.allreduce(values := np.ones(1 << 20))
        if world.rank == 0:
            with pytest.raises(rondo.Error, match="has not ended"):
                work.wait(0.01)
            asked.set()
        while values[-1] != 2:
            time.sleep(0.001)
        work.wait()
        return work.done(), set(values)

    assert on_ranks(2, main) == [(True, {2})] * 2


def test_a_receive_can_be_cancelled_while_another_thread_waits_for_it(alone):
    work, codes = alone.start.receive(np.zeros(1), 0), []

    def wait():
        with pytest.raises(rondo.Error) as caught:
            work.wait()
        codes.append(caught.value.code)

    threads = [threading.Thread(target=wait) for _ in range(3)]
    for thread in threads:
        thread.start()
    work.cancel()
    for thread in threads:
        thread.join()
    assert codes == [rondo.Code.cancelled] * 3
    alone.barrier()


def test_threads_use_their_own_groups_at_once():
    def main(world):
        def count(group, step):
            for _ in range(300):
                group.allreduce(values := np.array([step]))
                totals[step] += int(values[0])

        totals = dict.fromkeys([1, 2, 3], 0)
        threads = [threading.Thread(target=count, args=(world.duplicate(), n)) for n in totals]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return totals

    assert on_ranks(2, main) == [{1: 600, 2: 1200, 3: 1800}] * 2
