"""What needs the server. Its memory is counted with the command's."""

import json
import shutil
import subprocess
import sys
import time
from functools import partial
from itertools import islice
from pathlib import Path

from ..cards import Row, write_rows
from ..daemon import watch
from ..server import Device, Server, serve
from .clients import Client, send
from .inputs import Inputs
from .meter import Meter, Reading

PHOTOS, QUESTIONS, SHOTS, USERS, OWN_SHOTS = 20_000, 300, 500, 100, 1000


def signed_in(server: Server, name: str = "ann") -> tuple[Device, Client]:
    token = server.run("user", "add", name)
    return server.device(token), Client.of(server.url, token)


def run(meter: Meter, server: Server, who: Device | Server, feature: str, size: str, *words: str | Path) -> list[str]:
    program = server.release / ("saytag-cloud" if who is server else "saytag")
    return meter.command(feature, "command", size, [program, *words], who.env, server.pid)


def metric(server: Server, name: str) -> float:
    lines = send("GET", f"{server.url}/metrics").decode().splitlines()
    return float(next(line for line in lines if line.startswith(f"saytag_{name} ")).split()[1])


def push(client: Client, sets: list[list[str]]) -> None:
    events = [{"clock": 1, "shot": {"shot": str(at), "tag": tag}} for at, tags in enumerate(sets) for tag in tags]
    head = {"device": "script"}
    for start in range(0, len(events), 5000):
        head = client.call("Profiles/Push", after=head, events=events[start : start + 5000]).head


def profiles(release: Path, inputs: Inputs, meter: Meter) -> None:
    corpus, size = inputs.rows(PHOTOS), f"{PHOTOS:,} photos"
    with serve(release) as server:
        (device, client), step = signed_in(server), partial(run, meter, server)
        step(device, "learn a corpus", size, "learn", corpus)
        step(device, "sync up", size, "sync")
        step(server.device(client.token), "sync down", size, "sync")
        step(device, "sync, with nothing new", size, "sync")
        step(device, "account export", size, "account", "export")
        with meter.step("sync down", "gRPC", size, server.pid):
            heads, more = dict[str, Row](), True
            while more:
                page = client.call("Profiles/Pull", heads=heads.values())
                heads, more = heads | {block.head.device: block.head for block in page.blocks}, page.more
        sets, other = inputs.tag_sets(PHOTOS, 2), signed_in(server, "bo")[1]
        with meter.step("sync up", "gRPC", size, server.pid):
            push(other, sets)
        step(server, "backup", f"twice {size}", "backup", inputs.folder / "backup")
        step(device, "account delete", size, "account", "delete", "ann")
    empty = server.env | {"SAYTAG_CLOUD_HOME": str(inputs.folder / "restored")}
    meter.command(
        "restore", "command", f"twice {size}", [release / "saytag-cloud", "restore", inputs.folder / "backup"], empty
    )


def choosing(release: Path, inputs: Inputs, meter: Meter) -> None:
    """The model and the questions grow together."""
    questions, size = inputs.questions(QUESTIONS), f"{QUESTIONS} questions"
    scored = write_rows(inputs.folder / "scored.jsonl", ({"lists": lists} for lists in questions))
    words = ({"lists": [[each["tag"] for each in own] for own in lists]} for lists in questions)
    plain = write_rows(inputs.folder / "plain.jsonl", words)
    requests = [{"lists": [{"candidates": own} for own in lists]} for lists in questions]
    with serve(release) as server:
        (device, client), step = signed_in(server), partial(run, meter, server)
        photos = metric(server, "model_photos")
        step(server, "import tags", f"{PHOTOS:,} photos", "import", "tags", inputs.rows(PHOTOS))
        while metric(server, "model_photos") == photos:
            time.sleep(0.1)
        step(device, "fetch the model", f"{PHOTOS:,} photos", "sync")
        with meter.step("fetch the model", "gRPC", f"{PHOTOS:,} photos", server.pid):
            list(client.call("Tags/GetModel"))
        step(device, "choose", size, "choose", scored)
        step(device, "choose, with no scores", size, "choose", plain)
        step(device, "choose, indirect", size, "choose", "--method=indirect", scored)
        step(device, "choose, maxent", size, "choose", "--method=maxent", plain)
        with meter.step("rescore", "gRPC", size, server.pid):
            assert not any(answer.error for answer in client.call("Tags/RescoreStream", requests))
        with watch(device, inputs.folder / "incoming") as daemon:
            pid, edge = daemon.process.pid, Client.of(f"unix://{device.home}/run/socket")
            meter.command("choose", "daemon", size, [release / "saytag", "choose", scored], device.env, pid)
            with meter.step("choose", "gRPC", size, pid):
                for request in requests:
                    edge.call("Edge/Choose", None, **request)


def triage(release: Path, inputs: Inputs, meter: Meter) -> None:
    preview = next(inputs.pictures(1).glob("*.jpg")).read_bytes()
    shots = [
        {"id": f"{at:032x}", "photo": f"{at}.JPG", "tags": tags, "transcript": ", ".join(tags), "preview": preview}
        for at, tags in enumerate(inputs.tag_sets(SHOTS))
    ]
    size = f"{SHOTS} shots"
    with serve(release) as server:
        device, client = signed_in(server)
        with meter.step("post for triage", "gRPC", size, server.pid):
            for start in range(0, len(shots), 50):
                client.call("Triage/Post", device="field", sightings=shots[start : start + 50])
        run(meter, server, device, "feed", size, "feed", "--json", "--since=start", f"--count={len(shots)}")
        with meter.step("feed", "gRPC", size, server.pid):
            items = client.call("Triage/Subscribe", cursor="start", previews=True)
            list(islice((item for item in items if item.HasField("match")), len(shots)))
            items.cancel()
        with meter.step("feed", "the board", size, server.pid) as reading:
            script, browser = Path(__file__).with_name("board.js"), shutil.which("chromium") or "chromium"
            command = ["node", str(script), browser, f"{server.url}/board/", client.token, str(len(shots))]
            reading.seconds = json.loads(subprocess.check_output(command))


def pictures(release: Path, inputs: Inputs, meter: Meter) -> None:
    folder, usual = inputs.pictures(4), Inputs(inputs.cards, inputs.folder, 1)

    def interpret(server: Server, client: Client, photos: Inputs, size: str) -> None:
        queries = [tags[:4] for tags in photos.tag_sets(100)]
        client.call("Pictures/Interpret", tags=["dog"])
        with meter.step("interpret", "gRPC", size, server.pid):
            for tags in queries:
                client.call("Pictures/Interpret", tags=tags)

    with serve(release) as server:
        server.run("import", "articles", usual.articles())
        interpret(server, signed_in(server)[1], inputs, "100 photos")
    with serve(release) as server:
        (device, client), step = signed_in(server), partial(run, meter, server)
        articles = inputs.articles()
        size = f"{len(inputs.all_articles) // 10:,} articles"
        step(server, "import articles", size, "import", "articles", articles)
        step(server, "import photos", "4 photos", "import", "photos", folder)
        # The server loads both models at the first need.
        device.run("annotate", "--json", next(folder.glob("*.jpg")), "--text=dog")
        device.run("interpret", "--json", "--tag", "dog")
        step(device, "annotate, text only", "a page of 50 pictures", "annotate", "--text-only", inputs.page(50, []))
        step(device, "annotate", "a page of 2 pictures", "annotate", inputs.page(2, sorted(folder.glob("*.jpg"))))
        passages = [{"text": inputs.text(20_000), "place": "PLACE_PARAGRAPH"}]
        with meter.step("annotate, text only", "gRPC", "20 kB", server.pid):
            assert client.call("Pictures/Annotate", passages=passages).keywords
        step(device, "interpret", size, "interpret", "--tag", "dog", "beach", "water", "ball")
        interpret(server, client, usual, size)


def users(release: Path, inputs: Inputs, meter: Meter) -> None:
    """The figures behind docs/sizing.md."""
    size, home = f"{USERS} users of {OWN_SHOTS:,} shots", inputs.folder / "home"
    with serve(release, home=home) as server:
        channel, alone = Client.of(server.url).channel, Inputs(inputs.cards, inputs.folder, 1)
        tokens = [server.run("user", "add", f"user{number}") for number in range(USERS * inputs.times)]
        with meter.step("sync up", "gRPC", size, server.pid):
            for seed, token in enumerate(tokens, 1):
                push(Client(channel, token), alone.tag_sets(OWN_SHOTS, seed))
    start = time.perf_counter()
    with serve(release, home=home) as server:
        meter.readings.append(Reading("serve: start", "command", size, time.perf_counter() - start, server.megabytes()))
        with meter.step("rebuild the global model", "gRPC", size, server.pid) as reading:
            first = reading.seconds = metric(server, "model_build_seconds")
            push(signed_in(server)[1], [["rose"]])
            while reading.seconds == first:
                time.sleep(0.1)
                reading.seconds = metric(server, "model_build_seconds")
    stored = sum(file.stat().st_blocks for file in home.rglob("*")) * 512 / 1e6
    print(f"{len(tokens)} users: {stored:.0f} MB on the disk", file=sys.stderr)
