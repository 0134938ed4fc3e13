"""Who may use the API in a cluster."""

from harness import resource, wait_for
from space import Caller


def test_a_service_account_acts_as_the_runtimes_that_run_as_it(relay, idle_deployment):
    space, kube = idle_deployment.space, idle_deployment.kube
    lent = {"workspaceRef": {"name": space.name}, "sandbox": {}}
    space.apply(resource("Workspace", space.name, {"runtimeServiceAccountName": "shared"}),
                resource("AgentRuntime", "one", lent),
                resource("AgentRuntime", "two", lent),
                resource("AgentRuntime", "apart", lent | {"serviceAccountName": "apart"}),
                resource("AgentRuntime", "nobodys", {"sandbox": {}}))
    deployment = idle_deployment.start(server=relay.url)
    url = space.caller("default").address

    def for_audience(audience):
        request = {"spec": {"audiences": [audience]}}
        return kube.send("POST", "serviceaccounts", "apart/token", request).json["status"]["token"]

    tokens = {name: kube.new_token(name) for name in ("default", "shared", "apart", "stranger")}
    tokens |= {"berth's audience": for_audience("berth"), "another audience": for_audience("vault"),
               "another namespace": space.release.kube.new_token("apart"), "a person": kube.token,
               "berth's own": deployment.api.new_token("one", "--namespace", space.name),
               "made up": "a.b.c", "none": None}

    def verdict(caller, runtime):
        path = f"/v1/sandboxes?runtime={runtime}&namespace={space.name}"
        return Caller(url, tokens[caller], space.name).get(path).status

    expected = {
        ("default", "default"): 200, ("default", "one"): 403, ("default", "nobodys"): 403,
        ("default", "missing"): 403,
        ("shared", "one"): 200, ("shared", "two"): 200, ("shared", "apart"): 403,
        ("apart", "apart"): 200, ("apart", "one"): 403, ("stranger", "default"): 403,
        ("berth's audience", "apart"): 200, ("another audience", "apart"): 401,
        ("another namespace", "apart"): 403, ("a person", "default"): 403,
        ("berth's own", "one"): 200, ("berth's own", "two"): 403,
        ("made up", "default"): 401, ("none", "default"): 401,
    }
    assert {key: verdict(*key) for key in expected} == expected

    shared = Caller(url, tokens["shared"], space.name)
    assert shared.get("/v1/whoami").json["runtimes"] == ["one", "two"]
    assert "name one of one, two" in shared.get("/v1/sandboxes").message
    assert Caller(url, tokens["stranger"], space.name).get("/metrics").status == 200

    def reviews():
        return sum(each.plural == "tokenreviews" for each in relay.passed)

    before = reviews()
    assert [verdict("apart", "apart") for _ in range(20)] == [200] * 20
    assert reviews() - before < 10

    deployment.apply(resource("AgentRuntime", "apart", lent | {"serviceAccountName": "stranger"}))
    assert (verdict("apart", "apart"), verdict("stranger", "apart")) == (403, 200)

    kube.delete("agentruntimes", "one")
    wait_for(lambda: not kube.list("secrets", "berth.dev/kind=Token"), "its token to go")
    assert verdict("berth's own", "one") == 401

    caller = space.caller("default")  # With a token that has not been seen.
    relay.fault = lambda seen: seen.plural == "tokenreviews" and (500, {"message": "it is broken"})
    response = caller.get("/v1/sandboxes")
    assert (response.status, response.reason) == (503, "Overloaded")
    relay.mend()
    assert caller.get("/v1/sandboxes").status == 200
