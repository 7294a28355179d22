"""check(data=...) against NumPy's own arithmetic."""

import numpy
import pytest

import hcclsim

RANKS = 6
CLUSTER = "a2:2x3"


def inputs_of(dtype):
    return numpy.random.default_rng(1).integers(0, 9, (RANKS, RANKS * 50)).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "int8"])
@pytest.mark.parametrize("op, keywords, expect", [
    ("allreduce", {}, lambda x: [x.sum(0)] * RANKS),
    ("AllReduce", dict(reduce="max", in_place=True), lambda x: [x.max(0)] * RANKS),
    ("reduce_scatter", {}, lambda x: x.sum(0).reshape(RANKS, -1)),
    ("allgather", {}, lambda x: [x.ravel()] * RANKS),
    ("alltoall", {}, lambda x: x.reshape(RANKS, RANKS, -1).swapaxes(0, 1).reshape(RANKS, -1)),
    ("broadcast", dict(root=4), lambda x: [x[4]] * RANKS),
    ("scatter", dict(root=2), lambda x: x[2].reshape(RANKS, -1)),
])
def test_outputs_are_the_operators_definition(op, keywords, expect, dtype):
    inputs = inputs_of(dtype)
    result = hcclsim.check(op=op, cluster=CLUSTER, data=inputs, **keywords)
    assert result.valid and result.data.agrees
    assert result.outputs[0].dtype == dtype
    numpy.testing.assert_array_equal(result.outputs, expect(inputs))


def test_a_wrong_schedule_gives_its_wrong_bytes_and_a_hang_gives_none():
    inputs = [numpy.full(6, 10**rank, "float32") for rank in range(3)]

    def outputs(name):
        return hcclsim.check(f"tests/data/schedules/{name}.jsonl", data=inputs).outputs

    assert numpy.all(numpy.array(outputs("ring_allreduce_3")) == 111)
    assert numpy.any(numpy.array(outputs("copy_for_reduce")) != 111)
    assert outputs("wait_before_record") is None


def test_bf16_goes_as_its_bits():
    bits = (numpy.array([[1.5], [2.25]], "float32").view("uint32") >> 16).astype("uint16")
    output = hcclsim.check(op="allreduce", dtype="bf16", cluster="ideal:2", data=bits).outputs[0]
    assert (output.astype("uint32") << 16).view("float32") == [3.75]


@pytest.mark.parametrize("data, keywords, message", [
    (inputs_of("int32")[:5], {}, "there are 5 inputs; give one for each of the 6 ranks"),
    ([], dict(count=1), "there are 0 inputs"),
    (inputs_of("int32"), dict(count=7), "rank 0 has 1200 bytes; its call takes 28"),
    (inputs_of("int32"), dict(dtype="fp32"), "the inputs are of int32, and the job of fp32"),
    (inputs_of("int32"), dict(repeat=2), "rank 0 makes 2 calls"),
    (inputs_of(">i4"), {}, "native byte order"),
    (inputs_of("complex64"), {}, "complex64"),
    ([numpy.zeros(1, "int8"), b"x"], {}, "of bytes and int8; use one type"),
    ([[1, 2]] * RANKS, {}, "a NumPy array or bytes"),
])
def test_inputs_that_do_not_fit_are_refused(data, keywords, message):
    with pytest.raises(hcclsim.InputError, match=message):
        hcclsim.check(op="allreduce", cluster=CLUSTER, data=data, **keywords)


def test_numpy_and_pandas_are_optional(python):
    assert python("""
        import sys
        sys.modules.update(numpy=None, pandas=None)
        import hcclsim
        job = dict(op="allgather", count=2, dtype="int8", cluster="ideal:2")
        print(hcclsim.check(data=[b"ab", b"cd"], **job).outputs, len(hcclsim.run(**job).calls))
    """) == "[b'abcd', b'abcd'] 2\n"
