"""`saytag search` and the review page, on a large library and on large photos."""

import io
import json
import random
import shutil
import struct
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from xml.sax.saxutils import escape

import numpy as np
from PIL import Image

from .cards import Cards, Row, read_rows
from .daemon import photo, watch
from .product import Saytag
from .server import Device

SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:subject><rdf:Bag>{}</rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def tag(path: Path, tags: list[str]) -> None:
    path.with_suffix(".xmp").write_text(SIDECAR.format("".join(f"<rdf:li>{escape(each)}</rdf:li>" for each in tags)))


@contextmanager
def review(device: Device) -> Iterator[str]:
    command = [str(device.release / "saytag"), "review"]
    with subprocess.Popen(command, env=device.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        assert run.stdout
        yield run.stdout.readline().strip()
        run.terminate()


def first_screen(link: str) -> Row:
    script, browser = Path(__file__).with_name("first_screen.js"), shutil.which("chromium") or "chromium"
    times: Row = json.loads(subprocess.check_output(["node", str(script), browser, link]))
    return times


def milliseconds(times: list[float]) -> str:
    return f"median {1000 * median(times):.1f} ms, p95 {1000 * quantiles(times, n=20)[-1]:.1f} ms"


def fetch(url: str, content: Row | None = None) -> tuple[float, Row]:
    body, start = json.dumps(content).encode() if content else None, time.perf_counter()
    with urllib.request.urlopen(urllib.request.Request(url, body, {"content-type": "application/json"})) as response:
        answer = response.read()
    return time.perf_counter() - start, json.loads(answer)


def library(saytag: Saytag, cards: Cards) -> None:
    """A query is one or two tags of a photo, so frequent words are searched for most."""
    sets = [row["tags"] for row in read_rows(cards.shared / "data/tags/mirflickr.dev.jsonl.gz") if row["tags"]]
    folder, dice = cards.work / "tagged", random.Random(1)
    if not (folder / "199CAM/IMG_099999.xmp").exists():
        for number in range(100_000):
            tag(photo(folder, number), sets[number % len(sets)])
    queries = [dice.sample(tags, min(len(tags), 1 + at % 2)) for at, tags in enumerate(dice.sample(sets, 200))]
    with tempfile.TemporaryDirectory() as home:
        device = Device(saytag.release, Path(home))
        print(f"\n100,000 photos: learned in {device.seconds('learn', folder):.1f} s")
        command, times = [str(saytag.release / "saytag"), "search", "--json", "--"], []
        for words in queries:
            start = time.perf_counter()
            subprocess.run([*command, *words], env=device.env, capture_output=True, check=True)
            times.append(time.perf_counter() - start)
        print(f"The command, with all results: {milliseconds(times)}")
        with watch(device, Path(home, "incoming"), "--web=0") as daemon:
            assert daemon.process.stdout
            link = json.loads(daemon.process.stdout.readline())["link"]
            times = [fetch(f"{link}photos?text={urllib.parse.quote(' '.join(words))}")[0] for words in queries]
            print(f"The daemon, with a page of results: {milliseconds(times)}")
            print(f"The first screen: {first_screen(link)}")
            shots = fetch(f"{link}photos")[1]["cards"][:20]
            edits = [{"add": ["edited"]}, {"remove": ["edited"]}]
            times = [fetch(f"{link}photos/{shot['id']}/edit", edit)[0] for edit in edits for shot in shots]
            print(f"An edit: {milliseconds(times)}", flush=True)


def with_thumbnail(jpeg: bytes, picture: Image.Image) -> bytes:
    """Exif with an empty first directory, and a second one that holds a thumbnail, as a camera's does."""
    small = io.BytesIO()
    picture.resize((160, 107)).save(small, "JPEG")
    entries = struct.pack("<HHIIHHII", 0x201, 4, 1, 44, 0x202, 4, 1, small.tell())
    exif = b"Exif\0\0II*\0" + struct.pack("<IHIH", 8, 0, 14, 2) + entries + bytes(4) + small.getvalue()
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]


def thumbnails(saytag: Saytag, cards: Cards) -> None:
    """Photos are enlarged to 24 megapixels, and get a sensor's grain, so that they are as hard to decode."""
    grain = np.random.default_rng(1).normal(0, 4, (4000, 6000, 1)).astype(np.int16)
    with tempfile.TemporaryDirectory() as work:
        folders = {"With a camera's thumbnail": Path(work, "camera"), "Without": Path(work, "bare")}
        for number, source in enumerate(sorted((cards.shared / "data/photos/mirflickr").glob("*.jpg"))[:24]):
            picture, large = Image.open(source).convert("RGB"), io.BytesIO()
            pixels = (np.asarray(picture.resize((6000, 4000))) + grain).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(large, "JPEG", quality=92, subsampling=1)
            versions = (with_thumbnail(large.getvalue(), picture), large.getvalue())
            for folder, content in zip(folders.values(), versions, strict=True):
                folder.mkdir(exist_ok=True)
                (folder / f"{number}.jpg").write_bytes(content)
                tag(folder / f"{number}.jpg", ["large"])
        print(f"\n24 megapixels, {large.tell() / 1e6:.1f} MB:")
        for name, folder in folders.items():
            device = Device(saytag.release, folder.with_suffix(".home"))
            device.run("learn", folder)
            with review(device) as link:
                print(f"{name}: {first_screen(link)}; the second time: {first_screen(link)}", flush=True)
