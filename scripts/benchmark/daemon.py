"""`saytag watch`: how soon it tags, and what it costs to leave running."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path
from statistics import median
from threading import Thread

import soundfile

from .cards import REPORT, Cards
from .link import FAR, tunnel
from .product import Saytag
from .server import Device, peak_megabytes, serve

PHOTO = Path(__file__).resolve().parents[2] / "example/IMG_0001.JPG"


@dataclass(frozen=True)
class Daemon:
    process: subprocess.Popen[str]
    device: Device
    notes: list[str]
    """What it said as it started."""

    def ignore_output(self) -> None:
        """Or a full pipe would stop it."""
        for pipe in (self.process.stdout, self.process.stderr):
            Thread(target=deque, args=(pipe, 0), daemon=True).start()

    def next_photo(self) -> str:
        """Lines for late answers of the cloud are passed over."""
        assert self.process.stdout
        return str(next(line for line in map(json.loads, self.process.stdout) if line["scored_by"] == "edge")["photo"])

    def proc(self, name: str) -> str:
        return Path(f"/proc/{self.process.pid}/{name}").read_text()

    def cpu_seconds(self) -> float:
        return sum(map(int, self.proc("stat").split()[13:15])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        return int(self.proc("status").split("VmRSS:")[1].split()[0]) * 1024 / 1e6

    def settle(self, *counts: str) -> None:
        while (status := self.device.run("status", "--json")[0])["watching"]["backlog"] or any(map(status.get, counts)):
            time.sleep(0.5)


@contextmanager
def watch(device: Device, folder: Path, *options: str) -> Iterator[Daemon]:
    folder.mkdir(exist_ok=True)
    command = [str(device.release / "saytag"), "watch", "--json", str(folder), *options]
    with subprocess.Popen(
        command, env=device.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr
        try:
            yield Daemon(process, device, list(takewhile(lambda line: "Watching" not in line, process.stderr)))
        finally:
            process.terminate()
            process.communicate()


def photo(folder: Path, number: int) -> Path:
    """Another shot for each number, in folders of a thousand, as a camera makes them."""
    path = folder / f"{100 + number // 1000}CAM/IMG_{number:06}.JPG"
    path.parent.mkdir(parents=True, exist_ok=True)
    taken = f"{datetime(2026, 1, 1) + timedelta(minutes=number):%Y:%m:%d %H:%M:%S}"
    path.write_bytes(PHOTO.read_bytes().replace(b"2026:06:01 10:00:00", taken.encode()))
    return path


def memos(cards: Cards) -> list[Path]:
    return [memo for name in REPORT for memo in sorted(cards.report(name).glob("*.WAV"))]


def library(cards: Cards) -> Path:
    """100,000 photos, none with a memo."""
    folder = cards.work / "watched"
    if not (folder / "199CAM/IMG_099999.JPG").exists():
        for number in range(100_000):
            photo(folder, number)
    return folder


def latency(saytag: Saytag, cards: Cards) -> None:
    """Beside a library of 100,000 photos, with triage on."""
    folder, overheads, times = library(cards), [], []
    with serve(saytag.release) as server:
        device = server.device(server.run("user", "add", "ann"))
        with watch(device, folder, "--triage") as daemon:
            time.sleep(5)
            for number, memo in enumerate(memos(cards)[:40], 200_000):
                shot = photo(folder, number)
                time.sleep(0.5)
                shutil.copyfile(memo, shot.with_suffix(".WAV"))
                start = time.perf_counter()
                daemon.next_photo()
                times.append(time.perf_counter() - start)
                time.sleep(0.5)
                overheads.append(times[-1] - float(saytag.example("recognition_time", memo)))
    shutil.rmtree(folder / "300CAM")
    print(f"\nFrom a memo's last byte to its sidecar: median {median(times):.3f} s", end="; ")
    print(f"beyond the recognition: median {median(overheads):.3f} s, most {max(overheads):.3f} s", flush=True)


def idle(saytag: Saytag, cards: Cards) -> None:
    with serve(saytag.release) as server:
        device = server.device(server.run("user", "add", "ann"))
        with watch(device, library(cards), "--triage") as daemon:
            time.sleep(20)
            daemon.settle()
            cpu, written = daemon.cpu_seconds(), daemon.proc("io").split("\nwrite_bytes:")[1].split()[0]
            time.sleep(600)
            more = int(daemon.proc("io").split("\nwrite_bytes:")[1].split()[0]) - int(written)
            print(f"\nTen idle minutes: {(daemon.cpu_seconds() - cpu) / 600:.2%} of a core", end=", ")
            print(f"{more} bytes written, {daemon.megabytes():.0f} MB", flush=True)


def marathon(saytag: Saytag, cards: Cards) -> None:
    """The shots come a hundred at a time. Every ninth memo is whole, and the others are cut to a word or two."""
    spoken, sizes = memos(cards), []
    with serve(saytag.release) as server, tempfile.TemporaryDirectory() as folder:
        with watch(server.device(server.run("user", "add", "ann")), Path(folder), "--triage") as daemon:
            for start in range(0, 5000, 100):
                for number in range(start, start + 100):
                    sound, rate = soundfile.read(spoken[number % len(spoken)], dtype="int16")
                    sound = sound[: 3 * rate // 2] if number % 9 else sound
                    soundfile.write(photo(Path(folder), number).with_suffix(".WAV"), sound, rate)
                for _ in range(100):
                    daemon.next_photo()
                sizes.append(daemon.megabytes())
            peak = peak_megabytes(daemon.process.pid)
        print(f"\n5,000 shots: at most {peak:.0f} MB; after each 500: {[round(size) for size in sizes[4::5]]}")


def slow_link(saytag: Saytag, cards: Cards) -> None:
    """It needs root: the run repeats itself in a network namespace, with a tunnel of its own."""
    if "SAYTAG_OWN_NETWORK" not in os.environ:
        again = ["unshare", "--net", sys.executable, "-m", "benchmark", str(cards.shared / "data"), "slow-link"]
        subprocess.run(again, env=os.environ | {"SAYTAG_OWN_NETWORK": "1"}, check=True)
        return
    print()
    with tunnel() as link:
        for link.delay, link.loss in ((0, 0), (0.3, 0.05)):
            with serve(saytag.release, "", "--listen=0.0.0.0:0") as server, tempfile.TemporaryDirectory() as folder:
                device = replace(server, url=server.url.replace("0.0.0.0", FAR)).device(server.run("user", "add", "a"))
                with watch(device, Path(folder), "--triage") as daemon:
                    start = time.perf_counter()
                    for number, memo in enumerate(memos(cards)[:100]):
                        shutil.copyfile(memo, photo(Path(folder), number).with_suffix(".WAV"))
                    for _ in range(100):
                        daemon.next_photo()
                    tagged = time.perf_counter() - start
                    daemon.settle("outbox", "unposted")
                print(f"{link}: 100 shots tagged in {tagged:.1f} s, sent after {time.perf_counter() - start:.1f} s")
