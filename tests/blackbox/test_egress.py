"""--allow and --secret: real programs in real sandboxes, and origins on loopback."""

import hashlib
import os
import re
import select
import signal
import socket
import subprocess

import pytest

from connecting import TOKEN, Shell, bind, credentials, git_server, host, serve_flags, shows, url
from deployment import children, read_process
from egress import SECRET, basic
from executor import talk
from harness import is_running, need_program, resource, wait_for
from proxying import MASK

PYTHON_CLIENT = """import ssl, sys, urllib.request
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
print(urllib.request.urlopen(sys.argv[1], context=context).read().decode())
"""
NODE_CLIENT = """const url = new URL(process.argv[1]), proxy = new URL(process.env.HTTPS_PROXY);
require("http").request(proxy, {method: "CONNECT", path: url.host}).on("connect", (_, socket) =>
  require("https").get(url, {socket, agent: false}, answer => answer.pipe(process.stdout))).end();
"""
CLIENTS = """set -e
curl -sS "$1"; echo
/usr/bin/python3 -c "$2" "$1"
"$4" -e "$3" "$1"; echo
authority=${1#https://}
openssl s_client -proxy "${HTTPS_PROXY#http://}" -connect "${authority%/}" </dev/null 2>/dev/null |
  openssl verify -x509_strict -purpose sslserver -CAfile "$SSL_CERT_FILE"
"""


def test_clients_trust_the_ca_with_no_option(open_berth, serve):
    origin, node = serve(), os.path.realpath(need_program("node"))
    shown = [] if node.startswith("/usr/") else ["--ro", node]
    done = open_berth.run("run", "--secret", f"{host(origin)}=env:TOKEN", *shown, "sh", "-c",
                          CLIENTS, "sh", url(origin), PYTHON_CLIENT, NODE_CLIENT, node, env=TOKEN)
    assert done.stdout.splitlines() == ["hello", "hello", "hello", "stdin: OK"]
    assert credentials(origin) == [f"Bearer {SECRET}"] * 3


GIT = """set -e
git config --global user.name u; git config --global user.email u@example.com
git config --global core.compression 0
git clone -q "https://$1/app.git" plain
head -c 20000000 /dev/urandom >plain/big
git -C plain add big; git -C plain commit -qm big; git -C plain push -q origin HEAD:main
git clone -q --depth 1 -b small "https://x-access-token:$GIT_TOKEN@$1/app.git" placeholder
git -C placeholder commit -q --allow-empty -m small; git -C placeholder push -q origin HEAD:small
sha256sum <plain/big; rm -r plain/big plain/.git/objects
"""
EVERYTHING = """env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /run/berth/ca.pem
find /workspace /tmp /sandbox-cache /dev/shm -type f -exec cat {} +
find /etc -maxdepth 1 -type f -exec cat {} +; true"""


def test_a_clone_and_a_push_leave_the_secret_nowhere(open_berth, serve, tmp_path):
    def git(*args):
        return subprocess.run(["git", "-c", "user.name=u", "-c", "user.email=u@example.com", *args],
                              cwd=tmp_path, check=True, capture_output=True).stdout

    git("init", "-b", "main", "seed")
    git("-C", "seed", "commit", "--allow-empty", "-m", "begin")
    git("-C", "seed", "branch", "small")
    git("clone", "--bare", "seed", "app.git")
    origin, berth = serve(git_server(tmp_path)), open_berth
    trace = berth.start("trace", "*")
    run = ["run", "--session", "s", "--secret", f"{host(origin)}=env:TOKEN,basic,as=GIT_TOKEN"]

    done = berth.run(*run, "sh", "-c", GIT, "sh", host(origin), env=TOKEN)
    pushed = hashlib.sha256(git("-C", "app.git", "show", "main:big")).hexdigest()
    assert done.stdout.split()[0] == pushed
    assert git("-C", "app.git", "log", "--format=%s", "small") == b"small\nbegin\n"

    inside = berth.run(*run, "sh", "-c", EVERYTHING, env=TOKEN, text=False).stdout
    assert re.search(rb"GIT_TOKEN=oa_cred_\w+", inside) and b"PRIVATE KEY" not in inside
    views = [inside, berth.log.encode()]
    views += [berth.run(*args, text=False).stdout for args in (
        ["audit"], ["actors", "-o", "json"], ["get", "claims", "-o", "json"],
        ["logs", "--session", "s"])]
    trace.terminate()
    views.append(trace.stdout.read())
    berth.stop()
    views += [path.read_bytes() for path in berth.state.rglob("*") if path.is_file()]
    assert shows(basic("x-access-token", SECRET).encode())
    assert not any(shows(view) for view in views)


def test_an_echoed_secret_is_redacted_and_each_decision_is_audited(open_berth, serve):
    origin = serve(lambda request: request.reply(request.headers["Authorization"].encode()))
    done = open_berth.run("run", "--session", "s", "--secret", f"{host(origin)}=env:TOKEN", "sh",
                          "-c", f"curl -s {url(origin, '/a?q=1')}; curl -s https://no.test; true",
                          env=TOKEN)
    assert done.stdout == f"Bearer {MASK.decode()}"
    assert re.fullmatch(r"berth: HostNotAllowed: .* --allow no\.test,.*\n", done.stderr)

    allowed, denied = open_berth.json("audit", "--kind", "egress")["items"]
    who = {"runtime": "default", "session": "s", "claim": open_berth.acquire()["claim"]}
    assert allowed.items() >= (who | {"verdict": "allow", "host": host(origin)}).items()
    assert allowed["path"] == "/a" and host(origin) in allowed["connection"]
    assert denied.items() >= (who | {"verdict": "deny", "host": "no.test"}).items()


def test_the_proxy_is_the_only_way_out(open_berth, serve):
    origin = serve()
    shell = Shell(open_berth, "--allow", host(origin))
    assert shell.ask(f"curl -s --noproxy '*' {url(origin)}; echo $?") == "7"
    assert shell.ask("tail -n +3 /proc/net/dev | cut -d: -f1") == "lo"
    assert origin.connections == 0
    assert shell.ask(f"curl -s {url(origin)}") == "hello"

    inode = shell.ask("awk '$2 == \"0100007F:0C38\" && $4 == \"0A\" {print $10}' /proc/net/tcp")
    held = shell.ask("ls -l /proc/[0-9]*/fd 2>&1")
    assert inode.isdigit() and f"[{inode}]" not in held
    assert "'/proc/1/fd': Permission denied" in held


def test_a_sandbox_without_connections_has_no_proxy(berth):
    assert "proxy" not in berth.run("run", "--session", "s", "env").stdout.lower()
    assert "egress" not in {actor["kind"] for actor in berth.json("actors")["items"]}
    assert "proxied" not in berth.acquire()


def test_private_addresses_need_the_administrator_and_loopback_stays_the_sandboxs(berth, serve):
    origin = serve()
    said = berth.fails("run", "--allow", host(origin), "curl", "-s", url(origin))
    assert "--allow-private" in said and origin.connections == 0
    done = berth.run("run", "--allow", "elsewhere.test", "printenv", "no_proxy")
    assert done.stdout == "localhost,127.0.0.1,::1\n"


def test_an_upstream_proxy_is_asked_only_for_allowed_hosts(idle_berth, serve, origin_certificate):
    origin = serve()

    def tunnel(request):
        request.raw(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(origin.server_address) as far:
            other = {far: request.connection, request.connection: far}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)

    upstream = serve(tunnel, tls=False)
    idle_berth.serve(*serve_flags(origin_certificate), "--upstream-proxy",
                     f"http://me:p%40ss@{host(upstream)}")
    shell = Shell(idle_berth, "--allow", host(origin))
    assert [shell.status(url(origin)), shell.status("https://no.test")] == [200, 403]
    assert upstream.requests == [f"CONNECT {host(origin)} HTTP/1.1"]
    assert upstream.headers[0]["Proxy-Authorization"] == basic("me", "p@ss")


def test_a_killed_proxy_comes_back_with_the_same_ca_and_secret(open_berth, serve):
    origin = serve()
    shell = Shell(open_berth, "--secret", f"{host(origin)}=env:TOKEN", env=TOKEN)
    assert shell.status(url(origin)) == 200
    (proxy,) = (pid for pid in children(open_berth.pid)
                if "\0proxy\0" in read_process(pid, "cmdline"))
    os.kill(proxy, signal.SIGKILL)
    wait_for(lambda: not is_running(proxy), "the proxy to end")
    assert shell.status(url(origin)) == 200
    assert credentials(origin) == [f"Bearer {SECRET}"] * 2


@pytest.mark.parametrize("source", ["file:token", "command:cat token"])
def test_a_running_command_gets_a_rotated_secret(open_berth, serve, source):
    origin, file = serve(), open_berth.scratch / "token"
    file.write_text("first\n")
    shell = Shell(open_berth, "--secret", f"{host(origin)}={source},basic=me")
    assert shell.status(url(origin)) == 200 and credentials(origin) == [basic("me", "first")]
    file.write_text("second\r\n")
    wait_for(lambda: shell.status(url(origin)) and credentials(origin)[-1] == basic("me", "second"))


def test_the_executor_tells_refusals_and_reads_a_file_for_each_call(open_berth, serve):
    origin, file = serve(), open_berth.scratch / "token"
    file.write_text("first")
    client = talk(open_berth, "--session", "s", "--secret", f"{host(origin)}=file:token")
    refused = client.call("Bash", command="curl -s https://no.test https://no.test").text
    assert refused.count("berth: HostNotAllowed") == 1 and "--allow no.test" in refused

    file.write_text("second")
    assert client.call("Bash", command=f"curl -s {url(origin)}").text.strip() == "hello"
    assert credentials(origin) == ["Bearer second"]


def test_the_executor_sends_its_secrets_again_after_a_restart(open_berth, serve):
    origin = serve()
    client = talk(open_berth, "--session", "s", "--secret", f"{host(origin)}=env:TOKEN", env=TOKEN)
    client.call("Bash", command="true")
    open_berth.restart()
    forgotten = open_berth.run("run", "--session", "s", "curl", "-s", url(origin))
    assert "SecretUnavailable" in forgotten.stdout and "give that flag again" in forgotten.stderr
    assert client.call("Bash", command=f"curl -s {url(origin)}").text.strip() == "hello"
    assert credentials(origin) == [f"Bearer {SECRET}"]


def test_a_placeholder_is_its_claims_and_serves_each_host_of_its_variable(open_berth, serve):
    one, two, other = serve(), serve(), serve()
    flags = ["--secret", f"{host(one)}=env:TOKEN,as=T", "--allow", f"http://{host(other)}",
             "--secret", f"{host(two)}=command:echo a,b,as=T,basic"]
    shell = Shell(open_berth, *flags, env=TOKEN)
    foreign = open_berth.run("run", *flags, "printenv", "T", env=TOKEN).stdout.strip()
    assert shell.status(f'-H "Authorization: token $T" {url(one)}') == 200
    assert shell.status(f'-u "me:$T" {url(two)}') == 200
    assert shell.status(f'-u "me:{foreign}" {url(one)}') == 403
    assert "WrongPlaceholder" in shell.ask(f'curl -s -u "me:$T" http://{host(other)}')
    assert credentials(one) + credentials(two) == [f"token {SECRET}", basic("me", "a,b")]


def test_a_handle_keeps_its_hosts_and_takes_new_values(open_berth, serve):
    origin = serve()
    run = ["run", "--session", "s", "--secret", f"{host(origin)}=env:TOKEN"]
    for token in ("first", "second"):
        open_berth.run(*run, "curl", "-sf", url(origin), env={"TOKEN": token})
    assert credentials(origin) == ["Bearer first", "Bearer second"]
    assert "other flags" in open_berth.fails(*run, "--allow", "more.test", "true", env=TOKEN)
    assert open_berth.claims()[0]["spec"]["overrides"] == {
        "secrets": [{"host": host(origin), "scheme": "bearer"}]}


def test_only_the_owner_opens_hosts(berth):
    berth.listen()
    remote = berth.remote(berth.new_token())
    for verb in ("acquire", "secrets"):
        assert remote.sandboxes(verb, overrides={"allow": ["a.test"]}).status == 403


def test_no_variable_carries_a_secret_in(berth):
    secret = {"host": "a.test", "scheme": "bearer", "placeholderEnv": "T", "value": SECRET}
    for variable in ("T=x", f"U={SECRET}"):
        answer = berth.sandboxes("acquire", overrides={"env": [variable], "secrets": [secret]})
        assert answer.status == 400 and "--env" in answer.message and SECRET not in answer.text
    credential = {"placeholderEnv": "T", "source": {"command": "echo real"}}
    bind(berth, resource("Connection", "site", {"hosts": ["a.test"], "credential": credential}))
    assert berth.run("run", "--env", "T=real", "printenv", "T").stdout.startswith("oa_cred_")


def test_bad_flags_are_explained_and_start_nothing(idle_berth):
    (idle_berth.scratch / "lines").write_text(f"{SECRET}\nmore\n")
    for args, complaint in [
        (["run", "--allow", "a.test/path"], "is not a host"),
        (["run", "--secret", f"a.test={SECRET}"], "env:NAME, file:PATH or command:CMD"),
        (["run", "--secret", "a.test=env:UNSET_HERE"], "UNSET_HERE is not set"),
        (["run", "--secret", "a.test=file:absent"], "absent: cannot open it: No such file"),
        (["run", "--secret", "a.test=file:lines"], "holds a line break"),
        (["run", "--secret", "a.test=command:yes"], "past the limit of 16 KiB"),
        (["run", "--secret", f"a.test=command:echo {SECRET}; exit 3"], "ended with status 3"),
        (["run", "--env=T=x", "--secret", "a.test=command:echo a,as=T"], "placeholder of as=T"),
        (["run", f"--env=U=me:{SECRET}", "--secret", f"a.test=command:echo {SECRET}"], ",as=U"),
        (["serve", "--allow-private", "10.0.0.0/33"], "--allow-private"),
        (["serve", "--upstream-ca", "lines"], "holds no certificate"),
        (["serve", "--upstream-proxy", f"socks5://me:{SECRET}@a.test"], "write it as http://"),
    ]:
        said = idle_berth.fails(*args, *["true"] * (args[0] == "run"))
        assert complaint in said and SECRET not in said
    said = idle_berth.fails("run", "--secret", "a.test=command:echo half; exit 3", "true",
                            preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert "ended with status 3" in said
    assert idle_berth.pid is None
