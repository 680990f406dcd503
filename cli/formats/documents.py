"""YAML, JSON and XML as one kind of tree, with nothing in them able to expand."""

import re
from collections.abc import Iterator
from typing import Any

from ...ops.errors import WarpmillError

# A mapping is a tuple of (key, node) pairs, so that a key given twice can be noticed.
Node = str | list["Node"] | tuple[tuple[str, "Node"], ...]

_MAX_DEPTH = 32


def parse_document(text: str) -> Node:
    if not text.strip():
        raise WarpmillError("it is empty")
    return _parse_xml(text) if text.lstrip().startswith("<") else _parse_yaml(text)


def _check_depth(depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise WarpmillError(f"it is nested more than {_MAX_DEPTH} deep")


def _parse_yaml(text: str) -> Node:
    import yaml

    text = "\n".join(text.splitlines()).replace("\N{NO-BREAK SPACE}", " ").expandtabs()
    # OpenCV's dialect: the header `%YAML:1.0`, and no need for a space after a key.
    text = re.sub(r"(?m)^%YAML.*", "", text)
    text = re.sub(r"(?m)^( *+\w++):(?=\S)", r"\1: ", text)
    events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))

    def nodes(depth: int) -> Iterator[Node]:
        """Up to the end of the collection that is open."""
        _check_depth(depth)
        for event in events:
            if isinstance(event, yaml.AliasEvent):
                raise WarpmillError("YAML aliases (*name) are not read: write the values out")
            if isinstance(event, yaml.ScalarEvent):
                yield event.value
            elif isinstance(event, yaml.SequenceStartEvent):
                yield list(nodes(depth + 1))
            elif isinstance(event, yaml.MappingStartEvent):
                items = list(nodes(depth + 1))
                yield tuple(zip(map(str, items[::2]), items[1::2], strict=True))
            elif isinstance(event, yaml.CollectionEndEvent):
                return

    try:
        return next(nodes(0), "")
    except yaml.YAMLError as error:
        reason = re.sub(r'\s*in "<unicode string>"', "", str(error)).replace("\n", "; ")
        raise WarpmillError(f"it is not valid UTF-8 YAML ({reason})") from error


def _parse_xml(text: str) -> Node:
    from xml.etree import ElementTree

    if "<!ENTITY" in text:
        raise WarpmillError("XML entities are not read: write the values out")

    def node(element: Any, depth: int) -> Node:
        _check_depth(depth)
        if len(element) == 0:
            return (element.text or "").strip().strip('"')
        return tuple((child.tag.rpartition("}")[2], node(child, depth + 1)) for child in element)

    try:
        return node(ElementTree.fromstring(text.lstrip()), 0)
    except ElementTree.ParseError as error:
        raise WarpmillError(f"it is not valid XML ({error})") from error
