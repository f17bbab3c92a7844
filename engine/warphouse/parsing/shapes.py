"""Holding a JSON value against the shape that its tool gives it, so that a fault is named with its place.

A shape is one of:

- `str`, `float`, `int` or `bool`, `None` for null, or `object` for anything. A number may be written as text.
- `[shape]`, for an array, or `[]` for any array.
- `{name: shape}`, for an object. A name that ends in `?` may be absent or null, and `*` stands for all other members.
- A tuple of shapes, for any of them.
"""

import json
from contextlib import suppress
from itertools import chain
from typing import Any

Shape = type | None | list[Any] | dict[str, Any] | tuple[Any, ...]
SCALAR = (str, int, float, bool)

_KINDS: dict[Any, str] = {
    str: "text",
    float: "a number",
    int: "a whole number",
    bool: "true or false",
    None: "null",
    list: "an array",
    dict: "an object",
}


class MisfitError(Exception):
    def __init__(self, fault: str, *path: str | int) -> None:
        self.fault, self.path = fault, path

    def within(self, *steps: str | int) -> "MisfitError":
        return MisfitError(self.fault, *steps, *self.path)

    def __str__(self) -> str:
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:200]}" for step in self.path)
        return f"{place.removeprefix('.') or 'the object'} {self.fault}"


def conformed(value: Any, shape: Shape) -> Any:
    """The value, in which numbers that were written as text have become numbers."""
    if (type(value) is shape and shape is not int) or shape is object or (value is None and shape is None):
        return value
    if isinstance(shape, tuple):
        return _as_any(value, shape)
    if isinstance(shape, list) and isinstance(value, list):
        for own in shape:
            _conform_items(value, own)
        return value
    if isinstance(shape, dict) and isinstance(value, dict):
        _conform_members(value, shape)
        return value
    if shape in (int, float) and type(value) in (int, float, str):
        with suppress(ValueError, OverflowError):
            number = float(value)
            if shape is float:
                return number
            if number.is_integer() and abs(number) < 2**63:
                return value if type(value) is int else int(number)
    raise _misfit(value, shape)


def _misfit(value: Any, *shapes: Shape) -> MisfitError:
    if isinstance(value, list | dict):
        found = _KINDS[type(value)]
    elif isinstance(value, str):
        found = f"'{value[:60]}'"
    else:
        found = json.dumps(value)[:60]
    kinds = [_KINDS[type(shape) if isinstance(shape, list | dict) else shape] for shape in shapes]
    return MisfitError(f"is {found}, and should be {' or '.join(dict.fromkeys(kinds))}")


def _conform_items(items: list[Any], shape: Shape) -> None:
    if _need_no_change(items, shape):
        return
    for at, item in enumerate(items):
        try:
            items[at] = conformed(item, shape)
        except MisfitError as error:
            raise error.within(at) from None


def _need_no_change(values: list[Any], shape: Shape) -> bool:
    """A quick look at the types of many values together, which spares most of them a close one."""
    kinds = set(map(type, values))
    for own in shape if isinstance(shape, tuple) else (shape,):
        if isinstance(own, list) and list in kinds:
            inner = list(chain.from_iterable(value for value in values if type(value) is list))
            if not all(_need_no_change(inner, each) for each in own):
                return False
            kinds.remove(list)
        elif own is int and any(abs(value) >= 2**63 for value in values if type(value) is int):
            return False
        elif not isinstance(own, list | dict):
            kinds.discard(type(None) if own is None else own)
    return not kinds


def _conform_members(members: dict[str, Any], shape: dict[str, Shape]) -> None:
    if "*" in shape:
        others = {name: shape["*"] for name in members if f"{name}?" not in shape}
        shape = others | {name: own for name, own in shape.items() if name != "*"}
    for written, own in shape.items():
        name = written if written in members else written.removesuffix("?")
        if name != written and members.get(name) is None:
            members.pop(name, None)
        elif name not in members:
            raise MisfitError(f"is incomplete: '{name}' is missing")
        else:
            try:
                members[name] = conformed(members[name], own)
            except MisfitError as error:
                raise error.within(name) from None


def _as_any(value: Any, shapes: tuple[Shape, ...]) -> Any:
    for shape in shapes:
        if shape is value or (shape is type(value) and shape is not int):
            return value
        if isinstance(shape, list | dict) and type(shape) is type(value):
            return conformed(value, shape)
    for shape in shapes:
        with suppress(MisfitError):
            return conformed(value, shape)
    raise _misfit(value, *shapes)
