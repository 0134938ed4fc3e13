"""As much of an API server and a kubelet as a pod needs whose entrypoint is berth-host."""

import json
import shutil
import ssl
import subprocess
import threading

from harness import BIN
from standins.base import Fault, route
from standins.rest import RestStandIn

CORE, NETWORKING = "/api/v1/namespaces/away", "/apis/networking.k8s.io/v1/namespaces/away"


class Kubernetes(RestStandIn):
    launcher, title, credential = "kubernetes", "Kubernetes", "KUBECONFIG"
    spec = {"image": "registry.example/host"}
    launch_steps = ("exec",)

    def __init__(self, scratch):
        super().__init__(scratch)
        self.objects = {}  # All but pods, by plural and name.

        # A kubeconfig's credentials are for https alone.
        self.url, self.pem = self.url.replace("http:", "https:"), scratch / "server.pem"
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=stand-in",
             "-addext", "subjectAltName=IP:127.0.0.1", "-out", self.pem,
             "-keyout", scratch / "key.pem"], check=True, capture_output=True)
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(self.pem, scratch / "key.pem")
        self._server.get_request = self._accept

    def _accept(self):
        plain, peer = self._server.socket.accept()
        return self._tls.wrap_socket(plain, server_side=True, do_handshake_on_connect=False), peer

    @property
    def env(self):
        path = self.scratch / "kubeconfig"
        cluster = {"server": self.url, "certificate-authority": str(self.pem)}
        path.write_text(json.dumps({
            "current-context": "c", "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": {"token": self.key}}],
            "contexts": [{"name": "c",
                          "context": {"cluster": "c", "user": "u", "namespace": "away"}}]}))
        return {"KUBECONFIG": path}

    def error_body(self, status, message):
        return {"kind": "Status", "status": "Failure", "code": status, "message": message}

    @route("POST", f"{CORE}/(secrets)")
    @route("POST", f"{NETWORKING}/(networkpolicies)")
    def create_object(self, request, plural):
        self.objects[plural, request.json["metadata"]["name"]] = request.json
        return 201, request.json

    @route("DELETE", f"{CORE}/(secrets)/([^/]+)")
    @route("DELETE", f"{NETWORKING}/(networkpolicies)/([^/]+)")
    def delete_object(self, request, plural, name):
        self.require(plural == "secrets" or not self.find(name), "a pod outlives its policy")
        if not self.objects.pop((plural, name), None):
            raise Fault(404, "not found")
        return {"kind": "Status", "status": "Success"}

    @route("POST", f"{CORE}/pods", "exec")
    def create_pod(self, request):
        name, (container,) = request.json["metadata"]["name"], request.json["spec"]["containers"]
        env = self.objects["secrets", container["envFrom"][0]["secretRef"]["name"]]["stringData"]
        self.require(("networkpolicies", name) in self.objects, "a pod comes before its policy")
        self.require(env["OMNIGENT_HOST_TOKEN"].encode() not in request.body, "a pod has a token")
        machine = self.create(name, env | {"PATH": "/home/user:/usr/bin:/bin"}, spec=request.json)
        shutil.copy(BIN / "berth-host", machine.path("/home/user"))
        threading.Thread(target=machine.run, args=(container["command"],), daemon=True).start()
        return 201, request.json

    @route("GET", f"{CORE}/pods/([^/]+)", "keep_alive")
    def get_pod(self, request, name):
        return self.machine(name).details["spec"] | {"status": {"phase": "Running"}}

    @route("DELETE", f"{CORE}/pods/([^/]+)", "terminate")
    def delete_pod(self, request, name):
        machine = self.machine(name)
        machine.kill()
        return machine.details["spec"]
