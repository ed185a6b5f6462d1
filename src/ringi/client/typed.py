"""Shows a typed argument as JSON, and builds the argument again from the JSON that was approved."""

import dataclasses
import json
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, NamedTuple
from uuid import UUID

from ringi.client.exact import flaw


class Inexact(Exception):
    """What would run is not what the card shows."""


class Shown(NamedTuple):
    json: Any
    rebuild: Callable[[Any], Any]


def show(value: Any, name: str) -> Shown:
    """Raises Inexact for a value that its JSON would not bring back."""
    try:
        shown = _show(value, name)
        if fault := flaw(shown.json, name):
            raise Inexact(fault)
        if shown.rebuild(shown.json) == value:
            return shown
    except Inexact:
        raise
    except RecursionError:
        raise Inexact(f"{name} contains itself or nests too deeply") from None
    except Exception as error:  # A model's validators may raise anything.
        raise Inexact(f"{name} cannot be built again from what a card shows") from error
    raise Inexact(f"{name} holds something that a card would not show")


def _show(value: Any, name: str) -> Shown:
    kind = type(value)
    if isinstance(value, Enum):
        return Shown(value.value, kind)
    if kind in (datetime, time):
        return Shown(value.isoformat(), lambda text: _moment(value, text))
    if kind is date:
        return Shown(value.isoformat(), date.fromisoformat)
    if kind is Decimal and value.is_finite():
        return Shown(str(value), _amount)
    if kind is UUID:
        return Shown(str(value), UUID)
    if isinstance(value, PurePath):
        return _checked(str(value), kind, str)
    if hasattr(kind, "model_validate_json"):
        return _model(value)
    if dataclasses.is_dataclass(kind):
        return _record(value, [field.name for field in dataclasses.fields(kind)], name)
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return _record(value, kind._fields, name)
    if kind in (list, tuple):
        return _sequence(kind, list(value), name)
    if kind in (set, frozenset):
        return _sequence(kind, sorted(value, key=repr), name)
    if kind is dict:
        members = {key: _show(member, f"{name}.{key}") for key, member in value.items()}
        return Shown(
            {key: member.json for key, member in members.items()},
            lambda approved: {key: members[key].rebuild(member) for key, member in approved.items()},
        )
    return Shown(value, lambda approved: approved)


def _checked(shown: Any, build: Callable[[Any], Any], dump: Callable[[Any], Any]) -> Shown:
    """For types that tidy what they are given: `Path("")` is the current folder."""

    def rebuild(approved: Any) -> Any:
        if dump(built := build(approved)) != approved:
            raise ValueError("its type would change it")
        return built

    return Shown(shown, rebuild)


def _sequence(kind: type, values: list[Any], name: str) -> Shown:
    members = [_show(member, f"{name}[{index}]") for index, member in enumerate(values)]
    kinds = set(map(type, values))

    def rebuild(approved: Any) -> Any:
        if type(approved) is not list or (len(approved) != len(members) and len(kinds) > 1):
            raise ValueError("its items are of unknown types")
        if not members:
            return kind(approved)
        return kind(members[min(at, len(members) - 1)].rebuild(each) for at, each in enumerate(approved))

    return Shown([member.json for member in members], rebuild)


def _record(value: Any, names: list[str], name: str) -> Shown:
    def parts(record: Any) -> Shown:
        return _show({each: getattr(record, each) for each in names}, name)

    if hidden := getattr(value, "__dict__", {}).keys() - set(names):
        raise Inexact(f"{name}.{min(hidden)} is not a field")
    kind, first = type(value), parts(value)
    return _checked(first.json, lambda new: kind(**first.rebuild(new)), lambda built: parts(built).json)


def _model(value: Any) -> Shown:
    """A pydantic model, known by its methods so that the client need not import pydantic."""
    original = value.model_copy(deep=True)

    def build(approved: Any) -> Any:
        built = type(original).model_validate_json(json.dumps(approved))
        _keep_unset(original, built)
        return built

    def dump(model: Any) -> Any:
        return model.model_dump(mode="json", by_alias=True, round_trip=True)

    return _checked(dump(original), build, dump)


def _keep_unset(original: Any, built: Any) -> None:
    """A card shows defaults too. Code that sends only the fields that were set must not gain them."""
    if type(original) is not type(built):
        return
    if hasattr(built, "model_fields_set"):
        for name in type(built).model_fields:
            was, now = getattr(original, name), getattr(built, name)
            _keep_unset(was, now)
            if name not in original.model_fields_set and was == now:
                built.model_fields_set.discard(name)
    elif isinstance(built, list | tuple):
        for was, now in zip(original, built, strict=False):
            _keep_unset(was, now)
    elif isinstance(built, dict):
        for key in original.keys() & built.keys():
            _keep_unset(original[key], built[key])


def _moment(original: datetime | time, text: str) -> datetime | time:
    moment = type(original).fromisoformat(text)
    if (moment.utcoffset() is None) != (original.utcoffset() is None):
        raise ValueError("it gained or lost its time zone")
    # The text has only an offset. The zone, with its summer time, is kept wherever it agrees.
    zoned = moment.replace(tzinfo=original.tzinfo, fold=original.fold)
    return zoned if zoned.utcoffset() == moment.utcoffset() else moment


def _amount(text: str) -> Decimal:
    if not (amount := Decimal(text)).is_finite():
        raise ValueError("it is not a number")
    return amount
