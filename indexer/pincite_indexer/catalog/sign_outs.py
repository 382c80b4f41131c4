"""The sign-ins to the web UI that were ended early, so that their cookies stay dead when the server restarts."""

import time

from pincite_indexer.catalog.database import Table


class SignOuts(Table):
    def add(self, session: str, expires: int) -> None:
        self._database.rows("DELETE FROM sign_outs WHERE expires < ?", [time.time()])
        self._database.rows("REPLACE INTO sign_outs VALUES (?, ?)", [session, expires])

    def __contains__(self, session: object) -> bool:
        return bool(self._database.value("SELECT 1 FROM sign_outs WHERE session = ?", [session]))
