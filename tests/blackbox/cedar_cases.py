"""Random Cedar: mostly well typed, with values at the edges, and now and then a slip."""

import random
import re


def uid(kind, name):
    return {"type": kind, "id": name}


def extension(function, argument):
    return {"__extn": {"fn": function, "arg": argument}}


def entity(own, *parents, **more):
    return {"uid": own, "attrs": {}, "parents": list(parents)} | more


ANN, STAFF, EVERYONE = uid("User", "ann"), uid("Org::Group", "staff"), uid("Org::Group", "all")
READ, FILE = uid("Action", "read"), uid("File", "a b")
ATTRIBUTES = {"n": 3, "s": "a*b", "b": True, "set": [2, 1, 2], "boss": {"__entity": STAFF},
              "r": {"n": -1, "r": {"s": ""}}, "ip": extension("ip", "10.1.2.3")}
REQUEST = {
    "principal": ANN, "action": READ, "resource": FILE, "context": ATTRIBUTES,
    "entities": [entity(ANN, STAFF, attrs=ATTRIBUTES, tags={"n": 7, "s": "é"}),
                 entity(STAFF, EVERYONE, attrs={"n": 0}), entity(READ, uid("Action", "any"))],
}

STRINGS = ["", "a", "ab", "aab", "abab", "a*b", "*", "n", "s", "é", r"\u{e9}", r"\n", r"\0", r"\"",
           r"\x2a", r"\u{1_f600}", r"\\"]
PATTERNS = ["*", "a*", "*b", "a*b", r"a\*b", "*a*b*", "**", "", "ab*ab", "*é", r"\u{2a}", r"*\0"]
LITERALS = {
    "ip": ["10.1.2.3", "10.0.0.0/8", "10.1.2.3/8", "0.0.0.0/0", "127.0.0.1", "127.0.0.0/7",
           "224.0.0.1/4", "239.1.1.1/3", "::1", "::1/127", "::/0", "ff02::1", "FF00::/8",
           "::ffff:a01:203", "::ffff:10.1.2.3", "1:2:3:4:5:6:7::", "1:2:3:4:5:6:7:8/128"],
    "decimal": ["0.0", "-0.0", "1.5", "1.5000", "-0.0001", "001.25", "922337203685477.5807",
                "-922337203685477.5808", "922337203685477.5808"],
    "datetime": ["1970-01-01", "2024-02-29", "2023-02-28T23:59:59Z", "1969-12-31T23:59:59.999Z",
                 "2024-02-29T00:30:00+0030", "0000-01-01T00:00:00.001-2359", "9999-12-31"],
    "duration": ["0ms", "1d", "24h", "-1ms", "1d2h3m4s5ms", "-90m", "61s", "106751991167d",
                 "9223372036854775807ms", "-9223372036854775808ms"],
}

# What each type may be made of: first without, then with, `$TYPE` for a part.
GRAMMAR = {
    "bool": (["true", "false", "context.b", "context has r.r.s", "principal has boss.n",
              "principal has boss.boss.n", "context has n.n", 'resource has "a b"'],
             ["$bool && $bool", "$bool || $bool", "$bool || $bool && $bool", "!$bool", "!!$bool",
              "$any == $any", "$long != $long", "$set == $set", "$record == $record",
              "$ip == $ip", "$decimal == $decimal", "$string == $string", "$long $less $long",
              "$datetime $less $datetime", "$duration $less $duration", "$string like $pattern",
              "$entity in $entity", "$entity in [$entity, $entity]", "$entity in $set",
              "$entity is $type", "$entity is $type in $entity", "$record has n", "$entity has r.n",
              "$entity.hasTag($string)", "$set.contains($any)", "$set.containsAll($set)",
              "$set.containsAny($set)", "$set.isEmpty()", "$ip.isInRange($ip)", "$ip.isIpv4()",
              "$ip.isIpv6()", "$ip.isLoopback()", "$ip.isMulticast()",
              "$decimal.$order($decimal)"]),
    "long": (["0", "1", "2", "-1", "007", "9223372036854775807", "-9223372036854775808",
              "3037000500", "context.n", 'context["r"].n'],
             ["$long + $long", "$long - $long - $long", "$long + $long * $long", "-$long",
              "$entity.n", "$record.n", '$entity.getTag("n")', "$duration.$unit()"]),
    "string": ([*(f'"{each}"' for each in STRINGS), "context.s", 'principal.getTag("s")'], []),
    "entity": (["principal", "action", "resource", 'User::"ann"', 'Org::Group::"staff"',
                'Org::Group::"all"', 'Action::"any"', 'File::"a b"', "principal.boss"], []),
    "set": (["[]", "[1, 2]", "context.set"], ["[$any]", "[$long, $long, $long,]", "[$set, $any]"]),
    "record": (["{}", "context", "context.r"], ["{n: $long}", '{"r": $record, n: $any,}']),
    "ip": (["context.ip"], []),
    "decimal": ([], []),
    "datetime": ([], ["$datetime.offset($duration)", "$datetime.toDate()"]),
    "duration": ([], ["$datetime.durationSince($datetime)", "$datetime.toTime()"]),
}
WORDS = {
    "less": ["<", "<=", ">", ">="],
    "order": ["lessThan", "lessThanOrEqual", "greaterThan", "greaterThanOrEqual"],
    "unit": ["toMilliseconds", "toSeconds", "toMinutes", "toHours", "toDays"],
    "type": ["User", "Org::Group", "Group", "Action", "File"],
    "pattern": [f'"{each}"' for each in PATTERNS],
}
SCOPES = [
    ["principal", 'principal == User::"ann"', 'principal in Org::Group::"all"', "principal is User",
     'principal is User in (Org::Group::"staff")', "principal is File"],
    ["action", 'action == Action::"read"', 'action in Action::"any"', "action in []",
     'action in [A::Action::"x", Action::"read"]'],
    ["resource", "resource,", 'resource in File::"a b"', "resource is File"],
]
STRAYS = ["(", ")", "[", "]", "{", "}", ",", ";", ".", "::", ":", "-", "!", "=", "/", "@", "if",
          "in", "is", "has", "like", "true", "when", "principal", "__cedar", "?principal", "x", "1",
          '"x"', r'"\q"', r'"\*"', "// note\n", "\u00a0", "\ufeff"]


class Author(random.Random):
    def literal(self, kind):
        text = self.choice(LITERALS[kind])
        if self.random() < 0.15:
            at = self.randrange(len(text) + 1)
            text = text[:at] + self.choice(["", *"0169:.-/ Zms"]) + text[at + self.randrange(2):]
        return f'{kind}("{text}")'

    def part(self, kind, depth):
        if kind in WORDS:
            return self.choice(WORDS[kind])
        text = self.expression(kind, depth)
        return text if self.random() < 0.03 else f"({text})"

    def expression(self, kind="bool", depth=3):
        if kind == "any" or self.random() < 0.02:
            kind = self.choice(list(GRAMMAR))
        leaves, forms = GRAMMAR[kind]
        if depth > 0 and self.random() < 0.05:
            form = f"if $bool then ${kind} else ${kind}"
        elif depth > 0 and forms and self.random() < (0.9 if kind == "bool" else 0.5):
            form = self.choice(forms)
        elif kind in LITERALS and (not leaves or self.random() < 0.9):
            return self.literal(kind)
        else:
            return self.choice(leaves)
        return re.sub(r"\$(\w+)", lambda found: self.part(found[1], depth - 1), form)

    def policy(self):
        notes = self.choice(["", "", '@id("a") @if ', '@note("\\u{41}")\n'])
        scope = ", ".join(self.choice(each) for each in SCOPES)
        clauses = (f"{self.choice(['when', 'unless'])} {{ {self.expression(depth=1)} }}"
                   for _ in range(self.randrange(3)))
        return f"{notes}{self.choice(['permit', 'permit', 'forbid'])}({scope}) {' '.join(clauses)};"

    def policies(self):
        """Half of them have a token added, dropped or replaced."""
        text = "\n".join(self.policy() for _ in range(self.randint(1, 3)))
        if self.random() < 0.5:
            return text
        tokens = re.findall(r'"(?:\\.|[^"\\])*"|\w+|[=!<>]=|::|&&|\|\||\S', text)
        at = self.randrange(len(tokens))
        tokens[at:at + self.randrange(2)] = [self.choice([*STRAYS, ""])]
        return " ".join(tokens)
