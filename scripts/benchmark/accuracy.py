"""Tag error on the report's cards, and word error on real sentences."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, harmonic_mean

import soundfile

from .cards import REPORT, Cards, Row, read_rows, write_rows
from .peers import FASTER, STOCK, Peers
from .product import Saytag

# A peer gives a transcript. On each card it gets the better of these two ways to make tags of it.
SPLITS: list[Callable[[str], list[str]]] = [
    lambda text: [tag.strip() for tag in re.split(r"[,.;!?]", text) if tag.strip()],
    lambda text: re.findall(r"[\w'-]+", text),
]
FUNCTION_WORDS = (
    "a an the and or but of in on at to by for with from into onto over under up down out off near is are was were be "
    "has have his her its their he she it they this that there some one two while as"
)


def score(cards: Cards, card: Path, answers: list[Row]) -> Row:
    command = [sys.executable, str(cards.shared / "tools/score-tags"), str(card / "truth.jsonl")]
    scores: Row = json.loads(subprocess.check_output(command, input="\n".join(map(json.dumps, answers)), text=True))
    return scores


def error(cards: Cards, answers: dict[Path, list[Row]]) -> float:
    """1 − F over all photos of several cards."""
    scores = [score(cards, card, each) for card, each in answers.items()]
    return 1 - fmean([each["f"] for each in scores], [each["photos"] for each in scores])


def peer_errors(peers: Peers, cards: Cards, some: list[Path], names: tuple[str, ...] = (STOCK, FASTER)) -> list[float]:
    def of(peer: str, split: Callable[[str], list[str]]) -> float:
        def answers(card: Path) -> list[Row]:
            pairs = zip(read_rows(card / "truth.jsonl"), peers.texts(peer, card), strict=True)
            return [{"photo": row["photo"], "tags": split(text)} for row, text in pairs]

        return error(cards, {card: answers(card) for card in some})

    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda peer: min(of(peer, split) for split in SPLITS), names))


def edge_answers(saytag: Saytag, cards: Cards, card: Path) -> list[Row]:
    """Those of the last run of `tags`, if there was one."""
    if not cards.answers(card).exists():
        write_rows(cards.answers(card), saytag.tag(card).answers)
    return read_rows(cards.answers(card))


def tags(saytag: Saytag, peers: Peers, cards: Cards) -> None:
    print(f"\n| Card | Memos | Precision | Error | {STOCK} | {FASTER} | Of the better peer's |\n" + "|---" * 7 + "|")
    written: list[tuple[float, bool]] = []
    for name in REPORT:
        card = cards.report(name)
        errors, answers = peer_errors(peers, cards, [card]), saytag.tag(card).answers
        ours = score(cards, card, read_rows(write_rows(cards.answers(card), answers)))
        cells = [f"{value:.3f}" for value in (ours["precision"], 1 - ours["f"], *errors)]
        print(f"| {name} | {len(answers)} | {' | '.join(cells)} | {(1 - ours['f']) / min(errors):.2f} |", flush=True)
        for row, answer in zip(read_rows(card / "truth.jsonl"), answers, strict=True):
            written += [(s["confidence"], s["tag"].casefold() in row["tags"]) for s in answer["slots"] if s["tag"]]
    print(calibration(written), flush=True)


def calibration(written: list[tuple[float, bool]]) -> str:
    """The error is the mean gap between confidence and the share that is right, in ten equal bins."""
    gaps = [sum(p - right for p, right in written if min(int(10 * p), 9) == at) for at in range(10)]
    sure = [right for p, right in written if p >= 0.9]
    shares = f"{len(sure)} of {len(written)} tags have a confidence of 0.9, and {fmean(sure):.1%} of them are right"
    return f"\n{shares}. Calibration error {sum(map(abs, gaps)) / len(written):.3f}"


def words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9']+", text.lower())


def distance(said: list[str], heard: list[str]) -> int:
    row = list(range(len(heard) + 1))
    for word in said:
        above, row = row, [row[0] + 1]
        for at, other in enumerate(heard):
            row.append(min(above[at] + (word != other), above[at + 1] + 1, row[at] + 1))
    return row[-1]


def repeats(said: list[str], heard: list[str]) -> bool:
    """Whether some three words come twice, and more often than they were said."""
    said_triples, heard_triples = ([text[at : at + 3] for at in range(len(text) - 2)] for text in (said, heard))
    return any(heard_triples.count(triple) > max(1, said_triples.count(triple)) for triple in heard_triples)


def sentences(saytag: Saytag, peers: Peers, cards: Cards, photo: Path) -> None:
    folder, card = cards.shared / "data/sentences", cards.work / "cards/sentences"
    rows = read_rows(folder / "sentences.jsonl")
    card.mkdir(parents=True, exist_ok=True)
    for number, row in enumerate(rows):
        soundfile.write(card / f"IMG_{number:04}.WAV", *soundfile.read(folder / row["file"]))
        shutil.copyfile(photo, card / f"IMG_{number:04}.JPG")
    answers = saytag.tag(card).answers
    print(f"\n| {len(rows)} sentences | Word error | Repeats |\n|---|---|---|")
    for name, texts in (("saytag", [answer["transcript"] for answer in answers]), (FASTER, peers.texts(FASTER, card))):
        pairs = [(words(row["text"]), words(text)) for row, text in zip(rows, texts, strict=True)]
        error = sum(distance(*pair) for pair in pairs) / sum(len(said) for said, _ in pairs)
        print(f"| {name} | {error:.3f} | {sum(repeats(*pair) for pair in pairs)} |")
    found, right = list[bool](), list[bool]()
    for row, answer in zip(rows, answers, strict=True):
        tagged = [set(words(tag)) for tag in answer["tags"]]
        found += [any(thing.lower() in tag for tag in tagged) for thing in row["things"]]
        right += [tag <= set(words(row["text"])) and not tag <= set(words(FUNCTION_WORDS)) for tag in tagged]
    recall, precision = fmean(found), fmean(right)
    print(f"\nPrecision {precision:.3f}, recall {recall:.3f}, F {harmonic_mean([precision, recall]):.3f}", flush=True)
