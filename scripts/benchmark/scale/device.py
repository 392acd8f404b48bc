"""What a device does alone: as a command, through its daemon, by gRPC and on its pages."""

import ftplib
import json
import shutil
import ssl
from collections.abc import Callable
from pathlib import Path

from ..daemon import Daemon, watch
from ..review import fetch, first_screen
from ..server import Device
from .clients import Client, send
from .inputs import Inputs
from .meter import Meter

MEMOS, PHOTOS, EDITED, NAMES = 10, 3000, 50, 2000


def said(daemon: Daemon, start: str) -> str:
    return next(line for line in daemon.notes if line.startswith(start)).removeprefix(start).strip()


def tagging(release: Path, inputs: Inputs, meter: Meter) -> None:
    device, size, count = Device(release, inputs.folder / "home"), f"{MEMOS} memos", MEMOS * inputs.times
    tag: list[str | Path] = [release / "saytag", "tag", "--json"]
    card = inputs.card("command", MEMOS, 1000)
    assert len(meter.command("tag", "command", size, [*tag, card], device.env)) == count
    meter.command("tag again", "command", size, [*tag, card], device.env)
    meter.command("tag a long memo", "command", "25 seconds", [*tag, inputs.long_memo(25, MEMOS)], device.env)

    folder = inputs.folder / "incoming"
    with watch(device, folder, "--ftp=127.0.0.1:0", "--phone=127.0.0.1:0") as daemon:
        pid, camera = daemon.process.pid, ftplib.FTP()
        address, _, password = said(daemon, "FTP:").split(", ")
        camera.connect("127.0.0.1", int(address.rsplit(":")[-1]))
        camera.login("saytag", password.split()[1])
        tls = ssl.create_default_context(cafile=device.home / "certificate.pem")
        arrivals: dict[str, Callable[[Path], object]] = {
            "a watched folder": lambda file: shutil.copyfile(file, folder / file.name),
            "FTP": lambda file: camera.storbinary(f"STOR {file.name}", file.open("rb")),
            "the phone page": lambda file: send(
                "PUT", f"{said(daemon, 'Phone:')}files/PHONE_{file.name}", file.read_bytes(), tls
            ),
        }
        for at, (way, deliver) in enumerate(arrivals.items(), 2):
            files = sorted(inputs.card(way, MEMOS, at * 1000).glob("*/*"))
            with meter.step("tag", way, size, pid):
                for file in files:
                    deliver(file)
                for _ in range(count):
                    daemon.next_photo()
        daemon.ignore_output()
        meter.command("tag", "daemon", size, [*tag, inputs.card("daemon", MEMOS, 5000)], device.env, pid)
        card, edge = inputs.card("grpc", MEMOS, 6000), Client.of(f"unix://{device.home}/run/socket")
        with meter.step("tag", "gRPC", size, pid):
            assert len(list(edge.call("Edge/Tag", paths=[str(card)]))) == count


def library(release: Path, inputs: Inputs, meter: Meter) -> None:
    folder, large, size = inputs.library(PHOTOS), inputs.large_photo(20), f"{PHOTOS:,} photos"
    edited, count = sorted(folder.glob("*/*.JPG"))[: EDITED * inputs.times], PHOTOS * inputs.times
    roster = inputs.names("roster.csv", NAMES, "{}\n", "name\n")
    contacts = inputs.names("contacts.vcf", NAMES, "BEGIN:VCARD\nVERSION:3.0\nFN:{}\nEND:VCARD\n")
    keywords = inputs.names("list-of-keywords.txt", NAMES, "\t{}\n", "Places\n")

    def commands(device: Device, through: str, *pids: int) -> None:
        def run(feature: str, size: str, *arguments: str | Path) -> list[str]:
            return meter.command(feature, through, size, [release / "saytag", *arguments], device.env, *pids)

        run("learn photos", size, "learn", folder)
        assert len(run("search", size, "search", "--json", "everywhere")) == count
        run("tag frames with no memo", size, "tag", folder)
        run("correct", f"{EDITED} of {size}", "correct", *edited, "--add", through)
        run("embed", "20 MB", "correct", large, "--embed", "--add", through)
        for name, file in (("a roster", roster), ("vCards", contacts), ("a keyword list", keywords)):
            run(f"learn {name}", f"{NAMES:,} entries", "learn", file)
        run("tag, with all that learned", size, "tag", inputs.card(through, MEMOS, 800_000) / "900CAM/IMG_800000.JPG")
        run("profile", size, "profile")
        run("profile export", size, "profile", "export", device.home / "export.jsonl")
        run("profile forget", size, "profile", "forget", "--all")
        run("profile import", size, "profile", "import", device.home / "export.jsonl")
        run("doctor", size, "doctor")

    commands(Device(release, inputs.folder / "alone"), "command")
    with watch(Device(release, inputs.folder / "served"), inputs.folder / "incoming") as daemon:
        daemon.ignore_output()
        commands(daemon.device, "daemon", daemon.process.pid)

    with watch(Device(release, inputs.folder / "called"), inputs.folder / "incoming", "--web=0") as daemon:
        assert daemon.process.stdout
        pid, link = daemon.process.pid, json.loads(daemon.process.stdout.readline())["link"]
        daemon.ignore_output()
        edge = Client.of(f"unix://{daemon.device.home}/run/socket")
        with meter.step("learn photos", "gRPC", size, pid):
            edge.call("Edge/Learn", paths=[str(folder)])
        with meter.step("search", "gRPC", size, pid):
            found, token = 0, ""
            while not found or token:
                page = edge.call("Edge/Search", words=["everywhere"], page_size=1000, page_token=token)
                found, token = found + len(page.shots), page.next_page_token
            assert found == count
        with meter.step("correct", "gRPC", f"{EDITED} of {size}", pid):
            list(edge.call("Edge/Correct", photos=list(map(str, edited)), add=["called"]))
        with meter.step("profile", "gRPC", size, pid):
            list(edge.call("Edge/ListTags"))
        with meter.step("review: the first screen", "page", size, pid) as reading:
            reading.seconds = first_screen(link)["pictures"]
        with meter.step("search, as CSV", "page", size, pid):
            assert send("GET", f"{link}photos.csv?text=everywhere").count(b"\n") == count + 1
        shots = fetch(f"{link}photos")[1]["cards"][:20]
        with meter.step("correct", "page", f"20 edits in {size}", pid):
            for shot in shots:
                fetch(f"{link}photos/{shot['id']}/edit", {"add": ["edited"]})
        with meter.step("learn a roster", "page", f"{NAMES:,} entries", pid):
            send("POST", f"{link}lists?name=roster.csv", roster.read_bytes())
