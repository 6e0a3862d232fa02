"""Installed distributions, from folder listings: importlib.metadata takes ten times as long."""

import re
import sys
from collections.abc import Iterator
from functools import cache

from ablate.store.trials.layout import names_in

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"

_METADATA = re.compile(r"([^-]+)-([^-]+).*\.(?:dist|egg)-info")


def sites() -> list[str]:
    return [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]


def installed() -> dict[str, str]:
    """Each distribution's version, as this interpreter would import it now."""
    return {name: version for site in sites()[::-1] for name, version, _ in _distributions(site)}


@cache
def providers(site: str) -> dict[str, list[tuple[str, str, str]]]:
    """For each top-level module, the name, version and metadata folder of its distributions."""
    found: dict[str, list[tuple[str, str, str]]] = {}
    for distribution in _distributions(site):
        for module in _modules(distribution[2]) or {distribution[0].replace("-", "_")}:
            found.setdefault(module, []).append(distribution)
    return found


def _distributions(site: str) -> Iterator[tuple[str, str, str]]:
    for entry in sorted(names_in(site)):
        if match := _METADATA.fullmatch(entry):
            yield re.sub(r"[_.]+", "-", match[1]).lower(), match[2], f"{site}/{entry}"


def _modules(metadata: str) -> set[str]:
    for listing in ("top_level.txt", "RECORD"):
        try:
            with open(f"{metadata}/{listing}", "rb") as file:  # noqa: PTH123
                names = set(re.findall(rb"\n(\w+)(?=[/.\s])", b"\n" + file.read() + b"\n"))
        except OSError:
            continue
        if names:
            return {name.decode() for name in names}
    return set()
