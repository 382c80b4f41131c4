"""Reads pincite.toml, and explains any mistake in it."""

import os
from dataclasses import dataclass, field, is_dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args, get_type_hints

from pincite.llm import replica_for
from pincite_gateway.arguments import check_type
from pincite_gateway.errors import SettingsError
from pincite_gateway.settings import GatewaySettings, Replica, Section
from pincite_indexer.sources.paths import AnyPath, is_text, printable, resolve
from pincite_retriever.answer.types import AskSettings
from pincite_retriever.types import SearchSettings


@dataclass(frozen=True)
class RemoteSettings(Section):
    """With a URL, a gateway in another process is used. Several URLs are tried in turn."""

    url: str | tuple[str, ...] = ()
    api_key_env: str = "PINCITE_SERVER_API_KEY"


@dataclass(frozen=True)
class MilvusSettings(Section):
    """With a URL, Milvus takes the place of the embedded indexes."""

    url: str = ""
    prefix: str = "pincite"  # The names of this store's collections start with this.
    token_env: str = "MILVUS_TOKEN"


@dataclass(frozen=True)
class IndexSettings(Section):
    ocr: bool = True
    figures: bool = True
    condense: bool = True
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
    resolve(file)  # This refuses a bad path. The result is unused, so that a link is not followed.
    return Path(os.path.expanduser(file))  # noqa: PTH111 - Path's own method refuses "~draft.toml".


def load_settings(given: AnyPath | None, llm: str | None = None) -> Settings:
    """Reads the settings file. Environment variables override the chat model and the servers' addresses."""
    file, settings = settings_file(given), Settings()
    if given or os.environ.get("PINCITE_CONFIG") or file.exists():
        try:
            settings = _parse(file.read_bytes(), file.absolute())
        except OSError as error:
            raise SettingsError(f"Cannot read the settings file {file}: {error.strerror}.") from None
    gateway = replace(settings.gateway, **_overrides("GATEWAY", "url"))
    milvus = replace(settings.milvus, **_overrides("MILVUS", "url", "prefix"))
    check_type("llm", llm, str | None, "a text, such as 'ollama/llama3.2'")
    return with_llm(replace(settings, gateway=gateway, milvus=milvus), llm)


def with_instructions(settings: Settings, instructions: str | None) -> Settings:
    check_type("instructions", instructions, str | None, "a text")
    return replace(settings, ask=replace(settings.ask, instructions=instructions or settings.ask.instructions))


def with_llm(settings: Settings, chosen: str | None) -> Settings:
    """A name such as `ollama/llama3.2` becomes an alias. A gateway in another process has its own aliases."""
    chosen = (chosen or os.environ.get("PINCITE_LLM", "")).strip()
    if not (llm := chosen or settings.ask.model):
        return settings
    is_new = (chosen or "/" in llm) and llm not in settings.models and not settings.gateway.url
    models = settings.models | ({llm: (replica_for(llm),)} if is_new else {})
    return replace(settings, models=models, ask=replace(settings.ask, model=llm))


def _overrides(section: str, *keys: str) -> dict[str, Any]:
    return {key: value for key in keys if (value := os.environ.get(f"PINCITE_{section}_{key.upper()}"))}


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
        raise SettingsError(f"{file} is not in UTF-8, which TOML requires. Save it as UTF-8.") from None
    except ValueError as error:
        raise SettingsError(f"{file} is not TOML: {error}. Quote each text, and double a path's \\.") from None
    base = file.parent
    models = {alias: tuple(_resolved(each, base) for each in replicas) for alias, replicas in settings.models.items()}
    return replace(settings, models=models, folder=base)


def _resolved(replica: Replica, base: Path) -> Replica:
    """A local model's folder is relative to the settings file, wherever the command is run from."""
    folder = base / Path(replica.model).expanduser()
    if replica.protocol == "local" and (folder.is_dir() or replica.model.startswith((".", "~"))):
        return replace(replica, model=str(folder.resolve()))
    return replica


def _explain(problems: list[Any]) -> str:
    """Describes one problem. An unknown key comes first, because a misspelt key is also reported as missing."""
    from difflib import get_close_matches

    problem = min(problems, key=lambda each: each["type"] != "unexpected_keyword_argument")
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


def _section_at(path: list[Any]) -> Any:
    """Finds the dataclass of a table. Each step of `path` is a field, a key of a dict or an index into a tuple."""
    kind: Any = Settings
    for step in path:
        kind = get_type_hints(kind)[step] if is_dataclass(kind) else get_args(kind)[1 if isinstance(step, str) else 0]
    return kind
