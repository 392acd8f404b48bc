"""What a desk gets of the shots, and how soon."""

import random
from pathlib import Path

from .cards import Cards, Recipe, Row, read_rows
from .product import Saytag
from .server import Device, postgresql, serve

WORDS = 60


def post(device: Device, card: Path, words: list[str]) -> None:
    """Tags the card, on a device that knows that the words are subscribed to."""
    device.run("feed", *words, "--save=words", "--json")
    for sidecar in card.glob("*.xmp"):
        sidecar.unlink()
    device.run("tag", "--triage", "--json", card)


def spoken(card: Path) -> tuple[dict[str, list[str]], list[str]]:
    """Each photo's words, and a sample of them in which frequent ones are likelier."""
    truth = {row["photo"]: row["tags"] for row in read_rows(card / "truth.jsonl")}
    said = [tag for tags in truth.values() for tag in tags]
    return truth, list(dict.fromkeys(random.Random(1).sample(said, len(said))))[:WORDS]


def delivery(saytag: Saytag, cards: Cards) -> None:
    card = cards.fresh("triage", Recipe(200, 31, 0))
    truth, words = spoken(card)
    with serve(saytag.release) as server:
        token = server.run("user", "add", "ann")
        device = server.device(token)
        post(device, card, words)
        # A shot that matches every rule marks the end of the feed.
        last = device.home / "end.JPG"
        last.write_bytes(next(card.glob("*.JPG")).read_bytes()[:100])
        last.with_suffix(".WAV").write_text("unread")
        device.run("tag", "--triage", last, may_fail=True)
        got = {word: device.follow_until(last.name, word, "--since=start") for word in words}
    wanted = [(word, photo) for word in words for photo, tags in truth.items() if word in tags]
    others = [(word, photo) for word in words for photo, tags in truth.items() if word not in tags]
    print(f"\n{len(words)} subscribed words on {len(truth)} memos at 0 dB, said {len(wanted)} times:")
    for name, flags in (("delivered", True), ("without a flag", False)):
        came = {(word, line["photo"]) for word, lines in got.items() for line in lines if flags or not line["flags"]}
        shares = [sum(pair in came for pair in pairs) / len(pairs) for pairs in (wanted, others)]
        print(f"  {name}: {shares[0]:.1%} of their photos, {shares[1]:.2%} of the others", flush=True)


def fit(saytag: Saytag, cards: Cards) -> None:
    """Both shares on the tuning cards, for each threshold."""
    rows: list[Row] = []
    for card in map(cards.tuning, ("piper-0", "person-0")):
        truth, words = spoken(card)
        with serve(saytag.release) as server:
            device = server.device(server.run("user", "add", "ann"))
            post(device, card, words)
            for line in device.run("feed", "--since=start", f"--count={len(truth)}", "--json"):
                for word in words:
                    forms = (word, word + "s", word.removesuffix("s"))
                    scores = [each["log_prob"] for each in line["candidates"] if each["tag"].lower() in forms]
                    score = 0 if line["flags"] or word in line["transcript"].lower() else max(scores, default=-99)
                    rows.append({"card": card.name, "word": word, "said": word in truth[line["photo"]], "score": score})
    for threshold in (half / 2 for half in range(-8, -25, -1)):
        groups = ([row["score"] >= threshold for row in rows if row["said"] == said] for said in (True, False))
        print(threshold, *(f"{sum(group) / len(group):.3f}" for group in groups))


def subscribers(saytag: Saytag) -> None:
    print()
    with serve(saytag.release) as server:
        print("sled:", saytag.example("subscribers", server.url, server.url, server.run("user", "add", "ann")), end="")
    with postgresql() as database, serve(saytag.release, database) as one, serve(saytag.release, database) as two:
        print("Two replicas:", saytag.example("subscribers", one.url, two.url, one.run("user", "add", "ann")), end="")
