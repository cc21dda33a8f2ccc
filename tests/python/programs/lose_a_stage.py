"""lose_a_stage.py PARTS RANK kills that rank while batches are in flight."""

import itertools
import os
import signal
import sys

import numpy as np

import rondo

world = rondo.init()
victim = np.array([os.getpid()])
world.broadcast(victim, root=int(sys.argv[2]))
try:
    with rondo.Pipeline(world, sys.argv[1], state={"past": "present"}) as pipeline:
        if world.rank == 0:
            for n, _ in enumerate(pipeline.map(itertools.repeat({"i": [1], "j": [1], "k": [1]}))):
                if n == 10:
                    os.kill(victim[0], signal.SIGKILL)
except rondo.Error as error:
    print(f"rank {world.rank}: {error.code.name} {error.ranks}", flush=True)
