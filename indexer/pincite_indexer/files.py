"""The names in a store's folder."""

import re

CATALOG = "catalog.sqlite"
CREATE_LOCK = "create.lock"
KEYWORDS = "keywords"
VECTORS = "vectors"
UPLOADS = "uploads"  # its own copies of the files that were added in the web UI
EVAL = "eval"

ANY = re.compile(
    "|".join([r"(catalog|traces)\.sqlite.*", r"\w+\.lock", r"writer\.txt", KEYWORDS, VECTORS, UPLOADS, EVAL])
)
