"""Running a command as a user would, and watching its time and memory."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import Any

import psutil


def timed(*command: object) -> dict[str, Any]:
    """The JSON that the command prints, with its `wall_seconds`, and its resident gigabytes five times a second."""
    started, trace = time.perf_counter(), []
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(list(map(str, command)), stdout=output)
        while True:
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.2)
                break
            with suppress(psutil.Error):
                trace.append(process.memory_info().rss / 1e9)
        if status:
            raise subprocess.CalledProcessError(status, list(map(str, command)))
        output.seek(0)
        result = json.loads(output.read().splitlines()[-1])
    return result | {"wall_seconds": time.perf_counter() - started, "peak_gb": max(trace, default=0.0), "trace": trace}


def command(*arguments: object) -> dict[str, Any]:
    return timed(sys.executable, "-m", "hetermpc", *arguments, "--json")
