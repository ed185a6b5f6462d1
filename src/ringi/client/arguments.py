"""Turns a call's arguments into an action's input, and an approved input back into a call."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from ringi.client.errors import Rejected
from ringi.client.exact import flaw


class Arguments:
    def __init__(self, function: Callable[..., Any], unshown: Collection[str]) -> None:
        self._signature = inspect.signature(function)
        names = list(self._signature.parameters)
        self._unshown = {unshown} if isinstance(unshown, str) else set(unshown)
        if unknown := self._unshown - set(names):
            raise TypeError(f"unshown names {min(unknown)!r}, which the function does not take")
        self._unshown.update({"self", "cls"}.intersection(names[:1]))

    def split(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The input to propose, and the arguments that stay in this process."""
        bound = self._signature.bind(*args, **kwargs)
        given = set(bound.arguments)
        bound.apply_defaults()
        shown, kept = {}, {}
        for name, value in bound.arguments.items():
            parameter = self._signature.parameters[name]
            if parameter.kind is parameter.VAR_POSITIONAL:
                value = list(value)
            # A default is shown when it can be. One that cannot, such as a sentinel, is part of the code.
            unshowable = parameter.default is parameter.empty or flaw(value, name)
            if name in self._unshown or (name not in given and unshowable):
                kept[name] = value
            else:
                shown[name] = value
        return shown, kept

    def join(self, approved: dict[str, Any], kept: dict[str, Any]) -> inspect.BoundArguments:
        values = kept | approved
        names = self._signature.parameters
        # A default must not fill in for an argument that a revision removed: nobody approved its value.
        if misfits := (values.keys() ^ names.keys()) | (approved.keys() & self._unshown):
            raise Rejected(f"The revised input does not fit the function at {min(misfits)!r}; nothing ran.")
        bound = self._signature.bind_partial()
        bound.arguments.update({name: values[name] for name in names})
        return bound
