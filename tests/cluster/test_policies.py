"""ToolPolicies that the API server has taken, on a leader and a follower."""

from deployment import condition
from harness import resource, wait_for


def policy(name, tool, **spec):
    selector = {"registry": "default", "tools": [tool]}
    return resource("ToolPolicy", name, {"selector": selector} | spec)


def denied_by(caller, tool, **headers):
    call = {"X-Omnia-Tool-Registry": "default", "X-Omnia-Tool-Name": tool}
    answer = caller.post("/v1/decision", {"headers": call | headers, "body": {"n": 3}})
    return answer.json["deniedBy"] if answer.status == 200 else answer.reason


def test_every_replica_decides_and_a_bad_policy_denies_what_it_selects(deployment):
    space = deployment.space
    follower = space.start_operator()
    callers = [space.caller("default", each) for each in (deployment.api, follower)]
    deployment.apply(
        policy("good", "Bash",
               rules=[{"name": "big", "deny": {"cel": "body.n > 2", "message": "m"}}]),
        policy("bad", "Read", mode="audit", cedar="permit(principal, action);"))

    compiled = condition(deployment.get("toolpolicies", "bad"), "Compiled")
    assert compiled["status"] == "False"
    assert "spec.cedar: line 1, column 25: " in compiled["message"]
    for caller in callers:
        assert [denied_by(caller, tool) for tool in ("Bash", "Read", "Glob")] == [
            "big", "invalid-policy:bad", ""]
        assert denied_by(caller, "Glob", **{"X-Omnia-Namespace": "default"}) == "Forbidden"

    deployment.delete("toolpolicies", "bad")
    wait_for(lambda: denied_by(callers[1], "Read") == "", "the policy to go")


def test_an_account_gets_decisions_for_its_own_runtimes_alone(deployment):
    rule = {"name": "never", "deny": {"cel": "true", "message": "no"}}
    deployment.apply(
        resource("ToolPolicy", "p", {"selector": {"registry": "default"}, "rules": [rule]}),
        resource("AgentRuntime", "twin", {"serviceAccountName": "default"}),
        resource("AgentRuntime", "other", {}))
    [caller] = deployment.callers("default")

    def decide(**headers):
        named = {f"X-Omnia-{key.replace('_', '-')}": value for key, value in headers.items()}
        tool = {"X-Omnia-Tool-Name": "Bash", "X-Omnia-Tool-Registry": "default"}
        return caller.post("/v1/decision", {"headers": tool | named})

    assert decide().json["deniedBy"] == decide(Agent_Name="twin").json["deniedBy"] == "never"
    assert decide(Agent_Name="other").reason == decide(Namespace="berth").reason == "Forbidden"
