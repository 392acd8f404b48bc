"""The cloud service: its speed, and what it adds to accuracy."""

import itertools
import json
import subprocess
import time
from pathlib import Path
from statistics import fmean

from .accuracy import edge_answers, score
from .cards import REPORT, TUNING, Cards, Row, read_rows, write_rows
from .product import Saytag
from .profile import million_photos
from .server import each_store, serve

# Not mirflickr, which the report's cards speak, and no `dev` part, which the tuning cards do.
CORPORA = ("picalert", "harrison", "div400", "tate", "dresden")


def corpora(cards: Cards) -> list[Path]:
    return [cards.shared / f"data/tags/{name}.train.jsonl.gz" for name in CORPORA]


def load(saytag: Saytag, cards: Cards) -> None:
    answers = [row for name in REPORT for row in edge_answers(saytag, cards, cards.report(name))]
    questions, corpus = write_rows(cards.work / "load.jsonl", answers), million_photos(cards)
    print()
    for store, server in each_store(saytag.release, "--rate=100000"):
        start = time.perf_counter()
        server.run("import", "tags", corpus)
        while server.log()[-1].get("photos", 0) < 1_000_000:
            time.sleep(0.1)
        print(f"{store}: a million photos imported and built in {time.perf_counter() - start:.1f} s")
        token = server.run("user", "add", "load")
        for rate in ("1000", "2000"):
            print(" ", saytag.example("load", server.url, token, questions, rate, "20"), end="", flush=True)
        print(f"  at most {server.megabytes():.0f} MB", flush=True)


def sync(saytag: Saytag, cards: Cards) -> None:
    rows = read_rows(cards.shared / "data/tags/mirflickr.train.jsonl.gz") + read_rows(corpora(cards)[0])
    enough = next(at for at, total in enumerate(itertools.accumulate(len(r["tags"]) for r in rows)) if total > 100_100)
    corpus = write_rows(cards.work / "events.jsonl", rows[: enough + 1])
    print()
    for store, server in each_store(saytag.release):
        token = server.run("user", "add", "ann")
        first, second = server.device(token), server.device(token)
        first.run("learn", corpus)
        events = first.run("status", "--json")[0]["unsent_events"]
        up, down, calls = first.seconds("sync"), second.seconds("sync"), len(server.log())
        again = second.seconds("sync")
        print(f"{store}: {events} events up in {up:.2f} s, down in {down:.2f} s", end="; ")
        print(f"nothing new in {again:.3f} s and {len(server.log()) - calls} call", flush=True)


def accuracy(saytag: Saytag, cards: Cards) -> None:
    """The same lists, chosen by the edge and by a server with and without corpora."""
    print("\n| Card | Edge | A new server | With corpora |\n|---|---|---|---|")
    with serve(saytag.release) as new, serve(saytag.release) as full:
        full.run("import", "tags", *corpora(cards))
        devices = [server.device(server.run("user", "add", "ann")) for server in (new, full)]
        for name in REPORT:
            card = cards.report(name)
            answers = edge_answers(saytag, cards, card)
            lists = write_lists(cards, answers)
            results = [chosen(saytag, cards, answers)]
            for device in devices:
                lines = device.run("choose", lists, "--method=maxent")
                results.append(with_tags(answers, [line["tags"] for line in lines]))
            cells = " | ".join(f"{score(cards, card, each)['f']:.3f}" for each in results)
            print(f"| {name} | {cells} |", flush=True)


def lists_of(answer: Row) -> list[list[Row]]:
    return [slot["candidates"] for slot in answer["slots"]]


def write_lists(cards: Cards, answers: list[Row]) -> Path:
    return write_rows(cards.work / "lists.jsonl", ({"lists": lists_of(answer)} for answer in answers))


def chosen(saytag: Saytag, cards: Cards, answers: list[Row], learn: Path | None = None) -> list[Row]:
    """The same lists through `choose`, which knows no other shot."""
    lines = saytag.run(["choose", write_lists(cards, answers)], learn).answers
    return with_tags(answers, [line["tags"] for line in lines])


def with_tags(answers: list[Row], tags: list[list[str | None]]) -> list[Row]:
    return [answer | {"tags": list(filter(None, each))} for answer, each in zip(answers, tags, strict=True)]


def fit(saytag: Saytag, cards: Cards) -> None:
    """F on the tuning cards, for each weight of the association."""
    tuning = [(card, edge_answers(saytag, cards, card)) for card in map(cards.tuning, TUNING)]
    grid = [{"association": weight} for weight in (0, 0.4, 0.7, 1, 1.5, 2)]
    for paths in (corpora(cards)[1:2], corpora(cards)):
        photos = [row["tags"] for path in paths for row in read_rows(path)]
        requests = [
            {"method": "rescored", "m": 10, "problems": list(map(lists_of, answers))} | weights
            for weights in grid
            for _, answers in tuning
        ]
        text = "".join(json.dumps(line) + "\n" for line in [photos, *requests])
        lines = iter(
            subprocess.check_output(saytag.release / "examples/experiment", input=text, text=True).splitlines()
        )
        for weights in grid:
            results = [(card, with_tags(answers, json.loads(next(lines))["answers"])) for card, answers in tuning]
            print(len(photos), "photos", weights, f"{fmean(score(cards, *each)['f'] for each in results):.4f}")
