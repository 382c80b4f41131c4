"""The names and years in a query choose its documents, and then its other words choose the passage."""

from pathlib import Path

import pytest

from tests.helpers import names, pdf, write

pytestmark = pytest.mark.both_backends

TOPICS = ["staff", "stores", "lawsuits", "suppliers", "software", "lorries", "pensions"]


def report(firm, year):
    """Only the passages about other things repeat the firm's name, and each report speaks of the year before."""
    chatter = [f"We are glad that {firm} has more {topic} in {year} than {firm} had in {year - 1}." for topic in TOPICS]
    return pdf(f"{firm} Annual Report {year}", *chatter, f"Goodwill stood at {ord(firm[1]) * year % 997} million.")


@pytest.fixture
def filings(store):
    files = {
        f"{firm.upper().replace(' ', '')}_{year}_10K.pdf": report(firm, year)
        for firm in ("Amazon", "Best Buy", "Boeing")
        for year in (2017, 2019)
    }
    files["forest.txt"] = "Logging destroys the Amazon rain forest."
    files["refund-policy.txt"] = "A refund takes a week. Ask for a refund at the desk."
    files["faq.txt"] = "Gift cards have no refund."
    store.index(write(Path("docs"), files))
    return store


def test_names_and_years_choose_the_report(filings):
    for query, file in {
        "What was Amazon's goodwill in FY2019?": "AMAZON_2019",
        "best buy goodwill 2017": "BESTBUY_2017",
        "Boeing goodwill FY17": "BOEING_2017",
        "Boeing goodwill in 2018": "BOEING_2019",  # A report cannot know a later year.
        "You are an analyst. What is Best Buy's goodwill for 2019? Answer in millions.": "BESTBUY_2019",
    }.items():
        hits = filings.search(query).hits
        assert "Goodwill" in hits[0].text and Path(hits[0].path).name == f"{file}_10K.pdf"

    both = filings.search("Compare the goodwill of Amazon and Boeing in 2019", k=2)
    assert sorted(names(both)) == ["AMAZON_2019_10K.pdf", "BOEING_2019_10K.pdf"]
    assert all("Goodwill" in hit.text for hit in both.hits)

    # Steering excludes nothing, and never looks past a filter.
    assert len(set(names(filings.search("Amazon goodwill 2019", k=100)))) == 9
    assert set(names(filings.search("Amazon goodwill 2019", path="BOEING*"))) <= {
        "BOEING_2017_10K.pdf",
        "BOEING_2019_10K.pdf",
    }
    assert names(filings.search("Amazon rain forest logging"))[0] == "forest.txt"
    assert "steering" not in filings.search("refund for gift cards").hits[0].explanation

    lost = filings.why("Amazon goodwill 2019", "BOEING_2019_10K.pdf", k=5)
    assert lost.stage == "steering" and lost.notes == ["These words of the query are nowhere in the file: Amazon."]


@pytest.mark.parametrize("layout", ["{firm}/{year}/report.pdf", "scan{number}.pdf"])
def test_folders_and_covers_name_a_document_too(store, layout):
    reports = [(firm, year) for firm in ("Acme", "Globex", "Initech") for year in (2021, 2022)]
    paths = [layout.format(firm=firm.lower(), year=year, number=number) for number, (firm, year) in enumerate(reports)]
    store.index(write(Path("docs"), {path: report(*each) for path, each in zip(paths, reports, strict=True)}))
    for path, (firm, year) in zip(paths, reports, strict=True):
        hits = store.search(f"How much goodwill did {firm} have in {year}?", k=3).hits
        assert any(hit.path.endswith(path) and "Goodwill" in hit.text for hit in hits)
        assert hits[0].path.endswith(path)


def test_why_blames_a_quoted_phrase_and_not_the_reranker(store, notes):
    store.index(notes)
    assert store.why('comet tail gas dust "warm place"', "comets.txt", k=1, rerank=True).stage == "literal"
