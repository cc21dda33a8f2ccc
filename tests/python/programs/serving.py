"""serving.py SCENE: rank 1 has an actor, and something befalls the job."""

import asyncio
import ctypes
import logging
import os
import signal
import sys
import threading
import time

import numpy as np

import rondo

scene = sys.argv[1]
if scene == "logs":
    logging.basicConfig(format="%(name)s %(levelname)s %(message)s", stream=sys.stdout)
world = rondo.init()
time.sleep(0.2 * world.rank)  # The class comes later here than the first spawn does.


class Service:
    def pid(self):
        return os.getpid()

    def hog(self, path):
        """Keeps the GIL until the other rank opens the pipe."""
        ctypes.PyDLL(None).open(path.encode(), os.O_RDONLY)

    def sleep(self):
        print("sleeps", flush=True)
        time.sleep(1000)

    async def block(self):
        time.sleep(1.1)
        await asyncio.sleep(0)

    def fail(self):
        raise KeyError("lost word")

    async def on_stop(self):
        await asyncio.to_thread(print, "on_stop")


class Ticker:
    ticks = 0

    def tick(self, again=True):
        self.ticks += 1
        GATE.wait()
        time.sleep(0.01)
        if again:
            rondo.self().tell.tick()

    def on_stop(self):
        print(self.ticks, "ticks")


GATE = threading.Event()


def hog(service):
    os.mkfifo(path := sys.argv[2])
    work = service.start.hog(path)
    time.sleep(0.1)
    print(rondo.lookup(1, "service") == service)
    os.close(os.open(path, os.O_WRONLY))
    work.wait()


def sigterm(service):
    os.kill(service.ask.pid(), signal.SIGTERM)
    assert service.stopped() is None
    try:
        world.receive(np.zeros(1), 1)
    except rondo.Error as error:
        print(error)


def sigterm_amid_ticks(_service):
    GATE.set()
    rondo.spawn(Ticker).tell.tick()
    os.kill(os.getpid(), signal.SIGTERM)


def sigterm_and_exception(service):
    ticker = rondo.spawn(Ticker)
    for _ in range(50):
        ticker.tell.tick(again=False)
    os.kill(os.getpid(), signal.SIGTERM)
    for _ in range(20):  # The rank notices the signal meanwhile.
        service.ask.pid()
    GATE.set()
    raise KeyError


def interrupt(service):
    pid = service.ask.pid()
    work = service.start.sleep()
    time.sleep(0.2)
    os.kill(pid, signal.SIGINT)
    work.wait()


def hang(service):
    service.ask.sleep()


def flood(_service):
    small = rondo.spawn(Service, rank=1, mailbox=1)
    while True:
        small.tell.sleep()


def fork(service):
    if os.fork() == 0:
        try:
            service.ask.pid()
        except rondo.Error as error:
            print(error.code.name)
        sys.exit()
    assert os.wait()[1] == 0
    service.ask.pid()


def escalate(service):
    service.tell.fail()
    service.stopped()


def logs(_service):
    restarting = rondo.spawn(Service, rank=1, on_failure="restart")
    restarting.tell.fail()
    restarting.ask.block()


if world.rank == 0:
    globals()[scene.removesuffix("_plainly")](rondo.spawn(Service, rank=1, name="service"))
rondo.linger()
