"""Random CEL expressions, nearly all well typed, for comparing two implementations.

It leaves out what the specification leaves open, or @bufbuild/cel gets wrong: string() of a
double, the order of NaN, characters past U+FFFF, `reverse`, %f of an int, timestamp(int), and the
date in a named zone, which it puts a day late in the hour after midnight.
"""

import re

BINDINGS = {"i": 7, "d": 2.5, "s": "a,bé c", "l": [3, -1, 3, 0], "m": {"a": 1, "b": 2, "": 0}}

# For each type: its simplest forms, then those with <type> where a smaller expression goes.
# <type x> may use the macro's variable, an int.
RULES = {
    "int": (
        ["0", "1", "2", "-3", "5", "0x10", "i", "m.a", "l[1]", "9223372036854775807"],
        ["<int> + <int>", "<int> - <int> * <int>", "<int> / <int>", "<int> % <int>", "-(<int>)",
         "size(<string>)", "(<list>).size()", "size(<map>)", "size(<bytes>)", "int(<uint>)",
         "int(<double>)", "(<list>)[<int>]", "(<map>)[<string>]", "<bool> ? <int> : <int>",
         "(<string>).indexOf(<letter>)", "(<string>).lastIndexOf(<letter>)", "int(<time>)",
         "(<time>).getFullYear()", "(<time>).getMonth(<offset>)", "(<time>).getDate(<offset>)",
         "(<time>).getDayOfWeek(<offset>)", "(<time>).getHours(<zone>)",
         "(<time>).getMinutes(<zone>)",
         "(<span>).getMinutes()", "(<span>).getSeconds()", "int(string(<int>))"]),
    "uint": (
        ["0u", "1u", "6u", "0xffu", "18446744073709551615u"],
        ["<uint> + <uint>", "<uint> - <uint>", "<uint> * <uint>", "<uint> / <uint> % <uint>",
         "uint(<int>)"]),
    "double": (
        ["0.0", "1.0", "-2.5", ".1", "1e3", "d", "1e-7"],
        ["<double> + <double> * <double>", "<double> - <double>", "<double> / 3.0", "-(<double>)",
         "double(<int>)", "double(<uint>)", "double('1.5e2')"]),
    "bool": (
        ["true", "false", "has(m.a)", "has(m.z)"],
        ["<bool> && <bool> || <bool>", "<bool> || <bool> && <bool>", "!(<bool>)", "<int> < <int>",
         "<int> >= <double>", "<uint> <= <int>", "<double> > <uint>", "<any> == <any>",
         "<any> != <any>", "<string> < <string>", "<bytes> >= <bytes>", "<time> < <time>",
         "<span> <= <span>", "<int> in <list>", "<string> in <map>", "type(<any>) == type(<any>)",
         "(<string>).contains(<string>)", "(<string>).startsWith(<string>)",
         "(<string>).endsWith(<string>)", "(<list>).all(x, <bool x>)",
         "(<list>).exists(x, <bool x>)", "(<list>).exists_one(x, <bool x>)",
         "(<map>).exists(k, k == <string>)"]),
    "string": (
        ["''", "'a'", '"b"', "s", r"'\u00e9\n'", r"r'\d'", "' Ab,a '", "'''a'b'''"],
        ["<string> + <string>", "string(<int>)", "string(<uint>)", "string(<bool>)",
         "string(<time>)", "(<string>).lowerAscii()", "(<string>).upperAscii()",
         "(<string>).trim()", "(<string>).charAt(<int>)", "(<string>).substring(<int>)",
         "(<string>).substring(<int>, <int>)", "(<string>).replace(<letter>, <string>)",
         "(<string>).split(<letter>).join(<string>)", "strings.quote(<string>)",
         "'%s and %d'.format([<list>, <int>])", "'%s'.format([<map>])"]),
    "letter": (["'a'", "','", "'é'", "'b'"], []),
    "bytes": (["b''", "b'a'", r"b'\xff\001'"], ["<bytes> + <bytes>", "bytes(<string>)"]),
    "list": (
        ["[]", "l", "[1, 2,]"],
        ["[<int>, <int>]", "<list> + <list>", "(<list>).map(x, <int x>)",
         "(<list>).filter(x, <bool x>)", "(<list>).map(x, <bool x>, <int x>)"]),
    "map": (["{}", "m"], ["{'a': <int>, 'b': <int>}", "{<string>: <int>}"]),
    "time": (
        ["timestamp('2024-02-29T23:59:59Z')", "timestamp('1999-10-31T03:30:00+02:00')",
         "timestamp('2071-07-01T12:00:00Z')"],
        ["<time> + (<span>)", "<time> - (<span>)"]),
    "span": (["duration('0s')", "duration('90m')", "duration('-4000h1s')"],
             ["<span> + <span>", "<span> - (<span>)"]),
    "offset": (["'+00:00'", "'-09:30'", "'+14:00'"], []),
    "zone": (["'UTC'", "'Europe/Paris'", "'Australia/Lord_Howe'"], []),
}
VALUES = ["int", "uint", "double", "bool", "string", "bytes", "list", "map"]

ATOMS = ["a", "b", "é", "B", ".", r"\d", r"\w", r"\S", r"\s", "[a-c]", "[^a]", "[[:upper:]1]",
         r"\.", r"\pL", r"\x41", "[]a-]"]


def expression(rng, kind="any", depth=3, has_x=False):
    if kind == "any":
        return f"({expression(rng, rng.choice(VALUES), depth, has_x)})"
    leaves, branches = RULES[kind]
    if depth == 0 or not branches or rng.random() < 0.15:
        return "x" if has_x and kind == "int" and rng.random() < 0.6 else rng.choice(leaves)

    def part(hole):
        inner = expression(rng, hole[1], depth - 1, has_x or bool(hole[2]))
        return f"({inner})" if "?" in inner else inner

    return re.sub(r"<(\w+)( x)?>", part, rng.choice(branches))


def pattern(rng, depth=2):
    def piece():
        if rng.random() < 0.15:
            return rng.choice(["^", "$", r"\b", r"\B", r"\z"])
        nests = depth > 0 and rng.random() < 0.3
        opening = rng.choice(["(", "(?:", "(?i:", "(?m:", "(?s:"])
        atom = f"{opening}{pattern(rng, depth - 1)})" if nests else rng.choice(ATOMS)
        return atom + rng.choice(["", "", "", "*", "+", "?", "+?", "{2}", "{1,3}", "{2,}"])

    choices = range(rng.choice([1, 1, 2]))
    return "|".join("".join(piece() for _ in range(rng.randint(1, 3))) for _ in choices)


def match(rng):
    text = "".join(rng.choices(["a", "a", "b", "A", "é", "1", " ", ".", r"\n", r"\v"],
                               k=rng.randint(0, 12)))
    return f"'{text}'.matches(r'{pattern(rng)}')"
