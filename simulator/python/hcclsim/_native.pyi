from collections.abc import Callable

version: str

_Trace = Callable[[int, int, int], list[tuple[int, int, int, int, bool]]]

class Registry:
    """The built-in algorithms and the user's."""

    def add(
        self,
        name: bytes,
        summary: bytes,
        traces: list[tuple[bytes, _Trace]],
        /,
    ) -> None: ...

class Reply:
    """Runs a command. Its result can then be had in several views, such as "json" and "text"."""

    def __init__(
        self,
        registry: Registry,
        command: str,
        flags: dict[str, list[bytes]],
        texts: dict[bytes, bytes],
        counts: list[list[int]] | None,
        inputs: list[bytes] | None,
        /,
    ) -> None: ...
    def render(self, view: str, /) -> str: ...
    def write(self, view: str, path: bytes, /) -> None: ...
    def time_and_valid(self) -> tuple[float | None, bool | None]: ...
    def warnings(self) -> list[str]: ...
    def take_outputs(self) -> list[bytearray]: ...
