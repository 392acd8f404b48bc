"""What the training memos say."""

import random
import re
from collections import Counter
from pathlib import Path

from faker import Faker

from benchmark.cards import DICTIONARY, EARLIER_PHOTOS, Cards, dictionary, read_rows, sayable
from benchmark.profile import LOCALES

COLOURS = ("red", "blue", "white", "green", "black", "yellow", "home", "away", "number")
WORDNET = Path("/usr/share/wordnet/index.noun")


class Texts:
    def __init__(self, cards: Cards, dice: random.Random) -> None:
        self.dice, self.faker = dice, Faker(LOCALES)
        self.faker.seed_instance(dice.random())
        # A word that the dictionary has in both cases is written in lower case.
        self.spelling = {word.lower(): word for word in sorted(DICTIONARY.read_text().split())}
        works = cards.corpus("tate.train")
        counts = Counter(row["user"] for row in works)
        corpora = [cards.corpus(f"{name}.train") for name in ("picalert", "div400", "harrison")]
        corpora += [corpora[0], [row for row in works if counts[row["user"]] < EARLIER_PHOTOS]]
        spoken = ([[t for t in row["tags"] if sayable(t) and t.count(" ") < 2] for row in rows] for rows in corpora)
        self.corpora = [[tags for tags in corpus if len(tags) > 1] for corpus in spoken]
        self.any_tag = sorted({tag for corpus in self.corpora for tags in corpus for tag in tags})
        self.any_word = sorted(dictionary())
        # Terms of cataloguers, and the compounds that WordNet's own corpus has.
        nouns = (line.split() for line in WORDNET.read_text().splitlines() if not line.startswith(" "))
        usual = [row[0].replace("_", " ") for row in nouns if int(row[5 + int(row[3])])]
        self.phrases = [[tag for tag in tags if " " in tag and sayable(tag)] for tags in (usual, self.any_tag)]
        articles = " ".join(row["text"] for row in read_rows(cards.shared / "data/text/simplewiki-01.jsonl.gz"))
        self.sentences = re.findall(r"(?<=\. )[A-Z][a-z]*(?:,? [A-Za-z]+){4,11}\.", articles)

    def tags(self) -> list[str]:
        """Mostly those of one photo. Other words and names keep the vocabulary open."""
        dice = self.dice
        source = dice.choices([dice.choice(dice.choice(self.corpora)), self.any_tag, self.any_word], [6, 2, 1])[0]
        tags = dice.sample(source, min(len(source), dice.choice([1, 2, 3, 3, 4, 4, 5, 5, 6, 7])))
        if dice.random() < 0.25:
            tags[dice.randrange(len(tags))] = dice.choice(dice.choice(self.phrases))
        tags = [" ".join(self.spelling[word] for word in tag.split()) for tag in tags]
        if dice.random() < 0.15:
            name, shirt = self.faker.first_name(), f"{dice.choice(COLOURS)} {dice.randint(1, 30)}"
            whole = f"{name} {self.faker.last_name()}"
            tags[dice.randrange(len(tags))] = dice.choice([name, self.faker.last_name(), whole, whole, shirt])
        return tags

    def sentence(self) -> str:
        found: str = self.dice.choice(self.sentences)
        return found
