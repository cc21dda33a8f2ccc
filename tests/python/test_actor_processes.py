"""Actors in real jobs, where processes get signals, fork and die."""

import re
import sys

import pytest
from jobs import PROGRAMS, ROOT, finish, rondo_run, shared, start


def scene(*words, code=0):
    return rondo_run(2, PROGRAMS / "serving.py", *words, options=["--keep-going"], code=code)


def test_the_contract_passes_unchanged():
    assert rondo_run(3, shared("contract/python/actors.py")) == ("finished\n", "")


def test_the_example_takes_in_the_replacement_of_a_killed_worker():
    program = ROOT / "examples/python/parameter_server.py"
    out, _ = rondo_run(4, program, "--kill=2", options=["--replace=1"])
    found = re.fullmatch(r"lost the worker on rank 2\nranks \[0, 1, 3, 4\] .* within (\S+)\n", out)
    assert found and float(found[1]) < 1e-3, out


def test_a_method_that_keeps_the_gil_does_not_stall_its_rank(tmp_path):
    assert scene("hog", tmp_path / "pipe")[0] == "True\non_stop\n"


def test_sigterm_stops_the_actors_and_tells_the_others():
    out, err = scene("sigterm", code=143)
    assert sorted(out.splitlines()) == ["on_stop", "rank 1 failed: it was ended by SIGTERM"]
    assert "Traceback" not in err


def test_sigterm_does_not_wait_long_for_an_actor_that_keeps_itself_busy():
    out, _ = scene("sigterm_amid_ticks", code=143)
    assert int(re.search(r"(\d+) ticks", out)[1]) < 250  # The launcher's grace would allow 300.


def test_after_sigterm_queued_calls_are_handled_although_the_main_thread_fails():
    assert "50 ticks" in scene("sigterm_and_exception", code=None)[0]


def test_ctrl_c_ends_a_rank_whose_actor_is_stuck():
    out, err = scene("interrupt", code=None)
    assert out == "sleeps\n"
    assert "KeyboardInterrupt" in err and "left running" in err


@pytest.mark.parametrize(
    ("name", "wait"),
    [
        ("hang", "Service on rank 1 to answer sleep"),
        ("flood", "room in the mailbox of Service on rank 1"),
    ],
)
def test_the_report_of_waits_names_the_class_and_the_method(name, wait):
    options = ["--timeout=5"]
    _, err = rondo_run(2, PROGRAMS / "serving.py", name, options=options, code=None)
    assert f"a thread's call waits for {wait}" in err


def test_a_fork_can_neither_use_the_actors_nor_end_them():
    assert scene("fork")[0] == "stopped\non_stop\n"


def test_a_told_method_that_raises_ends_its_rank_with_the_traceback():
    out, err = scene("escalate", code=1)
    assert out == "on_stop\n"
    assert 'Service "service" on rank 1 failed while handling fail' in err
    assert 'raise KeyError("lost word")' in err


def test_the_log_goes_to_logging_or_else_to_stderr():
    out, err = scene("logs")
    assert re.search(r"rondo WARNING rank 1: Service #\d+ on rank 1 failed", out) and not err
    assert "rondo WARNING Service's method block has blocked the event loop" in out
    out, err = scene("logs_plainly")
    assert re.search(r"rondo: rank 1 at .*: warning: Service #\d+", err) and "Service" not in out


def test_no_pickle_passes_in_a_job_without_a_secret():
    # Only beyond loopback can a job lack one, so it runs in a network of its own.
    script = """ip link set lo up && ip address add 10.0.0.1/8 dev lo
        RONDO_RANK=1 "$@" & RONDO_RANK=0 "$@"; wait"""
    job = {"RONDO_SIZE": "2", "RONDO_INSECURE": "1", "RONDO_RENDEZVOUS": "10.0.0.1:7400"}
    command = ["sh", "-c", script, "sh", sys.executable, PROGRAMS / "serving.py", "fork"]
    out, err = finish(start("unshare", "--map-root-user", "--net", *command, **job))
    assert not out and "only in a job that has a secret; set RONDO_SECRET" in err
