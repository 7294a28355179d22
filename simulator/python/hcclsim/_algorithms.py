"""Algorithms written in Python.

The library asks for one member's steps at a time. A Group only records them, so nothing that the
user's function holds refers to the library's memory.
"""

import functools
import operator
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from . import _native
from ._errors import InputError
from ._keywords import word_of

_SEND, _RECEIVE, _END_STEP = range(3)
_Record = tuple[int, int, int, int, bool]  # action, peer, first slice, slices, reduce


class Slice(NamedTuple):
    """Consecutive slices of the vector. Get one from a Group."""

    first: int
    length: int


class Group:
    """Some ranks, numbered from 0, and a vector that is cut into one slice for each.

    Peers and slices wrap around. The transfers of one step run at once, and both ends of a
    transfer must list it, in the same order.
    """

    def __init__(self, me: int, size: int, root: int) -> None:
        self.me = me
        self.size = size
        self.root = root
        self._records: list[_Record] = []

    def slice(self, index: int, length: int = 1) -> Slice:
        """Slice `index`, or `length` slices from there. slice(0, size) is the whole vector."""
        if not 0 <= length <= self.size:
            raise InputError(f"the length is {length}; use 0 to the group's size, {self.size}")
        return Slice(operator.index(index) % self.size, operator.index(length))

    def send(self, peer: int, slice: Slice, reduce: bool = False) -> None:
        """Copies `slice` to `peer`, or with `reduce` combines it into the peer's."""
        self._transfer(_SEND, peer, slice, reduce)

    def receive(self, peer: int, slice: Slice, reduce: bool = False) -> None:
        """The other end of a `send`."""
        self._transfer(_RECEIVE, peer, slice, reduce)

    def end_step(self) -> None:
        """This member finishes what it has listed before it starts anything more."""
        self._records.append((_END_STEP, 0, 0, 0, False))

    def _transfer(self, action: int, peer: int, slices: Slice, reduce: bool) -> None:
        if not isinstance(slices, Slice):
            raise InputError(f"the slice is {slices!r}; use group.slice(index)")
        first, length = self.slice(*slices)
        other = operator.index(peer) % self.size
        if other == self.me:
            raise InputError(f"peer {peer} is member {self.me} itself; use another member")
        self._records.append((action, other, first, length, bool(reduce)))


_Function = TypeVar("_Function", bound=Callable[[Group], object])

_functions: dict[str, dict[str, Callable[[Group], object]]] = {}  # by name, then by operator
_registry = _native.Registry()


def _trace(function: Callable[[Group], object], me: int, size: int, root: int) -> list[_Record]:
    group = Group(me, size, root)
    if size > 1:
        function(group)
    if group._records and group._records[-1][0] != _END_STEP:
        group.end_step()
    return group._records


def _registry_of(functions: dict[str, dict[str, Callable[[Group], object]]]) -> _native.Registry:
    made = _native.Registry()
    for name, by_operator in functions.items():
        described = [function.__doc__ for function in by_operator.values() if function.__doc__]
        summary = described[0].strip().partition("\n")[0] if described else "written in Python"
        made.add(
            word_of(name),
            word_of(summary),
            [(word_of(op), functools.partial(_trace, one)) for op, one in by_operator.items()],
        )
    return made


def registry() -> _native.Registry:
    """The algorithms that are known now."""
    return _registry


def algorithm(name: str, op: str) -> Callable[[_Function], _Function]:
    """Makes the function below it the algorithm `name` for the operator `op`.

    The function is called once for each member, with a Group, and lists that member's steps. It
    may be called many times and from other threads. One name may have a function for each
    operator, and a later function replaces an earlier one.
    """

    def register(function: _Function) -> _Function:
        global _functions, _registry
        by_operator = dict(_functions.get(name, {}))
        by_operator.pop(op, None)  # The last one wins, however the operator is spelled.
        by_operator[op] = function
        functions = {**_functions, name: by_operator}
        _registry = _registry_of(functions)
        _functions = functions
        return function

    return register
