"""rondo's algorithms against each other across a slowed link, whose bytes are counted."""

import json
import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from contest import Figure, compete, output_of
from network import linked_hosts

from collective.contenders import Programs
from collective.results import Figures, traffic_of
from collective.rows import LINK_MEGABITS, Job


def race_across_link(
    programs: Programs, job: Job, algorithms: Sequence[str], sizes: Sequence[int], rounds: int
) -> Figures:
    traffic = {name: {size: Figure("default") for size in sizes} for name in algorithms}
    with linked_hosts(LINK_MEGABITS) as hosts, ThreadPoolExecutor(job.ranks) as threads:
        shared = [f"WORLD_SIZE={job.ranks}", f"MASTER_ADDR={hosts[0].address}", "MASTER_PORT=7400"]
        shared += [f"RONDO_SECRET={secrets.token_hex()}", "RONDO_TIMEOUT=30"]

        def measure(algorithm: str, one_size: Sequence[int]) -> dict[int, float]:
            (size,) = one_size
            command = [*programs.rondo_bench(job, [size]), "--algorithm", algorithm]

            def run_rank(rank: int) -> str:
                enter = hosts[job.hosts[rank]].enter()
                return output_of(*enter, "env", *shared, f"RANK={rank}", *command)

            before = sum(host.bytes_sent() for host in hosts)
            report, *_ = threads.map(run_rank, range(job.ranks))
            sent = sum(host.bytes_sent() for host in hosts) - before
            (result,) = json.loads(report)["results"]
            traffic[algorithm][size].times.append(sent / result["calls"])
            return {size: result["microseconds"]}

        contenders = {name: {"default": partial(measure, name)} for name in algorithms}
        figures = compete(contenders, sizes, rounds)
    return figures | {traffic_of(name): counts for name, counts in traffic.items()}
