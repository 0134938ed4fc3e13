"""A person lends a project to one conversation, in every mode."""

from delegation import PROJECT_ROLE, Socket, project
from executor import Listener
from harness import wait_for


def test_a_declared_project_is_edited_in_place_and_outlasts_its_claim(deployment):
    berth, where = deployment.api, ("--namespace", deployment.namespace)
    folder = deployment.content / "default" / deployment.namespace / "projects/x"

    def connect(user, role):
        token = berth.run("token", "--user", user, "--role", role, "--runtime", "default",
                          "--session", "s", "--ttl", "1h", *where).stdout.strip()
        return Socket(listener.url, token)

    deployment.define_class(filesystem={"workspace": {"sizeLimit": "1Mi"}})
    deployment.define_sandbox(mountRoles=[PROJECT_ROLE])
    listener = Listener(berth, *where)
    with connect("bob", "viewer") as socket:
        assert socket.open("s", project())["reason"] == "MountNotGranted"
    assert deployment.claims() == []

    with connect("alice", "editor") as socket:
        assert socket.open("s", project()) == {"type": "opened"}
        socket.bash("echo draft > plan")
        first = deployment.claim()["metadata"]["name"]
        assert (folder / "plan").read_text() == "draft\n"

        deployment.define_sandbox(mountRoles=[PROJECT_ROLE | {"path": "moved/{project}"}])
        (folder / "ballast").write_bytes(b"x" * (2 << 20))
        deployment.await_phase("Failed")
        (folder / "ballast").unlink()
        assert socket.bash("echo final >> plan; cat plan") == "draft\nfinal"

    spec = deployment.claim()["spec"]
    assert (spec["replaces"], spec["mount"]["directory"]) == (first, "projects/x")
    assert berth.release()["syncedTo"] is None
    wait_for(lambda: deployment.claims() == [], "the claim to go")
    assert (folder / "plan").read_text() == "draft\nfinal\n"
    listener.end()
