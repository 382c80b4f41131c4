"""A citation tells its document from all others, and a filter finds a file by the name that a person types."""

from pathlib import Path

import pymupdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pincite
from pincite_indexer.short_names import reversed_path, short_name
from tests.helpers import cli, names, pdf, write

PATHS = st.lists(st.sampled_from(["a", "b", "ab", "a.b", "a b"]), min_size=1, max_size=4).map("/".join)


@given(paths=st.sets(PATHS | PATHS.map("/".__add__), min_size=1, max_size=12))
def test_two_neighbours_give_the_name_that_comparing_with_every_path_gives(paths):
    in_order = [None, *sorted(map(reversed_path, paths)), None]
    for path in paths:
        tails = [path.split("/", cuts)[-1] for cuts in range(path.count("/"), -1, -1)]
        unique = (tail for tail in tails if not any(f"/{other}".endswith(f"/{tail}") for other in paths - {path}))
        at = in_order.index(reversed_path(path))
        assert short_name(in_order[at], in_order[at - 1], in_order[at + 1]) == next(unique, path)


@pytest.mark.both_backends
def test_a_name_grows_and_shrinks_as_namesakes_come_and_go(store):
    def cited(**filters):
        return sorted(hit.citation for hit in store.search("walrus", **filters).hits)

    store.index(docs := write(Path("docs"), {"2022/report.pdf": pdf("A walrus eats.")}))
    assert cited() == ["report.pdf, page 1"]
    store.index(write(docs, {"2023/report.pdf": pdf("A walrus sleeps.")}))
    assert cited() == ["2022/report.pdf, page 1", "2023/report.pdf, page 1"]
    assert cited(path="2023") == [store.read("2023/report.pdf").passages[0].citation] == ["2023/report.pdf, page 1"]
    store.remove(docs / "2022")
    store.add("acme/42", "A walrus dives.")
    store.add("globex/42", "A walrus sings.")
    assert cited() == ["acme/42, line 1", "globex/42, line 1", "report.pdf, page 1"]


def test_a_citation_gives_the_printed_page_number_where_it_differs(store):
    document = pymupdf.open(stream=pdf("A walrus eats.", "A yak sleeps."))
    document.set_page_labels(
        [{"startpage": 0, "style": "r", "firstpagenum": 3}, {"startpage": 1, "style": "D", "firstpagenum": 2}]
    )
    store.index(write(Path("docs"), {"a.pdf": document.tobytes()}))
    assert [hit.citation for hit in store.search("walrus").hits] == ["a.pdf, page 1 (printed iii)", "a.pdf, page 2"]
    assert "a.pdf, page 1 (printed iii)" in cli("search", "walrus").stdout


@pytest.mark.both_backends
def test_file_filters_forgive_and_suggest_no_file_of_another_tenant(store):
    store.index(
        write(Path("acme"), {"Annual Report .TXT": "A walrus.", "AMAZON_2019_10K.txt": "A yak."}), metadata={"t": 1}
    )
    store.index(write(Path("globex"), {"merger plan.txt": "A walrus merges."}), metadata={"t": 2})
    for path in (" annual  report .txt ", "ACME / annual*", "ANNUAL*.txt\n"):
        assert names(store.search("walrus", path=path, type=" .Txt ")) == ["Annual Report .TXT"]
    assert len(store.search("walrus", path=" ").hits) == 3

    def nearest(path, **filters):
        result = store.search("walrus", path=path, **filters)
        assert result.hits == [] and result.notes[0].startswith("No indexed file matches the filter.")
        return result.notes[0].partition("The nearest file is ")[2]

    assert nearest("merger paln.txt") == nearest("glbex/merger plan.txt") == "merger plan.txt."
    assert nearest("amazon") == nearest("amazon_2018*") == "AMAZON_2019_10K.txt."
    assert nearest("merger plan.txt", metadata={"t": 1}) == nearest("acme/merger plan.txt") == ""
    assert nearest("*.pdf") == nearest("initech/*") == nearest("zebra.txt") == ""
    assert "nearest file is merger plan.txt" in store.why("walrus", "merger.txt").reason
    with pytest.raises(pincite.PinciteError, match=r"nearest file is merger plan\.txt"):
        store.read("merger.txt")


def test_of_two_names_that_differ_in_case_the_one_as_spelt_is_read(store):
    store.add("a/Notes", "A walrus.")
    store.add("b/notes", "A yak.")
    assert [store.read(name).path for name in ("Notes", "notes")] == ["a/Notes", "b/notes"]
