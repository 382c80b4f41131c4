"""Answers from spreadsheets."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

from pincite_retriever.answer.grid import grid_of, placed
from tests.helpers import NOTES, cli, write

HEADER = "Name | Department | Phone"
PEOPLE = [" ".join(name) for name in product(["Anna", "Ben", "Carla", "Dev", "Elif"], ["Adler", "Costa", "Gupta"])]
STAFF = [f"{name} | {['Sales', 'Legal'][number % 2]} | 555-{1000 + number}" for number, name in enumerate(PEOPLE[1:])]
TOOLS = [
    "Tool | Price | Kept",
    *(f"Spanner {size} | 4 | in the shed" for size in range(150)),
    "Drill | 120 | in the loft",
]


@pytest.fixture
def sheets(store):
    tables = {"staff.csv": [HEADER, *STAFF], "copy of staff.csv": [HEADER, *STAFF], "tools.csv": TOOLS}
    store.index(
        write(Path("docs"), NOTES | {name: "\n".join(rows).replace(" | ", ",") for name, rows in tables.items()})
    )
    return store


@pytest.mark.parametrize("typed", [str, str.lower])
def test_the_answer_is_the_named_row_under_its_columns_and_never_a_look_alike(sheets, typed):
    for name, row in [*zip(PEOPLE[1:], STAFF, strict=True)][::3]:
        answer = sheets.ask(typed(f"What is {name}'s phone number?"))
        assert (answer.answer, answer.citations[0].quote) == (f"{HEADER}\n{row}", row)
        assert answer.short == row[-8:] and answer.citations[0].place == f"row {STAFF.index(row) + 2}"
    assert sheets.ask(typed(f"What is {PEOPLE[0]}'s phone number?")).answer is None


def test_a_row_far_from_the_top_answers_and_so_does_prose_beside_tables(sheets):
    assert sheets.ask("Where is the drill kept?").answer == f"{TOOLS[0]}\n{TOOLS[-1]}"
    assert sheets.ask("How long does a refund take?").short == "five working days"


def test_a_row_is_cited_by_its_number_under_a_title_a_section_and_a_blank_row(store):
    rows = ["Our staff", "", HEADER, "Leeds:", *STAFF[:3], "", "York:", *STAFF[3:]]
    store.index(write(Path("docs"), {"a.csv": "\n".join(rows).replace(" | ", ",")}))
    for name, row in [*zip(PEOPLE[1:], STAFF, strict=True)][1::6]:
        answer = store.ask(f"What is {name}'s phone number?")
        assert (answer.answer, answer.citations[0].place) == (f"{HEADER}\n{row}", f"row {rows.index(row) + 1}")


@pytest.mark.parametrize(("lines", "place"), [([HEADER, *STAFF[:5]], "rows 1-6"), (STAFF[2:5], "rows 4-6")])
def test_rows_from_a_store_of_format_1_have_their_header_as_a_heading(sheets, lines, place):
    hit = sheets.search("Ben Costa", k=1, rerank=True).hits[0]
    old = replace(hit, kind="text", text="\n".join(lines), headings=[HEADER], place=place)
    grid = grid_of(old)
    [row] = (each for each in grid.rows if each.cells[0] == "Ben Costa")
    assert (grid.under_header(row), placed(row).hit.place) == (f"{HEADER}\n{STAFF[3]}", "row 5")


def test_a_follow_up_may_name_another_row(sheets):
    history = [("What is Ben Costa's phone number?", "555-1003")]
    for question, name in [("And Dev Gupta's?", "Dev Gupta"), ("And the department?", "Ben Costa")]:
        assert sheets.ask(question, history=history).answer == f"{HEADER}\n{STAFF[PEOPLE.index(name) - 1]}"


CONTACTS = "Name,Phone\nTom Becker,555-0202\nMaria Lopez,555-0201"
ORDERS = "Order,Customer,Date\nA-1,Stark,2024-12-01\nA-2,Hooli,2024-03-05"


@pytest.mark.parametrize(
    ("table", "question", "answer"),
    [
        (CONTACTS, "Jane Becker's phone", None),
        (CONTACTS, "What is Émile Becker's phone number?", None),
        (CONTACTS, "What is Will Becker's phone number?", None),
        (CONTACTS, "Hi. What is Mr Becker's Phone Number? Thanks", "Name | Phone\nTom Becker | 555-0202"),
        (ORDERS, "What did Stark order on 2024-01-12?", None),
        (ORDERS, "Who ordered on 2024-12-01?", "Order | Customer | Date\nA-1 | Stark | 2024-12-01"),
        (",May,June\nRent,1200,1250\nGas,90,85", "How much was the gas in June?", "| May | June\nGas | 90 | 85"),
        ("Ursula Vance,92000,Designer\nPeter Quill,61000,Pilot", "Who is the pilot?", "Peter Quill | 61000 | Pilot"),
    ],
)
def test_tables_and_questions_as_people_write_them(store, table, question, answer):
    store.index(write(Path("docs"), {"a.csv": table}))
    assert store.ask(question).answer == answer


def test_a_question_about_a_column_is_computed_over_the_whole_table_or_declined(sheets):
    for question, short in {
        "Which tool has the highest price?": "Drill",
        "What is the total price?": "720",
        "What is the average price?": "4.77",
        "How many tools are there?": "151",
        "How many people are in Legal?": "7",
        "How many dogs are in Legal?": None,
        "How many tools cost more than 100?": None,
        "Which tool has the lowest price?": None,
    }.items():
        assert sheets.ask(question).short == short, question


def test_rows_stay_apart_in_the_terminal_and_a_chat_model_is_given_their_columns(sheets):
    assert f"   {TOOLS[-1]}" in cli("search", "drill").stdout.splitlines()
    asked = sheets.asker.prompt_for("Where?", sheets.search("drill", k=1).hits)[-1]["content"]
    passage = json.loads(asked.splitlines()[1])
    assert TOOLS[0] == passage["text"].splitlines()[0] and passage["text"].splitlines()[-2:] == TOOLS[-2:]
