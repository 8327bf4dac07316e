"""Runs a program that prints JSON lines, and keeps what it printed even if it crashes or hangs."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from typing import Any


@dataclass
class Outcome:
    records: list[dict[str, Any]]
    # Why the program did not end well, or nothing if it did.
    failure: str = ""


def run(command: list[Any], env: dict[str, str], limit: float | None = None) -> Outcome:
    # Files, unlike pipes, cannot be held open by the program's children.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        words = list(map(str, command))
        process = subprocess.Popen(words, stdout=stdout, stderr=stderr, env=os.environ | env, start_new_session=True)
        try:
            status = process.wait(limit)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            # Workers that outlived it would keep the GPU's memory from the next program.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        stdout.seek(0)
        stderr.seek(0)
        lines, errors = stdout.read().splitlines(), stderr.read().decode(errors="replace")
    sys.stderr.write(errors)

    records = []
    for line in lines:
        # Libraries print notes of their own, and a kill can cut a line short.
        with contextlib.suppress(ValueError):
            if isinstance(record := json.loads(line), dict):
                records.append(record)
    if status is None:
        return Outcome(records, f"cut at {limit:g} s")
    if status < 0:
        hint = ", perhaps for lack of memory" if -status == signal.SIGKILL else ""
        return Outcome(records, f"ended by signal {-status} ({signal.strsignal(-status)}){hint}")
    if status > 0:
        return Outcome(records, (errors.strip().splitlines() or [f"exit status {status}"])[-1])
    return Outcome(records, "" if records else "printed no result")
