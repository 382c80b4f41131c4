"""The UI's guards, and its other states."""

from pathlib import Path

from pincite_web.signin_page import COOKIE, cookie_for
from tests.helpers import NOTES, cli, eventually, server, write

HTML = {"Accept": "text/html"}


def test_a_cookie_must_be_ours_and_fresh_and_cannot_be_used_by_another_site(notes, tmp_path):
    cli("index", notes)
    with server(tmp_path, PINCITE_SERVER_API_KEY="sesame") as client:

        def status(method, address, cookie, **headers):
            return client.request(method, address, headers={"Cookie": f"{COOKIE}={cookie}", **headers}).status_code

        good = cookie_for("sesame")
        assert [
            status("GET", "/library", each)
            for each in (good, cookie_for("other"), cookie_for("sesame", "1"), "9" + good)
        ] == [200, 401, 401, 401]
        for headers in ({"Origin": "http://evil.example"}, {"Sec-Fetch-Site": "cross-site"}):
            assert status("POST", "/library/1/remove", good, **headers) == 403
        assert status("GET", "/library/1", good) == 200
        for target in ("//evil.example", "/\\evil.example", "http://evil.example"):
            assert client.post("/signin", data={"key": "sesame", "next": target}).headers["location"] == "/"


def test_uploads_have_a_limit_stay_in_their_folder_and_overwrite_nothing(tmp_path):
    write(tmp_path, {"pincite.toml": "[policy]\nmax_upload_bytes = 2000"})
    with server(tmp_path) as client:
        files = [("files", (name, name.encode())) for name in ("../../a.txt", "..\\a.txt", "/tmp/.b.txt", "run.exe")]
        assert "run.exe" in client.post("/library", files=files, follow_redirects=True).text
        kept = {str(file.relative_to(".pincite/uploads")) for file in Path(".pincite/uploads").rglob("*.txt")}
        assert kept == {"a.txt", ".waiting/a.txt", "b.txt"}
        too_big = client.post("/library", files={"files": ("c.txt", bytes(3000))}, headers=HTML)
        assert too_big.status_code == 413 and "policy.max_upload_bytes" in too_big.text and "<html" in too_big.text
        assert eventually(lambda: "data-busy" not in client.get("/library").text)


def test_a_file_is_served_by_its_id_and_never_as_a_page(tmp_path):
    cli("index", write(Path("docs"), {"a.html": "<p>Hello<script>alert(1)</script>"}))
    with server(tmp_path) as client:
        headers = client.get("/documents/1/file").headers
        assert headers["content-type"] == "application/octet-stream" and headers["content-disposition"].startswith(
            "attachment"
        )
        assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
        for address in (
            "/documents/2/file",
            f"/documents/{2**70}/file",
            "/documents/1/pages/1.jpg",
            "/static/../site.py",
        ):
            assert client.get(address).status_code == 404
        assert "That did not work" in client.get("/?after=soon", headers=HTML).text


def test_weak_evidence_no_match_and_no_answer_each_have_their_look(notes, tmp_path):
    cli("index", notes)
    with server(tmp_path) as client:
        assert "only the nearest" in client.get("/?q=xylophone+lessons").text
        assert "only the nearest" not in client.get("/?q=comet").text
        assert "No passage matches" in client.get("/?q=xylophone&mode=keyword&after=").text
        assert "No answer found" in client.get("/ask?q=who+won+the+cup").text
        assert client.get("/?q=comet&json=1").json()["hits"][0]["text"] == NOTES["comets.txt"]
