"""Measures whole processes."""

import os
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path


def watch_threads(pid, seconds_by_thread, has_ended):
    """Keeps each thread's CPU seconds up to date, where the system has Linux's /proc."""
    while not has_ended.wait(0.05):
        with suppress(OSError):
            for thread in Path(f"/proc/{pid}/task").iterdir():
                user, system = (thread / "stat").read_text().rsplit(")", 1)[1].split()[11:13]
                ticks = int(user) + int(system)
                seconds_by_thread[int(thread.name)] = ticks / os.sysconf("SC_CLK_TCK")


def measure(command):
    """Seconds and peak resident megabytes of a command, which must succeed, and what it printed."""
    seconds_by_thread, has_ended = {}, threading.Event()
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        watched = (process.pid, seconds_by_thread, has_ended)
        watcher = threading.Thread(target=watch_threads, args=watched)
        watcher.start()
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    has_ended.set()
    watcher.join()
    if status != 0:
        raise RuntimeError(f"{command} failed with status {status}")
    return {
        "seconds": time.perf_counter() - start,
        "cpuSeconds": usage.ru_utime + usage.ru_stime,
        "threadSeconds": [seconds for _, seconds in sorted(seconds_by_thread.items())],
        "megabytes": usage.ru_maxrss * 1024 / 1e6,
        "printed": printed,
    }
