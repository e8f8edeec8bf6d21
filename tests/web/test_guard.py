import socket

import httpx2
import pytest
from starlette.responses import PlainTextResponse

from captioner.core.errors import OptionError
from captioner.web import require_extra
from captioner.web.guard import Access, Guard
from captioner.web.runner import listening, serving


@pytest.fixture(scope="module")
def ask():
    """Asks a real server on loopback, under the access rules given."""

    class Switch:
        async def __call__(self, scope, receive, send):
            if scope["type"] == "http":
                await self.guard(scope, receive, send)

    switch = Switch()
    with listening() as listener, serving(switch, listener), httpx2.Client(trust_env=False) as client:

        def ask(access, path="/", method="GET", **headers):
            switch.guard = Guard(
                PlainTextResponse("inside"),
                access,
                lambda _, status, reason: PlainTextResponse(reason, status),
            )
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            return client.request(method, listener.url + path, headers=headers)

        yield ask


@pytest.mark.parametrize(
    ("host", "on_loopback", "on_network"),
    [
        ("127.0.0.1:9000", 200, 200),
        ("LocalHost", 200, 200),
        ("[::1]:9000", 200, 200),
        ("given.example:443", 200, 200),
        ("192.0.2.7:9000", 403, 200),
        ("captioner:9000", 403, 200),
        ("nas.local.", 403, 200),
        ("other.example", 403, 403),
        ("localhost.other.example", 403, 403),
        ("127.0.0.1.other.example", 403, 403),
        ("other.example@localhost", 400, 400),
        ("localhost/x", 400, 400),
    ],
)
def test_host(ask, host, on_loopback, on_network):
    names = frozenset({"given.example"})
    assert ask(Access(host_names=names), host=host).status_code == on_loopback
    assert ask(Access(host_names=names, is_on_network=True), host=host).status_code == on_network


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://localhost:9000", "sec_fetch_site": "same-origin"}, 200),
        ({"sec_fetch_site": "none"}, 200),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://localhost:8080"}, 403),
        ({"origin": "null"}, 403),
        ({"sec_fetch_site": "cross-site"}, 403),
        ({"sec_fetch_site": "same-site"}, 403),
    ],
)
@pytest.mark.parametrize("method", ["GET", "POST", "OPTIONS"])
def test_other_sites_pages_are_refused_even_on_open_paths(ask, headers, status, method):
    answer = ask(Access(open_paths=frozenset("/")), method=method, host="localhost:9000", **headers)
    assert answer.status_code == status
    assert not any(name.startswith("access-control") for name in answer.headers)
    assert answer.headers["x-frame-options"] == "DENY"


def test_key(ask):
    access = Access("secret", open_paths=frozenset({"/open"}))
    assert ask(access, authorization="bearer secret").text == "inside"
    assert ask(access, "/open").text == "inside"
    for wrong in ("Bearer secre", "Bearer", "Basic secret", b"Bearer s\xe9cret"):
        assert ask(access, authorization=wrong).status_code == 401
    for path in ("/", "/open/more", "/?token=secret", "/secret/"):
        assert ask(access, path).status_code == 401
    assert ask(Access("secret", is_key_in_path=True), "/secret/page").text == "inside"
    assert ask(Access("secret", is_key_in_path=True), "/%C3%A9/secret").status_code == 401
    assert "secret" not in repr(access)


def test_a_proxy_does_not_open_a_server_that_has_no_key(ask):
    assert ask(Access(), x_forwarded_for="192.0.2.7").status_code == 403
    assert ask(Access("k"), x_forwarded_for="192.0.2.7", authorization="Bearer k").status_code == 200


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(OptionError, match=f"Port {port} .* is in use"), listening(port=port):
            pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("captioner.web.find_spec", lambda name: None)
    with pytest.raises(OptionError, match="captioner edit needs the serve extra"):
        require_extra("edit")
