"""The stages' folders that an attempt reads, and keeping it from writing there.

Attempts share a folder until one tries to change it. That one is killed before the call takes
effect and made again, and from then on each gets a copy. Where calls go unseen, each always does.
"""

import os
import shutil
from typing import Any

from ablate.store.trials.digests import within
from ablate.store.trials.layout import Layout

_WRITES = os.O_ACCMODE | os.O_CREAT | os.O_TRUNC
_CHANGES = ("create", "change", "mkdir", "remove", "rename", "link")

_written_to: set[str] = set()  # the names of stages, for as long as this worker lives


class Staging:
    def __init__(self, layout: Layout, attempt: str, stages: dict[str, str], is_blind: bool):
        self.trespass: str | None = None  # the stage whose own folder it tried to change
        self.originals = {name: layout.output(run) for name, run in stages.items()}
        self.copies = {
            name: f"{layout.attempt(attempt)}.{name}.copy"
            for name in stages
            if is_blind or name in _written_to
        }
        self._guarded = {os.path.realpath(path): name for name, path in self.originals.items()}

    def paths(self) -> dict[str, str]:
        """What each `{stages.NAME}` stands for."""
        return {f"{{stages.{n}}}": path for n, path in (self.originals | self.copies).items()}

    def make_copies(self) -> None:
        for name, copy in self.copies.items():
            if os.path.isdir(self.originals[name]):  # or else the attempt will be stale
                shutil.copytree(self.originals[name], copy, symlinks=True)

    def remove_copies(self) -> None:
        for copy in self.copies.values():
            shutil.rmtree(copy, ignore_errors=True)

    def forbids(self, kind: str, path: str, detail: Any) -> bool:
        """A hard link counts, since a write through it would go unseen."""
        if not self._guarded or not (detail & _WRITES if kind == "open" else kind in _CHANGES):
            return False
        if kind == "mkdir" and os.path.isdir(path):
            return False
        for raw in (path, detail) if kind in ("rename", "link") else (path,):
            above, name = os.path.split(raw)
            places = [os.path.normpath(f"{os.path.realpath(above)}/{name}")]
            places += [] if kind in ("remove", "rename") else [os.path.realpath(raw)]
            for folder, stage in self._guarded.items():
                if any(within(place, folder) for place in places):
                    self.trespass = stage
                    _written_to.add(stage)
                    return True
        return False
