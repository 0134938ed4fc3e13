"""Who may pass the proxy actor, with what credential, and by which way."""

import errno
import http.client
import select
import socket
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from egress import HOST, PLACEHOLDER, SECRET, basic, fetch
from proxying import MASK, frame, is_cut, open_websocket, read_frame, websocket_echo
from wire import DEADLINE


# Tunnels, and who may pass.

def test_a_host_without_rules_or_a_credential_is_tunnelled(proxy, serve, origin_certificate):
    origin = serve()
    proxy.allow(origin)
    assert proxy.curl(origin.url, trust=origin_certificate).stdout == "hello"
    assert proxy.decision(verdict="allowed") == {
        "verdict": "allowed", "credential": False, "host": origin.authority, "method": "CONNECT",
        "connection": "site"}


def test_an_unbound_host_is_refused_with_the_flag_that_would_allow_it(proxy, serve):
    origin = serve()
    assert "403" in proxy.curl(origin.url).stderr
    assert f"--allow {origin.authority}" in proxy.decision(reason="HostNotAllowed")["message"]
    proxy.allow(origin)
    assert f"--allow http://{origin.authority}" in proxy.curl(f"http://{origin.authority}").stdout
    assert origin.connections == 0


def test_plain_http_carries_the_credential_to_its_own_host_alone(proxy, serve):
    first, second = serve(tls=False), serve(tls=False)
    proxy.command(bind={"a": {"hosts": [first.url], "scheme": "token", "secret": SECRET},
                        "b": {"hosts": [second.url]}})
    assert proxy.curl(f"{first.url}/a?b", second.url, first.url).stdout == "hello" * 3
    assert first.requests == ["GET /a?b HTTP/1.1", "GET / HTTP/1.1"]
    assert [h["Authorization"] for h in first.headers + second.headers] == [
        f"token {SECRET}", f"token {SECRET}", None]
    assert "Proxy-Connection" not in first.headers[0]
    assert proxy.decision(path="/a")["credential"]


def test_rules_match_the_path_that_the_origin_gets(proxy, serve):
    origin = serve()
    proxy.allow(origin, rules=[{"methods": ["GET"], "path": "/acme/**"}])
    assert proxy.curl("--path-as-is", f"{origin.url}/x/../acme/a").stdout == "hello"
    refusal = proxy.curl("--path-as-is", f"{origin.url}/acme/../b").stdout
    assert "matches no rule of Connection site (GET /acme/**)" in refusal
    assert "RequestNotAllowed" in proxy.curl("-d", "x", f"{origin.url}/acme/a").stdout
    for header in "X-HTTP-Method-Override: DELETE", "X-Original-URL: /b":
        assert "past the spec.rules" in proxy.curl("-H", header, f"{origin.url}/acme/a").stdout
    assert origin.requests == ["GET /acme/a HTTP/1.1"]


@pytest.mark.parametrize("server_name, target, host", [
    ("other.test", "/", HOST), (HOST, "/", "other.test"), (HOST, "/", f"{HOST}:1"),
    (HOST, "https://other.test/", HOST)])
def test_the_names_of_one_request_must_agree(proxy, serve, server_name, target, host):
    origin = serve()
    proxy.allow_with_secret(origin)
    response = fetch(proxy.session(origin, server_name=server_name), target, headers={"Host": host})
    assert (response.status, response.headers["Berth-Refusal"]) == (403, "HostMismatch")
    assert origin.connections == 0


# Certificates.

PYTHON_CLIENT = """import ssl, sys, urllib.request
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
print(urllib.request.urlopen(sys.argv[1], context=context).read().decode(), end="")"""

NODE_CLIENT = """const url = new URL(process.argv[1]), proxy = new URL(process.env.HTTPS_PROXY);
require("http").request(proxy, {method: "CONNECT", path: url.host}).on("connect", (_, socket) =>
  require("https").get(url, {socket, agent: false}, answer => answer.pipe(process.stdout))).end();
"""


def test_strict_clients_trust_the_chain(proxy, serve):
    origin = serve()
    proxy.allow_with_secret(origin)
    assert proxy.curl(origin.url).stdout == "hello"
    assert proxy.run(sys.executable, "-c", PYTHON_CLIENT, origin.url).stdout == "hello"
    assert proxy.run("node", "-e", NODE_CLIENT, origin.url).stdout == "hello"
    assert [h["Authorization"] for h in origin.headers] == [f"Bearer {SECRET}"] * 3

    leaf, again = (proxy.tunnel(origin).getpeercert(binary_form=True) for _ in range(2))
    verified = proxy.run("openssl", "verify", "-x509_strict", "-purpose", "sslserver", "-CAfile",
                         proxy.ca, input=ssl.DER_cert_to_PEM_cert(leaf))
    assert verified.returncode == 0, verified.stderr
    assert again == leaf


def test_an_address_gets_a_certificate_too(proxy, serve):
    origin = serve()
    proxy.allow_with_secret(origin, hosts=[f"127.0.0.1:{origin.port}"])
    assert proxy.curl(f"https://127.0.0.1:{origin.port}").stdout == "hello"


def test_an_origin_with_the_wrong_certificate_is_sent_nothing(proxy, serve):
    origin = serve()
    proxy.allow_with_secret(origin, hosts=[f"other.test:{origin.port}"])
    assert "certificate is not trusted" in proxy.curl(f"https://other.test:{origin.port}").stdout
    assert origin.requests == []


def test_a_client_that_does_not_trust_the_ca_is_explained(proxy, serve, origin_certificate):
    origin = serve()
    proxy.allow_with_secret(origin)
    assert proxy.curl(origin.url, trust=origin_certificate).returncode == 60
    assert "trust the sandbox's CA" in proxy.decision(reason="TlsFailed")["message"]


def test_an_expired_ca_is_explained(proxy, serve):
    origin = serve()
    proxy.allow_with_secret(origin)
    proxy.command(certify=-1000)
    assert "502" in proxy.curl(origin.url).stderr
    assert "has expired" in proxy.decision(verdict="failed")["message"]


# Credentials.

def test_placeholders_are_swapped_and_other_credentials_pass(proxy, serve):
    origin = serve()
    proxy.allow_with_secret(origin)
    client = proxy.session(origin)
    for value in (f"token {PLACEHOLDER}", basic("me", PLACEHOLDER), "Bearer mine"):
        assert fetch(client, headers={"Authorization": value}).status == 200
    assert fetch(client, headers={"Authorization": "Bearer oa_cred_0"}).status == 403
    assert [h["Authorization"] for h in origin.headers] == [
        f"token {SECRET}", basic("me", SECRET), "Bearer mine"]


def test_a_rotated_secret_goes_with_the_next_request(proxy, serve):
    origin = serve(lambda request: request.reply(SECRET.encode()))
    proxy.allow_with_secret(origin)
    client = proxy.session(origin)
    fetch(client)
    broken = {"hosts": [origin.pattern], "scheme": "bearer", "secret": "two\nlines"}
    assert proxy.command(bind={"site": broken})["reason"] == "BadRequest"
    proxy.allow(origin, scheme="bearer", secret="the-next-one")
    assert fetch(client).body == MASK
    proxy.allow(origin, scheme="bearer")
    assert fetch(client).status == 503
    assert [h["Authorization"] for h in origin.headers] == [
        f"Bearer {SECRET}", "Bearer the-next-one"]


# Reaching the origin.

def test_the_next_address_is_tried(new_proxy, serve, cleanup):
    origin = serve()
    closed = cleanup(socket.socket())
    closed.bind(("127.0.0.1", 0))
    dead = f"{HOST}:{closed.getsockname()[1]}"
    try:
        for port in (origin.port, closed.getsockname()[1]):
            cleanup(socket.socket(socket.AF_INET6)).bind(("::1", port))
    except OSError as error:  # Without IPv6, that address fails all the same.
        assert error.errno in (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL)

    proxy = new_proxy(names={HOST: ["::1", "127.0.0.1"]})
    proxy.allow_with_secret(origin, hosts=[origin.authority, dead, "unknown.test"])
    assert proxy.curl(origin.url).stdout == "hello"
    assert proxy.curl("-w", "%{http_code}", f"https://{dead}").stdout.endswith("refused\n502")
    assert "no such name" in proxy.curl("https://unknown.test").stdout


def test_a_name_is_looked_up_once_and_only_a_checked_address_is_dialled(new_proxy, serve, cleanup):
    origin, name = serve(), f"once.{HOST}"
    guarded = cleanup(socket.create_server(("127.0.0.2", origin.port)))
    proxy = new_proxy(names={name: ["127.0.0.2", "127.0.0.1"], HOST: ["127.0.0.2"]})
    proxy.allow_with_secret(origin, hosts=[f"{name}:{origin.port}", origin.authority])
    assert proxy.curl(f"https://{name}:{origin.port}").stdout == "hello"
    assert "--allow-private 127.0.0.2/32" in proxy.curl(origin.url).stdout
    assert not select.select([guarded], [], [], 0)[0]


def test_many_names_below_a_wildcard_are_served_at_once(new_proxy, serve):
    origin = serve()
    names = [f"n{i}.{HOST}" for i in range(40)]
    proxy = new_proxy(names={name: ["127.0.0.1"] for name in names})
    proxy.allow_with_secret(origin, hosts=[f"*.{origin.authority}"])
    context = ssl.create_default_context(cafile=proxy.ca)

    def visit(name):
        client = http.client.HTTPSConnection(*proxy.address, context=context, timeout=DEADLINE)
        client.set_tunnel(name, origin.port)
        return fetch(client).body

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(visit, names * 2)) == [b"hello"] * 80


def test_everything_leaves_by_the_upstream_proxy(new_proxy, serve):
    def relay(request):
        if request.command != "CONNECT":
            return request.reply(b"relayed")
        if request.path != origin.authority:
            return request.reply(b"", 407)
        with socket.create_connection(origin.server_address) as far:
            request.raw(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: request.connection, request.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)

    origin, upstream = serve(), serve(relay, tls=False)
    proxy = new_proxy(names={}, upstream=f"127.0.0.1:{upstream.port}", upstreamAuthorization="key")
    proxy.allow_with_secret(origin, hosts=[origin.authority, "http://plain.test", "denied.test"])
    assert "403" in proxy.curl("https://refused.test").stderr
    assert proxy.curl(origin.url).stdout == "hello"
    assert proxy.curl("http://plain.test/a").stdout == "relayed"
    assert "upstream proxy: it answered 407" in proxy.curl("https://denied.test").stdout
    assert upstream.requests == [
        f"CONNECT {origin.authority} HTTP/1.1", "GET http://plain.test/a HTTP/1.1",
        "CONNECT denied.test:443 HTTP/1.1"]
    assert [h["Proxy-Authorization"] for h in upstream.headers + origin.headers] == [
        "key", "key", "key", None]


# Changing the bindings.

def test_tunnels_that_are_no_longer_allowed_are_cut(proxy, serve, origin_certificate):
    origins = kept, narrowed, deleted = serve(), serve(), serve()
    proxy.allow(kept, hosts=[origin.authority for origin in origins])
    clients = [proxy.session(origin, trust=origin_certificate) for origin in origins]
    proxy.command(bind={"a": {"hosts": [kept.authority]},
                        "b": {"hosts": [narrowed.authority], "rules": [{"methods": ["GET"]}]}})
    assert fetch(clients[0]).body == b"hello"
    assert is_cut(clients[1].sock) and is_cut(clients[2].sock)
    assert proxy.decision(verdict="cut", host=deleted.authority)["reason"] == "HostNotAllowed"


def test_an_upgraded_connection_lasts_as_long_as_its_rule(proxy, serve):
    origin = serve(websocket_echo)
    proxy.allow_with_secret(origin)
    sock, file = open_websocket(proxy, origin)
    proxy.allow_with_secret(origin, rules=[{"path": "/ws"}])
    sock.sendall(frame(b"still here"))
    assert read_frame(file) == frame(b"still here")
    proxy.allow_with_secret(origin, rules=[{"path": "/other"}])
    assert is_cut(sock)
