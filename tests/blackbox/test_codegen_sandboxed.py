"""The tools inside a real sandbox: under its system call filter, and behind the API's relay."""

import contextlib
import http.client
import json
import urllib.parse

from codegen import events, message
from harness import need_program
from wire import Http


def test_the_file_tools_work_under_the_filter(berth):
    need_program("rg")
    mcp = berth.mcp(berth.acquire())
    assert not mcp.call("Write", file_path="src/a.sh", content="echo old\n").is_error
    mcp.bash("chmod 755 src/a.sh; ln -s /workspace/src inside; ln -s /tmp outside")
    mcp.call("Edit", file_path="inside/a.sh", old_string="old", new_string="new")
    assert mcp.call("Read", file_path="/workspace/src/a.sh").text == "1\techo new\n"
    assert mcp.call("Glob", pattern="*.sh").text == "src/a.sh\n"
    assert mcp.call("Grep", pattern="new", path="inside").text == "src/a.sh:1:echo new\n"
    assert "outside the workspace" in mcp.call("Write", file_path="outside/a", content="").text
    assert mcp.bash("src/a.sh; cat /proc/self/oom_score_adj") == "new\n1000\n"


def test_http_with_sse_works_through_the_relay(berth):
    berth.listen()
    token = berth.new_token()
    stream_url = berth.remote(token).acquire()["addresses"][0]["address"].rstrip("/") + "/sse"
    url = urllib.parse.urlsplit(stream_url)
    with contextlib.closing(http.client.HTTPConnection(url.netloc)) as connection:
        connection.sock = Http(stream_url).connect()
        connection.request("GET", url.path, headers={"Authorization": f"Bearer {token}"})
        stream = events(connection.getresponse())
        endpoint = urllib.parse.urljoin(url.path, next(stream)[1])

        call = message("tools/call", 1, name="Bash", arguments={"command": "pwd"})
        assert berth.remote(token).post(endpoint, call).status == 202
        assert json.loads(next(stream)[1])["result"]["content"][0]["text"] == "/workspace\n"
