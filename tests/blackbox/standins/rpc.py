"""What the stand-ins that speak gRPC share. The server is gRPC's own, from python3-grpcio."""

import os
import subprocess
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from standins.base import Fault, StandIn
from standins.protobuf import decode, encode

# Its hooks would otherwise run at each fork of the tests.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
import grpc  # noqa: E402

Code = grpc.StatusCode

# What a Fault's HTTP status stands for.
CODES = {400: Code.INVALID_ARGUMENT, 401: Code.UNAUTHENTICATED, 402: Code.RESOURCE_EXHAUSTED,
         403: Code.PERMISSION_DENIED, 404: Code.NOT_FOUND, 409: Code.ALREADY_EXISTS,
         412: Code.FAILED_PRECONDITION, 429: Code.RESOURCE_EXHAUSTED, 500: Code.INTERNAL,
         502: Code.UNAVAILABLE, 503: Code.UNAVAILABLE, 504: Code.DEADLINE_EXCEEDED}


def rpc(path, shape, step=None):
    """Marks a method of a GrpcStandIn. It takes the decoded request, and returns a message for
    `encode`, or a list of them for a stream. `step` may be a function of the request."""
    def mark(function):
        function.rpc = path, shape, step
        return function
    return mark


class GrpcStandIn(StandIn, grpc.GenericRpcHandler):
    """Each machine's details have the `spec` that made it, and the hosts that it is `allowed` to
    reach, or None for any."""

    request_limit = 4 << 20

    def __init__(self, scratch):
        super().__init__(scratch)
        self.calls = []  # The name of each method that was called.
        self._servers = []
        self._threads = ThreadPoolExecutor(16)
        methods = (getattr(type(self), name) for name in dir(type(self)))
        self._methods = {each.rpc[0]: each for each in methods if hasattr(each, "rpc")}

    def certify(self, folder):
        """Makes one self-signed certificate, which serves as server, client and authority."""
        folder.mkdir(parents=True, exist_ok=True)
        self.cert, self.key = folder / "tls.crt", folder / "tls.key"
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
             "-nodes", "-days", "2", "-subj", "/CN=stand-in", "-out", self.cert,
             "-keyout", self.key, "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"],
            check=True, capture_output=True)

    def listen(self, tls, mutual=False):
        """Returns the port."""
        server = grpc.server(self._threads, [self], options=[
            ("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", self.request_limit)])
        if tls:
            cert = self.cert.read_bytes()
            port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials(
                [(self.key.read_bytes(), cert)], cert if mutual else None, mutual))
        else:
            port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        self._servers.append(server)
        return port

    def admit(self, path, metadata):
        """Raises a Fault unless the call has its credential."""
        raise NotImplementedError

    def require(self, condition, complaint):
        """The vendor would refuse the request, so the test fails too."""
        if not condition:
            self.problems.append(complaint)
            raise Fault(400, complaint)

    def machine(self, name=None, **details):
        if machine := self.find(name, **details):
            return machine
        raise Fault(404, "sandbox not found")

    def _dispatch(self, path, data, metadata):
        self.require(path in self._methods, f"no method {path}")
        method = self._methods[path]
        _, shape, step = method.rpc
        self.calls.append(path.rpartition("/")[2])
        self.admit(path, metadata)
        request = decode(data, shape)
        step = step(request) if callable(step) else step
        answer = self.step(step, partial(method, self, request))
        return [encode(each) for each in (answer if isinstance(answer, list) else [answer])]

    def _answer(self, path, data, context):
        try:
            return iter(self._dispatch(path, data, dict(context.invocation_metadata())))
        except Fault as fault:
            if fault.how == "garbled":
                return iter([b'<html>\xff{"'])
            if fault.how == "dropped":
                context.cancel()
                return iter([])
            failure = CODES[fault.how], fault.message
        except Exception:
            self.problems.append(traceback.format_exc())
            failure = Code.UNKNOWN, "the stand-in failed"
        context.abort(*failure)

    def service(self, details):
        """On the wire, a unary answer is a stream of one message."""
        return grpc.unary_stream_rpc_method_handler(partial(self._answer, details.method))

    def close(self):
        self.mend()
        for server in self._servers:
            server.stop(None).wait()
        self._threads.shutdown(wait=False)
        super().close()
