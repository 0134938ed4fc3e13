"""What the stand-ins that speak JSON share: holding requests to the vendor's schema."""

import re

from standins.base import Fault, HttpStandIn


def mismatches(value, shape, where="body"):
    """A shape is a type, a set of values, a pattern, a range, [shape], {str: shape} for a map, or
    an object's members. A member that must be there ends in "!", and no other may be."""
    if isinstance(shape, dict) and isinstance(value, dict):
        members = {key: shape[str] for key in value} if str in shape else shape
        yield from (f"{where}.{key} is unknown" for key in value
                    if key not in members and key + "!" not in members)
        for key, member in members.items():
            if (name := key.removesuffix("!")) in value:
                yield from mismatches(value[name], member, f"{where}.{name}")
            elif name != key:
                yield f"{where}.{name} is missing"
    elif isinstance(shape, list) and isinstance(value, list):
        for index, each in enumerate(value):
            yield from mismatches(each, shape[0], f"{where}[{index}]")
    elif isinstance(shape, re.Pattern) and isinstance(value, str):
        if not shape.fullmatch(value):
            yield f"{where} does not match {shape.pattern}"
    elif not (type(value) is shape or isinstance(shape, (set, range)) and value in shape):
        yield f"{where} is {value!r}, not {shape}"


TEXTS = {str: str}
POSITIVE = range(1, 1 << 31)
NATURAL = range(1 << 31)


class RestStandIn(HttpStandIn):
    """Each machine's details have the `spec` that made it, and the hosts that it is `allowed` to
    reach, or None for any."""

    key = "the-stand-in-key"

    def require(self, condition, complaint):
        """The vendor would refuse the request, so the test fails too."""
        if not condition:
            self.problems.append(complaint)
            raise Fault(400, complaint)

    def conform(self, value, shape):
        complaints = list(mismatches(value, shape))
        self.require(not complaints, "; ".join(complaints))
        return value

    def admit(self, request):
        if request.headers["Authorization"] != f"Bearer {self.key}":
            raise Fault(401, "invalid credentials")

    def machine(self, name=None, **details):
        if machine := self.find(name, **details):
            return machine
        raise Fault(404, "sandbox not found")

    def form(self, request):
        """The fields of a multipart body, in their order."""
        self.require(request.headers.get_content_type() == "multipart/form-data", "not a form")
        boundary = b"\r\n--" + request.headers.get_boundary().encode()
        _, *parts, end = (b"\r\n" + request.body).split(boundary)
        self.require(end.startswith(b"--"), "the form has no end")
        fields = (part.split(b"\r\n\r\n", 1) for part in parts)
        return {re.search(rb' name="(.*?)"', head)[1].decode(): body for head, body in fields}
