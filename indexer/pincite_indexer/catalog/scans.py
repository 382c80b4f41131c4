"""Caches the OCR result of each page and figure by its hash, so that none is read twice."""

from collections.abc import Iterable

import orjson

from pincite_indexer.catalog.chunks import as_json
from pincite_indexer.catalog.database import Table
from pincite_indexer.types import Frame, Scan


class Scans(Table):
    def get(self, hashes: Iterable[str], reader: str) -> dict[str, Scan]:
        """The cached results of this version of the OCR. If `reader` is "off", those of any version will do."""
        rows = self._database.rows(
            """SELECT hash, words, picture FROM scans WHERE hash IN (SELECT value FROM json_each(?1))
               AND (reader = ?2 OR ?2 = 'off') ORDER BY reader != 'off'""",
            [as_json(hashes), reader],
        )
        scans = {}
        for page_hash, words, picture in rows:
            frame, lines = orjson.loads(words)
            scans[page_hash] = Scan(Frame(**frame), lines, picture)
        return scans

    def store(self, page_hash: str, reader: str, scan: Scan) -> None:
        row = page_hash, reader, orjson.dumps([scan.frame, scan.lines]), scan.picture
        self._database.rows("INSERT OR REPLACE INTO scans VALUES (?, ?, ?, ?)", row)

    def of_figures(self, document_id: int, reader: str) -> dict[str, Scan]:
        rows = self._database.rows("SELECT hash FROM figures WHERE document_id = ?", [document_id])
        return self.get((figure_hash for (figure_hash,) in rows), reader) if rows else {}

    def drop_unused(self) -> None:
        self._database.rows(
            """DELETE FROM scans
               WHERE hash NOT IN (SELECT hash FROM pages WHERE hash NOT NULL UNION SELECT hash FROM figures)"""
        )
