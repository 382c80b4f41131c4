"""Indexing on a real cluster: a head and two nodes, which have neither the models nor a hub."""

import shutil
from pathlib import Path

import pytest

import pincite
from bench.cluster import contents
from bench.engines import RAY_ENVIRONMENT, RayCluster
from bench.harness import free_port, kill
from pincite.wiring import workers_for
from pincite_gateway.engine import files
from pincite_gateway.engine.card import BUILT_IN
from pincite_indexer.types import Source
from pincite_indexer.workers.jobs import ReadJob, read_file
from tests.helpers import NOTES, cli, cli_json, names, pdf, photo, scan_of, write
from tests.indexer.test_figures import illustrated

SPACE = "[spaces.mine]\ndimension = 8\n[[spaces.mine.embedders]]\nid = 'e'\nalias = 'embed'\n"


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in RAY_ENVIRONMENT.items():  # Ray reads these when it is first imported.
            patch.setenv(name, value)
        with RayCluster() as running:
            yield running


def test_a_node_needs_nothing_of_the_drivers_disk(cluster, tmp_path):
    """A path through /proc/self leads each process somewhere else, so a node that opened it would find nothing."""
    if not Path("/proc/self/cwd").exists():
        pytest.skip("needs /proc")
    write(tmp_path, {"a.pdf": pdf("A walrus eats clams.")})
    shutil.copytree(files.fetch(BUILT_IN["minilm"].model, BUILT_IN["minilm"].revision, weights=True), "model")
    write(tmp_path, {"pincite.toml": "[[models.mine]]\nprotocol = 'local'\nmodel = './model'"})
    with pincite.open() as store, workers_for(store.settings, store.gateway, cluster.address) as workers:
        here = store.gateway.embed_documents("mine", ["A walrus.", "A comet."])
        job = ReadJob(Source("/proc/self/cwd/a.pdf", 1000, 0), store.gateway.ruler("mine"))
        shutil.rmtree("model")
        [(_, reading)] = workers.run(read_file, [job])
        there = workers.embed("mine", ["A walrus.", "A comet."], {})
    assert [chunk.text for chunk in reading.chunks] == ["A walrus eats clams."]
    assert there.embedder == here.embedder and (there.matrix == here.matrix).all()


def test_a_provider_is_called_from_the_driver_and_ray_client_works(cluster, notes, provider):
    write(Path(), {"pincite.toml": provider.table("embed", "a") + SPACE})
    report = cli_json("index", notes, "--space", "mine", "--ray", f"ray://127.0.0.1:{cluster.client_port}")
    assert (report["added"], report["embedded"]) == (3, 3)


def test_with_a_node_killed_midway_the_store_equals_a_local_build(cluster, tmp_path):
    pages = [f"Page {number} tells of item {number * 7}, and of walruses. " * 6 for number in range(40)]
    docs = {f"{number}.pdf": pdf(*(f"File {number}. {page}" for page in pages)) for number in range(6)}
    others = {"scan.pdf": scan_of(pdf("A scanned lantern.")), "photo.png": photo(1), "broken.pdf": b"%PDF-1.7 cut"}
    others["report.pdf"] = illustrated(photo(2), caption="Figure 1: A harbour")
    folder, spaces, embedded = write(tmp_path / "docs", docs | others | NOTES), ["minilm", "dinov2-small"], []

    def progress(name, total):
        def advance(amount):
            embedded.append(amount)
            if len(embedded) == 2:
                kill(cluster.nodes[0])

        return advance if name.startswith("Embedding") else int

    with pincite.open("here") as local, pincite.open("there") as remote:
        expected = local.index(folder, spaces=spaces)
        report = remote.index(folder, spaces=spaces, ray=cluster.address, progress=progress)
        assert cluster.nodes[0].poll() is not None and len(embedded) > 6
        assert vars(report) | {"seconds": 0} == vars(expected) | {"seconds": 0} and contents(remote) == contents(local)
        assert remote.search(image=photo(2)).hits[0].caption == "Figure 1: A harbour"
        assert names(remote.search("lantern"))[0] == "scan.pdf" and list(report.failed) == [str(folder / "broken.pdf")]


def test_a_file_that_has_gone_fails_alone_and_a_bad_input_is_refused(cluster, store):
    with workers_for(store.settings, store.gateway, cluster.address) as workers:
        job = ReadJob(Source(str(Path("gone.txt").absolute()), 1, 0), store.gateway.ruler("minilm"))
        assert list(workers.run(read_file, [])) == []
        assert list(workers.run(read_file, [job])) == [(job, "it cannot be opened: No such file or directory")]
        with pytest.raises(pincite.InvalidRequest, match="not a JPEG"):
            workers.embed("dinov2-small", [b"no picture"], {})


def test_with_no_node_left_the_run_stops_and_says_so(cluster, notes):
    write(Path(), {"pincite.toml": "policy.retry_seconds = 1"})
    with RayCluster(nodes=0) as empty:
        assert "no node with a CPU" in cli("index", notes, "--ray", empty.address, status=1).stderr


def test_a_wrong_address_is_refused_at_once(notes):
    assert "No Ray cluster answers" in cli("index", notes, "--ray", f"127.0.0.1:{free_port()}", status=1).stderr
    assert "HOST:PORT" in cli("index", notes, "--ray", "127.0.0.1", status=2).stderr
