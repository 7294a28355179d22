"""The inputs and outputs of `check(data=...)`. NumPy is imported only if an input is an array."""

from collections.abc import Mapping
from typing import Any

from ._errors import InputError
from ._keywords import word_of

# NumPy's name for each type that both have.
_DTYPES = {
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"fp{bits}" for bits in (16, 32, 64)},
    "bfloat16": "bfp16",
}
# Their `count` is for each rank, and so a share of the input.
_SPLIT_OPERATORS = {b"reducescatter", b"alltoall", b"scatter"}
_WHOLE_OPERATORS = {b"allreduce", b"allgather", b"broadcast", b"reduce"}


class Inputs:
    """One array, or one run of bytes, for each rank."""

    def __init__(self, data: Any) -> None:
        try:
            items = list(data)
            self.contents = [
                item.tobytes() if hasattr(item, "dtype") else memoryview(item).tobytes()
                for item in items
            ]
        except (TypeError, AttributeError):
            raise InputError("data: give True, or a NumPy array or bytes for each rank") from None
        dtypes = {getattr(item, "dtype", None) for item in items}
        if len(dtypes) > 1:
            names = sorted("bytes" if dtype is None else str(dtype) for dtype in dtypes)
            raise InputError(f"data: the inputs are of {' and '.join(names)}; use one type")
        self._dtype = dtypes.pop() if dtypes else None
        if self._dtype is not None and (self._dtype.hasobject or not self._dtype.isnative):
            raise InputError(f"data: the type is {self._dtype}; use numbers in native byte order")

    def implied_keywords(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """The `dtype` and `count` that the arrays have, where `keywords` do not give them."""
        if self._dtype is None:
            return {}
        implied: dict[str, Any] = {}
        if keywords.get("dtype") is None:
            implied["dtype"] = _DTYPES.get(self._dtype.name, self._dtype.name)
        if all(keywords.get(key) is None for key in ("count", "size", "counts")):
            op = word_of(keywords.get("op")).lower().replace(b"_", b"").replace(b"-", b"")
            elements = max(map(len, self.contents)) // max(self._dtype.itemsize, 1)
            if op in _WHOLE_OPERATORS:
                implied["count"] = elements
            elif op in _SPLIT_OPERATORS:
                implied["count"] = elements // len(self.contents)
        return implied

    def outputs_of(self, outputs: list[bytearray], job_dtype: str) -> list[Any] | None:
        """`outputs` in the form of the inputs. `job_dtype` is empty if the job states none."""
        if self._dtype is None:
            return [bytes(output) for output in outputs] or None
        # A type that NumPy lacks comes as the unsigned integers of its bits.
        as_bits = self._dtype.kind == "u" and job_dtype not in set(_DTYPES.values()) - {"bfp16"}
        if job_dtype and not as_bits and _DTYPES.get(self._dtype.name) != job_dtype:
            raise InputError(f"data: the inputs are of {self._dtype}, and the job of {job_dtype}")
        if any(len(output) % self._dtype.itemsize for output in outputs):
            raise InputError(f"data: an output is no whole number of {self._dtype}; give bytes")
        import numpy

        return [numpy.frombuffer(output, self._dtype) for output in outputs] or None
