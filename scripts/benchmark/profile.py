"""What a profile brings and costs: rosters, learning a library, and a model of a million photos."""

import csv
import random
import subprocess
import time
import unicodedata
from pathlib import Path
from statistics import fmean, median

from faker import Faker

from .accuracy import score, words
from .cards import (
    REPORT_NOISE,
    REPORT_SYNTHETIC,
    TUNING_NOISE,
    TUNING_SYNTHETIC,
    Cards,
    Recipe,
    read_rows,
    sayable,
    write_rows,
)
from .peers import Peers
from .product import Saytag
from .speed import ROUNDS, fresh

LOCALES = ["en_US", "en_IE", "de_DE", "es_ES", "it_IT", "nl_NL", "pl_PL", "sv_SE"]


def roster(path: Path, count: int, seed: int) -> list[str]:
    """Writes a roster of made-up names from eight countries, and returns them."""
    faker = Faker(LOCALES)
    faker.seed_instance(seed)
    people: dict[str, tuple[str, str]] = {}
    while len(people) < count:
        country = faker[LOCALES[len(people) % len(LOCALES)]]
        first, last = country.first_name(), country.last_name()
        if (first + last).isalpha():
            people[f"{first} {last}"] = first, last
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("first name", "last name"), *people.values()])
    return list(people)


def names_card(cards: Cards, tuning: bool) -> tuple[Path, list[str]]:
    """100 memos at 10 dB, each of two tags and one name from a roster of 200."""
    name, speakers, seed = ("tuning-names", TUNING_SYNTHETIC, 21) if tuning else ("names", REPORT_SYNTHETIC[:3], 22)
    names = roster(cards.work / "cards" / name / "roster.csv", 200, seed)
    source = cards.tuning("piper-10") if tuning else cards.report("10 dB")
    tags = [list(filter(sayable, row["tags"]))[:2] for row in read_rows(source / "truth.jsonl")]
    rows = [{"names": [name], "tags": tags[at % len(tags)]} for at, name in enumerate(names)]
    return cards.make(name, rows, speakers, TUNING_NOISE if tuning else REPORT_NOISE, Recipe(100, seed, 10)), names


def plain(text: str) -> str:
    return f" {' '.join(words(unicodedata.normalize('NFKD', text).encode('ascii', 'ignore').decode()))} "


def rosters(saytag: Saytag, peers: Peers, cards: Cards) -> None:
    card, names = names_card(cards, tuning=False)
    said = [set(row["tags"]) & set(names) for row in read_rows(card / "truth.jsonl")]
    ours = [set(answer["tags"]) & set(names) for answer in saytag.tag(card, learn=card / "roster.csv").answers]
    # Only the first 50 or so hot words fit into Whisper's prompt, so their order must not favour the card.
    texts = peers.with_hot_words(card, random.Random(1).sample(names, len(names)))
    theirs = [{name for name in names if plain(name) in plain(text)} for text in texts]
    print("\n| A roster of 200 | Memos with a name missed or wrong | With a wrong name |\n|---|---|---|")
    for who, found in (("saytag", ours), ("faster-whisper with hot words", theirs)):
        pairs = list(zip(said, found, strict=True))
        print(
            f"| {who} | {fmean(a != b for a, b in pairs):.2f} | {fmean(bool(b - a) for a, b in pairs):.2f} |",
            flush=True,
        )


def large_roster(saytag: Saytag, cards: Cards) -> None:
    path = cards.work / "roster-5000.csv"
    roster(path, 5000, 23)
    card = cards.report("10 dB")
    without, with_it = (score(cards, card, saytag.tag(card, learn=learn).answers)["f"] for learn in (None, path))
    print(f"\nA roster of 5,000 names that nobody says: F {with_it:.3f}, against {without:.3f} without", flush=True)
    rounds = [[saytag.tag(fresh(cards, 30), learn=learn).seconds for learn in (None, path)] for _ in range(ROUNDS)]
    without, with_it = map(median, zip(*rounds, strict=True))
    print(f"30 memos take {with_it:.1f} s, against {without:.1f} s ({with_it / without - 1:+.1%})", flush=True)


def learning(saytag: Saytag, cards: Cards) -> None:
    library, rows = cards.work / "library", read_rows(cards.shared / "data/tags/mirflickr.train.jsonl.gz")
    if not library.exists():
        seeds = cards.work / "library-seeds"
        seeds.mkdir(exist_ok=True)
        commands = []
        for number, picture in enumerate(sorted((cards.shared / "data/photos/mirflickr").glob("*.jpg"))[:100]):
            keywords = [f"-{field}={tag}" for tag in rows[number]["tags"] for field in ("xmp:subject", "iptc:keywords")]
            commands += ["-q", "-model=Bench", "-datetimeoriginal=2026:01:01 10:00:00", *keywords]
            commands += ["-o", f"{seeds}/{number}.jpg", str(picture), "-execute"]
        subprocess.run(["exiftool", "-@", "-"], input="\n".join(commands[:-1]), text=True, check=True)
        for number in range(10_000):
            (library / f"{number // 500}").mkdir(parents=True, exist_ok=True)
            (library / f"{number // 500}/IMG_{number:05}.JPG").write_bytes((seeds / f"{number % 100}.jpg").read_bytes())
    ours = saytag.run(["learn", library])
    start = time.perf_counter()
    fields = ["-xmp:subject", "-xmp:hierarchicalsubject", "-iptc:keywords"]
    subprocess.run(["exiftool", "-q", "-fast2", "-r", "-j", *fields, library], stdout=subprocess.DEVNULL, check=True)
    seconds = time.perf_counter() - start
    print(f"\n10,000 photos: learn {ours.seconds:.2f} s, ExifTool {seconds:.1f} s ({seconds / ours.seconds:.0f} times)")


def million_photos(cards: Cards) -> Path:
    """Each is a real photo's tags and one tag of another."""
    rows = [row["tags"] for path in sorted((cards.shared / "data/tags").glob("*.train.*")) for row in read_rows(path)]
    dice = random.Random(1)
    mixed = ({"id": number, "tags": dice.choice(rows) + dice.choice(rows)[:1]} for number in range(1_000_000))
    return write_rows(cards.work / "million.jsonl", mixed)


def million(saytag: Saytag, cards: Cards) -> None:
    corpus = million_photos(cards)
    question = write_rows(cards.work / "question.jsonl", [{"lists": [["pain", "Jane"], ["prose", "rose"]]}])
    built, used = saytag.run(["learn", corpus]), saytag.run(["choose", question], learn=corpus)
    print(f"\nA million photos: learned in {built.seconds:.1f} s and {built.megabytes:.0f} MB", end="; ")
    print(f"loaded and asked in {used.seconds:.1f} s and {used.megabytes:.0f} MB", flush=True)
