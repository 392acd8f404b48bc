"""Measures saytag beside its peers, and prints Markdown."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import (
    accuracy,
    annotation,
    cloud,
    daemon,
    evidence,
    fixtures,
    interpretation,
    profile,
    review,
    scale,
    speed,
    triage,
)
from .cards import TUNING, Cards, write_rows
from .peers import Peers
from .product import Saytag

PROJECT = Path(__file__).resolve().parents[2]
MEASURES = ["tags", "sentences", "speed", "frames", "search", "memory", "roster", "crowd", "learn", "million"]
MEASURES += ["parts", "users", "previews", "second-opinion"]
MEASURES += ["cloud", "load", "sync", "triage", "subscribers", "latency", "idle", "marathon", "slow-link"]
MEASURES += ["annotate", "interpret", "articles", "library", "thumbnails", "scale"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder; make-memos and score-tags are in ../tools from it")
    parser.add_argument(
        "parts", nargs="*", help=f"any of {', '.join(MEASURES)} (default: all), scale-SCENE, fit, fit-PART or fixtures"
    )
    arguments = parser.parse_args()

    saytag = Saytag(PROJECT / "target/release")
    cards = Cards(arguments.data.resolve().parent, PROJECT / "target/bench")
    peers = Peers(saytag.release / "examples/stock_whisper", cards.work)

    def fit() -> None:
        for name, size in (("piper-0", 5000), ("person-0", 25)):
            profile.roster(cards.tuning(name) / "roster.csv", size, 24)
        answers = saytag.tag(*map(cards.tuning, TUNING), profile.names_card(cards, tuning=True)[0]).answers
        answers += evidence.with_previews(saytag, cards.pictures(tuning=True))[0].answers
        answers += saytag.tag(*(user.card for user in cards.users("tate", tuning=True))).answers
        print(saytag.example("fit", write_rows(cards.work / "tuning.jsonl", answers)))

    parts: dict[str, Callable[[], None]] = {
        "tags": lambda: accuracy.tags(saytag, peers, cards),
        "sentences": lambda: accuracy.sentences(saytag, peers, cards, PROJECT / "example/IMG_0001.JPG"),
        "parts": lambda: evidence.parts(saytag, cards),
        "users": lambda: evidence.users(saytag, peers, cards),
        "previews": lambda: evidence.previews(saytag, peers, cards),
        "second-opinion": lambda: evidence.second_opinion(saytag, peers, cards),
        "speed": lambda: speed.times(saytag, peers, cards),
        "frames": lambda: speed.large_card(saytag, cards),
        "search": lambda: print("\n" + saytag.example("search_speed"), end=""),
        "memory": lambda: speed.memory(saytag, cards),
        "roster": lambda: profile.rosters(saytag, peers, cards),
        "crowd": lambda: profile.large_roster(saytag, cards),
        "learn": lambda: profile.learning(saytag, cards),
        "million": lambda: profile.million(saytag, cards),
        "cloud": lambda: cloud.accuracy(saytag, cards),
        "load": lambda: cloud.load(saytag, cards),
        "sync": lambda: cloud.sync(saytag, cards),
        "triage": lambda: triage.delivery(saytag, cards),
        "subscribers": lambda: triage.subscribers(saytag),
        "latency": lambda: daemon.latency(saytag, cards),
        "idle": lambda: daemon.idle(saytag, cards),
        "marathon": lambda: daemon.marathon(saytag, cards),
        "slow-link": lambda: daemon.slow_link(saytag, cards),
        "annotate": lambda: annotation.keywords(saytag, cards),
        "interpret": lambda: interpretation.sentences(saytag, cards),
        "articles": lambda: interpretation.speed(saytag, cards),
        "library": lambda: review.library(saytag, cards),
        "thumbnails": lambda: review.thumbnails(saytag, cards),
        "scale": lambda: scale.measure(saytag, cards),
        **{f"scale-{scene}": partial(scale.measure, saytag, cards, scene) for scene in scale.SCENES},
        "fit": fit,
        "fit-annotate": lambda: annotation.fit(saytag, cards),
        "fit-triage": lambda: triage.fit(saytag, cards),
        "fit-cloud": lambda: cloud.fit(saytag, cards),
        "fixtures": lambda: fixtures.make(PROJECT),
    }
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    for part in arguments.parts or MEASURES:
        parts[part]()


main()
