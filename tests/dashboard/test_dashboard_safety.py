"""Who can reach the dashboard, and where uploads can go. Every server here listens on loopback."""

import shutil
import socket
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

import pytest

import grainkg
from grainkg_dashboard.server import PASSWORD_VARIABLE
from grainkg_dashboard.services import uploads
from tests import made
from tests.browser import serving

SECRET = "a long pässword"
SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}


def fetch(address, path, method="GET", body=None, **headers):
    connection = HTTPConnection(urlsplit(address).netloc, timeout=60)
    connection.request(method, path, body, headers)
    with connection.getresponse() as response:
        connection.close()
        return response


def upload(name, content):
    return SimpleNamespace(name=name, size=len(content), getvalue=lambda: content)


def ingest(study, maps, sheets=(), replace=False):
    (folder := study.path / "waiting").mkdir(exist_ok=True)
    uploads.write_uploads(maps, sheets, folder)
    return uploads.ingest_waiting(study, folder, "", replace)


def test_another_address_needs_a_good_password_and_a_busy_port_is_named(cli, study, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = cli("dashboard", "--port", busy.getsockname()[1], "--study", study.path)
    assert result.code == 1 and "cannot listen" in result.err

    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it went on to listen"))
    for password, words in (("", "needs a password"), ("short", "at least 12")):
        monkeypatch.setenv(PASSWORD_VARIABLE, password)
        result = cli("dashboard", "--host", "0.0.0.0", "--study", study.path)
        assert result.code == 1 and words in result.err


def test_with_a_password_nothing_is_served_without_it(study):
    with serving(study.path, **{PASSWORD_VARIABLE: SECRET}) as address:
        for method, path in (
            ("GET", "/"),
            ("GET", "/models"),
            ("GET", "/media/figure.png"),
            ("GET", "/_stcore/health"),
            ("PUT", "/_stcore/upload_file/a/b"),
        ):
            assert fetch(address, path, method).status == 401
        assert fetch(address, "/_stcore/stream", **SOCKET).status == 403

        wrong = fetch(address, "/sign-in", "POST", "password=guess")
        assert wrong.status == 401 and not wrong.headers["set-cookie"]
        assert fetch(address, "/sign-in", "POST", "password=" + "x" * 5000).status == 413
        cookie = fetch(address, "/sign-in", "POST", urlencode({"password": SECRET})).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie
        cookie = cookie.split(";")[0]
        assert fetch(address, "/", Cookie=cookie).status == 200
        assert fetch(address, "/", Cookie=cookie[:-1]).status == 401
        assert fetch(address, "/_stcore/stream", Cookie=cookie, Origin=address, **SOCKET).status == 101
        for wanted, led_to in {"/cypher?a=1": "/cypher?a=1", "//x.example": "/", "/\\x.example": "/"}.items():
            form = urlencode({"password": SECRET, "next": wanted})
            assert fetch(address, "/sign-in", "POST", form).headers["location"] == led_to


def test_on_loopback_other_sites_are_turned_away(study):
    with serving(study.path) as address:
        assert "frame-ancestors 'self'" in fetch(address, "/").headers["content-security-policy"]
        assert fetch(address, "/_stcore/stream", Origin=address, **SOCKET).status == 101
        for headers in (
            {"Host": "rebound.example", "Origin": "http://rebound.example"},
            {"Origin": "http://localhost:1"},  # which Streamlit alone would let in
            {"Origin": "null"},
            {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
        ):
            assert fetch(address, "/", **headers).status == 403
            assert fetch(address, "/_stcore/stream", **headers, **SOCKET).status == 403
        assert fetch(address, "/", **{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}).status == 200
        assert fetch(address, "/_stcore/upload_file/a/b", "PUT").status == 403  # Streamlit's own XSRF check is on


def test_an_uploads_name_cannot_lead_out_of_the_study(study, tmp_path):
    settings = (study.path / "grainkg.toml").read_bytes()
    for name in ("../../../../out.ctf", "..\\..\\out.ctf", str(tmp_path / "out.ctf"), "../grainkg.toml"):
        (folder := study.path / "waiting").mkdir(exist_ok=True)
        maps, sheets = uploads.write_uploads([upload(name, b"x")], [upload(name, b"x")], folder)
        assert all(folder in path.resolve().parents for path in (*maps, *sheets))
        shutil.rmtree(folder)
    assert not list(tmp_path.rglob("out.ctf")) and (study.path / "grainkg.toml").read_bytes() == settings
    for name in ("..", "maps/", "a\0.ctf", "NUL.ctf", "x" * 300):
        with pytest.raises(grainkg.GrainKGError, match="cannot be a file's name"):
            ingest(study, [upload(name, b"x")])


def test_uploads_have_a_limit_and_replace_a_sample_only_if_asked(study, tmp_path):
    with pytest.raises(grainkg.GrainKGError, match="limit of 500 MB"):
        ingest(study, [SimpleNamespace(name="big.ctf", size=501 * 2**20)])
    one, other = (upload("a.ctf", made.map_file(tmp_path / "a.ctf", seed).read_bytes()) for seed in (1, 2))
    assert ingest(study, [one], [upload("t.csv", b"sample,yield_MPa\na,100\n")]).added == ["a"]
    assert ingest(study, [other]).failed
    assert ingest(study, [other], [upload("t.csv", b"sample,yield_MPa\na,120\n")], True).replaced == ["a"]
    assert len(study.status()["sheets"]) == 1


def test_a_folder_goes_in_as_it_would_on_the_command_line(study, tmp_path):
    files = [made.map_file(tmp_path / "maps" / part / "map1.ctf", seed) for seed, part in enumerate("AB")]
    report = ingest(study, [upload(path.relative_to(tmp_path).as_posix(), path.read_bytes()) for path in files])
    assert report.added == grainkg.Study.create(tmp_path / "other", "off").ingest(tmp_path / "maps").added != []
