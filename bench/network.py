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
def linked_hosts(megabits: int, delay_ms: int, delay_line: Path) -> Iterator[list[Host]]:
    """Two hosts, and a link with that rate and delay each way. Either may be 0, for none."""
    with ExitStack() as holders:

        def hold(*command: str) -> int:
            """Starts a program that prints a line, and then lasts until its input ends."""
            pipe = subprocess.PIPE
            holder = holders.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe))
            if holder.stdout is None or not holder.stdout.readline():
                raise BenchError("cannot make a network namespace, or a device in it")
            return holder.pid

        idle = ["sh", "-c", "echo up; read line"]
        first = Host(hold("unshare", "--map-root-user", "--net", *idle), "10.77.0.1")
        second = Host(hold(*first.enter(), "unshare", "--net", *idle), "10.77.0.2")
        if delay_ms:
            hold(*first.enter(), str(delay_line), str(delay_ms * 1000), "wire", "far")
            first.run(f"ip link set far netns {second.holder} name wire")
        else:
            first.run(f"ip link add name wire type veth peer name wire netns {second.holder}")
        for host in first, second:
            host.run(f"ip address add {host.address}/24 dev wire; ip link set lo up")
            host.run("ip link set wire up" + (" mtu 9000 txqueuelen 10000" if delay_ms else ""))
            if megabits:
                host.run(
                    f"tc qdisc add dev wire root tbf rate {megabits}mbit burst 128k latency 100ms"
                )
        yield [first, second]
