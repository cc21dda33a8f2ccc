"""Actors on ranks that are threads of this process."""

import asyncio
import contextlib
import functools
import logging
import os
import queue
import sys
import threading
import time

import numpy as np
import pytest
import torch
from jobs import PATIENCE, on_ranks

import rondo
from rondo import Code

EVENTS = queue.Queue()
GATE = threading.Event()


@pytest.fixture(autouse=True)
def _fresh():
    GATE.clear()
    yield
    GATE.set()
    EVENTS.queue.clear()


def events(count):
    return [EVENTS.get(timeout=PATIENCE) for _ in range(count)]


def on_first_of(size):
    """Makes a test of a function, which rank 0 runs while the others serve."""

    def decorate(test):
        def main(world, **arguments):
            if world.rank == 0:
                test(**arguments)
            rondo.linger()

        return functools.wraps(test)(
            lambda **given: on_ranks(size, lambda w: main(w, **given)) and None
        )

    return decorate


def failure_of(call, *arguments, **keywords):
    with pytest.raises(rondo.Error) as caught:
        call(*arguments, **keywords)
    return caught.value


class Box:
    def __init__(self, *items):
        self.items = list(items)

    def put(self, item):
        self.items.append(item)

    async def put_later(self, item):
        before = len(self.items)
        await asyncio.sleep(0.001)
        self.items.insert(before, item)

    def get(self):
        return self.items

    def apply(self, function, *arguments, **keywords):
        return function(*arguments, **keywords)

    async def apply_async(self, function, *arguments):
        return await function(*arguments)

    def hold(self):
        EVENTS.put("holds")
        GATE.wait(PATIENCE)

    def fail(self):
        try:
            {}["inner"]
        except KeyError as error:
            raise ValueError("outer") from error

    def watch(self, actor):
        rondo.watch(actor)

    def stopped(self, news):
        EVENTS.put(news)


class Noisy(Box):
    def on_start(self):
        EVENTS.put(("start", *self.items))

    async def on_stop(self):
        EVENTS.put(("stop", *self.items))


both_places = pytest.mark.parametrize("rank", [0, 1])


@both_places
@on_first_of(2)
def test_calls_are_handled_one_at_a_time_in_order(rank):
    box = rondo.spawn(Box, rank=rank, mailbox=2)
    started = []
    for n in range(0, 300, 3):
        box.tell.put(n)
        started.append(box.start.put_later(n + 1))
        started.append(box.start.put(item=n + 2))
    assert box.ask.get() == list(range(300))
    assert [work.wait() for work in started] == [None] * 200
    for n in range(300, 3000):
        box.start.put(n)
    assert box.ask.get() == list(range(3000))


def distinct(array):
    return EVENTS.put(np.unique(array).tolist())


@on_first_of(2)
def test_a_call_that_is_given_up_arrives_whole_or_not_at_all():
    box, array = rondo.spawn(Box, rank=1), np.zeros(16 << 20, np.uint8)
    for n in range(1, 6):
        work = box.start.apply(distinct, array)
        time.sleep(0.0005)
        work.cancel()
        array[:] = n
    box.ask.apply(distinct, array)
    assert [len(values) for values in EVENTS.queue] == [1] * EVENTS.qsize()
    assert EVENTS.queue[-1] == [5]


class Finder:
    def __init__(self):
        EVENTS.put(rondo.spawn(Box, 1, name="made") == rondo.lookup(rondo.world().rank, "made"))


@both_places
@on_first_of(2)
def test_a_constructor_can_spawn_and_look_up(rank):
    rondo.spawn(Finder, rank=rank)
    assert events(1) == [True]


@both_places
@on_first_of(2)
def test_an_exception_arrives_with_its_traceback_and_causes(rank):
    box = rondo.spawn(Box, rank=rank, name="box")
    for error in failure_of(box.ask.fail), failure_of(box.start.fail().wait):
        assert (
            str(error) == f'Box "box" on rank {rank} failed while handling fail: ValueError: outer'
        )
        assert (error.code, error.ranks) == (Code.failed, [rank])
        assert (repr(error.__cause__), repr(error.__cause__.__cause__)) == (
            "ValueError('outer')",
            "KeyError('inner')",
        )
        assert 'raise ValueError("outer") from error' in error.__notes__[0]
    assert "no attribute 'typo'" in str(failure_of(box.ask.typo))
    assert "cannot pickle" in str(failure_of(box.ask.apply, threading.Lock))
    assert isinstance(failure_of(rondo.spawn, int, "x", rank=rank).__cause__, ValueError)
    taken = failure_of(rondo.spawn, Box, rank=rank, name="box")
    assert str(taken) == f'cannot spawn Box: the name "box" is taken on rank {rank}'
    assert "no rank 7" in str(failure_of(rondo.spawn, Box, rank=7))
    assert box.ask.get() == []


class Shard:
    def __init__(self, name="unnamed", rank=-1):
        self.given = name, rank

    def get(self):
        return self.given


@on_first_of(1)
def test_an_option_is_never_taken_from_a_constructor_that_has_one_of_its_name():
    for option, value in ("name", "a"), ("rank", 0):
        with pytest.raises(TypeError, match=f"`{option}` is an option of spawn"):
            rondo.spawn(Shard, **{option: value})
    rondo.spawn(functools.partial(Shard, rank=7), "own", name="registered", rank=0)
    assert rondo.lookup(0, "registered").ask.get() == ("own", 7)


class Weights:
    def __init__(self):
        self.values = np.zeros(1 << 20)

    def step(self):
        self.values += 1
        return self.values


@both_places
@on_first_of(2)
def test_arrays_and_tensors_are_never_shared_or_torn(rank):
    box = rondo.spawn(Box, rank=rank)
    array, tensor = np.arange(1 << 18).reshape(512, -1), torch.rand(300, 70).bfloat16()
    sent = [array, array.T, array[::2], array[0, :3], tensor, tensor.T, tensor[0, 0], tensor[:0]]
    sent.append(torch.nn.Parameter(torch.rand(2000)))
    wanted = [item.clone() if torch.is_tensor(item) else item.copy() for item in sent]
    box.tell.put(sent)
    array[:], tensor[:] = 0, 0
    [found] = box.ask.get()
    for item, expected in zip(found, wanted, strict=True):
        assert (item.dtype, item.shape) == (expected.dtype, expected.shape)
        assert (item == expected).all()
    assert type(found[-1]) is torch.nn.Parameter and found[-1].requires_grad
    found[0] += 1
    assert box.ask.get()[0][0][0, 0] == 0

    weights = rondo.spawn(Weights, rank=rank)
    for n, work in enumerate([weights.start.step() for _ in range(8)]):
        assert (work.wait() == n + 1).all()


@on_first_of(3)
def test_references_and_groups_travel_and_actors_make_collective_calls():
    group = rondo.spawn_group(Box, 5, name="each")
    assert group == rondo.lookup_group("each")
    assert [member.rank for member in group] == [0, 1, 2]
    assert (len(group), group[-1].rank) == (3, 2)
    group.tell.put(group)
    assert group.ask.get() == [[5, group]] * 3
    assert group.ask.apply(rondo.self) == group.members
    assert group.ask.apply(sum_of_ranks) == [3] * 3
    assert group.ask.apply_async(awaited_sum_of_ranks) == [3] * 3
    group.stop()
    assert [failure_of(it.ask.get).code for it in group.members] == [Code.stopped] * 3


class Counted:
    def __reduce__(self):
        EVENTS.put("pickled")
        return int, ()


@on_first_of(2)
def test_a_group_pickles_its_arguments_once():
    group = rondo.spawn_group(Box)
    group.tell.put(Counted())
    group.ask.put(Counted())
    assert group.ask.get() == [[0, 0]] * 2 and list(EVENTS.queue) == ["pickled"] * 2


def sum_of_ranks():
    rondo.world().allreduce(values := np.array([rondo.world().rank]))
    return values[0]


async def awaited_sum_of_ranks():
    await rondo.world().start.allreduce(values := np.array([rondo.world().rank]))
    return values[0]


@both_places
@on_first_of(2)
def test_a_mailbox_is_bounded_and_waits_have_deadlines(rank):
    box = rondo.spawn(Box, rank=rank, mailbox=3)
    box.tell.hold()
    events(1)
    assert rondo.spawn(Box, 1, rank=rank).ask.get() == [1]  # It holds up no other.
    assert [box.try_tell.put(n) for n in range(4)] == [None] * 3 + ["mailbox_full"]
    hasty = box.with_timeout(0.01)
    for call in hasty.ask.get, hasty.stopped, lambda: hasty.tell.put(9):
        assert failure_of(call).code == Code.timeout
    assert "nobody" in str(failure_of(rondo.lookup, rank, "nobody", timeout=0.01))
    GATE.set()
    assert box.ask.get() == [0, 1, 2]
    box.stop()
    assert box.stopped() is None
    assert "Box on rank" in str(failure_of(box.ask.get))
    assert box.try_tell.put(0) == "stopped"


@both_places
@on_first_of(2)
def test_a_restart_begins_anew_and_a_stop_is_watched(rank):
    box = rondo.spawn(Noisy, "first", rank=rank, on_failure="restart", backoff=0)
    box.tell.put("lost")
    failure_of(box.ask.fail)
    box.tell.fail()
    assert box.ask.get() == ["first"]
    once, ending = ("start", "first"), ("stop", "first")
    assert events(5) == [once, (*ending, "lost"), once, ending, once]
    restarts = box.ask.apply(metric, "rondo_actor_restarts_total", type="Noisy")
    assert restarts == 2

    doomed = rondo.spawn(Box, rank=rank, on_failure="stop")
    rondo.spawn(Box).ask.watch(doomed)
    doomed.tell.fail()
    [news] = events(1)
    assert news.actor == doomed and str(news.error) == str(doomed.stopped())
    assert 'raise ValueError("outer")' in str(news.error)


def metric(name, **labels):
    found = (
        it for it in rondo.metrics() if it.name == name and labels.items() <= it.labels.items()
    )
    return sum(it.value for it in found)


@on_first_of(1)
def test_children_stop_first_and_escalate():
    parent = rondo.spawn(Noisy, "parent", on_failure="stop")
    child = parent.ask.apply(rondo.spawn_child, Noisy, "child")
    child.tell.fail()
    assert "ValueError: outer" in str(parent.stopped())
    assert events(4)[2:] == [("stop", "child"), ("stop", "parent")]
    assert failure_of(rondo.spawn_child, Box).code == Code.invalid_argument
    assert "use on_start" in str(failure_of(rondo.spawn, rondo.self))


async def sleep_until_cancelled():
    try:
        EVENTS.put("sleeps")
        await asyncio.sleep(PATIENCE)
    finally:
        EVENTS.put("woken")


@on_first_of(1)
def test_kill_cancels_what_it_can_and_leaves_the_rest():
    sleeper, asker, stuck = (rondo.spawn(Box) for _ in range(3))
    works = [sleeper.start.apply_async(sleep_until_cancelled), stuck.start.hold()]
    assert sorted(events(2)) == ["holds", "sleeps"]
    works += [asker.start.apply(ask_for, stuck), stuck.start.put(1)]
    for actor in asker, sleeper, stuck:
        actor.kill()
    assert events(1) == ["woken"]
    assert [failure_of(work.wait).code for work in works] == [Code.stopped] * 4


def ask_for(actor):
    return actor.ask.get()


def wait_for(actor):
    work = actor.start.get()
    try:
        return work.wait()
    finally:
        work.cancel()


async def await_for(actor):
    return await actor.start.get()


async def block_for(actor):
    return actor.ask.get()


async def tell_much(actor):
    for n in range(20):
        actor.tell.put_later(n)


@on_first_of(1)
def test_a_wait_that_cannot_end_is_an_error():
    box, other = rondo.spawn(Box), rondo.spawn(Box, mailbox=1)
    for way in ask_for, wait_for:
        assert failure_of(box.ask.apply, way, box).code == Code.deadlock
    assert failure_of(box.ask.apply_async, await_for, box).code == Code.deadlock
    both = rondo.ActorGroup([other, box])
    assert failure_of(box.ask.apply, ask_for, both).code == Code.deadlock
    assert failure_of(box.ask.apply_async, asyncio.to_thread, ask_for, both).code == Code.deadlock
    assert "asyncio.to_thread" in str(failure_of(box.ask.apply_async, block_for, other))
    box.ask.apply_async(tell_much, other)
    assert box.ask.apply_async(asyncio.to_thread, ask_for, other) == list(range(20))


def keep_telling(actor):
    EVENTS.put("tells")
    actor.tell.put(0)
    rondo.self().tell.apply(keep_telling, actor)


async def keep_telling_async(actor):
    EVENTS.put("tells")
    actor.tell.put(0)
    rondo.self().tell.apply_async(keep_telling_async, actor)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("is_child", [False, True])
@on_first_of(1)
def test_an_actor_that_keeps_telling_itself_or_its_parent_stops_well(is_async, is_child):
    root = rondo.spawn(Box)
    teller = root.ask.apply(rondo.spawn_child, Box) if is_child else root
    if is_async:
        teller.tell.apply_async(keep_telling_async, root)
    else:
        teller.tell.apply(keep_telling, root)
    events(3)
    root.stop()
    assert root.stopped() is None and teller.stopped() is None


def tell_itself_until_refused_and_then(actor):
    with contextlib.suppress(rondo.Error):
        while True:
            rondo.self().tell.get()
            time.sleep(0.05)
    actor.tell.put(0)


@on_first_of(1)
def test_a_stopping_actor_is_forgiven_no_refusal_but_its_own():
    gone, teller = rondo.spawn(Box), rondo.spawn(Box, on_failure="stop", mailbox=10_000)
    gone.stop()
    teller.tell.apply(tell_itself_until_refused_and_then, gone)
    teller.stop()
    assert "Box on rank 0 has stopped" in str(teller.stopped())


class Ward(Box):
    def on_stop(self):
        self.items[0].ask.get()


def test_a_child_that_asks_its_restarting_parent_is_a_deadlock():
    def main(_world):
        parent = rondo.spawn(Box, on_failure="restart")
        parent.ask.apply(rondo.spawn_child, Ward, parent)
        parent.tell.fail()
        parent.ask.get()

    assert failure_of(on_ranks, 1, main).code == Code.deadlock


class Member(Box):
    def hold_or_fail(self):
        return self.fail() if rondo.world().rank == 1 else self.hold()

    def on_stop(self):
        rondo.world().barrier()
        EVENTS.put("stops")


@on_first_of(2)
def test_members_of_a_group_fail_and_stop_without_waiting_for_their_turn():
    group = rondo.spawn_group(Member)
    assert "ValueError: outer" in str(failure_of(group.ask.hold_or_fail))
    assert failure_of(group[0].with_timeout(0.01).ask.get).code == Code.timeout  # It still holds.
    GATE.set()
    group.stop()
    assert sorted(events(3)) == ["holds", "stops", "stops"]


@on_first_of(2)
def test_a_group_that_cannot_be_made_leaves_no_member():
    obstacle = rondo.spawn(Box, rank=1, name="shard")
    assert "taken on rank 1" in str(failure_of(rondo.spawn_group, Box, name="shard"))
    obstacle.stop()
    assert rondo.spawn_group(Box, 7, name="shard").ask.get() == [[7], [7]]


class Lazy:
    def plain(self):
        yield

    async def later(self):
        yield


@pytest.mark.parametrize("method", ["plain", "later"])
@on_first_of(1)
def test_a_generator_is_refused_as_a_method(method):
    lazy = rondo.spawn(Lazy, on_failure="stop")
    getattr(lazy.tell, method)()
    lazy.stop()
    assert f"{method} is a generator" in str(lazy.stopped())


def test_a_reference_of_an_earlier_job_cannot_be_sent():
    [old] = on_ranks(1, lambda _: rondo.spawn(Box))
    error = failure_of(on_ranks, 1, lambda _: rondo.spawn(Box).ask.apply(ask_for, old))
    assert "a job that has ended" in str(error)


class BrokenHandler(logging.Handler):
    def emit(self, record):
        if "restarting" in record.getMessage():
            EVENTS.put("logged")
            raise OSError("disk full")


def test_the_log_goes_on_after_a_handler_has_raised(monkeypatch, capfd):
    def main(_world):
        box = rondo.spawn(Box, on_failure="restart", backoff=0)
        for _ in range(2):
            box.tell.fail()
        assert events(2) == ["logged"] * 2

    monkeypatch.setattr(logging.getLogger("rondo"), "handlers", [BrokenHandler()])
    on_ranks(1, main)
    assert "disk full" in capfd.readouterr().err


async def exit_in_a_task():
    async def leave():
        sys.exit("wrong settings")

    await asyncio.gather(leave())


@on_first_of(1)
def test_a_task_that_exits_fails_its_method_and_no_other():
    box = rondo.spawn(Box).with_timeout(PATIENCE)
    assert "SystemExit: wrong settings" in str(failure_of(box.ask.apply_async, exit_in_a_task))
    assert box.ask.apply_async(asyncio.sleep, 0, "goes on") == "goes on"


def ask_through(first, second):
    return first.ask.apply(ask_for, second)


def test_actors_that_wait_for_each_other_are_reported():
    def main(_world):
        first, second = rondo.spawn(Box, name="first"), rondo.spawn(Box, name="second")
        first.ask.apply(ask_through, second, first)

    error = failure_of(on_ranks, 1, main)
    assert error.code == Code.deadlock and 'Box "second" waits for its method apply' in str(error)


def ask_down(chain):
    return 1 + chain[0].ask.apply(ask_down, chain[1:]) if chain else 0


@on_first_of(1)
def test_idle_actors_need_no_threads_and_waiting_ones_get_theirs():
    before = len(os.listdir("/proc/self/task"))
    boxes = [rondo.spawn(Box) for _ in range(10_000)]
    assert len(os.listdir("/proc/self/task")) - before < 70
    assert metric("rondo_actors", type="Box") == 10_000
    assert ask_down(boxes[:80]) == 80


def test_the_end_of_a_job_handles_what_was_told_and_stops_the_youngest_first():
    def main(_world):
        old, young = rondo.spawn(Noisy, "old"), rondo.spawn(Noisy, "young")
        young.tell.apply(time.sleep, 0.05)
        young.tell.apply(tell_to, old)

    on_ranks(1, main)
    assert events(4)[2:] == [("stop", "young"), ("stop", "old", "late")]


def tell_to(actor):
    actor.tell.put("late")


def test_a_failure_that_nobody_hears_of_fails_the_rank():
    for way in "tell", "start":
        error = failure_of(
            on_ranks, 1, lambda _, way=way: getattr(rondo.spawn(Box), way).fail() and 0
        )
        assert "failed while handling fail: ValueError: outer" in str(error)


@on_first_of(2)
def test_asyncio_awaits_work_and_cancels_it():
    async def main():
        box = rondo.spawn(Box, 1, rank=1)
        assert await asyncio.gather(*(box.start.get() for _ in range(500))) == [[1]] * 500
        work = box.start.hold()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(work, 0.01)
        assert failure_of(work.wait).code == Code.cancelled
        GATE.set()

    descriptors = None
    for _ in range(3):
        GATE.clear()
        asyncio.run(main())
        descriptors = descriptors or len(os.listdir("/proc/self/fd"))
    assert len(os.listdir("/proc/self/fd")) <= descriptors + 2


def test_metrics_count_traffic_calls_and_waits():
    def main(world):
        values = np.zeros(100_000, np.uint8)
        world.barrier()
        before = metric("rondo_link_received_bytes_total")
        world.barrier()
        if world.rank == 0:
            time.sleep(0.3)
            world.send(values, 1)
        else:
            world.receive(values, 0)
            assert 100_000 <= metric("rondo_link_received_bytes_total", peer="0") - before < 101_000
            assert metric("rondo_peer_wait_seconds_total", peer="0", rank="1") > 0
        return rondo.to_prometheus([*rondo.metrics(), rondo.Metric("mine", {"a": '"\n'}, 0.5)])

    text = on_ranks(2, main)[1]
    assert 'rondo_collective_calls_total{operation="barrier",rank="1"} 2\n' in text
    assert '# TYPE mine gauge\nmine{a="\\"\\n"} 0.5\n' in text
