"""Runs the release build of saytag as a user would."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from .cards import Row

# A server's address, and a token.
Login = tuple[str, str]


@dataclass(frozen=True)
class Run:
    answers: list[Row]
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Saytag:
    release: Path

    def tag(self, *arguments: Path | str, learn: Path | None = None, login: Login | None = None) -> Run:
        """A first run, start-up and writing included: a new store, and no sidecars."""
        for path in (each for each in arguments if isinstance(each, Path)):
            for sidecar in (path if path.is_dir() else path.parent).rglob("*.xmp"):
                sidecar.unlink()
        return self.run(["tag", "--json", "--threads=2", *arguments], learn, login)

    def run(self, arguments: list[str | Path], learn: Path | None = None, login: Login | None = None) -> Run:
        """One command for a new user, who has learned at most one file."""
        with tempfile.TemporaryDirectory() as home:
            program, peak, env = self.release / "saytag", Path(home) / "peak", os.environ | {"SAYTAG_HOME": home}
            if learn:
                subprocess.run([program, "learn", learn], env=env, check=True, capture_output=True)
            if login:
                url, env["SAYTAG_TOKEN"] = login
                subprocess.run([program, "login", url], env=env, check=True, capture_output=True)
            start = time.perf_counter()
            # A child of this process would inherit its peak memory; GNU time starts small.
            done = subprocess.run(["time", "-f%M", f"-o{peak}", program, *arguments], env=env, capture_output=True)
            seconds = time.perf_counter() - start
            if done.returncode:
                raise SystemExit(done.stderr.decode())
            answers = [json.loads(line) for line in done.stdout.splitlines()]
            return Run(answers, seconds, int(peak.read_text()) * 1024 / 1e6)

    def example(self, name: str, *arguments: str | Path) -> str:
        return subprocess.check_output([self.release / "examples" / name, *arguments], text=True)
