"""Keywords of every kind, look-alike documents, duplicates, filters and paging."""

import os
import unicodedata
from datetime import datetime
from pathlib import Path

import pytest

import pincite
from tests.helpers import NOTES, cli, names, pdf, write

pytestmark = pytest.mark.both_backends

LITERALS = {
    "INV-0042": (
        "The bill INV-0042 was posted late last week, along with much else.",
        "INV 0042? Invoice INV-0043, INV-00421, 0042 inv.",
    ),
    "3.11.4": ("We moved the whole fleet to 3.11.4 over the summer.", "Version 3.11.40, 4.11.3 or 3.11, 3 11 4."),
    "read.csv": (
        "One can call read.csv on the file and hope for the best.",
        "Read CSV files: read a csv with read.csv2.",
    ),
    "C++": ("The engine was once written in C++ by an intern.", "I write C every day. C is nice. C C C."),
    "don't": ("Whatever happens at the gate, don’t run toward it.", "Don T. says do not, Don t."),
    '"': ('The pipe is 12" long.', "A quotation mark."),
    "a:b": ("Mix them in the ratio a:b and stir it well.", "A b, a b, b:a."),
    "NOT": ("The operator NOT turns a value round.", "It is not, not, not so."),
}
FOREIGN = {
    "东京": "我们下个月要去东京旅行，顺便看看朋友。",
    "会議": "明日の午後に大切な会議があります。",
    "猫": "我的猫喜欢吃鱼。",
    "ข้าว": "ฉันชอบกินข้าวผัด",
    "καφες": "Ο καφές είναι ζεστός.",
    "Haus": "In den alten Häusern der Stadt ist es im Winter oft sehr kalt, und die Leute sind nicht froh.",
    "cafe": unicodedata.normalize("NFD", "The café is open."),
    unicodedata.normalize("NFD", "naïve"): "A naïve guess.",
}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    files = {
        f"{number}{side}.txt": text
        for number, pair in enumerate(LITERALS.values())
        for side, text in zip("ab", pair, strict=True)
    }
    folder = write(
        tmp_path_factory.mktemp("mixed"),
        files | {f"f{number}.txt": text for number, text in enumerate(FOREIGN.values())} | NOTES,
    )
    with pincite.open(folder / ".pincite") as store:
        store.index(folder)
        yield store


@pytest.mark.parametrize("options", [{"mode": "keyword"}, {}, {"rerank": True}])
@pytest.mark.parametrize("query", LITERALS)
def test_a_literal_match_ranks_first(mixed, query, options):
    assert mixed.search(query, **options).hits[0].text == LITERALS[query][0]


@pytest.mark.parametrize("mode", ["keyword", "hybrid"])
@pytest.mark.parametrize("query", FOREIGN)
def test_other_scripts_inflections_and_accents_are_found(mixed, query, mode):
    assert mixed.search(query, mode=mode).hits[0].text == FOREIGN[query]


def test_a_quoted_phrase_ranks_first_and_excludes_nothing(mixed):
    found = mixed.search('comet tail gas dust "warm place"')
    assert names(found)[:2] == ["bread.txt", "comets.txt"] and "literal" in found.hits[0].explanation
    assert names(mixed.search('comet "no such words"'))[0] == "comets.txt"


def test_a_long_query_works_whole(mixed):
    query = "Please look through everything for me, if you would be so kind. " * 150 + "Comet tail dust."
    assert names(mixed.search(query, mode="keyword"))[0] == "comets.txt"
    assert "too long to rerank" in mixed.search(query, rerank=True).notes[0]


def report(firm, year):
    sections = {
        "Revenue": f"Revenue rose to {len(firm) * year % 97} million.",
        "Staff": "We hired more engineers.",
        "Risks": "Costs may rise.",
    }
    return "".join(f"## {title}\n{text} This compares with {year - 1}.\n" for title, text in sections.items())


@pytest.mark.parametrize("named_in", ["title", "file name", "running head"])
def test_among_look_alikes_a_query_finds_the_one_that_it_names(store, named_in):
    firms = ["Acme", "Borealis", "Cobalt", "Dunmore", "Everline", "Fjord", "Granite", "Halcyon", "Ionic", "Juniper"]
    files = {}
    for number, (firm, year) in enumerate((firm, year) for firm in firms for year in range(2015, 2023)):
        if named_in == "running head":
            pages = (
                [(72, 40, f"{firm} Annual Report {year}"), (72, 200, text.replace("\n", ". "))]
                for text in report(firm, year).split("## ")[1:]
            )
            files[firm, year] = f"x{number}.pdf", pdf(*pages)
        elif named_in == "title":
            files[firm, year] = f"x{number}.md", f"# {firm} Annual Report {year}\n" + report(firm, year)
        else:
            files[firm, year] = f"{firm}_report{year}.md", report(firm, year)
    store.index(write(Path("docs"), dict(files.values())))
    for firm, year in list(files)[::7]:
        hit = store.search(f"What was the revenue of {firm} in {year}?").hits[0]
        assert Path(hit.path).name == files[firm, year][0] and "Revenue" in hit.text


def test_a_heading_is_context_and_a_rename_embeds_nothing(store):
    store.index(
        write(
            Path("docs"),
            {"a.md": "# Walrus\n## Diet\nClams.\n## Size\nAbout a tonne.", "b.md": "# Wren\n## Size\nAbout ten grams."},
        )
    )
    assert store.search("how heavy is a walrus", mode="vector").hits[0].text == "## Size\nAbout a tonne."
    Path("docs/b.md").rename("docs/garden-birds.md")
    assert store.index("docs").embedded == 0 and names(store.search("garden", mode="keyword")) == ["garden-birds.md"]


def test_near_duplicates_are_moved_down_and_kept(store):
    text = "A comet is a ball of ice and dust that grows a long bright tail of gas as it comes near the Sun, "
    text += "and loses it again far away from us"
    copies = {f"copy{number}.txt": f"{text} {number}." for number in range(3)}
    store.index(write(Path("docs"), NOTES | copies))
    found = store.search("comet tail of gas near the Sun")
    assert "comets.txt" in names(found)[:2] and set(copies) <= set(names(found))
    assert sum("duplicate" in hit.explanation for hit in found.hits) == 2


def test_filters_by_type_and_date(store, notes):
    write(notes, {"old.MD": "A comet of long ago."})
    os.utime(notes / "old.MD", (0, datetime(2001, 5, 6, 12).timestamp()))
    store.index(notes)
    for filters in (
        {"type": "md"},
        {"type": ".pdf, .md"},
        {"before": "2001-05-07"},
        {"after": "2001-05-06", "before": "2002-01-01"},
    ):
        assert names(store.search("comet", **filters)) == ["old.MD"]
    assert "old.MD" not in names(store.search("comet", after="2001-05-07"))
    assert "year-month-day" in cli("search", "comet", "--after", "05/06/2001", status=2).stderr


@pytest.mark.parametrize("options", [{}, {"mode": "keyword"}, {"mode": "vector"}, {"rerank": True}])
def test_pages_of_results_join_up(store, options):
    store.index(
        write(
            Path("docs"),
            {"a.md": "".join(f"# Part {n}\n{'Comet ' * (n % 7)}number {n * 37} of tails.\n" for n in range(150))},
        )
    )
    whole = store.search("comet tails", k=150, **options).hits
    paged = [
        hit for offset in range(0, 150, 30) for hit in store.search("comet tails", k=30, offset=offset, **options).hits
    ]
    assert [hit.chunk_id for hit in paged] == [hit.chunk_id for hit in whole] and len(
        {hit.chunk_id for hit in whole}
    ) == 150
    assert [hit.score for hit in whole] == sorted((hit.score for hit in whole), reverse=True)


def test_each_hit_is_explained(sample_store):
    [hit] = sample_store.search("refund", k=1, rerank=True).hits
    assert list(hit.explanation) == ["keyword", "vector", "page", "feedback", "fusion", "rerank", "final"]
    assert hit.explanation["keyword"].score == sample_store.search("refund", mode="keyword").hits[0].score
    assert "rerank #1" in cli("search", "refund", "--rerank", "--explain", "--store", sample_store.folder).stdout
