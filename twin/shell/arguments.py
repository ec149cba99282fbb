"""A dataclass as a command's arguments. The string under a field is its help."""

import argparse
import ast
import dataclasses
import inspect
import itertools
import typing
from collections.abc import Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NoReturn, TypeVar

from assets.base.errors import InputError

Given = TypeVar("Given")
Positional = Annotated[Given, "positional"]  # Any other text in an `Annotated` is the field's flag, such as "--with".


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def _help_texts(options: type) -> dict[str, str]:
    sources = [ast.parse(inspect.getsource(each)).body[0] for each in reversed(options.__mro__[:-1])]
    return {
        ast.unparse(field.target): ast.literal_eval(text.value)
        for source in sources
        for field, text in itertools.pairwise(typing.cast(ast.ClassDef, source).body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _reading(hint: Any) -> dict[str, Any]:
    """How argparse reads a value of this type."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, UnionType):
        (hint,) = (part for part in parts if part is not NoneType)
        return _reading(hint)
    if origin is tuple:
        return _reading(parts[0]) | {"nargs": "+"}
    if origin is Sequence:  # The flag may be repeated.
        return _reading(parts[0]) | {"action": "append"}
    if origin is Literal:
        return {"type": type(parts[0]), "choices": parts}
    return {"action": "store_true"} if hint is bool else {"type": hint}


def parse[Value](options: type[Value], prog: str, argv: Sequence[str] | None) -> Value:
    parser = _Parser(prog, description=options.__doc__, allow_abbrev=False, argument_default=argparse.SUPPRESS)
    texts, hints = _help_texts(options), typing.get_type_hints(options, include_extras=True)
    # Options that several commands share are keyword-only, and are listed last.
    for field in sorted(dataclasses.fields(options), key=lambda each: each.kw_only is True):  # type: ignore[arg-type]
        hint, flag = hints[field.name], "--" + field.name.replace("_", "-")
        hint, flag = typing.get_args(hint) if typing.get_origin(hint) is Annotated else (hint, flag)
        required = field.default is dataclasses.MISSING
        shown = "" if required or field.default in (None, ()) or hint is bool else f" Default: {field.default}."
        reading = _reading(hint)
        reading["help"] = (texts.get(field.name, "") + shown).replace("%", "%%")
        if flag == "positional":
            parser.add_argument(field.name, **reading)
        else:
            parser.add_argument(flag, **reading, dest=field.name, required=required)
    values = vars(parser.parse_args(argv))
    return options(**{name: tuple(value) if isinstance(value, list) else value for name, value in values.items()})
