"""peer_cut.py metis|kaminpar GRAPH PARTS OWNERS.npy

Cuts a graph in ParHIP's binary format with the peer's defaults and 3% imbalance. It prints the
seconds of the call alone, and the peak bytes beyond those of the interpreter.
"""

import ctypes
import importlib
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

HEADER_BYTES = 24


def metis(path: str, parts: int) -> tuple[NDArray[np.int32], float]:
    """Debian's METIS has 32-bit indices. Its k-way default is 3% imbalance."""
    _, nodes, arcs = np.fromfile(path, np.int64, 3).tolist()
    offsets = np.fromfile(path, np.int64, nodes + 1, offset=HEADER_BYTES)
    heads = np.fromfile(path, np.int32, arcs, offset=int(offsets[0]))
    starts = ((offsets - offsets[0]) // 4).astype(np.int32)
    del offsets
    owners = np.empty(nodes, np.int32)
    counts = [ctypes.byref(ctypes.c_int32(count)) for count in (nodes, 1, parts, 0)]
    call = ctypes.CDLL("libmetis.so.5").METIS_PartGraphKway
    unset = [None] * 3
    began = perf_counter()
    status = call(
        *counts[:2],
        starts.ctypes,
        heads.ctypes,
        *unset,
        counts[2],
        *unset,
        counts[3],
        owners.ctypes,
    )
    if status != 1:
        sys.exit(f"METIS failed with {status}")
    return owners, perf_counter() - began


def kaminpar(path: str, parts: int) -> tuple[NDArray[np.int32], float]:
    peer = importlib.import_module("kaminpar")
    graph = peer.load_graph(path, peer.GraphFileFormat.PARHIP)
    began = perf_counter()
    owners = peer.KaMinPar(2, peer.default_context()).compute_partition(graph, parts, 0.03)
    seconds = perf_counter() - began
    return np.array(owners, np.int32), seconds


def peak_bytes() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


if __name__ == "__main__":
    before = peak_bytes()
    peer = {"metis": metis, "kaminpar": kaminpar}[sys.argv[1]]
    owners, seconds = peer(sys.argv[2], int(sys.argv[3]))
    np.save(sys.argv[4], owners)
    print(seconds, peak_bytes() - before)
