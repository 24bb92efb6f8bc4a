"""Reads and writes YAML. What is too deep or too large to be settings is refused before it is built."""

import io
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.nodes import CollectionNode, ScalarNode
from ruamel.yaml.representer import SafeRepresenter

from deepcurio.errors import ConfigError
from deepcurio.values import Switch, is_sequence

MOST_LEVELS, MOST_VALUES = 100, 1_000_000
_TOO_DEEP = f"this is nested over {MOST_LEVELS} levels deep, or holds itself. Flatten it."
_SWITCH = re.compile("yes|no|on|off", re.IGNORECASE)
_TEXT = "tag:yaml.org,2002:str"


def parse(source: str | Path, where: str) -> Any:
    """`where` names the source in a refusal."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Reader
    try:
        node = yaml.compose(source.read_bytes() if isinstance(source, Path) else source)
        check_size(node, where)
        return None if node is None else yaml.constructor.construct_document(node)
    except ConfigError:
        raise
    except RecursionError:
        raise ConfigError(where, _TOO_DEEP) from None
    except DuplicateKeyError as error:
        cause = error.problem.partition(" with value")[0].removeprefix("found ")
        raise ConfigError(f"{where}, line {error.problem_mark.line + 1}", f"{cause}. Keep one.") from None
    except (YAMLError, ValueError, TypeError, OSError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        remedy = "Save it as UTF-8, use no tabs or non-breaking spaces, and close every bracket and quote."
        where += f", line {mark.line + 1}" if mark else ""
        raise ConfigError(where, f"cannot be read as YAML ({cause}). {remedy}") from None


def dump(data: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = _Writer
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(data, text)
    return text.getvalue()


def check_size(root: Any, where: str) -> None:
    """`root` is data or a YAML node. What an alias repeats counts each time."""
    level, count = [root], 0
    for _ in range(MOST_LEVELS):
        count += sum(len(_within(each)) for each in level)
        if count > MOST_VALUES:
            cause = f"with its aliases written out, this has over {MOST_VALUES:,} values."
            raise ConfigError(where, f"{cause} Shorten it, and let no part hold itself.")
        level = [inner for each in level for inner in _within(each)]
    if level:
        raise ConfigError(where, _TOO_DEEP)


def _within(value: Any) -> Any:
    inner: Iterable = value.value if isinstance(value, CollectionNode) else value
    return inner.values() if isinstance(inner, Mapping) else inner if is_sequence(inner) else ()


class _Reader(SafeConstructor):
    def text(self, node: ScalarNode) -> str:
        value = self.construct_scalar(node)
        return Switch(value) if not node.style and _SWITCH.fullmatch(value) else value


class _Writer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, value: str) -> ScalarNode:
        return self.represent_scalar(_TEXT, str(value), "'" if _SWITCH.fullmatch(value) else None)


_Reader.add_constructor(_TEXT, _Reader.text)
_Writer.add_representer(str, _Writer.text)
_Writer.add_representer(Switch, _Writer.text)
