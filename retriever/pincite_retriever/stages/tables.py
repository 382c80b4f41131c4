"""A query about amounts prefers tables. A table is mostly figures, so it tends to rank below prose on its topic."""

import re
from itertools import islice

from pincite_indexer.types import Ranking
from pincite_retriever.context import Context
from pincite_retriever.fusion import best_first

DEPTH = 25
BONUS = 0.2  # It is added to a score of 0 to 1.
# A query is about amounts if it asks for one, or gives a year to look one up by.
_ABOUT_AMOUNTS = re.compile(r"(?i)(?<!\d)(19|20)\d\d(?!\d)|\bFY ?\d\d|\bhow (much|many)\b|\b(amount|total|table)\b")


def with_tables_preferred(context: Context, ranking: Ranking) -> Ranking:
    if context.request.mode != "hybrid" or not _ABOUT_AMOUNTS.search(context.query):
        return ranking
    passages = context.passages(islice(ranking, DEPTH))
    tables = {each.chunk_id: ranking[each.chunk_id] + BONUS for each in passages if each.kind == "table"}
    return best_first(ranking | context.trace.record("tables", tables))
