"""ToolPolicies, for callers who are known by their ServiceAccounts."""

from harness import resource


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
