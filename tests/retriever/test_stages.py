"""Each stage changes an order that the others would get wrong. test_ranking.py has those of the three last stages."""

from pathlib import Path

import pytest

from pincite_indexer.progress import silent
from pincite_retriever.evaluation import sets
from pincite_retriever.evaluation.evaluate import evaluate
from tests.helpers import ROOT, names, write


@pytest.mark.parametrize(("recipe", "floor"), [("hybrid", 0.89), ("keyword", 0.78), ("vector", 0.92), ("rerank", 0.89)])
def test_the_samples_questions_keep_their_score(sample_store, tmp_path, recipe, floor):
    labelled = sets.load(ROOT / "examples/questions.jsonl", "test", tmp_path)
    [scores] = evaluate(sample_store.retriever, labelled, [recipe], silent, space="minilm", within_file=False).recipes
    assert scores.measures["ndcg@10"].mean >= floor


@pytest.mark.parametrize("pets", [("iguana", "parrot"), ("parrot", "iguana")])
@pytest.mark.both_backends
def test_a_passage_gains_from_the_words_of_its_page(store, pets):
    feeding = "## Food\nGive it fresh food twice a day."
    files = {
        f"{number}.md": f"## Welcome\nSo you have bought your first {pet}.\n{feeding}"
        for number, pet in enumerate(pets)
    }
    store.index(write(Path("docs"), files))
    for number, pet in enumerate(pets):
        hits = [hit for hit in store.search(f"how often to give food to my {pet}").hits if hit.text == feeding]
        assert (
            Path(hits[0].path).name == f"{number}.md"
            and hits[0].explanation["page"].score > hits[1].explanation["page"].score
        )


def test_feedback_finds_the_sense_that_the_best_passages_have(store):
    files = {
        "a.txt": "The Jaguar is a fast British car with a V8 engine and leather seats.",
        "b.txt": "A used Jaguar costs a lot to service: its gearbox and its brakes wear out.",
        "c.txt": "The dealer let me drive the new Jaguar on the motorway.",
        "car.txt": "This luxury saloon has a quiet engine and drives well on the motorway.",
        "cat.txt": "The leopard is a big spotted cat that hunts in the rainforest.",
    }
    store.index(write(Path("docs"), files))
    assert names(store.search("jaguar", mode="vector"))[3:] == ["cat.txt", "car.txt"]
    assert names(store.search("jaguar"))[3:] == ["car.txt", "cat.txt"]


def test_the_reranker_prefers_the_passage_that_answers(sample_store):
    plain, reranked = (sample_store.search("how much is the deposit?", rerank=on).hits for on in (False, True))
    assert "£30" not in plain[0].text and "£30" in reranked[0].text
    assert plain[0].rerank_score is None and reranked[0].rerank_score > reranked[1].rerank_score


def test_a_model_counts_for_little_in_a_language_that_it_does_not_know(store):
    files = {
        "train.txt": "Der Zug nach Hamburg ist heute leider nicht pünktlich, und die Leute warten an dem Gleis.",
        "birds.txt": "Die Züchter der Zugvögel sind in der Stadt, und es ist nicht klar, wann sie mit uns reden.",
        "garden.txt": "Im Garten wachsen Äpfel und Birnen, die wir im Herbst mit den Kindern ernten.",
        "rent.txt": "Die Miete für die Wohnung ist am ersten Tag des Monats an den Vermieter zu zahlen.",
        "fever.txt": "Der Arzt hat gesagt, dass ich mit dem Fieber für eine Woche im Bett bleiben soll.",
    }
    store.index(write(Path("docs"), files))
    assert [names(store.search("Wann ist der Zug da?", mode=mode))[0] for mode in ("vector", "hybrid")] == [
        "birds.txt",
        "train.txt",
    ]


def test_hits_in_a_higher_tier_never_score_less(store, notes):
    store.index(notes)
    hits = store.search('comet tail gas dust "warm place"', mode="keyword").hits
    assert [Path(hit.path).name for hit in hits] == ["bread.txt", "comets.txt"]
    assert hits[0].explanation["keyword"].score < hits[1].explanation["keyword"].score == hits[0].score
