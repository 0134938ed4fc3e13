"""Protocol Buffers' wire format, for stand-ins that hold requests to a table of known fields.

A shape maps a field's number to (name, kind). A kind is str, bytes, int, float, a shape, [kind] for
a repeated field, or Map(kind)."""

import struct
from collections import namedtuple

Map = namedtuple("Map", "values")


def _varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def encode(fields):
    """Takes {number: value}, where a dict is a message and a list is a repeated field."""
    out = b""
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                out += _varint(number << 3) + _varint(value)
                continue
            value = encode(value) if isinstance(value, dict) else value
            value = value.encode() if isinstance(value, str) else value
            out += _varint(number << 3 | 2) + _varint(len(value)) + value
    return out


def _fields(data):
    at = 0

    def take(count):
        nonlocal at
        at += count
        if at > len(data):
            raise ValueError("the message is cut short")
        return data[at - count:at]

    def varint():
        byte = take(1)[0]
        return byte if byte < 128 else byte - 128 + (varint() << 7)

    readers = {0: varint, 2: lambda: take(varint()), 5: lambda: struct.unpack("<f", take(4))[0]}
    while at < len(data):
        number, wire_type = divmod(varint(), 8)
        yield number, readers[wire_type]()


def _convert(value, kind, name):
    if type(value) is not (kind if kind in (int, float) else bytes):
        raise ValueError(f"{name} has the wrong wire type")
    if isinstance(kind, dict):
        return decode(value, kind, name)
    return value.decode() if kind is str else value


def _default(kind):
    if isinstance(kind, dict):
        return None
    return {} if isinstance(kind, Map) else [] if isinstance(kind, list) else kind()


def decode(data, shape, where="the request"):
    """Returns {name: value} with every name of the shape. An unknown field is a ValueError."""
    message = {name: _default(kind) for name, kind in shape.values()}
    for number, value in _fields(data):
        if number not in shape:
            raise ValueError(f"{where} has the unknown field {number}")
        name, kind = shape[number]
        if isinstance(kind, Map):
            entry = _convert(value, {1: ("key", str), 2: ("value", kind.values)}, name)
            message[name][entry["key"]] = entry["value"]
        elif isinstance(kind, list):
            message[name].append(_convert(value, kind[0], name))
        else:
            message[name] = _convert(value, kind, name)
    return message
