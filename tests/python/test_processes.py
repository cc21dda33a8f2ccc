import shutil
import sys

import pytest
from jobs import PROGRAMS, finish, free_port, rondo_run, skip_outside_ci, start

FATES = PROGRAMS / "fates.py"


def lines(text):
    return sorted(text.splitlines())


def test_ranks_join_under_rondo_run_or_a_script_or_alone():
    assert lines(rondo_run(2, FATES, "sum_ones")[0]) == ["rank 0 has 2", "rank 1 has 2"]
    assert finish(start(sys.executable, FATES, "sum_ones"))[0] == "rank 0 has 1\n"
    place = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    ranks = [start(sys.executable, FATES, "sum_ones", RANK=rank, **place) for rank in "01"]
    assert [finish(rank)[0] for rank in ranks] == ["rank 0 has 2\n", "rank 1 has 2\n"]


def test_a_second_init_gives_the_same_group_until_that_is_closed():
    assert lines(rondo_run(2, FATES, "joins_twice")[0]) == ["rank 0 has 2", "rank 1 has 2"]
    assert finish(start(sys.executable, FATES, "joins_after_leaving"))[0] == "rank 0 has 1\n"


def test_ranks_join_under_mpirun():
    if not (mpirun := shutil.which("mpirun.openmpi")):
        skip_outside_ci("Open MPI is missing")
    options = "--allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo -n 2".split()
    out, _ = finish(start(mpirun, *options, sys.executable, FATES, "sum_ones"))
    assert out.count("has 2") == 2


def test_an_uncaught_exception_reaches_the_others_and_the_launcher_blames_its_rank():
    _, err = rondo_run(3, FATES, "exception", options=["--keep-going"], code=1)
    quoting = [line for line in err.splitlines() if "rondo.Error" in line]
    assert len(quoting) == 2
    assert all("rank 1 failed" in line and "ValueError: out of cheese" in line for line in quoting)
    assert err.splitlines()[-1].startswith("rondo: rank 1 exited with code 1")


def test_a_rank_that_exits_first_finishes_what_it_started():
    assert rondo_run(2, FATES, "unfinished") == ("{1} {3}\n", "")
    assert finish(start(sys.executable, FATES, "forked_ranks", free_port()))[0] == "{2.0}\n"


def test_the_others_miss_a_rank_that_exits_only_as_its_process_ends():
    _, err = rondo_run(2, FATES, "slow_exit", options=["--keep-going"], code=3)
    assert err.index("rank 1 ends") < err.index("rank 1 failed: its process exits with code 3")


def test_a_started_call_that_fails_unseen_fails_the_rank():
    _, err = rondo_run(2, FATES, "forgets_a_call", code=1)
    assert "work that nobody waited for has failed" in err and "does not match" in err
    assert rondo_run(2, FATES, "forgets_a_receive") == ("", "")


@pytest.mark.parametrize("count", [1, 1 << 20])
def test_a_send_that_nobody_receives_fails_the_job(count):
    _, err = rondo_run(2, FATES, "forgets_a_send", count, code=1)
    assert "without receiving 1 message" in err or "rank 1 has already finished" in err


def test_however_a_process_fails_the_others_hear_that_it_did():
    _, err = rondo_run(2, FATES, "closes_on_the_way_out", options=["--keep-going"], code=1)
    assert "rank 1 failed: ValueError: out of cheese" in err
    out, _ = rondo_run(2, FATES, "interrupted_for_good", options=["--keep-going"], code=130)
    assert out == "rank_lost rank 1 failed: KeyboardInterrupt\n"
    out, _ = finish(start(sys.executable, FATES, "forked_rank_fails", free_port()))
    assert "rank 1 failed: its process exits with code 1" in out


def test_a_receive_from_any_rank_works_again_once_it_has_told_of_a_loss():
    out, _ = rondo_run(3, FATES, "hears_anyone", options=["--keep-going"], code=128 + 9)
    assert out == "[2] (1, 1)\n"


def test_ctrl_c_interrupts_a_collective_and_a_join():
    assert lines(rondo_run(2, FATES, "interrupted")[0]) == ["interrupted", "revoked"]
    out, _ = finish(start(sys.executable, FATES, "interrupted_join", free_port()))
    assert out == "interrupted\n"


def test_a_signal_handler_may_leave_the_job_in_the_middle_of_a_call():
    assert finish(start(sys.executable, FATES, "closed_by_handler"))[0] == "cancelled\n"


def test_a_forked_child_neither_breaks_the_job_nor_keeps_a_dead_rank_alive():
    out, err = rondo_run(3, FATES, "forks", options=["--keep-going"], code=128 + 9)
    assert lines(out) == ["[2] True 2 1"] * 2, err
