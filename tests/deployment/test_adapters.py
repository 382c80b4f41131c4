"""A real MCP client, and the two frameworks' own retriever interfaces."""

import asyncio
import base64
import os
import sys

import pytest
from langchain_core.runnables import RunnableLambda
from llama_index.core.llms import MockLLM
from llama_index.core.query_engine import RetrieverQueryEngine
from mcp import Client, StdioServerParameters

from pincite.adapters import langchain, llamaindex
from tests.helpers import SAMPLE, cli

QUESTION = "how long does a refund take?"


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_an_mcp_client_searches_asks_and_reads_with_citations(sample_store, sample_server, transport):
    command = ["-m", "pincite", "mcp", "--store", str(sample_store.folder)]
    expected = sample_store.search(QUESTION).hits[0]
    stdio = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))

    async def session():
        async with Client(stdio if transport == "stdio" else f"{sample_server.base_url}/mcp") as client:

            async def call(name, **arguments):
                return (await client.call_tool(name, arguments)).structured_content

            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {
                "search",
                "ask",
                "read_page",
                "outline",
                "page_picture",
                "list_documents",
                "status",
            }
            assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
            hit = (await call("search", query=QUESTION, k=2))["hits"][0]
            assert (hit["citation"], hit["text"]) == (f"handbook.pdf, page {expected.page}", expected.text)
            assert expected.text in (await call("read_page", path=hit["path"], page=hit["page"]))["text"]
            [figure] = (await call("search", query="a sunflower", k=1))["hits"]
            assert (figure["kind"], figure["text"]) == ("figure", None) and figure["caption"].startswith("Figure 1")
            assert "TL-0417" in (await call("read_page", path="inventory.txt"))["text"]
            [citation] = (await call("ask", question=QUESTION))["citations"]
            assert citation["citation"] == hit["citation"] and citation["quote"] in citation["text"]
            assert (await call("ask", question="Who won the World Cup in 1966?"))["answer"] is None
            assert (await call("status"))["chunks"] == sample_store.status().chunks
            assert {"title": "5 Deposits and refunds", "level": 2, "page": 2} in (
                await call("outline", path="handbook.pdf")
            )["headings"]
            [picture] = (await client.call_tool("page_picture", {"path": "handbook.pdf", "page": 2})).content
            assert base64.b64decode(picture.data) == sample_store.page_picture("handbook.pdf", 2)
            assert (await call("list_documents", folder="notes"))["total"] == len(list(SAMPLE.glob("notes/*")))
            for nothing in [
                {"metadata": {"a": 1}},
                {"type": "odt"},
                {"after": "2999-01-01"},
                {"before": "1999-01-01"},
                {"folder": "x"},
            ]:
                assert (await call("search", query=QUESTION, **nothing))["hits"] == []
                assert (await call("ask", question=QUESTION, **nothing))["answer"] is None
            for arguments, words in [
                ({"path": "handbook.pdf", "tenant": "acme"}, "no argument 'tenant'"),
                ({"path": __file__}, "No indexed file"),
                ({"path": "handbook.pdf", "page": 99}, "no page 99"),
            ]:
                refused = await client.call_tool("read_page", arguments)
                assert refused.is_error and words in refused.content[0].text

    asyncio.run(session())


def test_mcp_with_no_store_says_so_and_keeps_stdout_clean():
    done = cli("mcp", status=1)
    assert "There is no store" in done.stderr and not done.stdout


def test_langchain(sample_store):
    retriever = langchain.PinciteRetriever(store=sample_store, k=2, search_kwargs={"type": "pdf"})
    expected = sample_store.search(QUESTION, k=2, type="pdf").hits
    documents = retriever.invoke(QUESTION)
    assert [each.page_content for each in documents] == [hit.text for hit in expected]
    assert documents[0].metadata["boxes"] == expected[0].boxes and documents[0].metadata["source"] == expected[0].path
    assert asyncio.run(retriever.ainvoke(QUESTION, k=1)) == documents[:1]
    chain = retriever | RunnableLambda(lambda found: found[0].metadata["citation"])
    assert chain.batch([QUESTION, "my brakes squeal"])[0] == f"handbook.pdf, page {expected[0].page}"
    with pytest.raises(ValueError, match="top_k"):
        langchain.PinciteRetriever(store=sample_store, top_k=2)


def test_pictures_take_none_of_a_frameworks_places(sample_store):
    assert sample_store.search("a sunflower").hits[0].text is None
    documents = langchain.PinciteRetriever(store=sample_store, k=2).invoke("a sunflower")
    nodes = llamaindex.PinciteRetriever(sample_store, 2).retrieve("a sunflower")
    expected = [hit.text for hit in sample_store.search("a sunflower", k=2, pictures=False).hits]
    assert [each.page_content for each in documents] == [each.text for each in nodes] == expected


def test_llamaindex(sample_store):
    retriever = llamaindex.PinciteRetriever(sample_store, similarity_top_k=2, type="pdf")
    expected = sample_store.search(QUESTION, k=2, type="pdf").hits
    for nodes in (retriever.retrieve(QUESTION), asyncio.run(retriever.aretrieve(QUESTION))):
        assert [(each.text, each.score, each.metadata["page"]) for each in nodes] == [
            (hit.text, hit.score, hit.page) for hit in expected
        ]
    prompt = str(RetrieverQueryEngine.from_args(retriever, llm=MockLLM()).query(QUESTION))  # it echoes its prompt
    assert f"citation: {expected[0].citation}" in prompt and "boxes" not in prompt


def test_both_frameworks_load_pages_with_their_tables_and_carry_metadata(store):
    file = SAMPLE / "handbook.pdf"
    for pages in (
        [(each.page_content, each.metadata) for each in langchain.PinciteLoader(file).load()],
        [(each.text, each.metadata) for each in llamaindex.PinciteReader().load_data(file)],
    ):
        assert [metadata for _, metadata in pages] == [{"source": str(file), "page": page} for page in (1, 2)]
        assert "| Household | £65 |" in pages[0][0]
    store.add("a", "A walrus.", {"team": "zoo"})
    assert langchain.PinciteRetriever(store=store).invoke("walrus")[0].metadata["team"] == "zoo"
    assert llamaindex.PinciteRetriever(store).retrieve("walrus")[0].metadata["team"] == "zoo"
