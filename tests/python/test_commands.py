"""Each function gives its command's answer."""

import html
import json
import pathlib
import pickle
import re
import shutil
import subprocess

import numpy
import pytest

import hcclsim
from hcclsim import _keywords

SCHEDULES = "tests/data/schedules/"
RING = SCHEDULES + "ring_allreduce_3.jsonl"
MEASURED = "tests/data/inputs/measurements.csv"
SMALL = dict(op="allreduce", size="1M", cluster="a2:1x4")
SMALL_FLAGS = "--op allreduce --size 1M --cluster a2:1x4"


@pytest.mark.parametrize("line, files, keywords", [
    ("run --op allreduce --size 64M --cluster a2:2x8 --explain", [],
     dict(op="allreduce", size=64 << 20, cluster="a2:2x8", explain=True, root=None)),
    ("run --op reduce --count 64 --root 1 --no-check --slow-link 0-1:0.5 --slow-link 2-1:0.25", [],
     dict(op="reduce", count=numpy.int64(64), root=1, no_check=True, in_place=False,
          slow_link=["0-1:0.5", "2-1:0.25"])),
    ("run", [SCHEDULES + "wait_before_record.jsonl"], {}),
    ("run --cluster a2:1x8", [pathlib.Path("examples/workloads/data_parallel.jsonl")],
     dict(cluster="a2:1x8")),
    ("run", ["tests/data/inputs/case"], {}),
    ("check --repeat 2", [SCHEDULES + "notify_before_data.jsonl"], dict(repeat=2)),
    ("check --data", ["tests/data/imports/swap.xml"], dict(data=True)),
    ("sweep --op allgather -b 1K -e 16K -f 4 --algo ring,mesh", [],
     dict(op="allgather", begin="1K", end="16K", factor=4, algo=["ring", "mesh"])),
    (f"tune --op allreduce --size 24 --cluster ideal:3 --with {RING}", [],
     dict(op="allreduce", size=24, cluster="ideal:3", with_=RING)),
    ("compare", [MEASURED], {}),
    ("calibrate --cluster a2:1x2 --fit hccs.rate --leave-one-out", [MEASURED],
     dict(cluster="a2:1x2", fit=["hccs.rate"], leave_one_out=True)),
    ("cluster", ["a3:2x2x4"], {}),
])
def test_a_result_is_the_commands_json_and_text(command, line, files, keywords):
    words = line.split()
    result = getattr(hcclsim, words[0])(*files, **keywords)
    answer = json.loads(command(*words, *files, "--json").stdout)
    if words[0] == "run":  # These two are read without the JSON.
        assert (result.time_us, result.valid) == (answer.get("time_us"), answer.get("valid"))
    assert result.to_dict() == answer
    assert {key: getattr(result, key) for key in answer} == answer
    assert repr(result) == command(*words, *files).stdout.rstrip("\n")
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.to_dict(), repr(copy)) == (answer, repr(result))


def test_listings_are_the_commands(command):
    def printed(name):
        return command(name, *SMALL_FLAGS.split()).stdout
    assert hcclsim.export(**SMALL) == printed("export")
    assert hcclsim.describe(**SMALL) == printed("describe")
    assert hcclsim.encode(**SMALL) == [json.loads(line) for line in printed("encode").splitlines()]
    assert hcclsim.algorithms() == json.loads(command("algorithms", "--json").stdout)
    assert hcclsim.layouts() == command("decode", "--layouts").stdout
    assert hcclsim.flags(cflags=True) == command("flags", "--cflags").stdout.rstrip()
    assert command("--version").stdout.split() == ["hcclsim", hcclsim.__version__]


@pytest.mark.parametrize("line, files, keywords, keyword", [
    ("run " + SMALL_FLAGS, [], SMALL, "report"),
    ("run " + SMALL_FLAGS, [], SMALL, "trace"),
    ("check", [SCHEDULES + "wait_before_record.jsonl"], {}, "dot"),
    ("tune " + SMALL_FLAGS, [], SMALL, "settings"),
    ("tune " + SMALL_FLAGS, [], SMALL, "report"),
    ("tune --op allreduce --size 1M --cluster 950:1x2", [], {**SMALL, "cluster": "950:1x2"},
     "tuner_json"),
    ("compare", [MEASURED], {}, "report"),
    ("calibrate --cluster a2:1x2", [MEASURED], dict(cluster="a2:1x2"), "output"),
])
def test_files_are_the_commands(command, tmp_path, line, files, keywords, keyword):
    words = line.split()
    command(*words, *files, "--" + keyword.replace("_", "-"), tmp_path / "theirs")
    getattr(hcclsim, words[0])(*files, **keywords, **{keyword: tmp_path / "ours"})
    assert (tmp_path / "ours").read_text() == (tmp_path / "theirs").read_text() != ""


def test_every_command_is_a_function_and_every_flag_a_keyword(command):
    elsewhere = {"--help", "--json", "--csv", "--data", "--descriptors", "--serve"}
    names = re.findall(r"^  (\w+) ", command("--help").stdout.partition("Subcommands")[2], re.M)
    assert len(names) > 10
    for name in names:
        assert callable(getattr(hcclsim, "import_" if name == "import" else name))
        if name in ("algorithms", "decode"):
            continue
        allowed = getattr(_keywords, name.title() + "Keywords", _keywords.JobKeywords)
        ours = _keywords.flags_of(name, allowed, dict.fromkeys(allowed.__annotations__, 1))
        theirs = re.findall(r"^  (?:-\w,)?(--[\w-]+)", command(name, "--help").stdout, re.M)
        if name == "exec":
            theirs.remove("--summary")  # The program gives that or its result, never both.
        assert set(ours) == set(theirs) - elsewhere, name


@pytest.mark.parametrize("name, files, keywords", [
    ("run", [], {}),
    ("run", [], dict(op="allreduc", size=4)),
    ("run", [], dict(op="allreduce", size="1x")),
    ("run", [], dict(op="allreduce", count=2**64)),
    ("run", [], dict(op="allreduce", size="1M", cluster="a2:0x8")),
    ("run", [], dict(op="allreduce", size="1G", cluster="ideal:100000")),
    ("run", [RING], dict(algo="ring")),
    ("run", [], dict(op="allreduce", size=4, report="/no/such/folder/page.html")),
    ("check", ["no such file"], {}),
    ("check", ["README.md"], {}),
    ("sweep", [], dict(op="allreduce", minbytes="2M", maxbytes="1M")),
    ("calibrate", [MEASURED], {}),
    ("decode", [RING], {}),
    ("exec", ["no_such_program"], {}),
])
def test_bad_input_raises_the_commands_message(command, name, files, keywords):
    refusal = command(name, *files, *(f"--{key}={value}" for key, value in keywords.items()))
    assert refusal.returncode == 2
    with pytest.raises(hcclsim.InputError) as raised:
        getattr(hcclsim, name)(*files, **keywords)
    assert f"hcclsim: {raised.value}\n" == refusal.stderr


@pytest.mark.parametrize("keywords, message", [
    (dict(sise=4), "run has no keyword 'sise'; use algo, "),
    (dict(count=-1), '--count: "-1" is not a whole number'),
    (dict(size=object()), "--size: .* is not a size"),
    (dict(size=4, cluster="a2\0"), "zero byte"),
    (dict(size=4, cluster="\udcff"), "cluster"),
    (dict(size=4, cluster="\ud800"), "not valid Unicode"),
    (dict(job=7), "run takes a path here, not int"),
    (dict(counts=[[1, 2]]), "the table is 1 x 2; this operator on 8 ranks needs 8 x 8"),
    (dict(counts=[[1, 2], [3]], cluster="ideal:2"), "row 1 has 1 counts; give 2"),
    (dict(counts=[[1.5]]), "whole numbers"),
    (dict(counts=[[-1]]), "row 0 holds -1"),
])
def test_values_that_no_command_line_holds_are_refused(keywords, message):
    with pytest.raises(hcclsim.InputError, match=message):
        hcclsim.run(op="alltoallv", **keywords)


def test_a_warning_points_at_the_caller(tmp_path):
    noted = tmp_path / "noted.jsonl"
    noted.write_text(pathlib.Path(RING).read_text().replace("{", '{"author":"me",', 1))
    with pytest.warns(hcclsim.InputWarning, match="author") as caught:
        assert hcclsim.check(noted).valid
    assert caught[0].filename == __file__


def test_absent_keys_are_none_and_unknown_ones_are_errors():
    hung = hcclsim.run(SCHEDULES + "wait_before_record.jsonl")
    assert (hung.time_us, hung.valid, hung.findings[0].kind) == (None, False, "deadlock")
    task = hung.findings[0].tasks[0]
    assert '"wait"' in pathlib.Path(task.file).read_text().splitlines()[task.line - 1]
    with pytest.raises(AttributeError, match="time_ms"):
        hung.time_ms


def test_counts_may_be_an_array():
    counts = numpy.array([[0, 5, 1], [2, 0, 0], [7, 3, 0]])
    result = hcclsim.run(op="alltoallv", counts=counts, cluster="ideal:3")
    assert (result.valid, result.transferred_bytes) == (True, 4 * counts.sum())


def test_shards_merge_from_results():
    plan = dict(op="allgather", begin="1K", end="64K", factor=4)
    shards = [hcclsim.sweep(**plan, shard=f"{index}/2") for index in (2, 1)]
    assert hcclsim.sweep(*shards, merge=True).to_csv() == hcclsim.sweep(**plan).to_csv()


def test_studies_and_comparisons_become_tables():
    study = hcclsim.sweep(op="allgather", begin="1K", end="4K", factor=2, algo="ring,mesh")
    times = study.to_pandas().pivot(index="bytes", columns="series", values="time_us")
    assert times.shape == (3, 2)
    assert times["ring"][2048] == hcclsim.run(op="allgather", size="2K", algo="ring").time_us
    assert list(hcclsim.compare(MEASURED).to_pandas().measured_us) == [90.5, 3100.25]


def test_calls_and_timeline_hold_the_ideal_clusters_arithmetic():
    result = hcclsim.run(op="allgather", count=25000, dtype="int8", cluster="ideal:4", repeat=2)
    calls = result.calls.to_pandas()
    assert list(calls["rank"]) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert set(calls.op) == {"allgather"}
    # Three steps, each of three latencies and 25,000 bytes at 25 GB/s.
    assert list(calls.end_us) == [12, 24] * 4
    tasks = result.timeline.to_pandas()
    moves = tasks[tasks.task == "p2p_memcpy"]
    assert (len(tasks), len(moves)) == (result.tasks, 2 * 4 * 3)
    assert set(moves.end_us - moves.start_us) == {2}
    assert set((moves.peer - moves["rank"]) % 4) == {1}


def test_a_timeline_is_refused_once_its_file_has_changed(tmp_path):
    result = hcclsim.run(shutil.copy(RING, tmp_path / "job"))
    shutil.copy(SCHEDULES + "mesh_alltoall_3.jsonl", tmp_path / "job")
    with pytest.raises(hcclsim.InputError, match="has changed"):
        result.timeline


def test_a_notebook_gets_the_commands_report(command, tmp_path):
    job = SCHEDULES + "notify_before_data.jsonl"
    command("run", job, "--report", tmp_path / "page")
    page = re.search('srcdoc="([^"]*)"', hcclsim.run(job)._repr_html_()).group(1)
    assert html.unescape(page) == (tmp_path / "page").read_text()


def test_exec_runs_a_custom_operator(tmp_path, monkeypatch):
    sources = pathlib.Path("examples/cann").absolute()
    monkeypatch.chdir(tmp_path)
    for part, library in (("host", "libring.so"), ("kernel", "libring_allgather_kernel.so")):
        source = sources / f"ring_allgather_{part}.cc"
        build = ["g++", "-shared", "-fPIC", source, *hcclsim.flags().split(), "-o", library]
        subprocess.run(build, check=True)
    for file in sources.glob("*.json"):
        shutil.copy(file, ".")
    operator = dict(entry="RingAllGather", op="allgather", cluster="a2:1x2")
    result = hcclsim.exec("./libring.so", size="4K", **operator)
    assert (type(result), result.valid, result.transfers) == (hcclsim.RunResult, True, 2)
    study = hcclsim.exec("./libring.so", begin="4K", end="4K", **operator)
    assert [point.series for point in study.points] == ["auto", "RingAllGather"]
    assert study.points[1].time_us == pytest.approx(result.time_us, abs=1e-4)


def test_exec_keeps_what_a_failing_program_printed():
    result = hcclsim.exec(["sh", "-c", "echo hello; exit 3"])
    assert (result.output, result.failure) == ("hello\n", "the program exited with status 3")
