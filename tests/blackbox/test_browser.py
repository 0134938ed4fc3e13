"""The sandbox `browser`. Chromium is costly, so each heavy test makes many checks of one."""

import contextlib
import json
import re
import sqlite3

import pytest

from browsing import JWT, PLACES, SID, TOOLS, Browser, Site, need_browser, storage_state
from connecting import connection, host, shows, url
from executor import CODEGEN_TOOLS, registry, runtime, sandbox, talk
from harness import ROOT, resource, wait_for

STATE_PATH = "/tmp/session.json"
BINDING = {"sandbox": "browser", "role": "site", "connectionRef": {"name": "site"}}
FLAGS = ["--sandbox", "browser", "--session", "s"]


def inside(berth, script, **options):
    return berth.run("run", *FLAGS, "sh", "-c", script, **options).stdout


def sign_in(berth, origin, state, *more):
    path = berth.scratch / "state.json"
    path.write_text(state)
    session = {"source": {"file": str(path)}, "signedOutURLs": [url(origin, "/login*")]}
    berth.apply(connection(origin, browserSession=session), runtime(connections=[BINDING]), *more)
    return path


def with_args(berth, *args):
    """The built-in class, with more flags."""
    found = berth.json("get", "class", "browser")
    found["spec"]["args"] += args
    return found


def policy(allowed):
    """The tests' sites differ by port, so the host has that too."""
    return resource("ToolPolicy", "sites", {
        "selector": {"registry": "default",
                     "tools": [f"agent_browser_{tool}" for tool in ("open", "read", "tab_new")]},
        "producers": [{"name": "host", "cel": "has(body.url) ? url(body.url).getHost() : ''"}],
        "cedar": "permit(principal, action, resource)"
                 f" when {{ {json.dumps([allowed, ''])}.contains(context.host) }};"})


@pytest.mark.heavy
def test_it_uses_one_site_and_reaches_no_other(open_berth, serve):
    need_browser()
    unbound, denied = serve(), serve()
    docs = serve(Site(away=url(unbound)))
    open_berth.apply(policy(host(docs)))
    browser = Browser(talk(open_berth, *FLAGS, "--allow", host(docs), "--allow", host(denied)))

    # All of the result: nothing that Chromium does by itself is in it.
    assert json.loads(browser.ok("open", url=url(docs))) == {"title": "Docs", "url": url(docs)}
    assert "The manual" in browser.ok("read")
    field = re.search(r'textbox "Who" \[ref=(\w+)', browser.ok("snapshot"))[1]
    browser.ok("fill", selector=f"@{field}", text="Ada")
    browser.ok("select", selector="select", values=["loud"])
    browser.ok("click", selector="form button")
    wait_for(lambda: "Hello /greet?who=Ada&tone=loud" in browser.call("read").text, "the answer")
    browser.ok("wait_for_text", text="Hello")
    assert browser.ok("eval", script="6 * 7") == "42"
    assert browser.call("screenshot").json["content"][1]["mimeType"] == "image/png"

    for tool in ("read", "tab_new", "open"):
        assert "policy" in browser.refused(tool, url=url(denied)).lower()
        browser.ok(tool, url=url(docs, f"/{tool}"))
        wait_for(lambda: f"/{tool}" in docs.answer.seen, "the page to be asked for")

    # The browser itself opens a link in a new tab, so the rules for pages do not hold.
    for link in ("#file", "#chrome"):
        browser.call("click", selector=link, newTab=True)
        wait_for(lambda: "is blocked" in browser.call("read").text, "the link to be blocked")
        browser.ok("tab_close")
        browser.ok("tab_switch", tab="t2")

    browser.ok("click", selector="#away")
    wait_for(lambda: browser.call("get_url").text.startswith("chrome-error:"), "the link to fail")
    assert unbound.connections == denied.connections == 0
    refused = [each for each in open_berth.json("audit", "--kind", "egress")["items"]
               if each["verdict"] != "allow"]
    assert refused and all(str(unbound.port) in json.dumps(each) for each in refused)


@pytest.mark.heavy
def test_signed_in_it_shows_the_site_the_session_and_the_model_none_of_it(open_berth, serve):
    need_browser()
    site = Site()
    app = serve(site)
    sign_in(open_berth, app, storage_state(url(app, "")))
    browser = Browser(talk(open_berth, *FLAGS))

    def shown(text):
        """Less the padding of Base64."""
        return set(re.findall(r"[^\s=`]+", text))

    assert shown(browser.ok("read", url=url(app, "/spellings"))) == {"[redacted]"}
    assert site.seen["/spellings"] == SID
    assert inside(open_berth, f"find {STATE_PATH} /tmp/*/state.json 2>/dev/null; true") == ""
    browser.ok("open", url=url(app, "/spellings"))
    assert site.seen["/spellings"] == site.issued[0]
    result = browser.call("get_text", selector="#all")
    assert shown(result.text) == {"[redacted]"} and result.text.count("\n") == 2 * 17 + 15
    assert "structuredContent" not in result.json
    assert "[redacted]" in browser.refused("click", selector=f"[title='{site.issued[1]}']")

    for tool in ("screenshot", "close", "window_new"):
        assert "while the browser is signed in" in browser.refused(tool)
    assert "signed in" in browser.refused("eval", script="document.cookie")
    port = inside(open_berth, "head -1 /tmp/*/profile/DevToolsActivePort").strip()
    browser.call("open", url=f"http://127.0.0.1:{port}/json/version")
    assert "webSocketDebuggerUrl" not in browser.ok("read")

    # The cookie that it is signed in with again is the latest.
    inside(open_berth, "kill -9 $(readlink /tmp/*/profile/SingletonLock | sed 's/.*-//')")
    assert "BrowserCrashed" in browser.refused("get_title")
    browser.ok("open", url=url(app, "/again"))
    assert site.seen["/again"] == site.issued[1]

    assert "withheld" in browser.refused("click", selector="#ask")
    browser.ok("dialog_accept")
    assert browser.ok("get_title") == "true"

    browser.call("click", selector="#out")
    wait_for(lambda: browser.call("get_url").is_error, "the redirect")
    for tool, arguments in [("get_url", {}), ("open", {"url": url(app, "/later")})]:
        assert browser.refused(tool, **arguments).startswith("connection_reauth_required: ")
    assert "/later" not in site.seen

    kept = [path.read_bytes() for path in open_berth.state.rglob("*") if path.is_file()]
    logs = open_berth.log + open_berth.run("logs", "--session", "s",
                                           "--handle", "browser/default").stdout
    assert not any(shows(data, secret) for data in [*kept, logs.encode()] for secret in (SID, JWT))


def test_the_version_that_is_installed_is_the_one_that_is_looked_for():
    package = json.loads((ROOT / "tools/agent-browser/package.json").read_text())
    assert f'/agent-browser-{package["dependencies"]["agent-browser"]}"' in PLACES


def test_its_tools_are_listed_with_no_sandbox_and_only_when_asked_for(berth):
    assert sorted(talk(berth, "--sandbox", "browser").tools()) == TOOLS
    assert talk(berth).tools() == CODEGEN_TOOLS
    assert berth.claims() == []


def test_what_could_escape_is_refused_and_a_missing_browser_is_explained(berth):
    berth.apply(with_args(berth, "-chromium", "/usr/bin/no-chromium"))
    browser = Browser(talk(berth, *FLAGS))
    assert "must begin with https://" in browser.refused("open", url="file:///etc/passwd")
    assert '"extraArgs" is refused' in browser.refused("get_url", extraArgs=["--headed"])
    assert "one of its options" in browser.refused("fill", selector="a", text="--headed")
    assert "tools/setup --browser" in browser.refused("get_url")

    server = berth.mcp(berth.acquire("s", "browser/default"))
    with pytest.raises(AssertionError, match="unknown tool"):
        server.call("agent_browser_cookies_get")


def test_a_state_arrives_at_each_start_once_it_is_good(open_berth, serve):
    app = serve()
    state = storage_state(url(app, ""))
    source = sign_in(open_berth, app, state[:-1], with_args(open_berth, "-allow-screenshots",
                                                            "-chromium", "/usr/bin/no-chromium"))
    browser = Browser(talk(open_berth, *FLAGS))
    refusal = browser.refused("get_url")
    assert "Connection site: it is not JSON" in refusal and SID not in refusal
    source.unlink()
    assert "SecretUnavailable" in browser.refused("get_url")

    source.write_text(state)
    assert inside(open_berth, f"stat -c %a {STATE_PATH}; cat {STATE_PATH}") == f"600\n{state}"
    for _ in range(2):  # As if it had been sent again.
        assert "not installed" in browser.refused("screenshot")
        assert inside(open_berth, f"test -e {STATE_PATH} || echo gone; >{STATE_PATH}") == "gone\n"

    open_berth.restart()
    assert inside(open_berth, f"cat {STATE_PATH}; echo '[{SID}' >{STATE_PATH}") == state
    browser = Browser(talk(open_berth, *FLAGS))
    for _ in range(2):
        refusal = browser.refused("get_url")
        assert refusal.startswith("BadStorageState: ") and SID not in refusal


def test_refusals_do_not_spell_out_what_a_signed_in_sandbox_asked_for(open_berth, serve):
    app, other = serve(), serve()
    state = storage_state(url(app, ""))
    session = {"source": {"file": str(sign_in(open_berth, app, state))}}
    second = resource("Connection", "second", {"hosts": [host(other)], "browserSession": session,
                                               "rules": [{"path": "/open"}]})
    bindings = [BINDING, BINDING | {"connectionRef": {"name": "second"}}]
    open_berth.apply(second, runtime(connections=bindings))
    assert inside(open_berth, "cat $BERTH_STORAGE_STATES") == 2 * state

    told = open_berth.run("run", *FLAGS, "curl", "-s", url(other, "/value1"),
                          "https://value2.cdn.no.test", check=False).stderr
    assert f"RequestNotAllowed: a request to {host(other)}" in told
    assert "--allow *.cdn.no.test" in told and "value" not in told


@pytest.mark.parametrize("role, outcome", [
    ({}, "none"),
    ({"session": {"path": "/tmp/a/b/state"}}, "cookies"),
    ({"session": {"path": "/workspace/a/state"}}, "is in the workspace"),
    ({"session": {"path": "/tmp/../workspace/state"}}, "a plain, absolute path"),
    ({"session": {"path": "/usr/state"}}, "cannot write /usr/state"),
])
def test_a_state_goes_only_where_a_role_asks_and_never_into_the_workspace(berth, serve, role,
                                                                          outcome):
    app = serve()
    sign_in(berth, app, storage_state(url(app, "")),
            registry(sandbox("browser", connections=[{"role": "site"} | role])))
    done = berth.run("run", *FLAGS, "sh", "-c", 'cat "$BERTH_STORAGE_STATES" || echo none',
                     check=False)
    assert outcome in done.stdout + done.stderr
    assert list(berth.content.rglob("state")) == []


def test_an_earlier_store_gains_the_browser_unless_its_registry_was_replaced(berth):
    def sandboxes():
        return [each["name"] for each in berth.get("/v1/sandboxes?runtime=default").json["items"]]

    earlier = berth.json("get", "registry", "default")
    del earlier["spec"]["sandboxes"][1:]
    berth.apply(earlier)
    berth.restart()
    assert sandboxes() == ["codegen"]

    berth.stop()
    with contextlib.closing(sqlite3.connect(berth.state / "store.db")) as store, store:
        store.execute("UPDATE objects SET body = json_set(body, '$.metadata.generation', 1)")
    berth.serve()
    assert sandboxes() == ["codegen", "browser"]
