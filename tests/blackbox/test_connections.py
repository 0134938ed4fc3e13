"""Connection resources, bound through a runtime, with real sandboxes."""

from connecting import Shell, bind, connection, credentials, host, serve_flags, url
from deployment import condition
from egress import SECRET
from executor import runtime, server_class
from harness import resource, wait_for


def await_condition(berth, kind, name, type_, status):
    def find():
        found = condition(berth.json("get", kind, name), type_)
        return found.get("status") == status and found
    return wait_for(find, f"{type_}={status}")


def test_rules_a_scheme_and_a_placeholder_reach_the_sandbox(open_berth, serve):
    origin = serve()
    bind(open_berth, connection(
        origin, rules=[{"methods": ["GET"], "path": "/acme/**"}],
        credential={"scheme": "header", "header": "X-Api-Key", "placeholderEnv": "KEY",
                    "source": {"env": "SERVICE_TOKEN"}}))
    script = (f'curl -s -H "X-Api-Key: $KEY" {url(origin, "/acme/app")}; '
              f'curl -so /dev/null {url(origin, "/other")}; echo " $KEY"')
    done = open_berth.run("run", "--session", "s", "sh", "-c", script)
    assert done.stdout.startswith("hello oa_cred_")
    assert "no rule of Connection site (GET /acme/**); add one to its spec.rules" in done.stderr
    assert [headers["X-Api-Key"] for headers in origin.headers] == [SECRET]
    assert open_berth.claims()[0]["spec"]["connections"] == [
        {"role": "web", "connectionRef": {"name": "site"}}]

    open_berth.restart()
    assert open_berth.run("run", "--session", "s", "sh", "-c", script).stdout == done.stdout


def test_narrowing_deleting_and_unbinding_hold_for_a_running_sandbox(open_berth, serve):
    origin, state = serve(), {"source": {"file": "state.json"}}
    bind(open_berth, connection(origin))
    shell = Shell(open_berth, "--session", "s")
    for change, status in [
        (lambda: open_berth.apply(connection(origin, rules=[{"path": "/in"}])), 403),
        (lambda: open_berth.apply(connection(origin, browserSession=state)), 200),
        (lambda: open_berth.run("delete", "connection", "site"), 403),
        (lambda: open_berth.apply(connection(origin)), 200),
        (lambda: open_berth.apply(runtime()), 403),
    ]:
        change()
        open_berth.acquire()
        assert shell.status(url(origin, "/out")) == status


def test_a_file_is_found_beside_its_resource_and_read_as_it_rotates(open_berth, serve, tmp_path):
    origin, file = serve(), tmp_path / "token"
    file.write_text("first\n")
    (tmp_path / "site.yaml").write_text(
        "apiVersion: berth.dev/v1alpha1\nkind: Connection\nmetadata: {name: site}\n"
        f"spec: {{hosts: ['{host(origin)}'], credential: {{source: {{file: token}}}}}}\n")
    open_berth.run("apply", "-f", tmp_path / "site.yaml")
    bind(open_berth)
    shell = Shell(open_berth, "--session", "s")
    assert shell.status(url(origin)) == 200
    file.write_text("second\n")
    open_berth.run("run", "--session", "s", "curl", "-sf", url(origin))
    assert credentials(origin) == ["Bearer first", "Bearer second"]

    file.unlink()
    wait_for(lambda: shell.status(url(origin)) == 503)
    missing = await_condition(open_berth, "connection", "site", "SecretAvailable", "False")
    assert f"{file}: cannot open it" in missing["message"]


def test_a_command_is_run_for_the_secret_and_its_stderr_is_not_logged(open_berth, serve):
    origin = serve()
    source = {"command": 'echo "$SERVICE_TOKEN"; echo "$SERVICE_TOKEN" >&2'}
    bind(open_berth, connection(origin, credential={"scheme": "token", "username": "unused",
                                                    "source": source}))
    open_berth.run("run", "curl", "-sf", url(origin))
    assert credentials(origin) == [f"token {SECRET}"] and SECRET not in open_berth.log


def test_slow_commands_do_not_wait_for_one_another(berth):
    """There are more of them than the work pool has threads, and each waits for all."""
    names, folder = list("abcdef"), berth.scratch / "started"
    folder.mkdir()
    command = f"cd {folder}; touch $0; until ls {' '.join(names)}; do sleep 0.1; done >&2; echo x"
    berth.apply(*(resource("Connection", name, {
        "hosts": ["a.test"], "credential": {"source": {"command": command.replace("$0", name)}},
    }) for name in names))
    for name in names:
        await_condition(berth, "connection", name, "SecretAvailable", "True")


def test_a_server_can_use_the_network_before_its_port_answers(open_berth, serve):
    origin = serve()
    start = f"curl -sf {url(origin)} && exec /usr/bin/python3 -m http.server -b 127.0.0.1 8080"
    bind(open_berth, connection(origin), server_class("codegen", "sh", "-c", start))
    open_berth.acquire()
    assert origin.requests == ["GET / HTTP/1.1"]


def test_the_roles_may_each_have_a_process(idle_berth, serve, origin_certificate):
    origin = serve()
    idle_berth.serve("--roles", "reconciler,reaper")
    idle_berth.start_service("--roles", "api")
    idle_berth.start_service("--roles", "proxy", *serve_flags(origin_certificate))
    wait_for(lambda: idle_berth.get("/v1/resources/workspaces").status == 200, "the api to join")
    done = idle_berth.run("run", "--secret", f"{host(origin)}=env:TOKEN", "curl", "-s",
                          "https://no.test", url(origin), env={"TOKEN": SECRET})
    assert credentials(origin) == [f"Bearer {SECRET}"] and "HostNotAllowed" in done.stderr


def test_conditions_say_what_is_wrong(idle_berth):
    def apply(**spec):
        idle_berth.apply(resource("Connection", "site", {"hosts": ["a.test"]} | spec))

    def problem(kind, name, type_):
        return await_condition(idle_berth, kind, name, type_, "False")["message"]

    bind(idle_berth)
    assert "site does not exist" in problem("runtime", "default", "ConnectionsValid")
    apply(hosts=["a..test"])
    assert "spec.hosts[0]" in problem("connection", "site", "Valid")
    apply(credential={"source": {"env": "PATH"}})
    await_condition(idle_berth, "runtime", "default", "ConnectionsValid", "True")
    assert "started on demand" in problem("connection", "site", "SecretAvailable")
    apply(credential={"source": {"secretRef": {"name": "a", "key": "b"}}})
    wait_for(lambda: "needs a cluster" in problem("connection", "site", "SecretAvailable"))
