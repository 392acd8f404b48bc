"""A link that delays and loses packets. What is sent to FAR comes back from there, so both ends are this machine."""

import fcntl
import os
import random
import struct
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from queue import SimpleQueue

NEAR, FAR = "192.0.2.1", "192.0.2.2"
TUNSETIFF, TUN_WITHOUT_HEADER = 0x400454CA, 0x1001


@dataclass
class Link:
    """Each way."""

    delay: float = 0
    loss: float = 0


@contextmanager
def tunnel() -> Iterator[Link]:
    device, link, dice = os.open("/dev/net/tun", os.O_RDWR), Link(), random.Random(1)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH", b"slow", TUN_WITHOUT_HEADER))
    for command in ("link set lo up", f"address add {NEAR}/30 dev slow", "link set slow up"):
        subprocess.run(["ip", *command.split()], check=True)
    flying: SimpleQueue[tuple[float, bytes]] = SimpleQueue()

    def take() -> None:
        while packet := os.read(device, 65536):
            if packet[0] >> 4 == 4 and dice.random() >= link.loss:
                # Exchanging the two addresses changes no checksum.
                flying.put((time.monotonic() + link.delay, packet[:12] + packet[16:20] + packet[12:16] + packet[20:]))

    def give() -> None:
        for due, packet in iter(flying.get, None):
            time.sleep(max(0, due - time.monotonic()))
            os.write(device, packet)

    for work in (take, give):
        threading.Thread(target=work, daemon=True).start()
    yield link
