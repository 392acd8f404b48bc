"""The cards of the benchmark, and those that tuning uses.

The two sets share no voice, no noise recording and no tag corpus, with each other or with the adapter's training.
"""

import gzip
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from . import voices

Row = dict[str, Any]

DICTIONARY = Path("/usr/share/dict/american-english")
PEOPLE = ("betsy", "art4apps")
# Not Piper's `norman`, which babbles for seconds when it is given a single word.
REPORT_SYNTHETIC, TUNING_SYNTHETIC = ("kristin", "bryce", "ked", "cori"), ("john",)
# The person speaks a third of the memos.
REPORT_VOICES = ("betsy", "betsy", *REPORT_SYNTHETIC)
# Which of the noise recordings, in the order of their names. The adapter is trained on the rest.
REPORT_NOISE, TUNING_NOISE, TRAINING_NOISE = slice(0, None, 2), slice(3, None, 4), slice(1, None, 4)
FEWEST_TAGS, MOST_TAGS = 3, 7
EARLIER_PHOTOS = 100


@dataclass(frozen=True)
class Recipe:
    count: int
    seed: int
    snr: int
    options: str = ""
    """For make-memos."""
    effects: str = ""
    """For sox."""


REVERBERANT, CLIPPED = "gain -6 reverb 70 40 80", "gain 18"
REPORT = {
    "10 dB": Recipe(180, 1, 10),
    "0 dB": Recipe(180, 2, 0),
    "30 dB": Recipe(42, 3, 30),
    "rushed": Recipe(42, 4, 10, "--pace=rushed"),
    "narrow": Recipe(42, 5, 10, "--narrow"),
    "reverberant": Recipe(42, 6, 10, effects=REVERBERANT),
    "clipped": Recipe(42, 7, 10, effects=CLIPPED),
    "unrelated": Recipe(48, 8, 10),
}
TUNING = {
    "piper-10": ("piper", Recipe(70, 11, 10)),
    "piper-0": ("piper", Recipe(70, 12, 0)),
    "piper-rushed": ("piper", Recipe(30, 13, 15, "--pace=rushed", REVERBERANT)),
    "person-10": ("person", Recipe(40, 18, 10, effects=CLIPPED)),
    "person-0": ("person", Recipe(70, 14, 0)),
    "person-narrow": ("person", Recipe(30, 15, 5, "--narrow --pace=rushed")),
    "phrases-10": ("phrases", Recipe(25, 17, 10)),
    "unrelated-20": ("unrelated", Recipe(35, 16, 20)),
}


def read_rows(path: Path) -> list[Row]:
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in text.splitlines() if line.strip()]


def write_rows(path: Path, rows: Iterable[Row]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@cache
def dictionary() -> frozenset[str]:
    """Piper says only these: nobody dictates `d80` or `blueribbonwinner`."""
    words = DICTIONARY.read_text().lower().split()
    return frozenset(word for word in words if len(word) > 2 and word.isascii() and word.isalpha())


def sayable(tag: str) -> bool:
    return dictionary().issuperset(tag.split(" "))


def unrelated(count: int, seed: int) -> list[Row]:
    dice, words = random.Random(seed), sorted(dictionary())
    return [{"tags": dice.sample(words, 4)} for _ in range(count)]


@dataclass(frozen=True)
class User:
    """Earlier photos to learn, and a card of later ones in their order."""

    earlier: Path
    card: Path


@dataclass(frozen=True)
class Cards:
    """Makes cards from the shared data, once, in a work folder."""

    shared: Path
    work: Path

    def corpus(self, name: str) -> list[Row]:
        return read_rows(self.shared / f"data/tags/{name}.jsonl.gz")

    def report(self, name: str) -> Path:
        recipe = REPORT[name]
        if name == "unrelated":
            # The person can say few of these sets.
            return self.make(name, unrelated(400 * recipe.count, 2), REPORT_VOICES, REPORT_NOISE, recipe)
        return self.fresh(name.replace(" ", ""), recipe)

    def fresh(self, name: str, recipe: Recipe) -> Path:
        """A card with the report's voices, noise and tags."""
        return self.make(name, self.corpus("mirflickr.dev"), REPORT_VOICES, REPORT_NOISE, recipe)

    def tuning(self, name: str) -> Path:
        kind, recipe = TUNING[name]
        speakers = ("art4apps",) if kind == "person" else TUNING_SYNTHETIC
        return self.make(f"tuning-{name}", self.tuning_rows(kind), speakers, TUNING_NOISE, recipe)

    def tuning_rows(self, kind: str) -> list[Row]:
        if kind == "unrelated":
            return unrelated(100, 1)
        if kind == "phrases":
            spoken = [
                [t for t in row["tags"] if sayable(t) and t.count(" ") < 3][:4] for row in self.corpus("tate.dev")
            ]
            return [{"tags": tags} for tags in spoken if " " in "".join(tags)]
        parts = [self.corpus(f"{name}.dev") for name in ("picalert", "harrison", "div400")]
        return [row for part in parts for row in (part if kind == "person" else part[:900])]

    def pictures(self, tuning: bool) -> Path:
        """Real photos at 0 dB: the odd ones for tuning, and the even ones for the report."""
        folder = self.shared / "data/photos/mirflickr"
        rows = [row for row in read_rows(folder / "photos.jsonl") if int(row["file"][2:-4]) % 2 == tuning]
        rows = [row | {"file": str(folder / row["file"])} for row in rows]
        if tuning:
            return self.make("tuning-pictures", rows, TUNING_SYNTHETIC, TUNING_NOISE, Recipe(100, 19, 0))
        return self.make("pictures", rows, REPORT_VOICES, REPORT_NOISE, Recipe(96, 9, 0))

    def users(self, corpus: str, tuning: bool) -> list[User]:
        """Six of those who have 100 earlier photos, at 0 dB. Only `tate` has six more, for tuning."""
        earlier, later, found = self.corpus(f"{corpus}.train"), self.corpus(f"{corpus}.dev"), []
        names = [user for user, count in Counter(r["user"] for r in earlier).most_common() if count >= EARLIER_PHOTOS]
        for at, user in enumerate(names[6:12] if tuning else names[:6]):
            own = random.Random(at).sample([row for row in earlier if row["user"] == user], EARLIER_PHOTOS)
            name, rows = f"{'tuning-' * tuning}{corpus}-{user}", [row for row in later if row["user"] == user]
            speaker, noise = (TUNING_SYNTHETIC[0], TUNING_NOISE) if tuning else (REPORT_SYNTHETIC[at % 4], REPORT_NOISE)
            card = self.make(name, rows, [speaker], noise, Recipe(12 if tuning else 8, 40 + at, 0), in_order=True)
            found.append(User(write_rows(card / "earlier.jsonl", ({"tags": row["tags"]} for row in own)), card))
        return found

    def answers(self, card: Path) -> Path:
        """Where the benchmark leaves saytag's latest answers, for `scripts/reproduce`."""
        return self.work / "answers" / f"{card.name}.jsonl"

    def noises(self, which: slice) -> list[Path]:
        return sorted((self.shared / "data/noise").glob("*.ogg"))[which]

    def make(
        self, name: str, rows: list[Row], speakers: Iterable[str], noise: slice, recipe: Recipe, in_order: bool = False
    ) -> Path:
        """Each speaker says an equal share. A row with `names` says those too, whatever the dictionary has."""
        card, speakers, truth = self.work / "cards" / name, list(speakers), list[Row]()
        if (card / "truth.jsonl").exists():
            return card
        card.mkdir(parents=True, exist_ok=True)
        dice = random.Random(recipe.seed)
        left = iter(rows if in_order else dice.sample(rows, len(rows)))
        for at, speaker in enumerate(speakers):
            own, person = list[Row](), self.shared / "data/speech" / speaker
            can_say = {clip.stem.replace("_", " ") for clip in person.glob("*.ogg")}.__contains__
            while len(own) < (recipe.count + at) // len(speakers) and (row := next(left, None)):
                tags = row.get("names", []) + list(filter(can_say if speaker in PEOPLE else sayable, row["tags"]))
                if len(tags) >= FEWEST_TAGS:
                    own.append(row | {"tags": dice.sample(tags, min(len(tags), MOST_TAGS))})
            words = (tag for row in own for tag in row["tags"])
            clips = person if speaker in PEOPLE else voices.clips(speaker, words, self.work / "voices" / speaker)
            with tempfile.TemporaryDirectory() as folder:
                for said in self.splice(Path(folder), own, clips, noise, recipe, 10 * recipe.seed + at):
                    source, photo = Path(folder, said["photo"]), card / f"IMG_{len(truth) + 1:04}.JPG"
                    shutil.move(source, photo)
                    memos = (str(each.with_suffix(".WAV")) for each in (source, photo))
                    subprocess.run(["sox", "-R", "-D", "-V1", *memos, *recipe.effects.split()], check=True)
                    truth.append(said | {"photo": photo.name})
        write_rows(card / "truth.jsonl", truth)
        return card

    def splice(self, folder: Path, rows: list[Row], clips: Path, noise: slice, recipe: Recipe, seed: int) -> list[Row]:
        corpus = write_rows(folder / "photos.jsonl", rows)
        for recording in self.noises(noise):
            (folder / recording.name).symlink_to(recording)
        command = [sys.executable, str(self.shared / "tools/make-memos"), *recipe.options.split()]
        command += [f"--photos={folder}" if rows and "file" in rows[0] else f"--tags={corpus}", "--in-order"]
        command += [f"--voice={clips}", f"--noise={folder}", f"--out={folder}", f"--snr={recipe.snr}"]
        subprocess.run([*command, f"--count={len(rows)}", f"--seed={seed}"], check=True, stdout=subprocess.DEVNULL)
        return read_rows(folder / "truth.jsonl")
