"""The connections between a worker's processes."""

import json
import os
import socket
from typing import Any, NamedTuple


class Channel:
    """One JSON value on a line, each answered before the next is sent."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def send(self, *message: Any) -> None:
        self.send_line(json.dumps(message))

    def send_line(self, line: str) -> None:
        rest = f"{line}\n".encode()
        while rest:
            rest = rest[os.write(self.descriptor, rest) :]

    def receive(self) -> Any:
        """Raises EOFError once the other side has gone."""
        message = b""
        while not message.endswith(b"\n"):
            if not (chunk := os.read(self.descriptor, 2**16)):
                raise EOFError
            message += chunk
        return json.loads(message.decode())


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
    orders = [end.detach() for end in socket.socketpair()]
    ours, theirs = zip(orders, os.pipe(), os.pipe(), strict=True)
    return Ends(ours[0], ours[1], ours[2], trace), Ends(theirs[0], theirs[1], theirs[2], trace)
