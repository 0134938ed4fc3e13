"""A dashboard, by way of PyJWT; and a client of the executor's /ws, by way of websocket-client."""

import itertools
import json
import time

import jwt
import websocket
from cryptography.hazmat.primitives.asymmetric import rsa

from wire import DEADLINE, ToolResult

GRANT_TYPE = "urn:ietf:params:oauth:grant-type:token-exchange"
SANDBOX_API = "omnia/sandbox-api"
PROJECT_ROLE = {"name": "project", "path": "projects/{project}"}


def project(name="x"):
    return {"role": "project", "params": {"project": name}}


class Dashboard:
    def __init__(self, kid="dashboard-1"):
        self.kid = kid
        self.key = rsa.generate_private_key(65537, 2048)

    @property
    def jwks(self):
        public = json.loads(jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key()))
        return {"keys": [public | {"kid": self.kid, "alg": "RS256", "use": "sig"}]}

    def claims(self, **changes):
        """None removes a claim."""
        now = int(time.time())
        usual = {"iss": "omnia-dashboard", "aud": "omnia-facade", "sub": "dashboard", "iat": now,
                 "nbf": now, "exp": now + 300, "origin": "management-plane", "agent": "default",
                 "workspace": "default", "obo": "alice", "wrole": "editor"}
        return {name: value for name, value in (usual | changes).items() if value is not None}

    def token(self, **changes):
        return jwt.encode(self.claims(**changes), self.key, "RS256", {"kid": self.kid})


def exchange(api, subject, session="s", runtime="default", **more):
    """The response of the mint."""
    body = {"grant_type": GRANT_TYPE, "subject_token": subject, "runtime": runtime,
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "session": session}
    return api.post("/v1/delegation/token", body | more)


def minted(*args, **more):
    response = exchange(*args, **more)
    assert response.status == 200, response
    return response.json["access_token"]


class Socket:
    """A WebSocket to the executor at `url`. Use it in a `with`."""

    def __init__(self, url, token):
        self.ids = itertools.count(1)
        self.raw = websocket.create_connection(
            url.replace("http", "ws", 1) + "/ws", DEADLINE, suppress_origin=True,
            header=[f"Authorization: Bearer {token}"], http_no_proxy=["*"])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.raw.close()
        self.raw.shutdown()

    def ask(self, message):
        self.raw.send(json.dumps(message))
        return json.loads(self.raw.recv())

    def open(self, session="s", mount=None, sandbox="codegen"):
        declare = [{"sandbox": sandbox, "mount": mount}] if mount else []
        return self.ask({"type": "open", "session": session, "declare": declare})

    def call(self, tool, /, **arguments):
        answer = self.ask({"jsonrpc": "2.0", "id": next(self.ids), "method": "tools/call",
                           "params": {"name": tool, "arguments": arguments}})
        return ToolResult(answer["result"])

    def bash(self, command):
        result = self.call("Bash", command=command)
        assert not result.is_error, result
        return result.text.strip()

    def close_code(self):
        """Of the close frame, which must be the next."""
        frame = self.raw.recv_frame()
        assert frame.opcode == websocket.ABNF.OPCODE_CLOSE
        return int.from_bytes(frame.data[:2], "big")
