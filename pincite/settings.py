"""Reads pincite.toml, and says what is wrong with it in words."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, is_dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from pincite_gateway.errors import SettingsError
from pincite_gateway.settings import GatewaySettings, Replica, Section
from pincite_indexer.sources.paths import AnyPath, is_text, printable, resolve
from pincite_retriever.answer.types import AskSettings
from pincite_retriever.types import SearchSettings


@dataclass(frozen=True)
class RemoteSettings(Section):
    """A gateway in another process. With several URLs, each is tried in turn."""

    url: str | tuple[str, ...] = ()
    api_key_env: str = "PINCITE_SERVER_API_KEY"


@dataclass(frozen=True)
class MilvusSettings(Section):
    """With a URL, Milvus takes the place of the embedded indexes."""

    url: str = ""
    prefix: str = "pincite"  # of this store's collections
    token_env: str = "MILVUS_TOKEN"


@dataclass(frozen=True)
class IndexSettings(Section):
    ocr: bool = True
    ignore: tuple[str, ...] = ()
    use_ignore_files: bool = True


@dataclass(frozen=True)
class Settings(GatewaySettings):
    index: IndexSettings = field(default_factory=IndexSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    ask: AskSettings = field(default_factory=AskSettings)
    gateway: RemoteSettings = field(default_factory=RemoteSettings)
    milvus: MilvusSettings = field(default_factory=MilvusSettings)


def store_folder(given: AnyPath | None) -> Path:
    folder = resolve(given or os.environ.get("PINCITE_STORE") or ".pincite")
    if not is_text(folder):
        raise SettingsError(f"The store's path {printable(folder)} is not valid UTF-8. Choose another.")
    return folder


def pdf_passwords() -> list[str]:
    return os.environ.get("PINCITE_PDF_PASSWORD", "").splitlines()


def settings_file(given: AnyPath | None) -> Path:
    file = given or os.environ.get("PINCITE_CONFIG") or "pincite.toml"
    resolve(
        file
    )  # This refuses a path that cannot be used. A link is not followed, as its folder is the base of others.
    return Path(os.path.expanduser(file))  # noqa: PTH111 - Path's own method refuses "~draft.toml".


def load_settings(given: AnyPath | None) -> Settings:
    """Where the other stages are can also be said in the environment, which is how a container is told."""
    settings = _from_file(given)
    gateway = replace(settings.gateway, **_overrides("GATEWAY", "url"))
    return replace(settings, gateway=gateway, milvus=replace(settings.milvus, **_overrides("MILVUS", "url", "prefix")))


def _overrides(section: str, *keys: str) -> dict[str, Any]:
    return {key: value for key in keys if (value := os.environ.get(f"PINCITE_{section}_{key.upper()}"))}


def _from_file(given: AnyPath | None) -> Settings:
    file = settings_file(given)
    if not (given or os.environ.get("PINCITE_CONFIG") or file.exists()):
        return Settings()
    try:
        return _parse(file.read_bytes(), file.absolute())
    except OSError as error:
        raise SettingsError(f"Cannot read the settings file {file}: {error.strerror}.") from None


@lru_cache(maxsize=8)
def _parse(content: bytes, file: Path) -> Settings:
    import tomllib

    from pydantic import TypeAdapter, ValidationError

    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
        if "folder" in table:
            raise SettingsError(f"In {file}, there is no key `folder`. Name the store with --store.")
        settings = TypeAdapter(Settings).validate_python(table)
    except ValidationError as error:
        raise SettingsError(f"In {file}, {_explain(error.errors())}") from None
    except UnicodeError:
        raise SettingsError(f"{file} is not TOML, which is UTF-8. Save it in that encoding.") from None
    except ValueError as error:
        raise SettingsError(
            f"{file} is not TOML: {error}. A text needs quotes, and a path's \\ must be doubled."
        ) from None
    models = {
        alias: tuple(_placed(each, file.parent) for each in replicas) for alias, replicas in settings.models.items()
    }
    return replace(settings, models=models, folder=file.parent)


def _placed(replica: Replica, base: Path) -> Replica:
    """A local model's folder is relative to the settings file, wherever the command is run from."""
    folder = base / Path(replica.model).expanduser()
    if replica.protocol == "local" and (folder.is_dir() or replica.model.startswith((".", "~"))):
        return replace(replica, model=str(folder.resolve()))
    return replica


def _explain(problems: list[Any]) -> str:
    """A misspelt key also shows as a missing one, so the misspelling is what to report."""
    from difflib import get_close_matches

    problem: Mapping[str, Any] = min(problems, key=lambda each: each["type"] != "unexpected_keyword_argument")
    where = ".".join(step for step in problem["loc"] if isinstance(step, str))
    if problem["type"] == "unexpected_keyword_argument":
        *parents, key = problem["loc"]
        tables = {} if parents else get_type_hints(Settings)
        if home := next((name for name, kind in tables.items() if is_dataclass(kind) and hasattr(kind, key)), None):
            return f"`{key}` belongs under a line that says [{home}]."
        [nearest] = get_close_matches(key, get_type_hints(_section_at(parents)), 1, cutoff=0)
        return f"there is no key `{where}`. Did you mean `{nearest}`?"
    if problem["type"] == "tuple_type" and isinstance(problem["input"], dict):
        return f"`{where}` is a list of tables: write [[{where}]], with two brackets."
    if problem["type"] == "tuple_type":
        return f"`{where}` is a list: write it in brackets, as [{problem['input']!r}]."
    return f"`{where}`: {problem['msg'].removeprefix('Value error, ')}."


def _section_at(path: list[str | int]) -> type:
    section: type = Settings
    steps = (step for step in path if isinstance(step, str))
    for step in steps:
        annotation = get_type_hints(section)[step]
        if get_origin(annotation) is dict:
            next(steps)  # a name of the user's own
        section = next(_sections_in(annotation))
    return section


def _sections_in(annotation: Any) -> Iterator[type]:
    if isinstance(annotation, type) and is_dataclass(annotation):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)
