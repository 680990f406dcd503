"""File names with fields: {stem}, {name}, {dir} and {n}. Any other brace is just a character."""

import os
import re
from typing import NamedTuple

_NAME = r"stem|name|dir|n(?::0?[1-9]d?)?"
_FIELD = re.compile(rf"\{{(?P<escaped>\{{(?:{_NAME})\}})\}}|\{{(?P<field>{_NAME})\}}")
_DIR_AS_FOLDER = re.compile(r"(?<![^/])(\{dir\})+/+")


class Names(NamedTuple):
    """What an input gives to the fields."""

    name: str
    dir: str = ""  # below the folder that was given to `load`


def fields_in(template: str) -> set[str]:
    matches = _FIELD.finditer(template)
    return {match["field"].partition(":")[0] for match in matches if match["field"]}


def fill(template: str, names: Names, item: int = 0) -> str:
    """One pass, so that braces in an input's name are never read as fields."""
    if not names.dir:  # or {dir}/a.png would land in the root folder
        template = _DIR_AS_FOLDER.sub("", template)
    texts = {"stem": os.path.splitext(names.name)[0], "name": names.name, "dir": names.dir}

    def replacement(match: re.Match[str]) -> str:
        if match["escaped"]:
            return match["escaped"]
        field, _, width = match["field"].partition(":")
        return texts[field] if field in texts else str(item).zfill(int(width.rstrip("d") or 0))

    return _FIELD.sub(replacement, template)


def fixed_folder(template: str) -> str:
    """The deepest folder that holds every file of a template."""
    field = next((match for match in _FIELD.finditer(template) if match["field"]), None)
    return fill(os.path.dirname(template[: field.start()] if field else template), Names(""))
