"""YAML 1.2 as JSON data: keys are text, dates stay text, and no tag builds an object."""

import copy
import re
import warnings
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import MappingNode, ScalarNode

from lockstep_smt.support.errors import InputError
from lockstep_smt.support.files import TextFile

MAX_CHARACTERS = 32 * 2**20
MAX_ALIASED_VALUES = 5_000_000

_TAG = "tag:yaml.org,2002:"
# The core schema. ruamel's own table also takes dates, `1_000` and `0b1`.
_SCALARS = {
    _TAG + "null": re.compile(r"null|Null|NULL|~|"),
    _TAG + "bool": re.compile(r"true|True|TRUE|false|False|FALSE"),
    _TAG + "int": re.compile(r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+"),
    _TAG + "float": re.compile(
        r"[-+]?((\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|\.(inf|Inf|INF))|\.(nan|NaN|NAN)"
    ),
    _TAG + "str": re.compile(r".*", re.DOTALL),
}


class _Refused(Exception):
    """Its arguments are the node or event at fault, and the cause."""


def read_yaml(file: TextFile, max_depth: int) -> tuple[Any, Any]:
    """The data, and ruamel's node for it, which says where each value is in the text."""
    if len(file.text) > MAX_CHARACTERS:
        raise InputError(f"{file.name}: larger than the limit of {MAX_CHARACTERS // 2**20} MiB for YAML; use JSON")
    try:
        with warnings.catch_warnings(action="ignore"):
            if (root := _compose(file, max_depth)) is None:
                raise InputError(f"{file.name}: the file is empty")
            # A loader of its own, so that a `%YAML 1.1` line does not change how numbers are read.
            return _Constructor(loader=YAML(typ="safe", pure=True)).construct_document(root), root
    except _Refused as refusal:
        raise file.error_at(refusal.args[0].start_mark.index, refusal.args[1]) from None


def _compose(file: TextFile, max_depth: int) -> Any:
    yaml: Any = YAML(typ="safe", pure=True)
    yaml.Composer = lambda loader: _Composer(loader, max_depth)
    composer = yaml.composer
    try:
        root = None
        for start, node in yaml.compose_all(file.text):
            if root is not None and node.value != "":
                raise _Refused(start, "a second YAML document starts here; a file holds one")
            root = root if node.tag == _TAG + "null" else root or node
        return root
    except MarkedYAMLError as error:
        # A key without its colon is noticed only on the next line.
        index = (error.context_mark if "expected ':'" in error.problem else error.problem_mark).index
        cause = error.problem
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        index, cause = getattr(error, "position", composer.index), str(error).partition("\n")[0]
    raise file.error_at(index, f"not valid YAML: {cause}{file.paste_hint(index)}")


class _Composer(Composer):
    """Refuses deep nesting, alias bombs and foreign tags before they cost anything."""

    def __init__(self, loader: YAML, max_depth: int) -> None:
        super().__init__(loader)
        self.levels_left = self.max_depth = max_depth
        self.aliased = self.index = 0
        # For each finished node, the number of values and of levels below it once aliases are expanded.
        self.extents: dict[Any, tuple[int, int]] = {}

    def compose_document(self) -> Any:
        """With the event that starts it, since a node does not know where its `---` is."""
        return self.parser.peek_event(), super().compose_document()

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.parser.peek_event()
        self.index = event.end_mark.index
        if isinstance(event, AliasEvent):
            return self._alias(self.parser.get_event())
        self._check_depth(event, 0)
        self.levels_left -= 1
        node = super().compose_node(parent, index)
        self.levels_left += 1
        is_mapping = isinstance(node, MappingNode)
        if isinstance(node, ScalarNode):
            node.tag = _TAG + "str" if isinstance(parent, MappingNode) and index is None else _scalar_tag(event)
            self.extents[node] = 1, 0
        elif event.tag in (None, "!", _TAG + ("map" if is_mapping else "seq")):
            below = [self.extents[item[1] if is_mapping else item] for item in node.value]
            self.extents[node] = 1 + sum(size for size, _ in below), 1 + max((high for _, high in below), default=-1)
        else:
            raise _Refused(event, f"the tag {event.tag!r} is not supported here")
        return node

    def _alias(self, event: Any) -> Any:
        if (anchored := self.anchors.get(event.anchor)) not in self.extents:
            raise _Refused(event, f"the alias *{event.anchor} does not come after a whole value with that anchor")
        node: Any = copy.copy(anchored)
        node.start_mark, node.end_mark = event.start_mark, event.end_mark
        size, height = self.extents[node] = self.extents[anchored]
        self.aliased += size
        if self.aliased > MAX_ALIASED_VALUES:
            raise _Refused(event, f"aliases expand to more than the limit of {MAX_ALIASED_VALUES:,} values")
        self._check_depth(event, height)
        return node

    def _check_depth(self, event: Any, height: int) -> None:
        if height > self.levels_left:
            raise _Refused(event, f"nested deeper than the limit of {self.max_depth} levels")


def _scalar_tag(event: Any) -> str:
    if event.tag == "!" or (event.tag is None and event.style):
        return _TAG + "str"
    for tag, pattern in _SCALARS.items():
        if event.tag in (None, tag) and pattern.fullmatch(event.value):
            return tag
    raise _Refused(event, f"the tag {event.tag!r} is not supported here")


class _Constructor(SafeConstructor):
    def construct_mapping(self, node: Any, deep: bool = False) -> dict[str, Any]:
        """ruamel's own lets duplicate keys pass beside a `<<`."""
        members: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key, child in node.value:
            if key.tag != _TAG + "str":
                raise _Refused(key, "a key must be text")
            if key.value in members:
                raise _Refused(key, f"duplicate key {key.value!r}")
            value = self.construct_object(child, deep=True)
            if key.value != "<<" or key.style:
                members[key.value] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise _Refused(key, "'<<' merges a mapping or a list of mappings")
                inherited = base | inherited
        return inherited | members
