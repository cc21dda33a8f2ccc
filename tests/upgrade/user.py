"""A user of release 0.1.0, who has installed this one in ~/.local and with pip."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from jobs import finish, free_port, skip_outside_ci, start
from release import ROOT

HOME = ROOT / "build/upgrade"
PREFIX = HOME / ".local"
OLD = HOME / "old"  # The examples, after the upgrade steps.
PROGRAMS = HOME / "programs"  # What they build into.


class Output(NamedTuple):
    out: str
    err: str

    @property
    def lines(self) -> list[str]:
        return self.out.splitlines()


def sh(script: str, code: int = 0, *, wrapper: tuple[str, ...] = ()) -> Output:
    """Runs in the current folder, and must exit with that code. Launchers stay on loopback."""
    path = [PREFIX / "bin", PROGRAMS, Path(sys.executable).parent, os.environ["PATH"]]
    variables = {
        "HOME": str(HOME),
        "PATH": os.pathsep.join(map(str, path)),
        "PET_MASTER_ADDR": "127.0.0.1",
        "PET_MASTER_PORT": str(free_port()),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    return Output(*finish(start(*wrapper, "bash", "-ec", script, **variables), code))


def sh_off_the_network(script: str) -> Output:
    """For a job that listens for other machines: it gets a network of its own."""
    unshare = ("unshare", "--map-current-user", "--keep-caps", "--net")
    probe = start(*unshare, "ip", "link", "set", "lo", "up")
    finish(probe, code=None)
    if probe.returncode != 0:
        skip_outside_ci("it needs a network namespace")
    return sh(f"ip link set lo up\n{script}", wrapper=unshare)
