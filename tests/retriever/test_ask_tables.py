"""Answers from spreadsheets."""

import json
from itertools import product
from pathlib import Path

import pytest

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
    assert sheets.ask(typed(f"What is {PEOPLE[0]}'s phone number?")).answer is None


def test_a_row_far_from_the_top_answers_and_so_does_prose_beside_tables(sheets):
    assert sheets.ask("Where is the drill kept?").answer == f"{TOOLS[0]}\n{TOOLS[-1]}"
    assert sheets.ask("How long does a refund take?").answer == NOTES["refunds.txt"]


def test_a_follow_up_may_name_another_row(sheets):
    history = [("What is Ben Costa's phone number?", "555-1003")]
    assert "Dev Gupta" in sheets.ask("And Dev Gupta's?", history=history).answer
    assert "Ben Costa" in sheets.ask("And the department?", history=history).answer


def test_a_question_about_many_rows_is_not_answered_with_one(store):
    rows = ["planet | moons", "Mars | 2", "Jupiter | 95", "Saturn | 146"]
    store.index(write(Path("docs"), {"planets.csv": "\n".join(rows).replace(" | ", ";")}))
    assert store.ask("Which planet has the most moons?").answer.splitlines() == rows


def test_rows_stay_apart_in_the_terminal_and_a_chat_model_is_given_their_columns(sheets):
    assert f"   {TOOLS[-1]}" in cli("search", "drill").stdout.splitlines()
    asked = sheets.asker.prompt_for("Where?", sheets.search("drill", k=1).hits)[-1]["content"]
    passage = json.loads(asked.splitlines()[1])
    assert TOOLS[0] in passage["under"] and passage["text"].splitlines()[-2:] == TOOLS[-2:]
