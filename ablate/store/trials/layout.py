"""Every path in the store, and the one way that files get there: written, then renamed."""

import hashlib
import json
import os
import re
import time
from contextlib import suppress
from typing import Any

from ablate.store.trials.attempt import Attempt

FOLDER = ".ablate"
FORMAT = 1
RESULTS_FORMAT = "ablate-results"


def attempt_name(label: str, seed: int, trial: str) -> str:
    """A name for an attempt that starts now: `without_dropout-3.<trial id>.<stamp>`."""
    slug = re.sub(r"[^A-Za-z0-9_+=-]+", "_", label)[:40]
    return f"{slug}-{seed}.{trial}.{stamp()}"


def stamp() -> str:
    """Unique, and sorted by time."""
    return f"{time.time_ns() // 1000:014x}{os.urandom(2).hex()}"


def stamp_of(name: str) -> str:
    return name.rsplit(".", 1)[-1]


def read_json(path: str) -> Any:
    """The file's value, or None if it is missing or cut short."""
    try:
        with open(path, "rb", buffering=0) as file:
            return json.loads(file.read().decode())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def holds_results(path: str) -> bool:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return f'"{RESULTS_FORMAT}"'.encode() in file.read(200)
    return False


def write_atomically(path: str, content: str | bytes, empty: str | None = None) -> None:
    """By way of a new file, or of that empty one."""
    partial = empty or f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(create(partial), "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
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
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def lock(descriptor: int, *, exclusive: bool = True) -> None:
    """The system drops a lock when its process ends, however it ends."""
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:
        # Some cluster file systems have no locks. Two runs may then repeat a trial, but it
        # still counts once.
        return


def is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            lock(file.fileno(), exclusive=False)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


class Layout:
    def __init__(self, root: str) -> None:
        self.root = root
        self.format_file = f"{root}/format.json"
        self.written = f"{root}/written"
        self.reservations = f"{root}/running"
        self.batches = f"{root}/slurm"
        self.digests = f"{root}/digests"

    def prepare(self) -> None:
        if read_json(self.format_file) is None:
            write_atomically(f"{self.root}/.gitignore", "*\n")
            write_atomically(self.format_file, json.dumps({"format": FORMAT}))

    def bucket(self, trial: str) -> str:
        """The folder of all trials whose ids start alike, which keeps listings short."""
        return f"{self.root}/trials/{trial[:2]}"

    def attempt(self, name: str) -> str:
        """The attempt's own folder. Its record and its log add `.json` and `.log`."""
        return f"{self.bucket(name.split('.')[1])}/{name}"

    def kept(self, name: str) -> str:
        """The folder of copies from which a command's values are read."""
        return f"{self.attempt(name)}.kept"

    def journal(self, name: str) -> str:
        return f"{self.attempt(name)}.answers"

    def examples(self, name: str) -> str:
        return f"{self.root}/examples/{name}"

    def output(self, name: str) -> str:
        """The folder that a run of a stage writes. Nothing else is ever put there."""
        return f"{self.attempt(name)}.stage"

    def attempts(self, bucket: str, suffix: str) -> dict[str, list[str]]:
        """The names of the attempts that have such a file, by trial, newest first."""
        found: dict[str, list[str]] = {}
        for file in names_in(bucket):
            parts = file.split(".")
            if len(parts) == 4 and parts[3] == suffix:
                found.setdefault(parts[1], []).append(file[: -len(suffix) - 1])
        for names in found.values():
            if len(names) > 1:
                names.sort(key=stamp_of, reverse=True)
        return found

    def save_attempt(self, attempt: Attempt, empty: str | None = None) -> None:
        text = json.dumps({**attempt.as_stored(), "trial": attempt.trial})
        write_atomically(f"{self.attempt(attempt.name)}.json", text, empty)

    def read_attempt(self, name: str) -> Attempt | None:
        stored = read_json(f"{self.attempt(name)}.json")
        is_whole = isinstance(stored, dict) and stored.get("name") == name
        return Attempt.from_stored(stored) if is_whole else None

    def version(self, code: str) -> str:
        return f"{self.root}/versions/{code}.json"

    def versions(self) -> list[str]:
        names = names_in(f"{self.root}/versions")
        return [name.removesuffix(".json") for name in names if name.endswith(".json")]

    def save_version(self, version: dict[str, Any]) -> str:
        """Store a version of the code and data under its hash, and return that."""
        text = json.dumps(version, indent=1, sort_keys=True)
        code = hashlib.sha256(text.encode()).hexdigest()[:12]
        if read_json(self.version(code)) != version:
            write_atomically(self.version(code), text)
        return code

    def note(self, name: str) -> str:
        safe = re.sub(r"[^\w.-]", lambda match: f"%{ord(match[0]):02x}", name)
        return f"{self.root}/notes/{safe}.json"
