"""Measures whole processes."""

import os
import subprocess
import time


def measure(command):
    """Seconds and peak resident megabytes of a command, which must succeed, and what it printed."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command} failed with status {status}")
    return {
        "seconds": time.perf_counter() - start,
        "cpuSeconds": usage.ru_utime + usage.ru_stime,
        "megabytes": usage.ru_maxrss * 1024 / 1e6,
        "printed": printed,
    }
