"""The phrases of the report, one YAML file per language, and the few rules that join them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from assets.base.yaml_file import read_yaml

Language = Literal["zh", "en"]
Wording = dict[str, Any]
_CHINESE = "[\u4e00-\u9fff]"


def load_wording(language: Language, methods: Sequence[str]) -> Wording:
    """`methods` and `ticks` of the result name these methods in figures, and `names` in the text."""
    words = read_yaml(Path(__file__).with_name(f"{language}.yaml"))
    words["count"] = words["counts"][len(methods)]
    words["titles"] = [title.format(count=words["count"]) for title in words["titles"]]
    # Matplotlib hides a label that starts with an underscore.
    short = {name: name.rpartition(":")[2].strip("_") for name in methods if name not in words["methods"]}
    taken = [each.lower() for each in (*short.values(), *words["ticks"].values(), *words["methods"].values())]
    for name, tick in short.items():
        words["ticks"][name] = tick if tick and taken.count(tick.lower()) == 1 else name.lstrip("_")
        words["methods"][name] = words["added_name"].format(words["ticks"][name])
        words["names"][name] = words["added_name"].format(literal(words["ticks"][name]))
    return words


def literal(text: str) -> str:
    """A user's text, escaped so that Markdown does not interpret it."""
    return re.sub(r"([\\`*_\[\]<>|&~$!#@:])", r"\\\1", " ".join(text.split()))


def listed(items: Iterable[str], words: Wording) -> str:
    """As in `a, b and c`."""
    *rest, last = items
    return f"{words['comma'].join(rest)}{words['and']}{last}" if rest else last


def respectively(items: Sequence[str], words: Wording) -> str:
    """One item per method, or a single one if all read alike."""
    if len(set(items)) > 1:
        return str(words["each"]["differ"].format(listed(items, words)))
    return str(words["each"]["alike" if len(items) > 1 else "one"].format(items[0]))


def named(methods: Iterable[str], words: Wording) -> str:
    return listed((words["names"][name] for name in methods), words)


def paragraph(sentences: Iterable[str], words: Wording) -> str:
    """A sentence may start with a phrase that was filled in, so it gets its capital here."""
    return str(
        words["space"].join(each[0].upper() + each[1:] if words["space"] else each for each in sentences if each)
    )


def typeset(text: str) -> str:
    """Chinese wants a space between itself and Latin letters or digits, wherever those were filled in."""
    text = re.sub(f"(?<={_CHINESE})(?=[A-Za-z0-9μ-])|(?<=[A-Za-z0-9%°¹²])(?={_CHINESE})", " ", text)
    text = re.sub(r"(?<=[ (])-(?=\d)", "\N{MINUS SIGN}", text)
    return re.sub(" *\n", "\n", re.sub("\n{3,}", "\n\n", text)).strip() + "\n"
