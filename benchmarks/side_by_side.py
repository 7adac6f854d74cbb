"""Runs lehmer or PRPLL as users do, in an empty folder, and reads its progress lines."""

import re
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass

PROGRESS = re.compile(r"^\d{8} [\d:]{8} .*?\s(\d+) ([0-9a-f]{16}) +([\d.]+)(?=\s|$)")


class RunFailed(Exception):
    pass


@dataclass
class Line:
    iteration: int
    res64: str
    microseconds: float
    arrival: float


@dataclass
class Timing:
    res64: str
    printed: float  # Microseconds per iteration in the last lap.
    clock_ratio: float  # The outside clock over the printed time, for the lap before the last.
    seconds: float
    transform: str


class Run:
    """One test, started at once. It can be held back while others build their kernels."""

    def __init__(self, command, iterations, laps):
        # PRPLL does not flush its lines into a pipe.
        self.command = ["stdbuf", "-oL", *command, "-log", str(iterations // laps), "-iters", str(iterations)]
        self.iterations = iterations
        self.output, self.lines = [], []
        self.folder = tempfile.TemporaryDirectory()
        self.process = subprocess.Popen(self.command, cwd=self.folder.name, stdin=subprocess.DEVNULL, text=True,
                                        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")

    def _read(self, timeout, last=None):
        timer = threading.Timer(timeout, self.process.kill)
        timer.start()
        for text in self.process.stdout:
            self.output.append(text)
            if last and last in text:
                break
            if match := PROGRESS.match(text):
                self.lines.append(Line(int(match[1]), match[2], float(match[3]), time.monotonic()))
                if self.lines[-1].iteration == self.iterations:
                    self.process.kill()  # Its save is of no use.
        timer.cancel()

    def hold_at(self, text, timeout):
        """Suspends the program once it has printed `text`."""
        self._read(timeout, text)
        self.process.send_signal(signal.SIGSTOP)

    def finish(self, timeout):
        start = time.monotonic()
        self.process.send_signal(signal.SIGCONT)
        with self.folder, self.process:
            self._read(timeout)
        seconds = time.monotonic() - start
        lines = self.lines
        if len(lines) < 2 or lines[-1].iteration != self.iterations:
            raise RunFailed(f"{shlex.join(self.command)} ended after {seconds:.0f} s with status "
                            f"{self.process.returncode}:\n{''.join(self.output[-4:])}")
        # The last lap ends with a check and a save, which the clock sees and the printed time leaves out.
        before, after = lines[-3:-1] if len(lines) > 2 else lines
        outside = (after.arrival - before.arrival) * 1e6 / (after.iteration - before.iteration)
        transform = re.findall(r"(?:transform|FFT:) +(.*)", "".join(self.output))
        return Timing(lines[-1].res64, lines[-1].microseconds, outside / after.microseconds, seconds,
                      transform[-1].strip() if transform else "?")
