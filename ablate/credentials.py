"""Recognising credentials, and keeping them out of all that ablate writes."""

import json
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
_LIKELY_NAME = re.compile(r"(key|token|auth\w*|credential|pat|dsn|webhook\w*)s?$", re.IGNORECASE)
_PASSWORD_NAME = re.compile(r"(pass|pwd|auth)$", re.IGNORECASE)
_POINTER = re.compile(r"(file|path|dir|name|env|var|id)$", re.IGNORECASE)
_RANDOM = re.compile(r"(?=[A-Za-z]{0,64}\d)(?=\d{0,64}[A-Za-z])[A-Za-z\d]{12}")
# A placeholder such as "ollama" or "not-needed", which elsewhere is an ordinary word.
_WORD = re.compile(r"[A-Za-z]?[a-z_-]{0,14}|[A-Z_]{0,15}")
# What is a credential whatever it is called: providers' keys, and the password in an address.
_SHAPE = re.compile(
    r"(?<![\w-])(?:sk-|hf_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|gsk_|AIza|AKIA)"
    r"(?=[\w-]{0,200}?[A-Za-z\d]{16})[\w-]{16,400}"
    r"|(?<=Bearer )(?=[A-Za-z]{0,64}[\d.~+/=_-])[\w.~+/=-]{12,2000}",
    re.ASCII,
)
_PASSWORD_IN_URL = re.compile(r"""(://[^\s:/@]{0,100}:)(?!\d+/)([^\s"',]{3,200})(?=@[\w.-])""")
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]{3,80})["']?\]?[ \t]*[=:][ \t]*["']?"""
    r"""(?!//)([^\s"',;&?(){}\[\]$<]{6,2000})"""
)
_HINT = re.compile("key|token|secret|pass|auth|pwd|credential|://", re.IGNORECASE)


def is_credential(name: str, value: str) -> bool:
    """Beyond doubt, so that changing it can't change a result."""
    if len(value) < _SHORTEST or _POINTER.search(name):
        return False
    is_token = name.upper().endswith("TOKEN") and _RANDOM.search(value)
    return bool(_SURE_NAME.search(name) or is_token or _SHAPE.fullmatch(value))


def _may_be_credential(name: str, value: str) -> bool:
    is_password = _PASSWORD_NAME.search(name) and re.fullmatch(
        r"(?=.*\d)(?=.*[a-zA-Z])[^/\s]{8,}", value
    )
    is_key = _LIKELY_NAME.search(name) and _RANDOM.search(value)
    return bool(is_password or is_key) or is_credential(name, value)


def in_text(text: str) -> Iterator[str]:
    yield from _SHAPE.findall(text)
    if _HINT.search(text):
        yield from (password for _, password in _PASSWORD_IN_URL.findall(text))
        for name, value in _ASSIGNMENT.findall(text):
            # In source code, `api_key=args.api_key` assigns no credential.
            is_code = re.fullmatch(r"[A-Za-z_]+\.[A-Za-z_.]+|[a-z_]*(key|token|password)", value)
            yield from [value] if not is_code and _may_be_credential(name, value) else ()


def in_file(name: str, text: str) -> Iterator[str]:
    """One such as token.txt holds nothing else."""
    stem, content = name.rpartition(".")[0] or name, text.strip()
    yield from in_tree(content, stem) if len(content.split()) == 1 else ()
    yield from in_text(text)


def in_tree(value: Any, name: str = "") -> Iterator[str]:
    """In a config, or in the words of a command."""
    if isinstance(value, str) or type(value) is int:
        text = str(value)
        yield from [text] if _may_be_credential(name, text) else ()
        yield from in_text(text)
    elif isinstance(value, Mapping):
        is_group = name.lower().endswith(("secrets", "credentials", "keys", "tokens"))
        for key, inner in value.items():
            own = name if key in ("with", "without", "levels") else str(key)
            yield from in_tree(inner, "key" if is_group and not _HINT.search(own) else own)
    elif isinstance(value, list | tuple):
        for before, inner in zip([None, *value], value, strict=False):
            is_option = isinstance(before, str) and before.startswith("-") and "=" not in before
            is_its_value = is_option and not str(inner).startswith(("-", "{"))
            yield from in_tree(inner, str(before) if is_its_value else name)


def without_keys(text: str) -> str:
    """The text as it would be with any other keys, for telling whether it has changed."""

    def masked(match: re.Match[str]) -> str:
        is_key = is_credential(match[1], match[2]) and _RANDOM.search(match[2])
        return f"{match[1]}={MASK}" if is_key else match[0]

    text = _SHAPE.sub(MASK, text)
    if not _HINT.search(text):
        return text
    return _PASSWORD_IN_URL.sub(r"\1", _ASSIGNMENT.sub(masked, text))


def hidden_in(value: Any, name: str = "") -> Any:
    """The value without the credentials that it shows by itself."""
    return Redactor(in_tree(value, name)).tree(value, name)


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets: list[str] = []
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        """From now on, these are hidden wherever they stand."""
        own = (s for s in secrets if len(s) >= _SHORTEST and not _WORD.fullmatch(s))
        # With the spellings that they get inside a printed dict or JSON.
        new = {form for s in own for form in (s, repr(s)[1:-1], json.dumps(s)[1:-1])}
        if new - {*self.secrets}:
            self.secrets = sorted({*self.secrets, *new}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self.secrets:
            if secret.isdigit():  # which may also be some digits of a metric
                text = re.sub(rf"(?<![\d.]){secret}(?!\.?\d)", MASK, text)
            else:
                text = text.replace(secret, MASK)
        text = _PASSWORD_IN_URL.sub(rf"\1{MASK}", text) if "://" in text else text
        return _SHAPE.sub(MASK, text)

    def tree(self, value: Any, name: str = "") -> Any:
        if type(value) is float:  # often one of very many
            return value
        if isinstance(value, dict):
            return {self.tree(key): self.tree(inner, str(key)) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self.tree(item, name) for item in value)
        if isinstance(value, str | int) and is_credential(name, str(value)):
            return MASK
        return self(value) if isinstance(value, str) else value

    def unfinished(self, text: str) -> int:
        """How many characters at the end of a stream's piece may be the start of a secret."""
        tail = text[-max(map(len, self.secrets), default=0) :] if self.secrets else ""
        for start, character in enumerate(tail):
            if any(s[0] == character and s.startswith(tail[start:]) for s in self.secrets):
                return len(tail) - start
        return 0
