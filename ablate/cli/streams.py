"""Results go to standard output, and messages to standard error."""

import sys
from contextlib import suppress
from pathlib import Path


def say(message: str) -> None:
    """A broken display never stops trials."""
    with suppress(OSError, ValueError):
        print(message, file=sys.stderr, flush=True)


def emit(content: str | bytes, out: Path | None = None) -> None:
    """A document, in UTF-8 whatever the locale."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if out is None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    from ablate.store.results_file import write_output

    write_output(out, data)
    say(f"Wrote {out}.")
