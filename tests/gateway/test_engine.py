"""The local engine, held against sentence-transformers."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import pincite
from pincite_gateway.engine import files
from pincite_gateway.engine.card import BUILT_IN, CROSS_ENCODER, READER, read_card
from pincite_gateway.engine.model import LocalModel
from pincite_gateway.system.cores import CORES
from tests.helpers import MINILM, NOTES, ROOT, cli, cli_json, cosine, peer_python, write

TEXTS = [
    *NOTES.values(),
    "Wie lange dauert eine Rückerstattung?",
    "退款需要多长时间？",
    "x <- read.csv('a.csv')  # ﬁle",
]


def local_gateway(model, **more):
    options = "".join(f"{key} = {value!r}\n" for key, value in more.items())
    write(Path(), {"pincite.toml": f"[[models.mine]]\nprotocol = 'local'\nmodel = {str(model)!r}\n{options}"})
    return pincite.open().gateway


def query_vector(gateway, space, text):
    return gateway.embed(pincite.EmbedRequest("1", space, text)).vectors[0].values


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    script = Path(__file__).with_name("make_tiny_models.py")
    subprocess.run([peer_python("reference"), script, folder], input=json.dumps(TEXTS), text=True, check=True)
    return folder


@pytest.fixture
def minilm_copy(tmp_path):
    return shutil.copytree(files.fetch(MINILM, BUILT_IN["minilm"].revision, weights=True), tmp_path / "copy")


TEXT_SPACES = ["minilm", "e5-small", "multilingual"]


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    """One process makes them all, because PyTorch is slow to start."""
    folder, cards = tmp_path_factory.mktemp("references"), {space: BUILT_IN[space] for space in TEXT_SPACES}
    jobs = [[card.model, [card.document_prefix + text for text in TEXTS], space] for space, card in cards.items()]
    command = [peer_python("reference"), ROOT / "bench/peers/with_reference.py"]
    subprocess.run(command, input=json.dumps(jobs), text=True, check=True, cwd=folder)
    return {space: np.load(folder / f"{space}.npy") for space in TEXT_SPACES}


@pytest.mark.parametrize("space", TEXT_SPACES)
def test_built_in_models_match_the_reference(space, store, references):
    card, reference = BUILT_IN[space], references[space]
    assert cosine(store.gateway.embed_documents(space, TEXTS).matrix, reference).mean() > 0.99
    assert (
        cosine(local_gateway(card.model, precision="float32").embed_documents("mine", TEXTS).matrix, reference).min()
        > 0.9999
    )


@pytest.mark.parametrize("name", ["xlmr-cls", "bert-max-dense", "bert-bfloat16"])
def test_a_folder_runs_with_its_own_pooling_prefixes_and_window(name, tiny_models):
    ours, reference = (local_gateway(tiny_models / name, precision="float32"), np.load(tiny_models / f"{name}.npz"))
    assert cosine(ours.embed_documents("mine", TEXTS).matrix, reference["document"]).min() > 0.99999
    assert cosine([query_vector(ours, "mine", text) for text in TEXTS], reference["query"]).min() > 0.99999
    assert ours.ruler("mine").window == 100


@pytest.mark.parametrize("space", ["minilm", "e5-small", "multilingual", "dinov2-small", "siglip"])
def test_the_written_out_cards_are_what_the_files_say(space):
    card = BUILT_IN[space]
    assert vars(read_card(card.model, card.revision)) == vars(card)


@pytest.mark.parametrize("how", ["copied", "saved again", "in float16", "at another revision"])
def test_e5_keeps_its_prefixes_wherever_it_is_loaded_from(how, store, tmp_path):
    e5 = BUILT_IN["e5-small"]
    folder = shutil.copytree(files.fetch(e5.model, e5.revision, weights=True), tmp_path / "renamed")
    if how in ("saved again", "in float16"):  # sentence-transformers drops the position IDs, and writes empty prompts
        tensors, kind = load_file(folder / "model.safetensors"), "f2" if how == "in float16" else "f4"
        kept = {name: each.astype(kind) for name, each in tensors.items() if not name.endswith("position_ids")}
        save_file(kept, folder / "model.safetensors")
        write(folder, {"config_sentence_transformers.json": '{"prompts": {"query": "", "document": ""}}'})
    mine = local_gateway(e5.model, revision="main") if how == "at another revision" else local_gateway(folder)
    settings = mine.space("mine").embedders[0].preprocessing
    assert (settings["query_prefix"], settings["document_prefix"]) == ("query: ", "passage: ")
    assert cosine(query_vector(mine, "mine", "tails"), query_vector(store.gateway, "e5-small", "tails")) > 0.9999


def test_prompts_in_a_known_models_files_win(tmp_path):
    e5 = BUILT_IN["e5-small"]
    folder = shutil.copytree(files.fetch(e5.model, e5.revision, weights=True), tmp_path / "copy")
    write(folder, {"config_sentence_transformers.json": '{"prompts": {"query": "ask: "}}'})
    card = read_card(str(folder), None)
    assert (card.query_prefix, card.document_prefix) == ("ask: ", "")


@pytest.mark.parametrize("home", ["relative", "link"])
def test_a_first_download_works_with_a_relative_or_linked_hf_home(home, notes, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    home = home if home == "relative" else str(tmp_path / home)
    assert cli_json("index", notes, HF_HOME=home)["embedded"] == 3
    assert cli_json("search", "comet", "--mode", "vector", HF_HOME=home, HF_HUB_OFFLINE="1")["hits"]


def test_an_hf_home_that_cannot_be_made_says_so(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "unmounted")
    assert "Point HF_HOME" in cli("fetch", status=1, HF_HOME=str(tmp_path / "link")).stderr


def test_words_past_the_tokenizer_files_own_limit_count(store):
    shared = "word " * 150
    a, b = store.gateway.embed_documents("minilm", [shared + "comet " * 70, shared + "bread " * 70]).matrix
    assert cosine(a, b) < 0.95


@pytest.mark.parametrize("space", ["minilm", "multilingual"])
def test_all_of_a_text_longer_than_the_window_counts(space, store):
    start = "The committee met on Monday to discuss the budget. " * 60
    comets, bread = (
        query_vector(store.gateway, space, start + f"{NOTES[name]} " * 40) for name in ("comets.txt", "bread.txt")
    )
    topic = query_vector(store.gateway, space, "astronomy and comets")
    assert cosine(comets, topic) > cosine(bread, topic) + 0.1
    assert np.linalg.norm(comets) == pytest.approx(1, abs=1e-5)


def test_a_vector_does_not_depend_on_its_batch(store):
    a, b, c = NOTES.values()
    alone = store.gateway.embed_documents("minilm", [a]).matrix[0]
    among = store.gateway.embed_documents("minilm", [b * 40, a, c, a]).matrix
    assert (among[1] == alone).all() and (among[3] == alone).all() and not (among[2] == alone).all()


def test_the_fingerprint_follows_the_vectors_and_not_the_name(minilm_copy, store):
    def fingerprint(model, **options):
        return local_gateway(model, **options).space("mine").embedders[0].fingerprint

    (minilm_copy / "README.md").write_text("edited")
    built_in = store.gateway.space("minilm").embedders[0].fingerprint
    assert fingerprint(minilm_copy) == built_in
    others = {fingerprint(MINILM, precision="float32")}
    write(minilm_copy, {"sentence_bert_config.json": '{"max_seq_length": 128}'})
    others.add(fingerprint(minilm_copy))
    write(minilm_copy, {"1_Pooling/config.json": '{"pooling_mode_cls_token": true}'})
    others.add(fingerprint(minilm_copy))
    assert len(others - {built_in}) == 3


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda folder: write(folder, {"config.json": '{"model_type": "t5"}'}), "architecture is 't5'"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no model.safetensors"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda folder: write(folder, {"tokenizer.json": "{"}), "tokenizer"),
        (lambda folder: write(folder, {"model.safetensors": "half"}), "Cannot run the model"),
        (
            lambda folder: write(folder, {"1_Pooling/config.json": '{"pooling_mode": "lasttoken"}'}),
            "pools by lasttoken",
        ),
        (shutil.rmtree, "does not exist"),
    ],
)
def test_a_model_that_cannot_be_run_says_why(minilm_copy, damage, reason):
    damage(minilm_copy)
    with pytest.raises(pincite.Unavailable, match=reason):
        query_vector(local_gateway(minilm_copy), "mine", "hello")


def test_a_downloaded_model_needs_no_hub(notes, store):
    query_vector(store.gateway, "minilm", "so that it is downloaded")
    script = (
        "import sys, pincite; sys.addaudithook(lambda event, _: event.startswith('socket.') and sys.exit(event));"
        f"store = pincite.open(); store.index({str(notes)!r}); assert store.search('comet').space == 'minilm'"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_without_its_model_a_folder_is_searchable_by_keyword_and_completed_later(notes, tmp_path):
    offline = {"HF_HOME": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    assert "Cannot fetch the model" in cli("index", notes, status=3, **offline).stderr
    result = cli_json("search", "comet", **offline)
    assert result["hits"][0]["path"].endswith("comets.txt") and result["coverage"] == 0
    assert cli_json("index", notes)["embedded"] == 3
    assert "keyword only" in cli("search", "comet", **offline).stderr
    assert "Cannot fetch" in cli("search", "comet", "--mode", "vector", status=1, **offline).stderr


def test_the_reranker_matches_the_reference_and_reads_all_of_a_long_passage(store):
    assert read_card(CROSS_ENCODER.model, CROSS_ENCODER.revision) == CROSS_ENCODER
    script = (
        "import json, sys; from sentence_transformers import CrossEncoder;"
        f"print(CrossEncoder({CROSS_ENCODER.model!r}).predict(json.load(sys.stdin)).tolist())"
    )
    query, passages = "how long does a refund take?", list(NOTES.values())
    pairs = json.dumps([[query, passage] for passage in passages])
    reference = json.loads(subprocess.check_output([peer_python("reference"), "-c", script], input=pairs, text=True))
    assert store.gateway.rerank(query, passages).scores == pytest.approx(reference, abs=0.4)
    buried, absent = store.gateway.rerank(query, [passages[1] * 60 + passages[0] * 9, passages[1] * 60]).scores
    assert buried > absent + 2


def test_the_reader_marks_the_answer_and_knows_when_there_is_none(store):
    assert read_card(READER.model, READER.revision) == READER
    passages = [
        "Zoë’s café  in Köln charges £4.50 for tea.",
        "A comet has a tail. " * 100 + "A cup of tea costs 90 yen.",
        "It rains.",
        " ",
    ]
    found = store.gateway.extract("What does tea cost?", passages)
    assert [text[each.start : each.end] for text, each in zip(passages[:2], found, strict=False)] == ["£4.50", "90 yen"]
    assert [each.margin > 0 for each in found] == [True, True, False, False]


def test_two_stores_share_a_loaded_model():
    first, second = (LocalModel(MINILM, None, "int8") for _ in range(2))
    assert first.load("text") is second.load("text")


def test_only_the_reader_spreads_one_input_over_the_cores():
    sessions = (LocalModel(name, None, "int8").load("text")._session for name in (MINILM, "deepset/tinyroberta-squad2"))
    assert [each.get_session_options().intra_op_num_threads for each in sessions] == [1, min(CORES, 4)]
