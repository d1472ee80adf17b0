"""YAML mappings. ruamel.yaml would indent the whole file anew, so it only reads, and writes our lines."""

import io
import json
import re
import textwrap
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode
from ruamel.yaml.reader import ReaderError

from .editor import Keys, line_end, line_start

_DOCUMENT_END = re.compile(r"(?m)^\.\.\.(?!\S)")


class YamlEditor:
    blank = ""

    def load(self, text: str) -> Any:
        try:
            data = _yaml().load(text)
        except ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise ValueError(f"line {line}: YAML allows no control characters") from error
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            # The rest of the message quotes values, which may be secrets.
            problem = str(getattr(error, "problem", "it is not YAML")).partition(" with value")[0]
            raise ValueError(f"line {mark.line + 1}: {problem}" if mark else problem) from error
        return {} if data is None else data

    def add(self, text: str, keys: Keys, value: Any) -> str:
        key, parent = _entry(text, keys[:-1])
        if isinstance(parent, MappingNode) and parent.flow_style:
            at = text.index("{", parent.start_mark.index) + 1
            entry = json.dumps({keys[-1]: value}, ensure_ascii=False)[1:-1]
            return text[:at] + entry + ", " * bool(parent.value) + text[at:]
        if isinstance(parent, MappingNode):
            column = parent.value[0][0].start_mark.column
        else:
            column = key.start_mark.column + 2 if key else 0
        written = io.StringIO()
        _yaml().dump({keys[-1]: value}, written)
        lines = textwrap.indent(written.getvalue(), " " * column)
        if key is None:
            at = found.start() if (found := _DOCUMENT_END.search(text)) else len(text)
            return text[:at] + "\n" * (text[at - 1 : at] not in "\n") + lines + text[at:]
        at = line_end(text, key.end_mark.index)
        return f"{text[:at]}\n{lines.rstrip()}{text[at:]}"

    def replace(self, text: str, keys: Keys, value: Any) -> str:
        key, old = _entry(text, keys)
        is_empty = old.start_mark.index == old.end_mark.index
        if is_empty and isinstance(value, dict) and len(value) == 1:
            return self.add(text, (*keys, *value), *value.values())
        if is_empty or old.start_mark.line > key.start_mark.line:
            return self.add(self.remove(text, keys), keys, value)
        return text[: old.start_mark.index] + json.dumps(value, ensure_ascii=False) + text[_end(key, old) :]

    def remove(self, text: str, keys: Keys) -> str:
        key, value = _entry(text, keys)
        start, end = key.start_mark.index, _end(key, value)
        if _entry(text, keys[:-1])[1].flow_style:
            return text[:start] + text[end:].removeprefix(",").removeprefix(" ")
        start, end = line_start(text, start), line_end(text, end)
        return text[: start - 1] + text[end:] if start else text[end + 1 :]


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width = False, 1 << 20
    yaml.representer.sort_base_mapping_type_on_output = False
    return yaml


def _entry(text: str, keys: Keys) -> tuple[Any, Any]:
    """The nodes of the key and its value."""
    key, node = None, _yaml().compose(text)
    for name in keys:
        key, node = next(pair for pair in node.value if pair[0].value == name)
    return key, node


def _end(key: Any, node: Any) -> int:
    """A block's own end mark lies past the comments that follow it."""
    if isinstance(node, ScalarNode) and not node.value and not node.style:
        return key.end_mark.index
    if isinstance(node, ScalarNode) or node.flow_style:
        return node.end_mark.index
    return _end(*node.value[-1]) if isinstance(node, MappingNode) else _end(key, node.value[-1])
