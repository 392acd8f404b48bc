"""N-best lists with known truth: saytag's own, and sound-alikes made as the paper makes them."""

import random
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from jellyfish import levenshtein_distance, metaphone

from benchmark.accuracy import edge_answers
from benchmark.cards import Cards, Row, read_rows
from benchmark.product import Saytag

FEWEST_TAGS, MOST_TAGS = 3, 7
# Of the lists that hold the true word, this share has it first: 50% of all, when 80% hold it.
FIRST = 0.625


@dataclass(frozen=True)
class Problem:
    said: list[str]
    lists: list[list[Row]]

    def cut(self, n: int) -> "Problem":
        return Problem(self.said, [candidates[:n] for candidates in self.lists])


def real(saytag: Saytag, cards: Cards, name: str) -> list[Problem]:
    card = cards.report(name)
    answers = edge_answers(saytag, cards, card)
    truth = read_rows(card / "truth.jsonl")
    return [
        Problem(row["tags"], [slot["candidates"] for slot in answer["slots"]])
        for row, answer in zip(truth, answers, strict=True)
    ]


def tag_sets(*paths: Path) -> list[list[str]]:
    return [row["tags"] for path in paths for row in read_rows(path)]


class SoundAlikes:
    """The words of a vocabulary whose Metaphone codes are nearest to a word's."""

    def __init__(self, photos: list[list[str]]) -> None:
        counts = Counter(tag for tags in photos for tag in tags)
        self.words = sorted((metaphone(tag), tag) for tag, count in counts.items() if count > 1 and tag.isascii())
        self.near: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for code, word in self.words:
            for key in self.keys(code):
                self.near[key].append((code, word))
        self.found: dict[str, list[str]] = {}

    @staticmethod
    def keys(code: str) -> set[str]:
        """Two codes that are one edit apart share a key."""
        return {code, *(code[:at] + code[at + 1 :] for at in range(len(code)))}

    def of(self, word: str) -> list[str]:
        if word not in self.found:
            code = metaphone(word)
            at = bisect_left(self.words, (code, word))
            pool = {*self.words[max(at - 8, 0) : at + 9], *(each for key in self.keys(code) for each in self.near[key])}
            ranked = sorted(
                (levenshtein_distance(code, c), levenshtein_distance(word, w), w) for c, w in pool if w != word
            )
            self.found[word] = [other for *_, other in ranked[:8]]
        return self.found[word]

    def problems(
        self, photos: list[list[str]], count: int, present: float = 0.8, k: int | None = None
    ) -> list[Problem]:
        """Lists of five, for up to `count` photos."""
        dice = random.Random(1)
        usable = [tags for tags in photos if len(tags) >= (k or FEWEST_TAGS)]
        problems = []
        for tags in dice.sample(usable, min(count, len(usable))):
            said = dice.sample(tags, k or min(len(tags), MOST_TAGS))
            lists = []
            for word in said:
                candidates = dice.sample(self.of(word), 5)
                holds, first, lower = dice.random() < present, dice.random() < FIRST, dice.randrange(1, 5)
                if holds:
                    candidates[0 if first else lower] = word
                lists.append([{"tag": tag, "log_prob": 0} for tag in candidates])
            problems.append(Problem(said, lists))
        return problems
