"""Versions of all that trials used, and how they differ from what is there now."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

from ablate.errors import listed
from ablate.spec.model import Spec
from ablate.store.trials import packages
from ablate.store.trials.digests import MISSING, UNSETTLED, Digests
from ablate.store.trials.environment import Environment, present_environment
from ablate.store.trials.facts import Facts, change_in, is_an_edit
from ablate.store.trials.layout import Layout, read_json
from ablate.store.trials.outputs import output_digest


@dataclass(frozen=True)
class CodeVersion:
    files: dict[str, str]  # path from the spec's folder: hash
    packages: dict[str, str]  # distribution: version
    python: str
    facts: dict[str, str] = field(default_factory=dict)  # question: answer


def environment_of(spec: Spec) -> Environment:
    return present_environment(str(spec.folder), spec.slurm.setup if spec.slurm else [])


class Versions:
    def __init__(self, spec: Spec, layout: Layout) -> None:
        self.digests = Digests(str(spec.folder), spec.cache)
        self.declared = [self.digests.key_of(self.digests.path_of(key)) for key in spec.inputs]
        self.builds: dict[str, str] = {}  # slow to find, and unlikely to change during a command
        self._spec = spec
        self._layout = layout
        self._plain_digests = Digests(str(spec.folder))
        self._loaded: dict[str, CodeVersion] = {}

    def load(self, code: str) -> CodeVersion | None:
        if code not in self._loaded and (stored := read_json(self._layout.version(code))):
            self._loaded[code] = CodeVersion(**stored)
        return self._loaded.get(code)

    def output(self, attempt: str) -> str:
        return output_digest(self._layout.output(attempt), self._plain_digests)

    def facts(self) -> Facts:
        spec = self._spec
        return Facts(self.digests, spec.path.name if spec.path else None, environment_of(spec))


class Present:
    """The world at one moment: each thing is examined once."""

    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        self._files: dict[str, str] = {}
        self._answers: dict[str, str] = {}
        self._changes: dict[str, str | None] = {}
        self.folder = versions.digests.folder
        self.output = cache(versions.output)
        self.stages: dict[str, Any] = {}  # the store's lookups of them, by id

    def change_since(self, code: str) -> str | None:
        """What differs from that version, in words."""
        if code not in self._changes:
            version = self._versions.load(code)
            changes = self._differences(version) if version else ["its version's record is lost"]
            self._changes[code] = listed(dict.fromkeys(changes), 3) or None
        return self._changes[code]

    def edits_since(self, code: str) -> str | None:
        """As `change_since`, for a command that may run in another shell than the trials did."""
        if not (version := self._versions.load(code)):
            return None
        facts = {
            question: a for question, a in version.facts.items() if is_an_edit(question, self._ask)
        }
        return listed(dict.fromkeys(self._differences(replace(version, facts=facts))), 3) or None

    def all_that_differs(self, code: str) -> frozenset[tuple[str, str]]:
        """Each thing that has changed since that version, as it was then."""
        old = self._versions.load(code) or CodeVersion({}, {}, "")
        then, now = (
            {*v.files.items(), *v.packages.items(), *v.facts.items(), ("", v.python)}
            for v in (old, self.counterpart(old))
        )
        return frozenset(then - now)

    def counterpart(self, old: CodeVersion) -> CodeVersion:
        """The same files, packages and facts, as they are now."""
        digests = self._versions.digests
        files = {}
        for key in dict.fromkeys([*old.files, *self._versions.declared]):
            if key not in self._files:
                self._files[key] = "" if digests.is_cache(digests.path_of(key)) else digests.of(key)
            if self._files[key]:
                files[key] = self._files[key]
        versions = {
            name: self._installed[name].version if name in self._installed else MISSING
            for name in old.packages
        }
        return CodeVersion(files, versions, packages.PYTHON, {q: self._ask(q) for q in old.facts})

    @cached_property
    def _installed(self) -> dict[str, packages.Distribution]:
        return packages.installed()

    @cached_property
    def _facts(self) -> Facts:
        return self._versions.facts()

    def _ask(self, question: str) -> str:
        answers = self._versions.builds if question.startswith("build") else self._answers
        if question not in answers:
            answers[question] = self._facts.answer(question)
        return answers[question]

    def _differences(self, old: CodeVersion) -> list[str]:
        if old.python != packages.PYTHON:
            return [f"Python changed from {old.python} to {packages.PYTHON}"]
        new = self.counterpart(old)
        plain = [
            f"{key} {_file_change(old.files.get(key), digest)}"
            for key, digest in new.files.items()
            if digest != old.files.get(key)
        ] + [
            f"{name} is not installed"
            if version == MISSING
            else f"{name} changed from {old.packages[name]} to {version}"
            for name, version in new.packages.items()
            if version != old.packages[name]
        ]
        # A changed file or package also changes facts, which would only repeat it.
        changed = [question for question, now in new.facts.items() if now != old.facts[question]]
        precise = [question for question in changed if not question.startswith("named")]
        return plain or [change_in(q, new.facts[q]) for q in precise or changed]


def _file_change(old: str | None, new: str) -> str:
    if old is None:
        return "was added to inputs"
    if old == UNSETTLED:
        return UNSETTLED
    return "is gone" if new == MISSING else "changed"
