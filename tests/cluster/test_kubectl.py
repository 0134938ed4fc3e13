"""Claims that others than the operator write and delete."""

from harness import resource, wait_for


def claim(name, session, handle="codegen/default", **spec):
    key = {"runtimeRef": {"name": "default"}, "session": session, "handle": handle}
    return resource("SandboxClaim", name, key | spec)


def names(deployment):
    return sorted(each["metadata"]["name"] for each in deployment.claims())


def test_a_deleted_claim_is_synced_back_first_even_by_a_later_leader(deployment):
    deployment.bash("echo kept > note")
    deployment.api.stop()
    deployment.kube.delete("sandboxclaims")
    assert deployment.phases() == {"s": "Bound"}

    deployment.start()
    deployment.await_phase(None)
    assert [(each / "note").read_text() for each in deployment.results()] == ["kept\n"]
    wait_for(lambda: not deployment.space.built(), "its objects to go")


def test_a_claim_that_is_torn_away_frees_its_slot(deployment):
    deployment.define_runtime(maxConcurrent=1)
    name = deployment.enqueue("s")["claim"]
    assert deployment.enqueue("next")["phase"] == "Queued"
    deployment.api.acquire()
    deployment.kube.delete("sandboxclaims", name)
    deployment.kube.send("PATCH", "sandboxclaims", name, {"metadata": {"finalizers": None}},
                         "application/merge-patch+json")
    deployment.await_phase("Bound", "next")
    wait_for(lambda: not [each for each in deployment.space.built() if name in each], "it to go")


def test_claims_that_raced_past_a_limit_yield_to_the_earliest(idle_deployment):
    deployment, kube = idle_deployment, idle_deployment.kube
    deployment.define_runtime(maxPerSession=2, maxConcurrent=1)
    deployment.define_sandbox(maxInstances=3)
    kube.apply(claim("z-first", "s", targetPath="../../elsewhere", workspaceRef={"name": "other"}),
               claim("y-same-handle", "s"),
               claim("x-second", "s", "codegen/two"),
               claim("w-one-too-many", "s", "codegen/three"))
    deployment.start()
    wait_for(lambda: names(deployment) == ["x-second", "z-first"], "the surplus to go")

    assert deployment.api.acquire()["claim"] == "z-first"
    assert deployment.api.sandboxes("acquire", "s", "codegen/three").reason == "MaxPerSession"
    deployment.bash("echo mine > note")
    assert deployment.api.promote()["syncedTo"].startswith(f"{deployment.home}/results/z-first-")

    def reasons():
        return {(each["involvedObject"]["name"], each["reason"]) for each in kube.list("events")}

    wait_for(lambda: reasons() >= {("z-first", "Bound"), ("x-second", "Queued")}, "their Events")
    wait_for(lambda: all({"finalizers", "ownerReferences"} <= each["metadata"].keys()
                         for each in deployment.claims()), "them to be owned")

    kube.delete("agentruntimes", "default", propagationPolicy="Orphan")
    wait_for(lambda: not deployment.claims(), "the claims to go with their runtime")
