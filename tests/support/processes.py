"""Real `reviewapp` processes that tests can wait for, pause and kill."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from reviewapp.launcher import cli, lifeline

CHECKOUT = Path(__file__).resolve().parents[2]

# Importing these takes seconds. A fork server does it once, and every process starts from there.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "deepagents",
        "django.contrib.admin",
        "django.db.backends.postgresql.base",
        "docx",
        "jsonschema",
        "langgraph.checkpoint.postgres",
        "markdown_it",
        "procrastinate",
        "pypdf",
        "reviewapp.launcher.cli",
        "uvicorn",
    ]
)


def wait_until(condition, what="the condition", *, timeout=90, interval=0.05):
    """Return the first truthy result of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what}")
        time.sleep(interval)
    return result


class Process:
    """One command. It ends with the process that started it, even if that is killed."""

    def __init__(self, arguments, *, env, logs, forked=True):
        self.arguments = [str(argument) for argument in arguments]
        name = f"{self.arguments[0]}-{time.monotonic_ns()}"
        self._stdout, self._stderr = logs / f"{name}.out", logs / f"{name}.err"
        env = {**env, lifeline.VARIABLE: "1", "PYTHONUNBUFFERED": "1"}
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            if forked:
                fork = FORKS.Process(target=_run, args=(self.arguments, env, self._stdout, self._stderr))
                fork.start()
                self.pid, self._poll = fork.pid, lambda: fork.exitcode
            else:
                command = [sys.executable, CHECKOUT / "manage.py", *self.arguments]
                popen = subprocess.Popen(
                    command, env=env, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, start_new_session=True
                )
                self.pid, self._poll = popen.pid, lambda: _poll_and_close(popen)

    @property
    def exit_code(self):
        """None while it runs, and minus the signal's number if one ended it."""
        return self._poll()

    @property
    def alive(self):
        return self.exit_code is None

    @property
    def stdout(self):
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_text(errors="replace")

    def wait(self, timeout=120):
        wait_until(lambda: not self.alive, f"`{' '.join(self.arguments)}` to exit", timeout=timeout, interval=0.02)
        return self.exit_code

    def signal(self, number):
        if self.alive:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def pause(self):
        self.signal(signal.SIGSTOP)

    def resume(self):
        self.signal(signal.SIGCONT)

    def stop(self):
        self.signal(signal.SIGTERM)
        self.resume()
        return self.wait()

    def kill(self):
        self.signal(signal.SIGKILL)
        return self.wait()


def _poll_and_close(popen):
    if popen.poll() is not None:
        popen.stdin.close()
    return popen.returncode


def _run(arguments, env, stdout, stderr):
    os.setsid()
    os.environ.clear()
    os.environ.update(env)
    os.dup2(multiprocessing.parent_process().sentinel, 0)
    os.dup2(os.open(stdout, os.O_WRONLY | os.O_APPEND), 1)
    os.dup2(os.open(stderr, os.O_WRONLY | os.O_APPEND), 2)
    sys.stdout.reconfigure(line_buffering=True)
    cli.main(arguments)
