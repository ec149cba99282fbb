"""Reads users' YAML within stated limits, and turns every fault into one line."""

import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from assets.base.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' appears twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# YAML 1.1 reads a typed 045 as octal 37, and 1:30 as 90. Here the first is 45 and the second is no number.
_Loader.add_constructor(
    "tag:yaml.org,2002:int", lambda _, node: int(node.value) if node.value.lstrip("+-").isdecimal() else node.value
)


def _check_size(path: Path, content: bytes) -> None:
    """Counts values with aliases expanded, before any is built."""
    total, sizes = 0, dict[str | None, int]()
    open_nodes: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # An alias of an open node never ends.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = total - start
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_nodes) > MAX_DEPTH:
            raise InputError(f"{path}: nested over {MAX_DEPTH} levels deep; flatten it")
        if total > MAX_VALUES:
            raise InputError(f"{path}: holds over {MAX_VALUES} values with its aliases expanded; shorten it")


def read_yaml(path: Path) -> dict[Any, Any]:
    """The file's top-level mapping; an empty file is an empty one."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path}: larger than {MAX_BYTES // 1000} kB; long motions belong in a pose CSV")
        if pasted := re.search(rb"(?m)^[^#\n]*?:\xc2\xa0", content):
            line = content.count(b"\n", 0, pasted.end()) + 1
            raise InputError(f"{path}: line {line}: has a no-break space after a colon; type a plain one")
        _check_size(path, content)
        data = yaml.load(content, _Loader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}: line {line}: {error.problem}; fix the YAML there (indent with spaces)") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except InputError:
        raise
    except (ValueError, KeyError, AttributeError) as error:  # A date or tagged value that is not what it looks like.
        raise InputError(f"{path}: {error}; put that value in quotes") from error
    if data is not None and not isinstance(data, dict):
        raise InputError(f"{path}: expected 'key: value' lines at the top level; put a space after each colon")
    return data or {}


def validate[Model: BaseModel](model: type[Model], data: Any, source: object) -> Model:
    """`data` as a `model`, or an `InputError` that names `source` and the first bad field."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        location = [*first["loc"], *([first["ctx"]["key"]] if first["type"] == "unknown_key" else [])]
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            message = "is missing; add it"
        elif first["type"] == "model_type":
            message = f"is {first['input']!r:.40}; write 'key: value' lines under it"
        elif first["type"] not in ("unknown_key", "value_error"):
            message = (
                f"is {first['input']!r:.40}; {message.replace('Input should', 'it should').replace('tuple', 'list')}"
            )
        field = ".".join(map(str, location))
        raise InputError(f"{source}: {field}: {message}" if field else f"{source}: {message}") from error
