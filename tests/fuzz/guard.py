"""Calls made in a watched process, so that a crash, a hang or runaway memory fails one case and not the run."""

import json
import logging
import os
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import psutil

# The kernels are compiled apart, so that a wrong index fails even where it would not crash.
_BOUNDS_CHECKED = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(Path(__file__).with_name("__pycache__"))}


class Fault(Exception):
    pass


class Guard:
    """A watched process. Its limit is on processor time, with its children's, so that a busy machine fails nothing."""

    def __init__(self, warm_up=None):
        self._warm_up, self._process, self._listener = warm_up, None, ThreadPoolExecutor(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()

    def __call__(self, function, *arguments, seconds=10, megabytes=1500):
        """Return the result of a module's function. Arguments and result travel as JSON."""
        if self._process is None:
            self._start()
        spent, started = sum(psutil.Process(self._process.pid).cpu_times()[:4]), time.monotonic()
        call = [function.__module__, function.__name__, arguments]
        print(json.dumps(call, default=str), file=self._process.stdin, flush=True)
        reply = self._listener.submit(self._process.stdout.readline)
        while wait([reply], 0.05).not_done:
            used, held = self._usage()
            if held > megabytes * 1e6:
                self._fail(f"it took more than {megabytes} MB")
            if used - spent > seconds or time.monotonic() - started > 20 * seconds:
                self._fail(f"it took more than {seconds} s")
        if not reply.result():
            self._fail(f"it crashed with status {self._process.wait()}")
        result, error = json.loads(reply.result())
        if error:
            raise Fault(error)
        return result

    def _stop(self):
        if self._process:
            for process in self._family():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._process.wait()
            self._process = None

    def _start(self):
        command, root = [sys.executable, "-m", __name__], Path(__file__).parents[2]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen(command, cwd=root, env=os.environ | _BOUNDS_CHECKED, **pipes)
        if self._warm_up:
            self(self._warm_up, seconds=120)

    def _fail(self, cause):
        self._stop()
        raise Fault(cause)

    def _family(self):
        with suppress(psutil.NoSuchProcess):
            return [parent := psutil.Process(self._process.pid), *parent.children(recursive=True)]
        return []

    def _usage(self):
        seconds = held = 0
        for process in self._family():
            with suppress(psutil.NoSuchProcess):
                seconds, held = seconds + sum(process.cpu_times()[:4]), held + process.memory_info().rss
        return seconds, held


if __name__ == "__main__":
    logging.disable()
    for line in sys.stdin:
        module, name, arguments = json.loads(line)
        try:
            answer = [getattr(import_module(module), name)(*arguments), None]
        except BaseException:  # a panic in Rust is no Exception
            answer = [None, traceback.format_exc()[-3000:]]
        print(json.dumps(answer), flush=True)
