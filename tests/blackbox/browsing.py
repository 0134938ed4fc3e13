"""A site for the browser to visit, and a session on it."""

import base64
import html
import json
import os
import re
from http.cookies import SimpleCookie
from urllib.parse import quote

from harness import ROOT, skip

PLACES = (ROOT / "proto/browser/places.h").read_text()
TOOLS = sorted(set(re.findall(r"`(agent_browser_\w+)`", (ROOT / "docs/browser.md").read_text())))

SID = "Zq8+tX/r4m=Kd7!wLp"
STORED = 'kept "value" <&> é/9'
JWT = ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=")
               for part in (b'{"alg":"HS256"}', b'{"sub":"somebody"}', b"\xfbthe signature\xff"))

FORM = """<title>Docs</title><h1>The manual</h1>
<form action=/greet><input name=who aria-label=Who>
<select name=tone><option>calm<option>loud</select><button>Greet</button></form>
<a id=away href="{away}">Away</a> <a id=out href=/logout>Sign out</a>
<a id=file href=file:///etc/passwd>File</a> <a id=chrome href=chrome://version>Version</a>
<button id=ask onclick="document.title = confirm('Sure?')">Ask</button>"""

# The server spells the cookies, since one is HttpOnly, and the page spells what it has stored.
SPELLINGS = """<title>Spellings</title><pre id=all>{}</pre><script>
var origin = window;
localStorage.setItem('key', 'made-' + Math.random());
for (const value of ['note', 'token', 'key'].map(name => localStorage.getItem(name))) {{
  const bytes = String.fromCharCode(...new TextEncoder().encode(value));
  for (const form of [value, encodeURIComponent(value), JSON.stringify(value).slice(1, -1),
                      btoa(bytes), ...(value.startsWith('eyJ') ? value.split('.') : [])])
    all.append(form + '\\n');
}}</script>"""


def need_browser():
    for path in re.findall(r'"(/usr/\S+)"', PLACES):
        if not os.access(path, os.X_OK):
            skip(f"{path} is not installed; run tools/setup --browser")


def spellings(value):
    escapes = ["%{:02X}", "&#{};", "&#x{:x};", "\\u{:04x}", "{:c}"]
    return [value, value.upper(), value.lower(), quote(value), quote(quote(value, ""), ""),
            *("".join(escape.format(ord(c)) for c in value) for escape in escapes),
            "".join(escapes[i % len(escapes)].format(ord(c)) for i, c in enumerate(value)),
            *(encode(b"\0" * shift + value.encode()).decode()[shift and shift + 1:]
              for shift in range(3) for encode in (base64.b64encode, base64.urlsafe_b64encode))]


def storage_state(origin, host="127.0.0.1"):
    cookie = {"name": "sid", "value": SID, "domain": host, "path": "/", "expires": -1,
              "httpOnly": True, "secure": True, "sameSite": "Lax"}
    stored = [{"name": "note", "value": STORED}, {"name": "token", "value": JWT}]
    origins = [{"origin": origin, "localStorage": stored}]
    return json.dumps({"cookies": [cookie], "origins": origins})


class Site:
    """An Origin's `answer`. `seen` has the session cookie that last came with each path."""

    def __init__(self, away=""):
        self.away, self.seen, self.issued = away, {}, []

    def __call__(self, request):
        cookie = SimpleCookie(request.headers["Cookie"] or "").get("sid")
        sid = self.seen[request.path] = cookie and cookie.value
        headers = {"Content-Type": "text/html; charset=utf-8"}
        if request.path == "/logout":
            return request.reply(b"", 302, {"Location": "/login?next=/"})
        if request.path == "/spellings":
            self.issued.append(f"Next+{os.urandom(6).hex()}/")
            headers["Set-Cookie"] = f"sid={self.issued[-1]}; Path=/; Secure; HttpOnly"
            lines = [*spellings(sid), *spellings(self.issued[-1]), ""]
            page = SPELLINGS.format(html.escape("\n".join(lines)))
        elif request.path.startswith("/greet"):
            page = f"<p>Hello {html.escape(request.path)}"
        else:
            page = FORM.format(away=self.away)
        request.reply(page.encode(), 200, headers)


class Browser:
    """The tools, by their short names, over a `Talk`."""

    def __init__(self, talk):
        self.talk = talk

    def call(self, tool, **arguments):
        return self.talk.call(f"agent_browser_{tool}", **arguments)

    def ok(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.is_error, result
        return result.text

    def refused(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result.is_error, result
        return result.text
