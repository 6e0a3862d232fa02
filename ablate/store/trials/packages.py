"""Installed distributions, from folder listings: importlib.metadata takes ten times as long."""

import os
import re
import sys
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import NamedTuple

from ablate.store.trials.digests import MISSING, joined
from ablate.store.trials.layout import names_in

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
SITES = ("site-packages", "dist-packages")

_METADATA = re.compile(r"([^-]+)-([^-]+).*\.(?:dist|egg)-info")
_NOT_CONTENT = ("../", ".pyc", "-info/")  # these differ from one installation to the next


class Distribution(NamedTuple):
    name: str
    version: str
    metadata: str  # its folder


def sites() -> list[str]:
    return [entry for entry in sys.path if entry.endswith(SITES)]


def installed() -> dict[str, Distribution]:
    """As this interpreter would import them now."""
    return {found.name: found for site in sites()[::-1] for found in _distributions(site)}


@cache
def providers(site: str) -> dict[str, list[Distribution]]:
    """The distributions of each top-level module."""
    found: dict[str, list[Distribution]] = {}
    for distribution in _distributions(site):
        for module in _modules(distribution.metadata) or {distribution.name.replace("-", "_")}:
            found.setdefault(module, []).append(distribution)
    return found


def build_of(metadata: str) -> str:
    """A digest of a distribution's files, which tells a reinstall or a patch made by hand.

    The installer's record has their hashes. Only those that it can't vouch for are read.
    """
    site, hashes = os.path.dirname(metadata), []
    try:
        with open(f"{metadata}/RECORD", encoding="utf-8", errors="replace") as record:
            recorded_at, lines = os.fstat(record.fileno()).st_mtime_ns, record.read().splitlines()
    except OSError:
        return "unrecorded" if os.path.exists(metadata) else MISSING
    for line in lines:
        name, _, digest = line.rpartition(",")[0].rpartition(",")
        if not name or any(part in name for part in _NOT_CONTENT):
            continue
        with suppress(OSError):
            path = f"{site}/{name}"
            if not digest or (name.endswith(".py") and os.stat(path).st_mtime_ns > recorded_at):
                with open(path, "rb") as file:
                    encoded = urlsafe_b64encode(sha256(file.read()).digest())
                digest = f"sha256={encoded.decode().rstrip('=')}"
        hashes.append(f"{name} {digest}")
    return joined(sorted(hashes))


def _distributions(site: str) -> Iterator[Distribution]:
    for entry in sorted(names_in(site)):
        if match := _METADATA.fullmatch(entry):
            yield Distribution(re.sub(r"[_.]+", "-", match[1]).lower(), match[2], f"{site}/{entry}")


def _modules(metadata: str) -> set[str]:
    for listing in ("top_level.txt", "RECORD"):
        try:
            with open(f"{metadata}/{listing}", "rb") as file:
                names = set(re.findall(rb"\n(\w+)(?=[/.\s])", b"\n" + file.read() + b"\n"))
        except OSError:
            continue
        if names:
            return {name.decode() for name in names}
    return set()
