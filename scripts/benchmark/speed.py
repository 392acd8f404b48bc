"""Time beside the peers, and memory. Nothing else should run meanwhile."""

import os
import shutil
from pathlib import Path
from statistics import fmean, median

from .cards import REPORT, Cards, Recipe
from .peers import FASTER, SHORT, STOCK, Peers
from .product import Saytag

THREADS = 2
ROUNDS = 3


def fresh(cards: Cards, count: int) -> Path:
    return cards.fresh(f"speed-{count}", Recipe(count, 100 + count, 10))


def times(saytag: Saytag, peers: Peers, cards: Cards) -> None:
    card = fresh(cards, 30)
    ours = median(saytag.tag(card).seconds for _ in range(ROUNDS))
    print(f"\n| 30 memos | Seconds | saytag is faster by |\n|---|---|---|\n| saytag | {ours:.1f} | |")
    for peer in (STOCK, FASTER, SHORT):
        seconds = sum(transcript.seconds for transcript in peers.transcribe(peer, card, THREADS))
        print(f"| {peer} | {seconds:.1f} | {seconds / ours:.1f} |", flush=True)
    cold = fmean(saytag.tag(photo).seconds for photo in sorted(card.glob("*.JPG")))
    print(f"\nOne photo: {cold:.2f} s from a cold start, {ours / 30:.2f} s as one of the card", flush=True)


def large_card(saytag: Saytag, cards: Cards) -> None:
    alone, among = fresh(cards, 60), cards.work / "cards/3000-frames"
    shutil.copytree(alone, among, dirs_exist_ok=True)
    for number in range(61, 3001):
        shutil.copyfile(alone / "IMG_0001.JPG", among / f"IMG_{number:04}.JPG")
    rounds = [(saytag.tag(alone).seconds, saytag.tag(among).seconds) for _ in range(ROUNDS)]
    few, many = map(median, zip(*rounds, strict=True))
    print(f"\n60 memos: {few:.1f} s alone, {many:.1f} s among 3,000 frames ({many / few - 1:+.1%})", flush=True)


def memory(saytag: Saytag, cards: Cards) -> None:
    memos = [memo for name in REPORT for memo in sorted(cards.report(name).glob("*.WAV"))]
    for count in (20, 2000):
        card = cards.work / f"cards/memory-{count}"
        shutil.rmtree(card, ignore_errors=True)
        card.mkdir()
        for number in range(count):
            for suffix in (".WAV", ".JPG"):
                os.link(memos[number % len(memos)].with_suffix(suffix), card / f"IMG_{number:04}{suffix}")
        print(f"\nPeak memory on {count} memos: {saytag.tag(card).megabytes:.0f} MB", flush=True)
