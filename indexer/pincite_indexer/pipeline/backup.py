"""Copies a store while it is in use. The indexes are left out, since the copy can build them from its catalog."""

import shutil
from pathlib import Path

from pincite_gateway.errors import InvalidRequest, StoreError
from pincite_gateway.system.disk import make_private_folder
from pincite_indexer.catalog import Catalog
from pincite_indexer.store_folder import CATALOG, CREATE_LOCK, UPLOADS, restrict_to_owner


def back_up(catalog: Catalog, target: Path) -> None:
    if catalog.locations.is_upload(str(target)):
        raise InvalidRequest(f"{target} is among the uploads that a backup copies. Name a folder elsewhere.")
    try:
        make_private_folder(target)
        if any(target.iterdir()):
            raise InvalidRequest(f"{target} is not empty. Name a new folder for the backup.")
        restrict_to_owner(target)
        draft = target / f"{CATALOG}.draft"  # The file is renamed last, so that half a backup never looks complete.
        catalog.database.copy_to(draft)
        if catalog.locations.uploads.exists():
            shutil.copytree(catalog.locations.uploads, target / UPLOADS)
        (target / CREATE_LOCK).touch(0o600)  # A sync knows a store by this file, and does not index its uploads.
        draft.rename(target / CATALOG)
    except OSError as error:
        raise StoreError(f"Cannot write the backup {target}: {error.strerror or error}.") from None
