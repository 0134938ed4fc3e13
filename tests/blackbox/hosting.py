"""A service with a provider's stand-in, and the network between the two."""

import contextlib
import socket
import threading

import pytest

from deployment import Embedded
from harness import wait_for
from wire import Http


class Network:
    """Gives the service one address through all its restarts, and can cut what runs over it."""

    def __init__(self, berth):
        self._berth, self._sockets = berth, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.down = False
        self.largest = None  # A connection is cut when it has carried more bytes, either way.
        self.tokens = []  # That plain HTTP has carried.
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                host = self._listener.accept()[0]
                try:
                    port = int((self._berth.listen_url or "").rpartition(":")[2])
                    service = None if self.down else socket.create_connection(("127.0.0.1", port))
                except (OSError, ValueError):
                    service = None
                if service is None:
                    host.close()
                    continue
                self._sockets += [host, service]
                for ends in ((host, service), (service, host)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink):
        with contextlib.suppress(OSError):
            piece = source.recv(1 << 18)
            if token := piece.partition(b"X-Omnigent-Host-Token: ")[2].partition(b"\r")[0]:
                self.tokens.append(token.decode())
            carried = 0
            while piece and (carried := carried + len(piece)) <= (self.largest or carried):
                sink.sendall(piece)
                piece = source.recv(1 << 18)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def cut(self):
        for each in list(self._sockets):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        for each in (self._listener, *self._sockets):
            each.close()


class Hosting(Embedded):
    """Its class `codegen` has the stand-in's launcher, and each claim of it starts empty."""

    def __init__(self, berth, stand_in):
        super().__init__(berth)
        self.berth, self.stand_in, self.network = berth, stand_in, Network(berth)
        self.url = f"http://127.0.0.1:{self.network.port}"

    def serve(self, *flags, env=None):
        self.berth.serve("--listen", "127.0.0.1:0", "--public-url", self.url, *flags,
                         env=self.stand_in.env | {"no_proxy": "*"} | (env or {}))
        self.define_class()
        self.define_sandbox()
        return self

    def define_class(self, name="codegen", provider=None, **spec):
        options = self.stand_in.options | (provider or {})
        super().define_class(name, launcher=self.stand_in.launcher, provider=options,
                             **getattr(self.stand_in, "spec", {}) | spec)

    def hosts(self):
        return self.api.get("/v1/resources/hosts").json["items"]

    def host(self):
        """The status of the only one, with its name."""
        (only,) = self.hosts()
        return only["status"] | {"name": only["metadata"]["name"]}

    def dial(self, token, **headers):
        """The status of a request for a tunnel: 400 says that only the upgrade is lacking."""
        headers = {"X-Omnigent-Host-Token": token} | headers
        return Http(self.berth.listen_url).get("/v1/hosts/connect", headers).status

    def await_nothing_left(self):
        wait_for(lambda: not self.stand_in.running(), "every sandbox to be terminated")
        wait_for(lambda: not any("tokenDigest" in each["status"] for each in self.hosts()),
                 "every token to be revoked")
        assert {self.dial(token) for token in self.network.tokens} <= {401}


@pytest.fixture
def new_hosting(new_berth, tmp_path_factory):
    """Takes a stand-in's class. The test calls `serve`."""
    with contextlib.ExitStack() as stack:
        def make(kind):
            stand_in = stack.enter_context(contextlib.closing(kind(tmp_path_factory.mktemp("sky"))))
            made = Hosting(new_berth(), stand_in)
            stack.callback(made.network.close)
            stack.callback(made.berth.stop)
            return made

        yield make
