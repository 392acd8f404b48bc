"""Inputs that nothing was tuned to. Each is asked for by its usual size, and is `times` as large."""

import random
import shutil
from dataclasses import dataclass
from functools import cached_property
from html import escape
from itertools import accumulate
from pathlib import Path

import numpy as np
import soundfile

from ..cards import Cards, Recipe, Row, read_rows, write_rows
from ..daemon import photo
from ..interpretation import texts
from ..review import tag


@dataclass
class Inputs:
    cards: Cards
    folder: Path
    times: int

    @cached_property
    def corpus(self) -> list[list[str]]:
        return [row["tags"][:8] for row in self.cards.corpus("picalert.train") if row["tags"]]

    def tag_sets(self, count: int, seed: int = 1) -> list[list[str]]:
        """Real ones. Every tenth also has a word of its own, so that the vocabulary grows with the input."""
        sets = random.Random(seed).choices(self.corpus, k=count * self.times)
        return [tags + [word(seed * 1_000_003 + at)] * (at % 10 == 0) for at, tags in enumerate(sets)]

    def memos(self, count: int) -> list[Path]:
        """The usual card is every tenth memo of the large one, so both have the same voices."""
        return sorted(self.cards.fresh("scale", Recipe(10 * count, 31, 10)).glob("*.WAV"))[:: 10 // self.times]

    def card(self, name: str, count: int, first: int) -> Path:
        for number, memo in enumerate(self.memos(count), first):
            shutil.copyfile(memo, photo(self.folder / name, number).with_suffix(".WAV"))
        return self.folder / name

    def long_memo(self, seconds: int, count: int) -> Path:
        sounds = [soundfile.read(memo, dtype="int16") for memo in self.memos(count)]
        sound, rate = np.concatenate([sound for sound, _ in sounds]), sounds[0][1]
        shot = photo(self.folder / "long", 0)
        soundfile.write(shot.with_suffix(".WAV"), sound[: seconds * self.times * rate], rate)
        return shot

    def library(self, count: int) -> Path:
        for number, tags in enumerate(self.tag_sets(count)):
            tag(photo(self.folder / "library", number), [*tags, "everywhere"])
        return self.folder / "library"

    def large_photo(self, megabytes: int) -> Path:
        """What follows the picture's end is kept like the picture itself."""
        path = photo(self.folder / "large", 900_000)
        path.write_bytes(path.read_bytes() + random.Random(1).randbytes(megabytes * self.times * 10**6))
        return path

    def rows(self, count: int) -> Path:
        return write_rows(self.folder / "corpus.jsonl", ({"tags": tags} for tags in self.tag_sets(count)))

    def names(self, file: str, count: int, line: str, header: str = "") -> Path:
        numbers = range(count * self.times)
        names = (f"{word(at % 997).title()} {word(at + len(file) * 10**6).title()}" for at in numbers)
        (self.folder / file).write_text(header + "".join(map(line.format, names)))
        return self.folder / file

    def questions(self, count: int) -> list[list[list[Row]]]:
        """Each tag among four others."""
        dice, words = random.Random(2), [tag for tags in self.corpus for tag in tags]

        def candidates(tag: str) -> list[Row]:
            return [{"tag": each, "log_prob": -3 * dice.random()} for each in {tag, *dice.sample(words, 4)}]

        return [list(map(candidates, tags[:5])) for tags in self.tag_sets(count, 2)]

    @cached_property
    def all_articles(self) -> list[Row]:
        return [row for path in texts(self.cards) for row in read_rows(path)]

    def articles(self) -> Path:
        return write_rows(self.folder / "articles.jsonl", self.all_articles[:: 10 // self.times])

    def text(self, letters: int) -> str:
        parts = (row["text"][:400] for row in random.Random(3).sample(self.all_articles, 2000))
        return next(text for text in accumulate(parts, "{} {}".format) if len(text) >= letters * self.times)

    def pictures(self, count: int) -> Path:
        source, folder = self.cards.shared / "data/photos/mirflickr", self.folder / "pictures"
        rows = read_rows(source / "photos.jsonl")[: count * self.times]
        write_rows(folder / "photos.jsonl", rows)
        for row in rows:
            shutil.copy(source / row["file"], folder)
        return folder

    def page(self, count: int, files: list[Path]) -> Path:
        def figure(at: int, row: Row) -> str:
            source = f"pictures/{files[at].name}" if files else f"absent-{at}.jpg"
            return f'<h2>{escape(row["title"])}</h2><img src="{source}" width="500"><p>{escape(row["text"][:400])}</p>'

        rows = random.Random(count).sample(self.all_articles, count * self.times)
        (self.folder / "page.html").write_text("".join(figure(at, row) for at, row in enumerate(rows)))
        return self.folder / "page.html"


def word(number: int) -> str:
    """A word that can be said, and another for each number."""
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    return "".join(syllables[number // len(syllables) ** place % len(syllables)] for place in range(5))
