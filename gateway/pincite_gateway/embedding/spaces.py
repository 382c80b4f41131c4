"""Describes the spaces on offer: those in the settings, and one for each local alias, under the alias's name."""

from pathlib import Path

from pincite_gateway.embedding.aliases import NOT_EMBEDDERS, Aliases
from pincite_gateway.errors import InvalidRequest, SettingsError
from pincite_gateway.ruler import Ruler
from pincite_gateway.settings import EmbedderSettings, Replica, SpaceSettings
from pincite_gateway.types import EmbedderConfig, EmbeddingSpace, Role, fingerprint

DEFAULT_SPACE = "minilm"
DEFAULT_IMAGE_SPACE = "siglip"
REMOTE_WINDOW = 512  # The default is low, because some servers silently truncate longer input.
NEW_SPACE_ADVICE = "a space ID of its own and fill it with `pincite index PATH --space ID`"


class Spaces:
    def __init__(self, declared: dict[str, SpaceSettings], aliases: Aliases) -> None:
        self.aliases = aliases
        self._declared = declared
        self._described: dict[str, EmbeddingSpace] = {}
        self._sources: dict[tuple[str, str], tuple[EmbedderSettings, Replica]] = {}

    def ids(self) -> list[str]:
        local = [alias for alias, replicas in self.aliases.all().items() if replicas[0].protocol == "local"]
        return list(dict.fromkeys([*(alias for alias in local if alias not in NOT_EMBEDDERS), *self._declared]))

    def __getitem__(self, space_id: str) -> EmbeddingSpace:
        if space_id not in self._described:
            if space_id not in self.ids():
                raise InvalidRequest(
                    f"There is no space {space_id[:200]!r}. The spaces on offer are {', '.join(self.ids())}; "
                    "a [spaces.NAME] table in the settings adds one.",
                    code="space_not_found",
                    param="space_id",
                )
            self._described[space_id] = self._describe(space_id)
        return self._described[space_id]

    def source(self, space: EmbeddingSpace, embedder: EmbedderConfig) -> tuple[EmbedderSettings, Replica]:
        """Return where an embedder runs. Its descriptor is public, so it must not hold the replica's address."""
        return self._sources[space.id, embedder.id]

    def ruler(self, space: EmbeddingSpace, embedder: EmbedderConfig, role: Role) -> Ruler:
        _, replica = self.source(space, embedder)
        tokenizer = self.aliases.local_model(replica).tokenizer_file if replica.protocol == "local" else None
        ruler = Ruler(embedder.preprocessing["max_tokens"], tokenizer, embedder.preprocessing[f"{role}_prefix"])
        if ruler.prefix and ruler.room < 8:
            raise SettingsError(
                f"The {role} prefix of {embedder.id!r} leaves no room for text. Shorten it, or raise max_tokens."
            )
        return ruler

    def _describe(self, space_id: str) -> EmbeddingSpace:
        declared = self._declared.get(space_id) or self._space_of_alias(space_id)
        embedders = tuple(self._embedder(space_id, declared, each) for each in declared.embedders)
        return EmbeddingSpace(
            space_id, declared.version, declared.dimension, declared.metric, declared.normalization, embedders
        )

    def _space_of_alias(self, alias: str) -> SpaceSettings:
        model = self.aliases.local_model(self.aliases.replicas(alias)[0])
        card = model.card
        # A model that also takes images embeds passages poorly, so its text side is used for queries only.
        embedders = tuple(
            EmbedderSettings(
                f"{alias}-{modality}",
                alias,
                ("query",) if card.image and modality == "text" else ("query", "document"),
                (modality,),
            )
            for modality in model.modalities
        )
        normalized = card.normalized or card.metric == "cosine"
        return SpaceSettings(
            card.dimension, embedders, metric=card.metric, normalization="l2" if normalized else "none"
        )

    def _embedder(self, space_id: str, space: SpaceSettings, declared: EmbedderSettings) -> EmbedderConfig:
        if (alias := declared.alias) not in self.aliases.all():
            raise SettingsError(f"Space {space_id!r} uses the alias {alias!r}. Add a [[models.{alias}]] table.")
        replica = self.aliases.embedding_replicas(alias)[0]
        self._sources[space_id, declared.id] = declared, replica
        name, revision = replica.model, declared.revision or replica.revision
        if replica.protocol == "local":
            model = self.aliases.local_model(replica)
            card = model.card
            if card.dimension != space.dimension:
                raise SettingsError(
                    f"Space {space_id!r} has dimension {space.dimension}, but {name} makes vectors of "
                    f"{card.dimension}. Correct `dimension`, or give the model a space ID of its own."
                )
            if declared.revision and declared.revision not in (replica.revision, card.revision):
                raise SettingsError(f"A local model's `revision` is set in its [[models.{alias}]] table.")
            name, revision = Path(name).name if Path(name).is_absolute() else name, card.revision
            window = min(declared.max_tokens or card.window, card.window)
            prefixes = card.query_prefix, card.document_prefix
            for modality in set(declared.modalities) - set(model.modalities):
                raise SettingsError(f"{name} takes no {modality} input. Correct the modalities of {declared.id!r}.")
            languages = card.languages
            identity = {key: value for each in declared.modalities for key, value in model.identity(each).items()}
        else:
            window, prefixes, languages = declared.max_tokens or REMOTE_WINDOW, ("", ""), ()
            identity = {"model": name, "revision": revision, "send_dimensions": declared.send_dimensions}
        preprocessing = {
            "max_tokens": window,
            "query_prefix": prefixes[0] if declared.query_prefix is None else declared.query_prefix,
            "document_prefix": prefixes[1] if declared.document_prefix is None else declared.document_prefix,
            **identity,
        }
        languages = languages if declared.languages is None else declared.languages
        digest = fingerprint(dimension=space.dimension, normalization=space.normalization, **preprocessing)
        return EmbedderConfig(
            declared.id, declared.roles, declared.modalities, name, revision, preprocessing, digest, languages
        )
