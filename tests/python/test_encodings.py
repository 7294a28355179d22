"""encode, decode and describe against the vendor's vectors."""

import json
import pathlib

import pytest

import hcclsim

VECTORS = pathlib.Path("tests/data/encodings/vectors.jsonl")
TEXTS = pathlib.Path("tests/data/encodings/describe.jsonl")
WAIT = {"chip": "950", "format": "david_sqe", "task": "notify_wait",
        "fields": {"taskId": 1, "notifyId": 17, "timeout": 1836}}


def lines_of(file):
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    assert len(lines) > 100
    return lines


def test_dicts_encode_to_the_vendors_bytes_and_back():
    for vector in lines_of(VECTORS):
        expected = bytes.fromhex(vector.pop("hex"))
        assert hcclsim.encode(vector) == expected
        place = {"chip": vector["chip"], "format": vector["format"]}
        assert hcclsim.encode(hcclsim.decode({**place, "hex": expected})) == expected
        assert b"".join(map(hcclsim.encode, hcclsim.decode(expected, **place))) == expected


def test_dicts_have_the_vendors_text():
    for line in lines_of(TEXTS):
        if "error" in line:
            with pytest.raises(hcclsim.InputError):
                hcclsim.describe(line)
        else:
            expected = line.pop("text")
            assert hcclsim.describe(line) == expected


def test_files_give_a_record_for_each_line(tmp_path):
    expected = [line["hex"] for line in lines_of(VECTORS)]
    assert [record.hex for record in hcclsim.encode(VECTORS)] == expected
    assert [record.hex for record in hcclsim.decode(VECTORS)] == expected
    lines = [line for line in lines_of(TEXTS) if "text" in line]
    texts = [line.pop("text") for line in lines]
    (tmp_path / "tasks").write_text("\n".join(map(json.dumps, lines)))
    assert [record.text for record in hcclsim.describe(descriptors=tmp_path / "tasks")] == texts


def test_faults_name_their_field():
    with pytest.raises(hcclsim.InputError, match="notifyId"):
        hcclsim.encode({**WAIT, "fields": {**WAIT["fields"], "notifyId": 1 << 40}})
    damaged = hcclsim.encode(WAIT)[:-1] + b"\x80"
    with pytest.raises(hcclsim.InputError, match="reserved"):
        hcclsim.decode(damaged, chip="950")
    assert "!!" in hcclsim.describe(damaged, chip="950")
    with pytest.raises(hcclsim.InputError, match="give the chip"):
        hcclsim.decode(damaged)
    with pytest.raises(hcclsim.InputError):
        hcclsim.decode(b"", chip="950")
