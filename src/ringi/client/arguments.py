"""Turns a call's arguments into an action's input, and an approved input back into a call."""

import inspect
from collections.abc import Callable, Collection
from typing import Any, NamedTuple, get_type_hints

from ringi.client.errors import Rejected
from ringi.client.typed import Inexact, show

_FIX = "Pass plain data, a date, path, enum, dataclass or pydantic model, or name the argument in `unshown`."


class Call(NamedTuple):
    shown: dict[str, Any]
    rebuilders: dict[str, Callable[[Any], Any]]
    kept: dict[str, Any]  # The arguments that stay in this process.


class Arguments:
    def __init__(self, function: Callable[..., Any], unshown: Collection[str]) -> None:
        self._function = function
        self._signature = inspect.signature(function)
        names = list(self._signature.parameters)
        self._unshown = {unshown} if isinstance(unshown, str) else set(unshown)
        if unknown := self._unshown - set(names):
            raise TypeError(f"unshown names {min(unknown)!r}, which the function does not take")
        self._unshown.update({"self", "cls"}.intersection(names[:1]))

    def split(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        bound = self._signature.bind(*args, **kwargs)
        given = set(bound.arguments)
        bound.apply_defaults()
        call = Call({}, {}, {})
        for name, value in bound.arguments.items():
            no_extras = (
                name not in given and self._signature.parameters[name].default is inspect.Parameter.empty
            )
            if name in self._unshown or no_extras:
                call.kept[name] = value
                continue
            try:
                call.shown[name], call.rebuilders[name] = show(value, name)
            except Inexact as fault:
                if name in given:
                    raise Rejected(
                        f"{fault}, so it cannot be approved exactly as it would run. {_FIX}"
                    ) from None
                call.kept[name] = (
                    value  # A default that cannot be shown, such as a sentinel, is part of the code.
                )
        return call

    def join(self, approved: dict[str, Any], call: Call) -> inspect.BoundArguments:
        # A default must not fill in for an argument that a revision removed: nobody approved its value.
        if misfits := approved.keys() ^ call.shown.keys():
            raise _misfit(min(misfits))
        values = dict(call.kept)
        for name, value in approved.items():
            try:
                values[name] = call.rebuilders[name](value)
                if call.shown[name] in (None, []) and value != call.shown[name]:
                    values[name] = self._as_annotated(name, values[name])
            except Exception as error:  # A model's validators may raise anything.
                raise _misfit(name) from error
        bound = self._signature.bind_partial()
        bound.arguments.update({name: values[name] for name in self._signature.parameters})
        return bound

    def _as_annotated(self, name: str, value: Any) -> Any:
        """An empty argument that a person filled in arrives as text. Only its annotation tells its type."""
        parameter = self._signature.parameters[name]
        if parameter.annotation is parameter.empty:
            return value
        from pydantic import TypeAdapter

        hint: Any = get_type_hints(self._function, include_extras=True)[name]
        wanted = tuple[hint, ...] if parameter.kind is parameter.VAR_POSITIONAL else hint
        return TypeAdapter(wanted).validate_python(value)


def _misfit(name: str) -> Rejected:
    return Rejected(f"The revised input does not fit the function at {name!r}; nothing ran.")
