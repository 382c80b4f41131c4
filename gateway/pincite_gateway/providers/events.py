"""Server-sent events, as a provider or another gateway streams them."""

from pincite_gateway.providers.failures import MAX_EVENT_BYTES, too_large

DONE = b"[DONE]"  # OpenAI's last event


class Events:
    def __init__(self) -> None:
        self.pending = b""  # what has come since the last whole event

    def feed(self, piece: bytes) -> list[bytes]:
        """The data of each event that this piece of the stream completes."""
        *events, self.pending = (self.pending + piece).replace(b"\r\n", b"\n").split(b"\n\n")
        if len(self.pending) > MAX_EVENT_BYTES:
            raise too_large("chat")
        lines = ([line[5:].strip() for line in event.split(b"\n") if line.startswith(b"data:")] for event in events)
        return [b"\n".join(data) for data in lines if data]
