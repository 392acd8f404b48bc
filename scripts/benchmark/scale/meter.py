"""Takes the time of a step, and the peak memory of the processes that do it."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..server import peak_megabytes


@dataclass
class Reading:
    feature: str
    through: str
    size: str
    seconds: float = 0
    peak: float = 0


@dataclass
class Meter:
    readings: list[Reading] = field(default_factory=list)

    @contextmanager
    def step(self, feature: str, through: str, size: str, *pids: int) -> Iterator[Reading]:
        for pid in pids:
            # This resets the peak.
            Path(f"/proc/{pid}/clear_refs").write_text("5")
        reading, start = Reading(feature, through, size), time.perf_counter()
        yield reading
        reading.seconds = reading.seconds or time.perf_counter() - start
        reading.peak += sum(map(peak_megabytes, pids))
        self.readings.append(reading)

    def command(
        self, feature: str, through: str, size: str, command: list[str | Path], env: dict[str, str], *pids: int
    ) -> list[str]:
        """Returns the lines that it prints."""
        with self.step(feature, through, size, *pids) as reading:
            done = subprocess.run(["time", "-f%M", *command], env=env, capture_output=True, text=True)
            if done.returncode:
                raise SystemExit(done.stderr)
            reading.peak = int(done.stderr.splitlines()[-1]) * 1024 / 1e6
        return done.stdout.splitlines()
