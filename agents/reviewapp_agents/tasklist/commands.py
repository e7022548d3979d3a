"""Run a command that says whether work is really done."""

import json
import os
import shlex
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Literal

from langchain_core.tools import BaseTool, tool
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from reviewapp_agents.markers import read

CHECK = "run_check_command"

# Named one by one, since a list of what to withhold could never name every secret.
_INHERITED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR")
_SHELL_OPERATORS = {"&&", "||", "|", ";", "&", ">", ">>", "<", "2>", "2>&1"}


class CheckCommand(BaseModel):
    """A program that exits 0 when the work is done. It reads the tasks as JSON Lines on standard input."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    run: tuple[str, ...] | str
    """The program and its arguments. A string is split as a shell would, but no shell runs."""
    cwd: Path = Path()
    env: dict[str, str] = {}
    timeout: float = Field(120, gt=0, le=86_400)
    max_output: int = Field(2_000, ge=0, le=1_000_000)
    """How many bytes to keep, from the end."""
    per: Literal["task", "batch"] = "task"

    @field_validator("run", mode="before")
    @classmethod
    def _split(cls, run: Any) -> Any:
        if isinstance(run, str):
            run = shlex.split(run)
            if operator := next((word for word in run if word in _SHELL_OPERATORS), None):
                raise ValueError(f"commands run with no shell, so {operator} would not work. Put it in a script")
        if not isinstance(run, list | tuple) or not run or not all(isinstance(word, str) for word in run):
            raise ValueError('give a program, as in "pytest -q" or ["pytest", "-q"]')
        return run

    def check(self, tasks: Sequence[Mapping[str, Any]]) -> str | None:
        """Return why the check failed, or None if it passed."""
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | self.env
        environment["TASK_IDS"] = " ".join(str(task["id"]) for task in tasks)
        with tempfile.TemporaryFile() as lines:  # unlike a pipe, it cannot block when the program does not read it
            lines.writelines(json.dumps(task, default=str).encode() + b"\n" for task in tasks)
            lines.seek(0)
            try:
                process = subprocess.Popen(
                    self.run,
                    cwd=self.cwd,
                    env=environment,
                    stdin=lines,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    bufsize=0,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                return f"could not be started: {error}"
        return self._wait_for(process)

    def _wait_for(self, process: subprocess.Popen[bytes]) -> str | None:
        tail = bytearray()
        reader = threading.Thread(target=_keep_tail, args=(process.stdout, tail, self.max_output), daemon=True)
        reader.start()
        try:
            code = process.wait(self.timeout)
            failure = f"exited with {code}" if code > 0 else f"was ended by signal {-code}" if code else None
        except subprocess.TimeoutExpired:
            failure = f"was stopped after {self.timeout:g} seconds"
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # with whatever it started
            process.wait()
        reader.join(1)  # a daemon that left the group may hold the pipe for good
        output = bytes(tail).decode(errors="replace").replace("\0", "").strip()
        return failure and f"{failure}.\n{output}".strip()


def _keep_tail(stream: IO[bytes], tail: bytearray, size: int) -> None:
    with stream:
        while chunk := stream.read(65_536):
            tail += chunk
            del tail[: max(len(tail) - size, 0)]


def read_commands(table: Mapping[str, Any], *, folder: Path = Path()) -> dict[str, CheckCommand]:
    """Read the `[commands]` table of reviewapp.toml. Commands run in `folder`, or in a `cwd` relative to it."""
    commands = {}
    for name, entry in table.items():
        try:
            command = CheckCommand.model_validate(entry if isinstance(entry, Mapping) else {"run": entry})
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, ("commands", name, *first["loc"])))
            raise ValueError(f"reviewapp.toml: {where}: {first['msg'].removeprefix('Value error, ')}.") from None
        commands[name] = command.model_copy(update={"cwd": folder / command.cwd})
    return commands


def check_tool(commands: Mapping[str, CheckCommand]) -> BaseTool:
    """No model is given this tool. It is one so that the ledger records each run, and a replay need not repeat it."""

    @tool(CHECK)
    def check(name: str, tasks: list[dict[str, Any]]) -> str:
        """Run a named command, and return why it failed, or nothing."""
        failure = commands[name].check(tasks)
        return f"The command “{name}” {failure}" if failure else ""

    return read(check)
