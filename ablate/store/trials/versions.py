"""Versions of the code and data, and how they differ from what is there now."""

from dataclasses import asdict, dataclass

from ablate.errors import listed
from ablate.spec.model import Spec
from ablate.store.trials import packages
from ablate.store.trials.digests import ABSENT, UNSETTLED, Digests
from ablate.store.trials.layout import Layout, read_json


@dataclass(frozen=True)
class CodeVersion:
    files: dict[str, str]  # path from the spec's folder: hash
    packages: dict[str, str]  # distribution: version
    python: str


class Versions:
    def __init__(self, spec: Spec, layout: Layout) -> None:
        self.digests = Digests(str(spec.folder), spec.path.name if spec.path else None, spec.cache)
        self.declared = [self.digests.key_of(self.digests.path_of(key)) for key in spec.inputs]
        self._layout = layout
        self._loaded: dict[str, CodeVersion] = {}

    def load(self, code: str) -> CodeVersion | None:
        if code not in self._loaded and (stored := read_json(self._layout.version(code))):
            self._loaded[code] = CodeVersion(stored["files"], stored["packages"], stored["python"])
        return self._loaded.get(code)

    def save(self, version: CodeVersion) -> str:
        return self._layout.save_version(asdict(version))


class Present:
    """The files and packages at one moment: each is examined once."""

    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        self._files: dict[str, str] = {}
        self._packages: dict[str, str] | None = None
        self._changes: dict[str, str | None] = {}

    def change_since(self, code: str) -> str | None:
        """What differs from that version, in words."""
        if code not in self._changes:
            version = self._versions.load(code)
            changes = self._differences(version) if version else ["its version's record is lost"]
            self._changes[code] = listed(changes, 3) or None
        return self._changes[code]

    def counterpart(self, old: CodeVersion) -> CodeVersion:
        """The same files and packages, as they are now."""
        digests = self._versions.digests
        files = {}
        for key in dict.fromkeys([*old.files, *self._versions.declared]):
            if key not in self._files:
                exempt = digests.is_exempt(digests.path_of(key))
                self._files[key] = "" if exempt else digests.of(key)
            if self._files[key]:
                files[key] = self._files[key]
        if old.packages and self._packages is None:
            self._packages = packages.installed()
        versions = {name: (self._packages or {}).get(name, ABSENT) for name in old.packages}
        return CodeVersion(files, versions, packages.PYTHON)

    def _differences(self, old: CodeVersion) -> list[str]:
        if old.python != packages.PYTHON:
            return [f"Python changed from {old.python} to {packages.PYTHON}"]
        new = self.counterpart(old)
        return [
            f"{key} {_file_change(old.files.get(key), digest)}"
            for key, digest in new.files.items()
            if digest != old.files.get(key)
        ] + [
            f"{name} is not installed"
            if version == ABSENT
            else f"{name} changed from {old.packages[name]} to {version}"
            for name, version in new.packages.items()
            if version != old.packages[name]
        ]


def _file_change(old: str | None, new: str) -> str:
    if old is None:
        return "was added to inputs"
    if old == UNSETTLED:
        return UNSETTLED
    return "is gone" if new == ABSENT else "changed"
