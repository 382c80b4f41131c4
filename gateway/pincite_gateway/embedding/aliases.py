"""An alias is the name that callers use for a model. It lists the model's replicas in order of preference."""

from pincite_gateway.engine import card
from pincite_gateway.engine.model import LocalModel
from pincite_gateway.errors import InvalidRequest
from pincite_gateway.settings import GatewaySettings, Replica

RERANKER, READER = "reranker", "reader"
NOT_EMBEDDERS = {RERANKER: card.CROSS_ENCODER, READER: card.READER}


class Aliases:
    def __init__(self, settings: GatewaySettings) -> None:
        self.folder = settings.folder
        # CLIP runs in float32, because the effect of int8 on its real weights has not been measured.
        built_in = {
            alias: (Replica("local", each.model, precision="float32" if each.family == "clip" else "int8"),)
            for alias, each in (card.BUILT_IN | NOT_EMBEDDERS).items()
        }
        self._replicas = built_in | {alias: replicas for alias, replicas in settings.models.items() if replicas}
        self._local = {
            replica: LocalModel(replica.model, replica.revision, replica.precision)
            for replicas in self._replicas.values()
            for replica in replicas
            if replica.protocol == "local"
        }

    def all(self) -> dict[str, tuple[Replica, ...]]:
        return self._replicas

    def replicas(self, alias: str) -> tuple[Replica, ...]:
        if alias not in self._replicas:
            raise InvalidRequest(
                f"There is no model {alias[:200]!r}. Use one of {', '.join(self._replicas)}, "
                "or add a [[models.NAME]] table to the settings.",
                code="model_not_found",
                param="model",
            )
        return self._replicas[alias]

    def embedding_replicas(self, alias: str) -> tuple[Replica, ...]:
        """Return the alias's replicas, which must all run one model: vectors of two models cannot be compared."""
        replicas = self.replicas(alias)
        kinds = {
            (r.protocol, r.model, frozenset(r.embedding_response_models), r.revision, r.precision) for r in replicas
        }
        if len(kinds) > 1:
            raise InvalidRequest(
                f"The replicas of {alias!r} differ in protocol, model or embedding_response_models, so their "
                "vectors could not be compared. Give each model an alias of its own.",
                code="embedding_fallback_model_mismatch",
                param="model",
            )
        return replicas

    def local_model(self, replica: Replica) -> LocalModel:
        return self._local[replica]
