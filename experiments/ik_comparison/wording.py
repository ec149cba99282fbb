"""The phrases of the report, one YAML file per language."""

from pathlib import Path
from typing import Any, Literal

from assets.base.yaml_file import read_yaml

Language = Literal["zh", "en"]
Wording = dict[str, Any]


def load_wording(language: Language, method_count: int) -> Wording:
    words = read_yaml(Path(__file__).with_name(f"{language}.yaml"))
    words["count"] = words["counts"][method_count]
    words["titles"] = [title.format(count=words["count"]) for title in words["titles"]]
    return words
