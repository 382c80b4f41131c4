"""Passages are condensed before they are embedded, in a new store and nowhere else."""

from pathlib import Path

import pytest

import pincite
from pincite_indexer.embedding.condensing import condense
from tests.helpers import cli, cosine, write

TEXT = "In 2019, the US office's walrus did not eat any of the 1,200 clams, and it can't swim without COVID-19 tests."
CONDENSED = "In 2019 US office's walrus not eat of clams can't swim without COVID-19 tests ."


@pytest.mark.parametrize(
    ("text", "condensed"),
    [
        (TEXT, CONDENSED),
        ("The Form 10-K may be filed in May 2020", "Form 10-K filed in May 2020"),
        ("12 | 14 | it", None),
        ("Das Walross hat in der Nacht 12 Muscheln gegessen.", None),
        ("海象在夜里吃了 12 个蛤蜊。", None),
    ],
)
def test_what_is_left_out(text, condensed):
    assert condense(text) == (condensed or text)


@pytest.mark.parametrize("began_condensed", [True, False])
def test_a_store_goes_on_as_it_began_and_a_query_is_never_condensed(began_condensed):
    for name, is_on in [("a", began_condensed), ("b", not began_condensed)]:
        write(Path(), {"pincite.toml": f"[index]\ncondense = {str(is_on).lower()}"})
        with pincite.open() as store:
            store.add(name, f"{TEXT} {name * 3}")
            [hit] = store.search(TEXT, mode="vector", path=name).hits
        embedded = f"{CONDENSED if began_condensed else TEXT} {name * 3}"
        vectors = (
            pincite.embed(pincite.EmbedRequest("", "minilm", each)).vectors[0].values for each in (TEXT, embedded)
        )
        assert hit.score == pytest.approx(cosine(*vectors), abs=1e-4)
    assert "matches its index" in cli("doctor").stdout
