"""The names in a store's folder, and who may read them."""

import re
from contextlib import suppress
from pathlib import Path

from pincite_gateway.errors import StoreError
from pincite_gateway.system.disk import make_private_folder

CATALOG = "catalog.sqlite"
CREATE_LOCK = "create.lock"
KEYWORDS = "keywords"
VECTORS = "vectors"
UPLOADS = "uploads"  # This folder holds copies of the files that were added in the web UI.
EVAL = "eval"
EVAL_RESULTS = f"{EVAL}/results"
EVAL_STORES = f"{EVAL}/" + "[0-9a-f]" * 24  # This glob matches the stores that `pincite eval` makes.

# This matches every name that a store makes in its folder.
OWN_NAME = re.compile(
    rf"(catalog|traces)\.sqlite.*|(create|writer|keywords)\.lock|writer\.txt|{KEYWORDS}|{VECTORS}|{UPLOADS}|{EVAL}"
)


def make_store_folder(folder: Path) -> None:
    """Make the folder, or check that a new store in it would overwrite nothing of the user's."""
    try:
        make_private_folder(folder)
    except OSError as error:
        raise StoreError(f"Cannot make the store folder {folder}: {error.strerror}. Choose another folder.") from None
    if not any((folder / name).exists() for name in (CATALOG, CREATE_LOCK)):
        for name in (KEYWORDS, VECTORS, UPLOADS):
            if (folder / name).exists():
                raise StoreError(
                    f"{folder} already has a folder named {name}, which a store would use. "
                    "Choose an empty folder with `--store`."
                )


def restrict_to_owner(folder: Path) -> None:
    """Close a store's files to other users. The folder itself is closed too, unless it holds other files."""
    entries = list(folder.iterdir())
    own = [entry for entry in entries if OWN_NAME.fullmatch(entry.name)]
    files = [entry for entry in own if entry.name != EVAL]  # The user may have a folder of that name too.
    for path in [*files, *folder.glob(EVAL_STORES), *[folder] * (own == entries)]:
        with suppress(OSError):  # Some file systems, such as FAT, have no permissions.
            path.chmod(path.stat().st_mode & 0o700)
