"""Networks of the benchmarks' own."""

import fcntl
import os
import socket
import struct
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import CDLL, get_errno
from dataclasses import dataclass
from pathlib import Path

from contest import BenchError, output_of


def leave_the_network() -> None:
    """Moves to a network of loopback alone, as some peers listen on every address there is."""
    new_user, new_network, set_flags, up = 0x10000000, 0x40000000, 0x8914, 1
    user, group = os.geteuid(), os.getegid()
    if CDLL(None, use_errno=True).unshare(new_user | new_network) != 0:
        raise BenchError(f"cannot make a network namespace: {os.strerror(get_errno())}")
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


@dataclass
class Host:
    """A network namespace, which lasts as long as the process that holds it."""

    holder: int
    address: str

    def enter(self) -> list[str]:
        return ["nsenter", "--user", "--net", "--preserve-credentials", f"--target={self.holder}"]

    def run(self, script: str) -> None:
        output_of(*self.enter(), "sh", "-ec", f"PATH=$PATH:/usr/sbin:/sbin; {script}")

    def bytes_sent(self) -> int:
        """On the link, as the kernel counts them."""
        lines = Path(f"/proc/{self.holder}/net/dev").read_text().splitlines()
        return next(int(row[9]) for row in map(str.split, lines) if row[0] == "wire:")


@contextmanager
def linked_hosts(megabits: int) -> Iterator[list[Host]]:
    """Two hosts, and a link that carries that much a second each way."""
    with ExitStack() as holders:

        def hold(address: str, *command: str) -> Host:
            words, pipe = [*command, "sh", "-c", "echo up; read line"], subprocess.PIPE
            holder = holders.enter_context(subprocess.Popen(words, stdin=pipe, stdout=pipe))
            if holder.stdout is None or not holder.stdout.readline():
                raise BenchError("cannot make a network namespace")
            return Host(holder.pid, address)

        first = hold("10.77.0.1", "unshare", "--map-root-user", "--net")
        second = hold("10.77.0.2", *first.enter(), "unshare", "--net")
        first.run(f"ip link add name wire type veth peer name wire netns {second.holder}")
        for host in first, second:
            host.run(
                f"ip address add {host.address}/24 dev wire; "
                "ip link set lo up; ip link set wire up; "
                f"tc qdisc add dev wire root tbf rate {megabits}mbit burst 128k latency 100ms"
            )
        yield [first, second]
