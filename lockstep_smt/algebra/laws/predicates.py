"""Conditions on values, in the Python that the symbolic executor supports. Each is both run and proved about."""

from collections.abc import Callable
from typing import Any


def keeps(result: Any, held: Any, update: Any) -> bool:
    return _contains(result, held, update) and _contains(result, update, held)


def _contains(result: Any, part: Any, rival: Any) -> bool:
    """Whether `part` survives in `result`. A plain value does if it is kept, or added to the rival's."""
    if part is None:
        return True
    if isinstance(result, dict) and isinstance(part, dict):
        return all(
            key in result and _contains(result[key], value, rival.get(key) if isinstance(rival, dict) else None)
            for key, value in part.items()
        )
    if isinstance(result, list | tuple | set | frozenset):
        return (
            all(item in result for item in part) if isinstance(part, list | tuple | set | frozenset) else part in result
        )
    if not part or result == part:
        return True
    if isinstance(result, dict):
        return _is_entered(result, part)
    if isinstance(part, int | float):
        return isinstance(rival, int | float) and bool(result == part + rival)
    if isinstance(part, str):
        return isinstance(result, str) and part in result
    # A record that is combined field by field is neither of the two.
    is_record = not isinstance(part, dict | list | tuple | set | frozenset)
    return is_record and isinstance(result, type(part)) and bool(result != rival)


def _is_entered(result: dict[Any, Any], part: Any) -> bool:
    """An update of another kind than the dict is a key, a pair that starts with one, or a list of keys or values."""
    if isinstance(part, tuple):
        return part[0] in result
    items = part if isinstance(part, list | set | frozenset) else [part]
    return all(any(item in (key, value) for key, value in result.items()) for item in items)


def is_not_none(value: Any) -> bool:
    return value is not None


def is_truthy(value: Any) -> bool:
    return bool(value)


def is_a(cls: type, value: Any) -> bool:
    return isinstance(value, cls)


def is_not(constant: Any, value: Any) -> bool:
    return bool(value != constant)


def lacks(constant: Any, value: Any) -> bool:
    return value is None or constant not in value


def is_not_negative(value: Any) -> bool:
    return value is None or bool(value >= 0)


def same_sign(first: Any, second: Any) -> bool:
    return first is None or second is None or bool((first >= 0 and second >= 0) or (first <= 0 and second <= 0))


def agree_on_shared_keys(first: Any, second: Any) -> bool:
    return not first or not second or all(key not in second or value == second[key] for key, value in first.items())


def disjoint_keys(first: Any, second: Any) -> bool:
    return not first or not second or all(key not in second for key in first)


def agree_unless_none(first: Any, second: Any) -> bool:
    return first is None or second is None or bool(first == second)


def agree_unless_empty(first: Any, second: Any) -> bool:
    return not first or not second or bool(first == second)


def _field(record: Any, name: str | int) -> Any:
    return record[name] if isinstance(record, dict) or isinstance(name, int) else getattr(record, name)


def fields_agree_unless_none(names: tuple[str, ...], first: Any, second: Any) -> bool:
    return first is None or second is None or all(agree_unless_none(_field(first, n), _field(second, n)) for n in names)


def no_tie(name: str | int, first: Any, second: Any) -> bool:
    return first is None or second is None or bool(first == second or _field(first, name) != _field(second, name))


def no_tie_on_both(one: str | int, other: str | int, first: Any, second: Any) -> bool:
    return no_tie(one, first, second) or no_tie(other, first, second)


def is_within(compare: Callable[[Any, Any], bool], limit: float, value: Any) -> bool:
    return value is None or compare(value, limit)


def each_item(test: Callable[[Any], bool], items: Any) -> bool:
    return items is None or all(test(item) for item in items)


def each_value(test: Callable[[Any], bool], entries: Any) -> bool:
    return entries is None or all(test(item) for item in entries.values())


def its_item(place: int, test: Callable[[Any], bool], items: Any) -> bool:
    return items is None or test(items[place])


def its_field(name: str, test: Callable[[Any], bool], record: Any) -> bool:
    return record is None or test(record.get(name) if isinstance(record, dict) else getattr(record, name))


def no_tied_items(name: str | int, first: Any, second: Any) -> bool:
    return not first or not second or all(_field(x, name) != _field(y, name) for x in first for y in second)
