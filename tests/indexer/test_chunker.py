import pytest
from hypothesis import given
from hypothesis import strategies as st

from pincite_gateway.in_process import InProcessGateway
from pincite_gateway.ruler import Ruler, load_tokenizer
from pincite_gateway.settings import GatewaySettings
from pincite_indexer.catalog.chunks import with_context
from pincite_indexer.chunker import chunk
from pincite_indexer.readers.text import read_markdown
from pincite_indexer.sentences import sentences
from pincite_indexer.types import File, Part
from tests.helpers import write

PIECES = [
    "word ",
    "Stop. ",
    "e.g. ",
    "\n",
    "\n\n",
    "退款需要五天。",
    "退款",
    "x" * 150,
    "3.11.4 ",
    "é",
    "- ",
    "😀",
    "\t",
    "…..",
]
texts = st.lists(st.tuples(st.sampled_from(PIECES), st.integers(1, 120)), max_size=12).map(
    lambda runs: "".join(piece * count for piece, count in runs)
)


@pytest.fixture(scope="module", params=["minilm", "e5-small", "multilingual"])
def ruler(request):
    return InProcessGateway(GatewaySettings()).ruler(request.param)


@given(text=texts)
def test_chunks_lose_nothing_and_fit_the_real_window(ruler, text):
    chunks = list(chunk([Part(text, first_line=1)], ruler))
    assert "".join("".join(each.text.split()) for each in chunks) == "".join(text.split())
    for each in chunks:
        assert (
            len(load_tokenizer(ruler.tokenizer).encode(ruler.prefix + with_context(each.context, each.text)))
            <= ruler.window
        )
        assert each.text.split("\n")[0] in text.split("\n")[each.line - 1]


@given(text=texts, room=st.integers(1, 50))
def test_a_cut_covers_its_text_exactly(text, room):
    pieces = list(Ruler(100).cut(text, room))
    assert "".join(text[start:end] for start, end, _ in pieces) == text
    assert all(tokens <= room for _, _, tokens in pieces)


def test_chunks_end_with_sentences_and_are_of_even_size(ruler):
    text = " ".join(f"Sentence number {number} says a little about Dr. Rain, i.e. Nothing." for number in range(40))
    chunks = [each.text for each in chunk([Part(text)], ruler)]
    assert all(each.startswith("Sentence") and each.endswith("Nothing.") for each in chunks)
    assert min(map(len, chunks)) > 0.6 * max(map(len, chunks))


def test_sentences():
    text = 'See Fig. 2, by J. Doe. "Is it 3.5?" Yes!\n\nA title\n\n1. One item\n2. Another\n退款五天。谢谢'
    expected = [
        "See Fig. 2, by J. Doe.",
        '"Is it 3.5?"',
        "Yes!",
        "A title",
        "1. One item",
        "2. Another\n退款五天。",
        "谢谢",
    ]
    assert [text[start:end].strip() for start, end in sentences(text)] == expected


def test_a_heading_opens_a_chunk_and_labels_it(tmp_path):
    text = "---\ntitle: x\n---\n# Guide\n## Set-up\nInstall it.\n"
    text += "```\n# a comment\n```\n\nUse\n---\nRun it.\n# End\nBye."
    found = chunk(read_markdown(File(write(tmp_path, {"a.md": text}) / "a.md")), Ruler(256))
    assert [(each.line, each.headings) for each in found] == [
        (1, ()),
        (4, ("Guide", "Set-up")),
        (11, ("Guide", "Use")),
        (14, ("End",)),
    ]
