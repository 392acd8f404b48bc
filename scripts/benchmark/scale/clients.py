"""Calls the two programs by gRPC and by HTTP, as another program or a page does."""

import ssl
import sys
import urllib.request
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import grpc

from ..cards import Row

FILES = {"Edge": "edge", "Tags": "tags", "Profiles": "profiles", "Triage": "triage", "Pictures": "pictures"}


@cache
def modules(service: str) -> Any:
    sys.path.append(str(Path(__file__).resolve().parents[3] / "proto"))
    return grpc.protos_and_services(f"saytag/v1/{FILES[service]}.proto")


@dataclass(frozen=True)
class Client:
    channel: Any
    token: str = ""

    @staticmethod
    def of(target: str, token: str = "") -> "Client":
        for service in FILES:
            modules(service)
        options = [("grpc.default_authority", "localhost"), ("grpc.enable_http_proxy", 0)]
        return Client(grpc.insecure_channel(target.removeprefix("http://"), options), token)

    def call(self, name: str, stream: Iterable[Row] | None = None, **fields: Any) -> Any:
        service, method = name.split("/")
        messages, stubs = modules(service)
        described = messages.DESCRIPTOR.services_by_name[service].methods_by_name[method].input_type
        kind = getattr(messages, described.name, None) or getattr(modules("Tags")[0], described.name)
        request = kind(**fields) if stream is None else (kind(**row) for row in stream)
        stub = getattr(stubs, f"{service}Stub")(self.channel)
        return getattr(stub, method)(request, metadata=[("authorization", f"Bearer {self.token}")])


def send(method: str, url: str, body: bytes | None = None, tls: ssl.SSLContext | None = None) -> bytes:
    with urllib.request.urlopen(urllib.request.Request(url, body, method=method), context=tls) as response:
        return bytes(response.read())
