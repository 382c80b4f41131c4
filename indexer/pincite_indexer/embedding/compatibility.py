"""The check that keeps vectors of different models apart.

A vector from the wrong model raises no error of its own. It just finds the wrong passages.
"""

from pincite_gateway.errors import SpaceMismatch
from pincite_gateway.types import EmbedderConfig, EmbeddingSpace, Role

_FACTS = ("id", "version", "dimension", "metric", "normalization")


def check(record: EmbeddingSpace, space: EmbeddingSpace, embedder: EmbedderConfig, role: Role) -> None:
    """Refuse unless what `embedder` makes for `space` belongs in the index that `record` describes."""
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
    """Its fingerprint and model and, where the model is the same, the setting that is not."""
    details = [embedder.model]
    if embedder.model == other.model:
        details += [
            f"{key}={value!r}" for key, value in embedder.preprocessing.items() if value != other.preprocessing.get(key)
        ]
    return f"{embedder.fingerprint} ({', '.join(details)})"
