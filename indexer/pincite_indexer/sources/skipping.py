"""Decides which entries of a folder or an archive are not documents, and says how to index one all the same."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from os import PathLike
from pathlib import Path

SECRETS = "may hold secrets"
NO_EXTENSION = "unsupported type (no extension)"
SAMPLE_BYTES = 4096  # A file's kind is judged by this much of its start.

_TOOL_FOLDERS = {"node_modules", "__pycache__", "site-packages", "__MACOSX"}
_GENERATED = re.compile(r".*[-.]lock\.(json|ya?ml)|npm-shrinkwrap\.json")
_SECRET_NAME = re.compile(
    r"""
      (.*[-_. ])?(secrets?|credentials?|passwords?|tokens?|api[-_]?keys?|kubeconfig)([-_. ].*)?\.(json|ya?ml|toml|xml)
    | (secrets|credentials?|tokens?|api[-_]?keys?|(.*[-_ ])?passwords?|.*(recovery|backup)[-_ ]codes.*)(\.txt|\.csv)?
    | (auth|appsettings.*|local\.settings|bitwarden_export.*|.*\.tfvars|.*\.postman_environment)\.json
    | id_(rsa|dsa|ecdsa|ed25519)\w* | kubeconfig | shadow | htpasswd | pincite\.toml
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MAY_HOLD_A_KEY = {"", ".json", ".yaml", ".yml", ".toml", ".xml"}  # A cloud provider names its key files at random.
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY")
_NOT_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1a]|\A%PDF")
_REMEDIES = {
    "unsupported type": "save it as a PDF or, if it is plain text, give it a name that ends in .txt",
    "not a regular file": "save its content in a file",
    "link": "name what it points to in `pincite index`",
    "lock file": "index the document that it locks",
    "the store itself": "there is nothing to index in it",
    "another store": "search that store with --store",
}


def why_skipped(name: str) -> str | None:
    """The cause for which a file or folder of this name is left out, unless the user names it."""
    if name.startswith("."):
        return "hidden"
    if name.startswith("~$"):
        return "lock file"
    if name in _TOOL_FOLDERS:
        return "tool folder"
    if name.endswith(".min.js"):
        return "minified"
    if _GENERATED.fullmatch(name):
        return "generated"
    return SECRETS if _SECRET_NAME.fullmatch(name) else None


def why_content_skipped(suffix: str, file: PathLike[str]) -> str | None:
    """The cause for which a file is left out whatever its name, judged by how it starts."""
    if suffix not in _MAY_HOLD_A_KEY:
        return None
    with Path(file).open("rb") as stream:
        start = stream.read(SAMPLE_BYTES)
    if _PRIVATE_KEY.search(start):
        return SECRETS
    return None if suffix or looks_like_text(start) else NO_EXTENSION


def looks_like_text(sample: bytes) -> bool:
    return bool(sample) and (sample.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or not _NOT_TEXT.search(sample))


def with_remedy(cause: str) -> str:
    return f"{cause}; {_REMEDIES.get(cause.partition(' (')[0], '`pincite index` on this very path reads it')}"
