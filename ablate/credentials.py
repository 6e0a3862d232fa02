"""Recognising credentials, and keeping them out of all that ablate writes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

MASK = "[hidden]"
_SHORTEST = 6  # a shorter value is a placeholder, and would match ordinary text

_SURE_NAME = re.compile(
    r"(api|access|private|secret|subscription|license)[-_. ]?key|secret|passw(or)?d|passphrase"
    r"|(?<![a-z])(api|access|auth|bearer|refresh|session|bot|hf|hub|github|gh)[-_. ]?token$",
    re.IGNORECASE,
)
_LIKELY_NAME = re.compile(r"(key|token|pass|pwd|auth\w*|credentials?|pat|dsn)s?$", re.IGNORECASE)
_POINTER = re.compile(r"(file|path|dir|name|env|var|id)$", re.IGNORECASE)
_RANDOM = re.compile(r"(?=[A-Za-z]{0,64}\d)(?=\d{0,64}[A-Za-z])[A-Za-z\d]{12}")
# What is a credential whatever it is called: providers' keys, and the password in an address.
_SHAPE = re.compile(
    r"(?<![\w-])(?:sk-|hf_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|gsk_|AIza|AKIA)"
    r"(?=[\w-]{0,200}?[A-Za-z\d]{16})[\w-]{16,400}"
    r"|(?<=Bearer )[\w.~+/=-]{16,2000}",
    re.ASCII,
)
_PASSWORD_IN_URL = re.compile(r"://[^\s:/@]{0,100}:([^\s/@]{3,200})@")
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]{3,80})["']?\]?[ \t]*[=:][ \t]*["']?([^\s"',;&(){}\[\]$<]{6,2000})"""
)
_HINT = re.compile("key|token|secret|pass|auth|pwd|credential|://", re.IGNORECASE)


def is_credential(name: str, value: str) -> bool:
    """Beyond doubt, so that changing it can't change a result."""
    if len(value) < _SHORTEST or _POINTER.search(name):
        return False
    is_token = name.upper().endswith("TOKEN") and _RANDOM.search(value)
    return bool(_SURE_NAME.search(name) or is_token or _SHAPE.fullmatch(value))


def in_setting(name: str, value: str) -> Iterator[str]:
    """What may be a credential in a named value. Hiding too much does no harm."""
    if is_credential(name, value) or (_LIKELY_NAME.search(name) and _RANDOM.search(value)):
        yield value
    else:
        yield from in_text(value)


def in_text(text: str) -> Iterator[str]:
    yield from _SHAPE.findall(text)
    if _HINT.search(text):
        yield from _PASSWORD_IN_URL.findall(text)
        for name, value in _ASSIGNMENT.findall(text):
            # In source code, `api_key=args.api_key` assigns no credential.
            if not re.fullmatch(r"[A-Za-z_]+\.[A-Za-z_.]+|[a-z_]*(key|token|password)", value):
                yield from in_setting(name, value) if _LIKELY_NAME.search(name) else ()
                yield from [value] if is_credential(name, value) else ()


def in_tree(value: Any, name: str = "") -> Iterator[str]:
    """In a config, or in the words of a command."""
    if isinstance(value, str):
        yield from in_setting(name, value)
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from in_tree(inner, name if key in ("with", "without") else str(key))
    elif isinstance(value, list | tuple):
        for before, inner in zip([None, *value], value, strict=False):
            is_option = isinstance(before, str) and before.startswith("-") and "=" not in before
            if not (is_option and isinstance(inner, str) and inner.startswith(("-", "{"))):
                yield from in_tree(inner, str(before) if is_option else name)


def without_keys(text: str) -> str:
    """The text as it would be with any other keys, for telling whether it has changed."""

    def masked(match: re.Match[str]) -> str:
        is_key = is_credential(match[1], match[2]) and _RANDOM.search(match[2])
        return f"{match[1]}={MASK}" if is_key else match[0]

    text = _SHAPE.sub(MASK, text)
    if not _HINT.search(text):
        return text
    return _PASSWORD_IN_URL.sub("://@", _ASSIGNMENT.sub(masked, text))


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets: list[str] = []
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        if new := {secret for secret in secrets if len(secret) >= _SHORTEST} - {*self.secrets}:
            self.secrets = sorted([*self.secrets, *new], key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self.secrets:
            if secret.isdigit():  # which may also be some digits of a metric
                text = re.sub(rf"(?<![\d.]){secret}(?!\.?\d)", MASK, text)
            else:
                text = text.replace(secret, MASK)
        return _SHAPE.sub(MASK, text)

    def tree(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.tree(key): self.tree(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.tree, value))
        return self(value) if isinstance(value, str) else value

    def unfinished(self, text: str) -> int:
        """How many characters at the end of a stream's piece may be the start of a secret."""
        tail = text[-max(map(len, self.secrets), default=0) :] if self.secrets else ""
        for start, character in enumerate(tail):
            if any(s[0] == character and s.startswith(tail[start:]) for s in self.secrets):
                return len(tail) - start
        return 0
