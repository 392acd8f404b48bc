"""What each source of evidence adds: the adapter, the moment, a profile, the picture and a second opinion."""

import shutil
from pathlib import Path

from .accuracy import edge_answers, error, peer_errors
from .cards import Cards, read_rows, write_rows
from .cloud import chosen, lists_of, with_tags
from .peers import SMALL, Peers
from .product import Run, Saytag
from .server import serve

MAIN = ("10 dB", "0 dB")
# Every so many memos of the main cards go to the larger model, which is slow.
STEP = 2


def parts(saytag: Saytag, cards: Cards) -> None:
    stock = saytag.example("stock_whisper", "model")
    print("\n| Error | Without the adapter | First candidates | Without the moment | All |\n" + "|---" * 5 + "|")
    for name in MAIN:
        card = cards.report(name)
        answers = edge_answers(saytag, cards, card)
        firsts = with_tags(answers, [[each[0]["tag"] for each in lists_of(answer) if each] for answer in answers])
        results = [saytag.tag(card, f"--model={stock}").answers, firsts, chosen(saytag, cards, answers), answers]
        print(f"| {name} | {' | '.join(f'{error(cards, {card: each}):.3f}' for each in results)} |", flush=True)


def users(saytag: Saytag, peers: Peers, cards: Cards) -> None:
    print("\n| Error at 0 dB | Memos | The better peer | Neither | The profile | And the moment | Of the peer's |")
    for corpus in ("dresden", "tate"):
        played = cards.users(corpus, tuning=False)
        ours = {user.card: saytag.tag(user.card, learn=user.earlier).answers for user in played}
        errors = [min(peer_errors(peers, cards, list(ours)))]
        errors += [error(cards, {u.card: chosen(saytag, cards, ours[u.card]) for u in played})]
        errors += [error(cards, {u.card: chosen(saytag, cards, ours[u.card], u.earlier) for u in played})]
        errors += [error(cards, ours)]
        cells = " | ".join(f"{each:.3f}" for each in errors)
        print(f"| {corpus} | {sum(map(len, ours.values()))} | {cells} | {errors[-1] / errors[0]:.2f} |", flush=True)


def with_previews(saytag: Saytag, card: Path) -> tuple[Run, float]:
    """On a new server, which has worked out no word yet. With its peak in MB."""
    with serve(saytag.release) as server:
        run = saytag.tag(card, "--send-previews", login=(server.url, server.run("user", "add", "ann")))
        return run, server.megabytes()


def cost(run: Run) -> str:
    return f"{run.seconds / len(run.answers):.2f} s a memo, {run.megabytes:.0f} MB"


def previews(saytag: Saytag, peers: Peers, cards: Cards) -> None:
    card = cards.pictures(tuning=False)
    peer, alone, (seen, megabytes) = (
        min(peer_errors(peers, cards, [card])),
        saytag.tag(card),
        with_previews(saytag, card),
    )
    print(f"\n{len(alone.answers)} photos at 0 dB. The better peer: {peer:.3f}. The server's peak: {megabytes:.0f} MB")
    for name, run in (("Alone", alone), ("With previews", seen)):
        own = error(cards, {card: run.answers})
        print(f"{name}: {own:.3f}, {own / peer:.2f} of the peer's; {cost(run)}", flush=True)


def thinned(cards: Cards, name: str) -> Path:
    whole = cards.report(name)
    card, rows = whole.with_name(f"{whole.name}-thinned"), read_rows(whole / "truth.jsonl")[::STEP]
    write_rows(card / "truth.jsonl", rows)
    for file in (Path(row["photo"]).with_suffix(suffix) for row in rows for suffix in (".JPG", ".WAV")):
        shutil.copyfile(whole / file, card / file)
    return card


def second_opinion(saytag: Saytag, peers: Peers, cards: Cards) -> None:
    print()
    for name in MAIN:
        card = thinned(cards, name)
        [peer], run = peer_errors(peers, cards, [card], (SMALL,)), saytag.tag(card, "--second-opinion")
        own, alone = (
            error(cards, {card: each}) for each in (run.answers, edge_answers(saytag, cards, cards.report(name)))
        )
        print(
            f"{name}: {own:.3f} (alone {alone:.3f}), {own / peer:.2f} of small.en's {peer:.3f}; {cost(run)}", flush=True
        )
