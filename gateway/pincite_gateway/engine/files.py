"""Finds a model's files, in a folder or on the Hugging Face hub. A downloaded model needs no network."""

import hashlib
import logging
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import constants

from pincite_gateway.errors import Unavailable
from pincite_gateway.types import fingerprint

log = logging.getLogger("pincite")

# Only these files are fetched, because most repositories hold the same weights in five other formats.
SMALL_FILES = ["*.json", "*merges.txt"]
WEIGHTS = ["model.safetensors", "*_Dense/model.safetensors", "0_CLIPModel/model.safetensors"]
LONGEST_TIMEOUT_SECONDS = 86_400
REPORTED_BYTES = 50_000_000  # A download of this size or more reports each tenth.


def fetch(model: str, revision: str | None, *, weights: bool) -> Path:
    if Path(model).is_absolute():
        if not Path(model).is_dir():
            raise Unavailable(f"The model folder {model} does not exist. Check `model` in the settings.")
        return _inner(Path(model))
    patterns = SMALL_FILES + WEIGHTS * weights
    # The hub's cache cannot tell a finished download from half of one, so we keep a note of where each went.
    note = cache_folder() / f"fetched-{fingerprint(model=model, revision=revision, patterns=patterns)}"
    downloads = Path(constants.HF_HUB_CACHE).resolve()  # The hub's client returns resolved paths.
    if note.exists():
        folder = _inner(downloads / note.read_text("utf-8"))
        if (folder / ("model.safetensors" if weights else "config.json")).exists():
            return folder
    folder = _download(model, revision, patterns)
    note.write_text(folder.relative_to(downloads).as_posix(), "utf-8")
    return _inner(folder)


def _inner(folder: Path) -> Path:
    """sentence-transformers keeps a CLIP model's files in a subfolder."""
    return folder / "0_CLIPModel" if (folder / "0_CLIPModel").is_dir() else folder


def _download(model: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    # A hub's mirror may ask for a timeout of decades, and httpcore2 2.19 overflows at 25 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT_SECONDS)
    download = partial(snapshot_download, model, revision=revision, allow_patterns=patterns)
    try:
        with disable_progress_bars():
            if patterns == SMALL_FILES or constants.HF_HUB_OFFLINE:
                return Path(download())
            planned = snapshot_download(model, revision=revision, allow_patterns=patterns, dry_run=True)
            if size := sum(file.file_size or 0 for file in planned if file.will_download):
                log.info("Downloading the model %s (%d MB). This happens once.", model, round(size / 1e6))
            return Path(download(tqdm_class=_progress_in_log(size)))
    except errors.HFValidationError:
        reason = "that is neither a folder nor a name of the form owner/model"
    except errors.GatedRepoError:
        reason = "it is gated: accept its terms on the hub, then set HF_TOKEN"
    except errors.RevisionNotFoundError:
        reason = f"the hub has no revision {revision!r} of it"
    except errors.RepositoryNotFoundError:
        reason = "the hub has no such model, or it is private and HF_TOKEN is not set"
    except Exception as error:  # The hub's client does not wrap the errors of its HTTP library.
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".").removesuffix(": None")
        reason = f"{cause}. Check the name and the network, or point `model` at a folder that holds it"
    raise Unavailable(f"Cannot fetch the model {model}: {reason}.")


def _progress_in_log(size: int) -> type[Any]:
    """The hub's own progress bars would garble those of a command, and would not reach a server's log."""
    from huggingface_hub.utils.tqdm import tqdm

    steps = list(range(size // 10, size - size // 20, size // 10)) if size >= REPORTED_BYTES else []

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: int = 1) -> None:
            self.n += n
            if steps and self.n >= steps[0]:
                steps[:] = [step for step in steps if step > self.n]
                log.info("Downloaded %d of %d MB.", round(self.n / 1e6), round(size / 1e6))

    return Bar


def cache_folder() -> Path:
    """Compiled models are kept next to the hub's own cache, so that a copy of HF_HOME holds both."""
    folder = Path(constants.HF_ASSETS_CACHE, "pincite").absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Unavailable(
            f"Cannot make the model cache {folder}: {error.strerror}. Point HF_HOME at a folder that can be written."
        ) from None
    return folder


def cached(name: str, build: Callable[[Path], object]) -> Path:
    """Return a folder in the cache, which `build` fills the first time. The folder appears atomically."""
    folder = cache_folder() / name
    if not folder.exists():
        draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix="draft-"))
        try:
            build(draft)
            draft.chmod(0o755)
            draft.rename(folder)
        except OSError:
            if not folder.exists():  # If the folder exists, another process built it first.
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder


def cached_file(folder: str, name: str, content: Callable[[], bytes]) -> Path:
    return cached(folder, lambda draft: (draft / name).write_bytes(content())) / name


def digest(file: Path) -> str:
    """Return the file's SHA-256, which is cached for as long as the file's size and times stay the same."""
    stat = file.stat()
    key = fingerprint(path=str(file), size=stat.st_size, times=(stat.st_mtime_ns, stat.st_ctime_ns))

    def compute() -> bytes:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest().encode()

    return cached_file(f"digest-{key}", "sha256", compute).read_text()
