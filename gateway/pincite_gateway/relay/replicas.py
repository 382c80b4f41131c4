"""Each replica's provider, and the rule for moving from one replica to the next."""

from collections.abc import Awaitable, Callable, Sequence
from importlib import import_module
from typing import TypeVar

from pincite_gateway import providers
from pincite_gateway.embedding.aliases import Aliases
from pincite_gateway.errors import ProviderDown
from pincite_gateway.providers import Provider
from pincite_gateway.settings import Replica

Result = TypeVar("Result")


class Providers:
    """Made on first use, and kept: they hold connections and processes."""

    def __init__(self, aliases: Aliases) -> None:
        self._aliases = aliases
        self._made: dict[int, Provider] = {}

    def __getitem__(self, replica: Replica) -> Provider:
        if id(replica) not in self._made:  # two identical tables are two replicas
            module, name = providers.PROVIDERS[replica.protocol].split(":")
            self._made[id(replica)] = getattr(import_module(f"{providers.__name__}.{module}"), name)(
                replica, self._aliases
            )
        return self._made[id(replica)]

    async def close(self) -> None:
        while self._made:
            await self._made.popitem()[1].close()


async def with_fallback(replicas: Sequence[Replica], attempt: Callable[[int, Replica], Awaitable[Result]]) -> Result:
    """Only `ProviderDown` moves on. Any other failure would be the same on every replica, or hide a fault."""
    for number, replica in enumerate(replicas[:-1]):
        try:
            return await attempt(number, replica)
        except ProviderDown:
            continue
    return await attempt(len(replicas) - 1, replicas[-1])
