"""What every stand-in shares: its machines, and failures on demand."""

import itertools
import json
import re
import ssl
import threading
import traceback
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from standins.machine import Machine

# The operations of actors/launcher/providers/provider.h. `exec` covers `start`.
STEPS = ("prepare", "provision", "put", "exec", "keep_alive", "terminate")

Request = namedtuple("Request", "method path query headers body json handler")


class Fault(Exception):
    """Ends a request with `how`: an HTTP status, "garbled", or "dropped" (no answer at all)."""

    def __init__(self, how, message="injected failure"):
        super().__init__(message)
        self.how, self.message = how, message


class Gate:
    """Holds a request until the test opens it."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()


class StandIn:
    """A subclass speaks one provider's protocol, and does each operation inside `step`."""

    launcher = None  # Its name in a class.
    title = None  # Its name in errors.
    options = {}  # What a class's `provider` must say.
    credential = None  # A variable of `env` without which nothing works.

    def __init__(self, scratch):
        self.scratch = scratch
        self.machines = []  # Dead ones too.
        self.steps = []  # Each that was asked for.
        self.problems = []  # What berth got wrong, or the stand-in did.
        self._faults, self._gates = {}, []
        self._numbers = itertools.count()
        self._lock = threading.Lock()

    @property
    def env(self):
        """The credentials, and every URL of the provider's, for the service's environment."""
        raise NotImplementedError

    def create(self, name, env=None, **details):
        machine = Machine(self.scratch / f"machine-{next(self._numbers)}", name, env, **details)
        self.machines.append(machine)
        return machine

    def running(self):
        return [each for each in self.machines if each.alive]

    def find(self, name=None, **details):
        """The running machine with that name or those details, or None."""
        return next((each for each in self.running()
                     if name in (None, each.name) and details.items() <= each.details.items()),
                    None)

    def fail(self, step, how, times=1, after=False):
        """The next requests of that step fail: before they take effect, or `after`."""
        self._faults[step, after] = [how] * times

    def hold(self, step, after=False):
        """The next request of that step waits at the gate that this returns."""
        self._gates.append(Gate())
        self._faults[step, after] = [self._gates[-1]]
        return self._gates[-1]

    def mend(self):
        self._faults.clear()
        for gate in self._gates:
            gate.opened.set()

    def _inject(self, step, after):
        with self._lock:
            waiting = self._faults.get((step, after))
            how = waiting.pop() if waiting else None
        if isinstance(how, Gate):
            how.reached.set()
            how.opened.wait()
            raise Fault("dropped")
        if how:
            raise Fault(how)

    def step(self, name, action):
        """Returns what `action()` does, unless a Fault is due. None is a request of no step."""
        assert name is None or name in STEPS
        self.steps.append(name)
        self._inject(name, after=False)
        outcome = action()
        self._inject(name, after=True)
        return outcome

    def close(self):
        self.mend()
        for machine in self.machines:
            machine.kill()
        assert not self.problems, "\n".join(self.problems)


def route(method, pattern, step=None):
    """Marks a method of an HttpStandIn. It takes the Request and the pattern's groups, and returns
    a body, or (status, body), or (status, body, headers); or None if it has answered by itself.
    A body is bytes, or a value to send as JSON."""
    def mark(function):
        function.routes = [*getattr(function, "routes", []), (method, re.compile(pattern), step)]
        return function
    return mark


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size + 2)[:size])
        self.rfile.readline()
        return b"".join(pieces)

    def _send(self, status, body, headers=None):
        self.send_response(status)
        defaults = {} if isinstance(body, bytes) else {"Content-Type": "application/json"}
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        for name, value in (defaults | (headers or {}) | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def _answer(self):
        url, body = urlsplit(self.path), self._body()
        is_json = body and self.headers.get_content_type() == "application/json"
        answer = self.server.stand_in.answer(Request(
            self.command, url.path, dict(parse_qsl(url.query)), self.headers, body,
            json.loads(body) if is_json else None, self))
        if answer is None:
            self.close_connection = True
        else:
            self._send(*answer if isinstance(answer, tuple) else (200, answer))

    def handle(self):
        try:
            super().handle()
        except (ConnectionError, ssl.SSLError):
            pass  # Tests kill the service.
        except Exception:
            self.server.stand_in.problems.append(traceback.format_exc())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _answer


class HttpStandIn(StandIn):
    """Serves its `route`s at `url`."""

    def __init__(self, scratch):
        super().__init__(scratch)
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def admit(self, request):
        """Raises a Fault unless the request has its credential."""
        raise NotImplementedError

    def error_body(self, status, message):
        return {"message": message}

    def _dispatch(self, request):
        for function in (getattr(type(self), name) for name in dir(type(self))):
            for method, pattern, step in getattr(function, "routes", []):
                if method == request.method and (match := pattern.fullmatch(request.path)):
                    self.admit(request)
                    return self.step(
                        step, lambda: function(self, request, *map(unquote, match.groups(""))))
        self.problems.append(f"no route for {request.method} {request.path}")
        raise Fault(404, "no such route")

    def answer(self, request):
        self.requests.append(request._replace(body=request.body[:4096]))
        try:
            return self._dispatch(request)
        except Fault as fault:
            if fault.how == "dropped":
                return None
            if fault.how == "garbled":
                return 200, b'<html>\xff{"', {"Content-Type": "application/json"}
            return fault.how, self.error_body(fault.how, fault.message)

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        super().close()
