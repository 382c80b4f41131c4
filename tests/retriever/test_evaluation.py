import json
from pathlib import Path

import ir_measures
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pincite_retriever.evaluation.metrics import estimate, measure
from tests.helpers import NOTES, SAMPLE, cli, cli_json, pdf, write

pytestmark = pytest.mark.both_backends

ITEMS = st.sampled_from("abcdefghijklmnopqrstuvwxyz")


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@given(ranked=st.lists(ITEMS, min_size=1, unique=True), relevant=st.dictionaries(ITEMS, st.integers(1, 4), min_size=1))
def test_the_measures_agree_with_ir_measures(ranked, relevant):
    theirs = [ir_measures.nDCG @ 10, ir_measures.R @ 10, ir_measures.RR @ 10, ir_measures.Success @ 5]
    expected = ir_measures.calc_aggregate(
        theirs, {"q": relevant}, {"q": {item: -float(n) for n, item in enumerate(ranked)}}
    )
    assert list(measure(ranked, relevant).values()) == pytest.approx([expected[each] for each in theirs])


def test_the_interval_is_that_of_a_mean():
    found = estimate([0, 1] * 200)
    assert (found.low, found.mean, found.high) == pytest.approx((0.451, 0.5, 0.549), abs=0.006)


def test_a_beir_folder_with_recipes_side_by_side_and_a_threshold():
    write(Path("set"), {
        "corpus.jsonl": lines(*({"_id": name, "title": "", "text": text} for name, text in NOTES.items())),
        "queries.jsonl": lines({"_id": "1", "text": "dough"}, {"_id": "2", "text": "astronomy"}),
        "qrels/test.tsv": "query-id\tcorpus-id\tscore\r\n1\tbread.txt\t1\r\n2\tcomets.txt\t2\r\n",
    })  # fmt: skip
    found = {each["recipe"]: each for each in cli_json("eval", "set", "--fail-under", "0.9")["recipes"]}
    assert [found[name]["measures"]["ndcg@10"]["mean"] for name in ("hybrid", "keyword", "vector")] == [1, 0.5, 1]
    assert found["keyword"]["ndcg_gain"]["mean"] == -0.5 and found["hybrid"]["median_ms"] > 0
    failed = cli("eval", "set", "--recipe", "keyword", "--recipe", "rerank", "--fail-under", "hit@5=0.9", status=1)
    assert "under 0.9" in failed.stderr and "rerank" in failed.stdout and not Path(".pincite/catalog.sqlite").exists()


@pytest.mark.embedded
def test_questions_are_judged_by_page_within_their_file():
    question = {"question": "comet tail", "file": "a.pdf", "pages": [2]}
    write(
        Path("set"),
        {
            "docs/a.pdf": pdf("A comet tail.", "A comet, and much else."),
            "docs/b.txt": "Comet tail.",
            "questions.jsonl": lines(question),
        },
    )
    scores = [
        cli_json("eval", "set", "--recipe", "keyword", *more)["recipes"][0]["measures"]["mrr@10"]["mean"]
        for more in ([], ["--all-files"])
    ]
    assert scores == pytest.approx([1 / 2, 1 / 3])
    write(Path("set"), {"questions.jsonl": lines({"file": "a.pdf"})})
    assert "lacks 'question'" in cli("eval", "set", status=2).stderr


@pytest.mark.embedded
def test_a_generated_set_says_that_it_is():
    cli("index", SAMPLE / "notes", SAMPLE / "handbook.pdf")
    assert cli_json("eval", "drawn", "--generate", 12)["questions"] == 12
    assert "File exists" in cli("eval", "drawn", "--generate", 12, status=1).stderr
    assert "generated, not labelled" in cli("eval", "drawn", "--fail-under", "hit@5=0.9").stdout
