"""Queries as people type them: figures, typos, half words, abbreviations, compounds and long questions."""

import random
from pathlib import Path

import pytest

import pincite
from pincite_indexer.keywords.abbreviations import definitions
from pincite_indexer.terms import terms
from pincite_retriever.query.keywords import keywords_of
from pincite_retriever.types import SearchRequest
from tests.helpers import NOTES, names, pdf, write

FILES = NOTES | {
    "passport.txt": "Renew your passport at the town hall, and bring two photographs to the university.",
    "house.txt": "The house has a red door. Its serial is ZX-4471, and its key is for read.table.",
    "total.txt": "The invoices came to $51,217.00 in all, after a long and very busy winter.",
    "pieces.txt": "Bus 51 leaves from stop 217. Take 51, not 217.",
    "rate.txt": "Unemployment stood at 9.2% in the spring of that year, the ministry said.",
    "near.txt": "Rates of 9.97% and 2.78%, then 9% and 2%, then 19.2% and 9.25%.",
    "value.txt": "We sold 2128 units.",
    "printed.txt": "In the end the count of the ballots that were spoiled came to 2,128 across the county.",
}


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """One store for each back end, which all of these tests share."""
    stores = {}

    def open_for(backend):
        if backend not in stores:
            folder = write(tmp_path_factory.mktemp("typed"), FILES)
            stores[backend] = pincite.open(folder / ".pincite")
            stores[backend].index(folder)
        return stores[backend]

    yield open_for
    for each in stores.values():
        each.close()


@pytest.fixture
def typed(opened, backend):
    return opened(backend)


@pytest.mark.both_backends
def test_a_number_matches_by_its_value(typed):
    for query in ("51217", "51,217", "$51,217.00", "invoice for 51217"):
        assert names(typed.search(query))[0] == "total.txt"
        assert names(typed.search(query, mode="keyword")) == ["total.txt"]
    assert names(typed.search("9.2%", mode="keyword")) == ["rate.txt"] == names(typed.search("9.2%"))[:1]
    assert names(typed.search("2,128"))[:2] == ["printed.txt", "value.txt"]
    assert names(typed.search("2128"))[:2] == ["value.txt", "printed.txt"]


def test_every_way_to_write_a_number_gives_one_term():
    chance = random.Random(0)
    for _ in range(300):
        whole, cents = chance.randrange(10 ** chance.randint(1, 10)), chance.choice([0, 5, 50, 99])
        english = f"{whole:,}.{cents:02}"
        forms = [
            (english, "en"),
            (f"(${english})", "en"),
            (f"{whole}.{cents:02}0", "en"),
            (english.replace(",", "'"), "en"),
        ]
        forms.append((english.translate(str.maketrans(",.", ".,")), "de"))
        assert {tuple(terms(*form)) for form in forms} == {tuple(terms(english))} and len(terms(english)) == 1
        assert terms(english) != terms(f"{whole + 1:,}.{cents:02}")
    assert terms("1,2,3") == ["1", "2", "3"] and terms("2018,2019") == ["2018", "2019"]


@pytest.mark.both_backends
def test_a_typo_is_corrected_from_the_stores_own_words_and_the_result_says_so(typed):
    for typo in ("pasport", "psasport", "passpord", "passsport"):
        for mode in ("hybrid", "keyword"):
            found = typed.search(f"my {typo}", mode=mode)
            assert names(found)[0] == "passport.txt" and found.corrected == "my passport"
            assert found.notes == [f"No document has “{typo}”, so “passport” was searched for."]
    assert typed.search("Univrsity").corrected == "University"


@pytest.mark.both_backends
def test_real_words_identifiers_numbers_and_quotes_are_never_corrected(typed):
    for query in ("horse", "ZX-4472", "51218", "read.tablo", '"pasport"', "PASPORT", "passports"):
        assert typed.search(query).corrected is None


@pytest.mark.both_backends
def test_a_correction_never_shows_a_word_from_outside_the_filter(typed):
    assert typed.search("pasport", path="house.txt").corrected is None
    assert typed.retriever.search(SearchRequest(query="passp", path="house.txt", typing=True)).corrected is None


@pytest.mark.both_backends
def test_the_last_word_is_a_prefix_while_typing(typed):
    for start in ("pas", "pass", "passpo", "renew the universit"):
        found = typed.retriever.search(SearchRequest(query=start, mode="keyword", typing=True))
        assert names(found)[0] == "passport.txt" and found.corrected.endswith(("passport", "university"))
    assert not typed.search("pass", mode="keyword").hits
    assert typed.retriever.search(SearchRequest(query="house", typing=True)).corrected is None


@pytest.mark.both_backends
def test_the_parts_of_a_german_compound_match(store):
    files = {
        "frist.txt": "Die Kündigungsfrist ist für alle gleich, und sie ist nicht zu ändern.",
        "beitrag.txt": "Der Krankenversicherungsbeitrag wird von der Firma an die Kasse gezahlt.",
        "garten.txt": "Die Tür zu dem Garten ist nicht zu, und das ist auch gut so.",
    }
    store.index(write(Path("docs"), files))
    wanted = {
        "Frist": "frist",
        "Kündigung": "frist",
        "Versicherung": "beitrag",
        "Beiträge": "beitrag",
        "Gartentüren": "garten",
    }
    for query, name in wanted.items():
        assert names(store.search(query, mode="keyword"))[0] == f"{name}.txt"


def test_a_query_in_another_language_is_told_which_space_would_serve_it(typed):
    for query in ("Wo kann ich den Pass verlängern?", "护照在哪里更新", "где обновить паспорт"):
        assert "`pincite spaces use multilingual`" in typed.search(query).notes[-1]
    for query in ("die casting", "café au lait recipe", "where do I renew a passport?", "El Paso bus stop"):
        assert not any("language" in note for note in typed.search(query).notes)


@pytest.mark.both_backends
def test_an_abbreviation_matches_the_long_form_that_its_document_defines(store):
    defined = (
        "# Terms\nWe report days sales outstanding (DSO).\n# Spring\nDSO rose.\n# Autumn\nDays sales outstanding fell."
    )
    store.index(write(Path("docs"), {"a.md": defined, "b.md": "# Orchestra\nThe DSO played."}))
    for query in ("DSO", "days sales outstanding"):
        found = {hit.headings[0] for hit in store.search(query, mode="keyword").hits}
        assert found - {"Orchestra"} == {"Terms", "Spring", "Autumn"} and ("Orchestra" in found) == (query == "DSO")


def test_a_definition_needs_its_letters():
    text = "Our property, plant and equipment (PP&E) is in Paris (FR), as large language models (“LLMs”) know."
    assert dict(definitions(text)) == {"PP&E": "property plant and equipment", "LLM": "large language models"}


def test_a_long_question_is_weighed():
    def weights(query):
        return {term: weight for field, term, weight in keywords_of(query, (), ("en",)) if field == "text"}

    asked = weights("You are a banker. What was the goodwill? Please round your answer to two decimal places.")
    assert asked["goodwil"] > asked["banker"] > 0 and not asked.keys() & {"pleas", "round", "answer"}
    assert "round" in weights("round table")
    assert 1 < weights("tax tax law")["tax"] < weights("tax " * 50)["tax"] < 5


def test_a_word_in_quotation_marks_does_not_rule_a_long_query(typed):
    query = 'Where in town can I renew a passport that has run out, as my neighbour with the "red" car asked me?'
    assert names(typed.search(query))[0] == "passport.txt"


def test_neighbouring_words_and_headings_count_for_more(store):
    files = {
        "apart.txt": "Income rose. Bills came late. Tax fell.",
        "together.txt": "Bills rose, came late, fell like income tax.",
        "body.md": "# Sundry\nWarranty terms",
        "title.md": "# Warranty\nSundry terms and more",
    }
    store.index(write(Path("docs"), files))
    assert names(store.search("tax on income", mode="keyword"))[0] == "together.txt"
    assert names(store.search("warranty", mode="keyword"))[0] == "title.md"


def test_a_contents_page_ranks_below_what_it_points_to(store):
    entries = ["Contents", "Refunds and returns 2", "Refunds by card 2", "Refunds by post 3", "Delivery 4", "Returns 5"]
    contents = [(72, 100 + 14 * number, entry) for number, entry in enumerate(entries)]
    store.index(
        write(Path("docs"), {"a.pdf": pdf(contents, "We pay refunds within two weeks of getting the goods back.")})
    )
    assert store.search("refunds and returns").hits[0].page == 2
    assert store.why("refunds and returns", "a.pdf", page=1, k=1).stage == "contents"
    assert store.search("refunds in the contents").hits[0].page == 1


@pytest.mark.both_backends
def test_a_query_that_names_a_page_of_one_document_gets_that_page(store):
    pages = ["A walrus dives.", "The date is 4 May.", "Clams live in mud.", "A date is a fruit on every page."]
    store.index(write(Path("docs"), {"a.pdf": pdf(*pages), "b.pdf": pdf(*pages[::-1])}))
    for query, page in [("what is on page 3?", 3), ("the date on the first page", 1)]:
        assert store.search(query, path="a.pdf").hits[0].page == page
    assert "place" not in store.search("what is on page 3?").hits[0].explanation


def test_a_query_about_amounts_prefers_a_table(store):
    table = "| Item | 2022 | 2023 |\n|---|---|---|\n| Rent | 410 | 455 |\n| Wages | 1,200 | 1,310 |\n| Fuel | 77 | 91 |"
    store.index(write(Path("docs"), NOTES | {"a.md": table, "b.md": "Rent was discussed at length in 2023."}))
    [hit] = (hit for hit in store.search("how much was rent in 2023?").hits if hit.kind == "table")
    assert hit.score == pytest.approx(hit.explanation["fusion"].score + 0.2)
    assert all("tables" not in hit.explanation for hit in store.search("rent").hits)
