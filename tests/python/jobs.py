"""Running ranks: on threads of this process, which is quick, or as real jobs."""

import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import rondo

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(__file__).with_name("programs")
RONDO = [sys.executable, "-m", "rondo"]
PATIENCE = 150  # Seconds. It is there to end a hang, not to measure.

# A shell ignores SIGINT for what it starts in the background, and our children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


class DictStore(dict):
    def set(self, key, value):
        self[key] = value


def on_ranks(size, main, **options):
    """Gives each rank's `main(world)`. No rank leaves before all have returned."""
    store, returned = DictStore(), threading.Barrier(size)
    options = {"timeout": PATIENCE, "interface": "127.0.0.1", "store": store, **options}

    def run(rank):
        world = rondo.init(rank=rank, size=size, **options)
        try:
            value = main(world)
            returned.wait(PATIENCE)
            return value
        except BaseException as error:
            returned.abort()
            world.close(failure=error)
            raise
        finally:
            world.close()

    with ThreadPoolExecutor(size) as pool:
        futures = [pool.submit(run, rank) for rank in range(size)]
    errors = [future.exception() for future in futures if future.exception()]
    if errors:
        raise min(errors, key=lambda e: isinstance(e, rondo.Error | threading.BrokenBarrierError))
    return [future.result() for future in futures]


def start(*command, **variables):
    return subprocess.Popen(
        [str(word) for word in command],
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, code=0, patience=PATIENCE):
    """Gives stdout and stderr."""
    with process:
        try:
            out, err = process.communicate(timeout=patience)
        finally:
            process.terminate()
    assert code is None or process.returncode == code, f"{out}\n{err}"
    return out, err


def rondo_run(size, program, *arguments, options=(), code=0):
    command = [*RONDO, "run", "-n", size, *options, "--", sys.executable, program, *arguments]
    return finish(start(*command), code)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def torchrun(size, program, *arguments):
    place = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={size}", *place]
    return finish(start(*launcher, program, *arguments))


def skip_outside_ci(why):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


def shared(path):
    found = Path(os.environ.get("RONDO_SHARED", ROOT.parent / "shared")) / path
    if not found.exists():
        (pytest.fail if "RONDO_SHARED" in os.environ else pytest.skip)(f"{found} is missing")
    return found
