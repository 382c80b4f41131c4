"""Reads pincite.toml, and says what is wrong with it in words."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from pincite_gateway.errors import SettingsError
from pincite_gateway.settings import GatewaySettings

AnyPath = str | os.PathLike[str]


class Settings(GatewaySettings):
    pass


def store_folder(given: AnyPath | None) -> Path:
    return Path(given or os.environ.get("PINCITE_STORE") or ".pincite").expanduser().resolve()


def load_settings(given: AnyPath | None) -> Settings:
    named = given or os.environ.get("PINCITE_CONFIG")
    file = Path(named or "pincite.toml").expanduser()
    if not named and not file.exists():
        return Settings()
    try:
        settings = Settings.model_validate(tomllib.loads(file.read_text("utf-8-sig")))
    except OSError as error:
        raise SettingsError(f"Cannot read the settings file {file}: {error.strerror}.") from None
    except ValidationError as error:
        raise SettingsError(f"{file}: {' '.join(map(_explain, error.errors()))}") from None
    except ValueError as error:
        raise SettingsError(f"{file} is not TOML in UTF-8: {error}.") from None
    return _with_folders_resolved(settings, file.parent)


def _with_folders_resolved(settings: Settings, base: Path) -> Settings:
    """A local model's folder is relative to the settings file, wherever the command is run from."""
    for replicas in settings.models.values():
        for number, replica in enumerate(replicas):
            folder = base / Path(replica.model).expanduser()
            if replica.protocol == "local" and (folder.is_dir() or replica.model.startswith((".", "~"))):
                replicas[number] = replica.model_copy(update={"model": str(folder.resolve())})
    return settings


def _explain(problem: Mapping[str, Any]) -> str:
    *parents, key = problem["loc"] or [""]
    where = ".".join(str(step) for step in problem["loc"] if not isinstance(step, int))
    if problem["type"] == "extra_forbidden":
        [nearest] = get_close_matches(key, _section_at(parents).model_fields, 1, cutoff=0)
        return f"there is no key `{where}`. Did you mean `{nearest}`?"
    if problem["type"] in ("list_type", "tuple_type") and isinstance(problem["input"], dict):
        return f"`{where}` is a list of tables: write [[{where}]], with two brackets."
    return f"`{where}`: {problem['msg']}."


def _section_at(steps: list[str | int]) -> type[BaseModel]:
    section: type[BaseModel] = Settings
    remaining = iter(steps)
    for step in remaining:
        if isinstance(step, str):
            annotation = section.model_fields[step].annotation
            if getattr(annotation, "__origin__", None) is dict:
                next(remaining)  # a name of the user's own
            section = next(_sections_in(annotation))
    return section


def _sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)
