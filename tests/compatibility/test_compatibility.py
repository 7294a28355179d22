"""The files, scripts and programs of an earlier release still work."""

import json
import pathlib
import shlex
import shutil
import subprocess
import tomllib

import pytest
import record

RELEASE = pathlib.Path("tests/compatibility/78d3c2c")
ANSWERS = [json.loads(line) for line in (RELEASE / "answers.jsonl").read_text().splitlines()]


def leaves(value, path=""):
    """Each plain value, with its path of keys and list positions."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}[{key}]" if isinstance(key, int) else f"{path}.{key}")
    else:
        yield path, value


def keys_and_types(value):
    return {
        (
            ".".join(part.partition("[")[0] for part in path.split(".")),
            float if type(leaf) is int else type(leaf),
        )
        for path, leaf in leaves(value)
    }


@pytest.mark.parametrize("then", ANSWERS, ids=lambda answer: answer["command"])
def test_a_script_gets_the_same_status_and_keys(hcclsim, then):
    now = record.answer_of(hcclsim.path, RELEASE, then["command"])
    assert now["status"] == then["status"]
    assert now.get("heading", "").startswith(then.get("heading", ""))
    assert keys_and_types(then.get("json", {})) <= keys_and_types(now.get("json", {}))


@pytest.mark.parametrize(
    "then",
    [answer for answer in ANSWERS if "ideal" in answer["command"]],
    ids=lambda answer: answer["command"],
)
def test_the_ideal_cluster_gives_the_same_result(hcclsim, then):
    """The models of real chips improve, but this one is fixed by its definition."""
    done = record.run(hcclsim.path, RELEASE, then["command"])
    now = json.loads(done.stdout)
    assert done.stderr == ""
    for key in "valid", "ranks", "tasks", "transfers", "time_us":
        assert now[key] == then["json"][key], key


@pytest.mark.parametrize(
    "then",
    [answer for answer in ANSWERS if "--merge" in answer["command"]],
    ids=lambda answer: answer["command"],
)
def test_shards_merge_to_the_same_points(hcclsim, then):
    now = record.answer_of(hcclsim.path, RELEASE, then["command"])
    assert set(leaves(then["json"])) <= set(leaves(now["json"]))


@pytest.mark.parametrize("path", sorted(RELEASE.glob("files/*.toml")), ids=lambda path: path.name)
def test_a_cluster_file_keeps_every_figure(hcclsim, path):
    done = hcclsim("cluster", path)
    assert done.stderr == ""
    assert set(leaves(tomllib.loads(path.read_text()))) <= set(leaves(tomllib.loads(done.stdout)))


@pytest.mark.parametrize(
    "line", (RELEASE / "flags.txt").read_text().splitlines(), ids=lambda line: line.split()[0]
)
def test_a_command_has_all_of_its_flags(hcclsim, line):
    command, *flags = line.split()
    assert set(flags) <= set(record.flags_of(hcclsim(command, "--help").stdout))


@pytest.mark.parametrize(
    "name, lines", {"allreduce": 1, "hypercube_allgather": 1, "registered_algorithm": 3}.items()
)
def test_a_program_that_links_the_library(name, lines):
    done = subprocess.run([f"tests/compatibility/{name}"], capture_output=True, text=True)
    assert done.returncode == 0 and "not valid" not in done.stdout
    assert sum("valid" in line and " us" in line for line in done.stdout.splitlines()) == lines


@pytest.fixture
def build(hcclsim, tmp_path, monkeypatch):
    """Compiles the release's CANN programs, in a folder that the test then runs in."""
    shutil.copytree(RELEASE / "cann", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    flags = shlex.split(hcclsim("flags").stdout)
    return lambda words: subprocess.run(["g++", *words.split(), *flags], check=True)


def test_a_cann_program(hcclsim, build):
    build("allreduce_threads.cc -o allreduce")
    done = hcclsim("exec", "--cluster=a2:1x8", "--json", "--", "./allreduce")
    assert done.stderr.count(": 0 wrong") == 8
    assert json.loads(done.stdout)["valid"] and json.loads(done.stdout)["time_us"] > 0


def test_a_custom_operator(hcclsim, build, tmp_path):
    build("-shared -fPIC ring_allgather_host.cc -o libring_allgather.so")
    build("-shared -fPIC ring_allgather_kernel.cc -o libring_allgather_kernel.so")
    build(f"ring_allgather_main.cc {tmp_path}/libring_allgather.so -o main")
    assert hcclsim("exec", "--cluster=950:1x4", "--", "./main").stdout.count(": right") == 4
    operator = ["--op=allgather", "--size=6M", "--entry=RingAllGather", "./libring_allgather.so"]
    for flags in "a2:2x2 --buffsize=1 --repeat=2", "950:2x2 --in-place", "ideal:3":
        assert hcclsim.json("exec", *operator, "--cluster", *flags.split())["valid"]
    # On two ranks it describes one channel twice. The 950's library then makes two channels, which
    # that release did not know, and each rank waits on the wrong one.
    answer = hcclsim.json("exec", *operator, "--cluster=950:1x2", status=1)
    assert answer["findings"][0]["kind"] == "deadlock"
