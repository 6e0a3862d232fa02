"""The connections between a worker's processes."""

import _socket
import marshal
import os
from typing import Any, NamedTuple


class Channel:
    """Each message is answered before the next is sent.

    They are marshalled, since in a fork that has a quarter of JSON's page faults.
    """

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def send(self, *message: Any) -> None:
        content = marshal.dumps(message)
        write_all(self.descriptor, len(content).to_bytes(4) + content)

    def receive(self) -> Any:
        """Raises EOFError once the other side has gone."""
        return marshal.loads(self._read(int.from_bytes(self._read(4))))

    def _read(self, size: int) -> bytes:
        content = b""
        while len(content) < size:
            if not (chunk := os.read(self.descriptor, size - len(content))):
                raise EOFError
            content += chunk
        return content


def write_all(descriptor: int, content: bytes) -> None:
    while content:
        content = content[os.write(descriptor, content) :]


class Ends(NamedTuple):
    """One side's descriptors of all that joins the overseer to a forker, or to the parent."""

    orders: int
    stdout: int
    stderr: int
    trace: str

    def close(self) -> None:
        for descriptor in (self.orders, self.stdout, self.stderr):
            os.close(descriptor)


def connect(trace: str) -> tuple[Ends, Ends]:
    """The overseer's ends, and the other side's."""
    orders = [end.detach() for end in _socket.socketpair()]
    ours, theirs = zip(orders, os.pipe(), os.pipe(), strict=True)
    return Ends(ours[0], ours[1], ours[2], trace), Ends(theirs[0], theirs[1], theirs[2], trace)
