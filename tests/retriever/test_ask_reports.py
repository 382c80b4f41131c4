"""Answers from the tables of reports that look alike, and the check of a written figure against its cell."""

from functools import partial

import pymupdf
import pytest

import pincite
from pincite_retriever.answer.agreement import Surroundings
from pincite_retriever.answer.generative.checking import check
from pincite_retriever.answer.generative.support import Support
from pincite_retriever.types import SearchRequest
from tests.helpers import cli, pdf, write
from tests.provider import chat

ROWS = {
    "Net sales": ["$ 36,500", "$ 34,100"],
    "Cost of sales": ["(21,040)", "(19,980)"],
    "Marketing": ["1,210", "1,150"],
    "Other income": ["92", "123"],
    "Net earnings": ["5,070", "4,860"],
    "Diluted earnings per share": ["$ 8.89", "$ 7.93"],
    "Cash provided by operating activities": ["7,070", "6,439"],
    "Cash at end of period": ["2,353", "2,853"],
}


def report(firm, year, rows):
    lines = [
        (72, 100, "Consolidated Statement of Income", 16),
        (72, 130, "(Dollars in millions, except per share data)"),
    ]
    for number, (label, values) in enumerate({"": [str(year), str(year - 1)], **rows}.items()):
        cells = [
            (x - pymupdf.get_text_length(value), 160 + 16 * number, value)
            for x, value in zip((380, 470), values, strict=True)
        ]
        lines += [(72, 160 + 16 * number, label), *cells]
    return pdf(f"{firm} makes tape. In {year}, we employed {len(firm) * 1000:,} people.", lines)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    globex = ROWS | {"Net sales": ["$ 12,250", "$ 11,900"], "Net earnings": ["1,330", "1,275"]}
    files = {"ACME_2019.pdf": report("Acme", 2019, ROWS), "GLOBEX_2019.pdf": report("Globex", 2019, globex)}
    folder = write(tmp_path_factory.mktemp("reports"), files)
    with pincite.open(folder / ".pincite") as store:
        store.index(folder)
        yield store


@pytest.mark.parametrize(
    ("question", "short"),
    [
        ("What were Acme's net sales in 2019?", "$36,500 million"),
        ("What was Acme's revenue in 2018?", "$34,100 million"),
        ("globex net income 2019", "$1,330 million"),
        ("How much did Acme spend on marketing in FY18?", "$1,150 million"),
        ("Acme operating cash flow 2018", "$6,439 million"),
        ("What was Acme's diluted EPS in 2019?", "$8.89"),
        ("What were Acme's net sales?", "$36,500 million"),
        ("How many people did Globex employ in 2019?", "6,000"),
        ("How did Acme's net sales change from 2018 to 2019?", "$2,400 million"),
        ("What was the percentage change in Acme's net sales between 2018 and 2019?", "7.0%"),
        ("What were the net sales of Acme and Globex in 2019?", "$36,500 million (Acme); $12,250 million (Globex)"),
    ],
)
def test_the_short_answer_is_the_value_with_its_unit(reports, question, short):
    assert reports.ask(question).short == short


@pytest.mark.parametrize(
    ("question", "missing"),
    [
        ("What were Acme's net sales in 2024?", "nothing for 2024"),
        ("What were Initech's net sales in 2019?", "nothing on Initech"),
        ("How many people did Initech employ in 2019?", "nothing on Initech"),
        ("What were Acme's sales of cruise ships in 2019?", None),
    ],
)
def test_a_near_miss_is_no_answer_and_says_what_was_missing(reports, question, missing):
    answer = reports.ask(question)
    assert answer.answer is None and answer.nearest and missing in (answer.missing, None)


def test_the_cell_has_its_own_box_and_a_change_shows_its_working(reports):
    answer = reports.ask("How did Acme's net sales change from 2018 to 2019?")
    assert answer.answer.endswith("$36,500 million - $34,100 million = $2,400 million")
    for citation, printed in zip(answer.citations, ["34,100", "36,500"], strict=True):
        page = pymupdf.open(citation.path)[citation.page - 1]
        [box] = citation.short_boxes
        assert (
            page.get_textbox(pymupdf.Rect(box) * pymupdf.Matrix(page.rect.width, page.rect.height)).strip("$ \n")
            == printed
        )
    said = cli("ask", "What were Acme's net sales in 2024?", "--store", reports.folder).stdout
    assert said.startswith("No answer found: nothing for 2024.") and "Nearest:" in said


def test_a_follow_up_borrows_only_what_it_lacks(reports):
    history = []
    for question, short in [
        ("What were Acme's net sales in 2019?", "$36,500 million"),
        ("And in 2018?", "$34,100 million"),
        ("What about Globex?", "$11,900 million"),
        ("and net earnings?", "$1,275 million"),
        ("What were its net sales in 2019?", "$12,250 million"),
        ("Who won the 2018 World Cup?", None),
    ]:
        answer = reports.ask(question, history=history)
        assert answer.short == short, answer.question
        history.append((question, answer.answer))


@pytest.mark.parametrize(
    ("sentence", "is_true"),
    [
        ("Acme's net earnings were $5,070 million in 2019", True),
        ("Acme's net earnings were $5.07 billion in 2019", True),
        ("Net earnings were about $5.1 billion in 2019", True),
        ("Net earnings rose from $4,860 million in 2018 to $5,070 million in 2019, or by $210 million", True),
        ("Net earnings fell from $4,860 million in 2018 to $5,070 million in 2019", False),
        ("Acme's net earnings were $5,070 billion in 2019", False),
        ("Acme's net earnings were $4,860 million in 2019", False),
        ("Acme's net earnings were $5,080 million in 2019", False),
        ("Acme's net sales were $5,070 million in 2019", False),
        ("Globex's net earnings were $5,070 million in 2019", False),
        ("Acme's net earnings were not $5,070 million in 2019", False),
    ],
)
def test_a_written_figure_is_checked_against_its_own_cell(reports, sentence, is_true):
    request = SearchRequest(query="net earnings", path="ACME*", k=1)
    support = Support(partial(Surroundings, reports.retriever.context_for(request)))
    [checked] = check(f"{sentence} [1].", reports.retriever.search(request).hits, support).sentences
    assert checked.supported == is_true


@pytest.mark.parametrize(
    ("sentence", "is_true"), [("Refunds are paid in cash.", False), ("Refunds are paid by card.", True)]
)
def test_words_that_the_passage_has_only_in_a_denial_support_nothing(store, sentence, is_true):
    store.add("rules", "Refunds are paid to the card. We cannot give refunds in cash.")
    assert store.check(sentence, store.search("refunds")).supported == is_true


def test_the_prompt_has_each_named_report_and_fills_its_budget(reports, provider, tmp_path):
    provider.scripts["a"] = lambda body: chat(body, "Hm.")
    write(tmp_path, {"pincite.toml": provider.table("chat", "a") + "[ask]\nmodel = 'chat'"})
    with pincite.open(tmp_path / "store") as store:
        store.index(
            reports.folder.parent, write(tmp_path / "more", {f"{n}.txt": f"Net sales note {n}." for n in range(20)})
        )
        store.ask("Compare the net sales of Acme and Globex in 2019")
    lines = provider.calls["a"][0]["messages"][-1]["content"].splitlines()
    assert "36,500" in lines[1] and "12,250" in lines[2] and len(lines) > 20
