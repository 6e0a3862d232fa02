"""Every path in the store, and the one way that files get there: written, then renamed."""

import hashlib
import json
import os
import re
import time
from contextlib import suppress
from typing import Any

FOLDER = ".ablate"
FORMAT = 1
BARE = ""  # in a stored attempt, the name of a value that was returned on its own

Document = dict[str, Any]


def attempt_name(label: str, seed: int, trial: str) -> str:
    """A name for an attempt that starts now: `without_dropout-3.<trial id>.<stamp>`."""
    slug = re.sub(r"[^A-Za-z0-9_+=-]+", "_", label)[:40]
    return f"{slug}-{seed}.{trial}.{stamp()}"


def stamp() -> str:
    """Unique, and sorted by time."""
    return f"{time.time_ns() // 1000:014x}{os.urandom(2).hex()}"


def stamp_of(name: str) -> str:
    return name.rsplit(".", 1)[-1]


def started_at(name: str) -> float:
    return int(stamp_of(name)[:14], 16) / 1e6


def read_json(path: str) -> Any:
    """The file's value, or None if it is missing or cut short."""
    try:
        with open(path, "rb", buffering=0) as file:
            return json.loads(file.read().decode())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def write_atomically(path: str, content: str | bytes) -> None:
    partial = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        descriptor = create(partial)
        try:
            rest = content.encode() if isinstance(content, str) else content
            while rest:
                rest = rest[os.write(descriptor, rest) :]
        finally:
            os.close(descriptor)
        os.replace(partial, path)
    except OSError:
        with suppress(OSError):
            os.unlink(partial)
        raise


def create(path: str) -> int:
    """Open a file for appending, making its folder if need be."""
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND
    try:
        return os.open(path, flags, 0o666)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return os.open(path, flags, 0o666)


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


class Layout:
    def __init__(self, root: str) -> None:
        self.root = root
        self.format_file = f"{root}/format.json"
        self.claims = f"{root}/running"
        self.batches = f"{root}/slurm"
        self.digests = f"{root}/digests"

    def prepare(self) -> None:
        if read_json(self.format_file) is None:
            write_atomically(f"{self.root}/.gitignore", "*\n")
            write_atomically(self.format_file, json.dumps({"format": FORMAT}))

    def shelf(self, trial: str) -> str:
        """The folder of all trials whose ids start alike, which keeps listings short."""
        return f"{self.root}/trials/{trial[:2]}"

    def attempt(self, name: str) -> str:
        """The attempt's own folder. Its record and its log add `.json` and `.log`."""
        return f"{self.shelf(name.split('.')[1])}/{name}"

    def attempts(self, shelf: str, suffix: str) -> dict[str, list[str]]:
        """The names of the attempts that have such a file, by trial, newest first."""
        found: dict[str, list[str]] = {}
        for file in names_in(shelf):
            parts = file.split(".")
            if len(parts) == 4 and parts[3] == suffix:
                found.setdefault(parts[1], []).append(file[: -len(suffix) - 1])
        for names in found.values():
            if len(names) > 1:
                names.sort(key=stamp_of, reverse=True)
        return found

    def save_attempt(self, attempt: Document) -> str:
        text = json.dumps(attempt)
        write_atomically(f"{self.attempt(attempt['name'])}.json", text)
        return text

    def version(self, code: str) -> str:
        return f"{self.root}/versions/{code}.json"

    def versions(self) -> list[str]:
        names = names_in(f"{self.root}/versions")
        return [name.removesuffix(".json") for name in names if name.endswith(".json")]

    def save_version(self, version: Document) -> str:
        """Store a version of the code and data under its hash, and return that."""
        text = json.dumps(version, indent=1, sort_keys=True)
        code = hashlib.sha256(text.encode()).hexdigest()[:12]
        if read_json(self.version(code)) != version:
            write_atomically(self.version(code), text)
        return code

    def note(self, name: str) -> str:
        safe = re.sub(r"[^\w.-]", lambda match: f"%{ord(match[0]):02x}", name)
        return f"{self.root}/notes/{safe}.json"
