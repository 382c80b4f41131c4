"""Keeps different models' vectors apart. A vector from the wrong model would silently find the wrong passages."""

from pincite_gateway.errors import SpaceMismatch
from pincite_gateway.types import EmbedderConfig, EmbeddingSpace, Role

_FACTS = ("id", "version", "dimension", "metric", "normalization")


def check(record: EmbeddingSpace, space: EmbeddingSpace, embedder: EmbedderConfig, role: Role) -> None:
    """Raises `SpaceMismatch` unless the vectors that `embedder` makes for `space` fit the index of `record`."""
    differences = [
        f"{fact} {getattr(record, fact)!r} in the index, but {getattr(space, fact)!r} now"
        for fact in _FACTS
        if getattr(record, fact) != getattr(space, fact)
    ]
    known = [each for each in record.embedders if role in each.roles]
    if all(each.fingerprint != embedder.fingerprint for each in known):
        recorded = ", ".join(_describe(each, embedder) for each in known) or "none"
        offered = _describe(embedder, known[0] if known else embedder)
        differences.append(f"{role} fingerprint {recorded} in the index, but {offered} now")
    if differences:
        raise SpaceMismatch(
            f"Space {record.id!r} does not match its index: {'; '.join(differences)}. The index is untouched. "
            "Undo the change in the settings, or give the new model a space ID of its own and "
            "fill it with `pincite spaces add ID` (or `index --space ID`)."
        )


def _describe(embedder: EmbedderConfig, other: EmbedderConfig) -> str:
    """Names an embedder. If `other` has the same model, it also names the settings that differ."""
    details = [embedder.model]
    if embedder.model == other.model:
        details += [
            f"{key}={value!r}" for key, value in embedder.preprocessing.items() if value != other.preprocessing.get(key)
        ]
    return f"{embedder.fingerprint} ({', '.join(details)})"
