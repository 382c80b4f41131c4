"""The spaces on offer: those in the settings, and one of the same name for each local model."""

from pathlib import Path

from pincite_gateway.errors import InvalidRequest, SettingsError
from pincite_gateway.local.card import BUILT_IN
from pincite_gateway.local.text import LocalTextModel
from pincite_gateway.settings import EmbedderSettings, GatewaySettings, SpaceSettings
from pincite_gateway.types import EmbedderConfig, EmbeddingSpace, fingerprint

DEFAULT_SPACE = "minilm"


class Spaces:
    def __init__(self, settings: GatewaySettings) -> None:
        self._declared = settings.spaces
        self._described: dict[str, EmbeddingSpace] = {}
        self._aliases: dict[tuple[str, str], str] = {}
        self.models = {alias: LocalTextModel(card.model, None, "int8") for alias, card in BUILT_IN.items()}
        for alias, replicas in settings.models.items():
            for replica in replicas[:1]:
                self.models[alias] = LocalTextModel(replica.model, replica.revision, replica.precision)

    def ids(self) -> list[str]:
        return list(dict.fromkeys([*self.models, *self._declared]))

    def __getitem__(self, space_id: str) -> EmbeddingSpace:
        if space_id not in self._described:
            if space_id not in self.ids():
                raise InvalidRequest(
                    f"There is no space {space_id!r}. The spaces on offer are {', '.join(self.ids())}.",
                    code="space_not_found",
                    param="space_id",
                )
            self._described[space_id] = self._describe(space_id)
        return self._described[space_id]

    def model(self, space: EmbeddingSpace, embedder: EmbedderConfig) -> LocalTextModel:
        return self.models[self._aliases[space.id, embedder.id]]

    def _describe(self, space_id: str) -> EmbeddingSpace:
        declared = self._declared.get(space_id) or self._natural_space(space_id)
        embedders = tuple(self._embedder(space_id, declared, each) for each in declared.embedders)
        return EmbeddingSpace(
            space_id, declared.version, declared.dimension, declared.metric, declared.normalization, embedders
        )

    def _natural_space(self, alias: str) -> SpaceSettings:
        card = self.models[alias].card
        return SpaceSettings(
            dimension=card.dimension,
            metric=card.metric,
            normalization="l2" if card.normalized or card.metric == "cosine" else "none",
            embedders=(EmbedderSettings(id=f"{alias}-text", alias=alias),),
        )

    def _embedder(self, space_id: str, space: SpaceSettings, declared: EmbedderSettings) -> EmbedderConfig:
        if declared.alias not in self.models:
            raise SettingsError(
                f"Space {space_id!r} uses the alias {declared.alias!r}. Add a [[models.{declared.alias}]] table."
            )
        self._aliases[space_id, declared.id] = declared.alias
        model = self.models[declared.alias]
        card = model.card
        if card.dimension != space.dimension:
            raise SettingsError(
                f"Space {space_id!r} has dimension {space.dimension}, but {card.model} makes vectors of "
                f"{card.dimension}. Correct `dimension` in the settings."
            )
        preprocessing = {
            "max_tokens": min(declared.max_tokens or card.window, card.window),
            "query_prefix": card.query_prefix if declared.query_prefix is None else declared.query_prefix,
            "document_prefix": card.document_prefix
            if declared.document_prefix is None
            else declared.document_prefix,
            **model.identity,
        }
        return EmbedderConfig(
            declared.id,
            declared.roles,
            declared.modalities,
            model=Path(card.model).name if Path(card.model).is_absolute() else card.model,
            revision=card.revision,
            preprocessing=preprocessing,
            fingerprint=fingerprint(
                dimension=space.dimension, normalization=space.normalization, **preprocessing
            ),
        )
