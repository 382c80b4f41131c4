"""Each replica's provider, and the fallback from one replica to the next."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pkgutil import resolve_name

from pincite_gateway.embedding.aliases import Aliases
from pincite_gateway.errors import ProviderDown
from pincite_gateway.providers import PROVIDERS, Provider
from pincite_gateway.settings import Replica


class Providers:
    """A provider is made on first use and then kept, because it holds connections or a process."""

    def __init__(self, aliases: Aliases) -> None:
        self._aliases = aliases
        self._made: dict[int, Provider] = {}

    def __getitem__(self, replica: Replica) -> Provider:
        if id(replica) not in self._made:  # The key is id(), because two equal tables are still two replicas.
            kind = resolve_name(f"pincite_gateway.providers.{PROVIDERS[replica.protocol]}")
            self._made[id(replica)] = kind(replica, self._aliases)
        return self._made[id(replica)]

    async def close(self) -> None:
        while self._made:
            await self._made.popitem()[1].close()


async def with_fallback[Result](
    replicas: Sequence[Replica], attempt: Callable[[int, Replica], Awaitable[Result]]
) -> Result:
    """Try the next replica only after `ProviderDown`. Other errors would recur there, or must not be hidden."""
    for number, replica in enumerate(replicas[:-1]):
        with suppress(ProviderDown):
            return await attempt(number, replica)
    return await attempt(len(replicas) - 1, replicas[-1])
