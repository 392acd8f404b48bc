"""Runs the release build of saytag-cloud, and devices that are signed in to it."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from .cards import Row


@dataclass(frozen=True)
class Device:
    release: Path
    home: Path

    @property
    def env(self) -> dict[str, str]:
        return os.environ | {"SAYTAG_HOME": str(self.home)}

    def run(self, *arguments: str | Path, token: str = "", may_fail: bool = False) -> list[Row]:
        env = self.env | {"SAYTAG_TOKEN": token}
        done = subprocess.run([self.release / "saytag", *arguments], env=env, capture_output=True, text=True)
        if done.returncode and not may_fail:
            raise SystemExit(done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def follow_until(self, photo: str, *arguments: str) -> list[Row]:
        command = [str(self.release / "saytag"), "feed", "--json", *arguments]
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            assert process.stdout
            lines = list(takewhile(lambda line: line["photo"] != photo, map(json.loads, process.stdout)))
            process.kill()
        return lines

    def seconds(self, *arguments: str | Path) -> float:
        start = time.perf_counter()
        self.run(*arguments)
        return time.perf_counter() - start


@dataclass(frozen=True)
class Server:
    release: Path
    folder: Path
    env: dict[str, str]
    url: str
    pid: int

    def run(self, *arguments: str | Path) -> str:
        command = [self.release / "saytag-cloud", *arguments]
        return subprocess.check_output(command, env=self.env, text=True, stderr=subprocess.DEVNULL).strip()

    def device(self, token: str) -> Device:
        device = Device(self.release, Path(tempfile.mkdtemp(dir=self.folder)))
        device.run("login", self.url, token=token)
        return device

    def log(self) -> list[Row]:
        return [json.loads(line) for line in (self.folder / "log").read_text().splitlines()]

    def megabytes(self) -> float:
        return peak_megabytes(self.pid)


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


@contextmanager
def serve(release: Path, database: str = "", *options: str, home: Path | None = None) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        env = os.environ | {"SAYTAG_CLOUD_HOME": str(home or folder), "SAYTAG_CLOUD_DATABASE": database}
        command = [str(release / "saytag-cloud"), "serve", *options]
        command += [] if any(option.startswith("--listen") for option in options) else ["--listen=0"]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=log, text=True) as process:
            assert process.stdout
            try:
                yield Server(release, Path(folder), env, process.stdout.readline().strip(), process.pid)
            finally:
                process.terminate()


@contextmanager
def postgresql() -> Iterator[str]:
    """The URL of a new database."""
    tools, user = max(Path("/usr/lib/postgresql").glob("*/bin")), "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(tool: str, *arguments: str) -> None:
            subprocess.run([tools / tool, "-Ddata", *arguments], cwd=folder, user=user, check=True, capture_output=True)

        run("initdb", "--auth=trust", "--username=saytag", "--encoding=UTF8")
        run("pg_ctl", "start", "--log=log", "-o", f"-c listen_addresses= -k {folder}")
        try:
            yield f"postgres://saytag@/postgres?host={folder}"
        finally:
            run("pg_ctl", "stop")


def each_store(release: Path, *options: str) -> Iterator[tuple[str, Server]]:
    with serve(release, "", *options) as server:
        yield "sled", server
    with postgresql() as database, serve(release, database, *options) as server:
        yield "PostgreSQL", server
