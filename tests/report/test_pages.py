"""Opens each kind of page in Chromium, and holds what it shows against the command's JSON."""

import json
import re
import shlex
import subprocess

import pytest
from browser import Browser

RING = "run --op allgather --count 250000 --cluster ideal:4 --algo ring"
HANG = "run tests/data/schedules/wait_before_record.jsonl"
STEP = "run examples/workloads/data_parallel.jsonl --cluster a2:1x8"
SWEEP = "sweep --op allreduce -b 4K -e 64M -f 4 --algo all --cluster a2:2x4"
TUNE = "tune --op allreduce -b 16K -e 256M -f 8 --cluster a2:4x8"
TUNE_STEP = "tune examples/workloads/data_parallel.jsonl --cluster a2:2x4"
COMPARE = "compare bench/accuracy/collectives.csv"
PAGES = [RING, HANG, STEP, SWEEP, TUNE, TUNE_STEP, COMPARE]

TRANSFER, COMPUTE, LAUNCH, CALL = "transfer", "compute", "launch", "call"
VIEW = "(timeline.to - timeline.from) / timeline.end"


@pytest.fixture(scope="session")
def page(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("home"))
    yield browser
    browser.close()


@pytest.fixture(scope="session")
def made():
    """By command: its page and its JSON."""
    return {}


@pytest.fixture
def show(hcclsim, page, made, tmp_path):
    """Opens a command's page, and gives the command's JSON."""

    def opened(command, **window):
        if command not in made:
            path = tmp_path / f"{len(made)}.html"
            status = 1 if command == HANG else 0
            words = shlex.split(command)
            made[command] = path, hcclsim.json(*words, "--report", path, status=status)
        page.open(made[command][0], **window)
        return made[command][1]

    yield opened
    assert page.seen("Runtime.exceptionThrown") == []
    assert len(page.seen("Network.requestWillBeSent")) == 1


def text_of(page, selector):
    return page(f"document.querySelector('{selector}').innerText")


def facts_of(page):
    return dict(
        page("[...document.querySelectorAll('dl div')].map(one => one.innerText.split('\\n'))")
    )


def table_of(page, index=0):
    head, *rows = page(
        f"[...document.querySelectorAll('table')[{index}].rows]"
        ".map(row => [...row.cells].map(cell => cell.innerText))"
    )
    return [dict(zip(head, row)) for row in rows]


def lines_of(page, chart=0):
    """The colour of each series of a chart."""
    datasets = f"Chart.instances[{chart}].data.datasets"
    return dict(page(f"{datasets}.map(line => [line.label, line.borderColor])"))


def bars_of(page):
    return page(
        "timeline.lanes.flatMap(({name, bars}) => bars.map(([start, end, look, critical, text]) =>"
        "({lane: name, start, end, look: LOOKS[look][0], critical, text: timeline.texts[text]})))"
    )


def place_of(page, bar):
    """Scrolls to the timeline, and gives the middle of a bar in the window."""
    return page(
        f"""const bar = {json.dumps(bar)};
        timeline.scroller.scrollIntoView();
        const box = timeline.canvas.getBoundingClientRect();
        const row = timeline.lanes.findIndex(lane => lane.name === bar.lane);
        [box.left + Timeline.LABELS + ((bar.start + bar.end) / 2 - timeline.from) * timeline.scale,
         box.top + Timeline.AXIS + (row + 0.5) * Timeline.ROW]"""
    )


def tab_to(page, text):
    for _ in range(200):
        page.press("Tab")
        if page("document.activeElement.ariaLabel ?? document.activeElement.innerText") == text:
            return
    raise AssertionError(f"the keyboard does not reach {text}")


def bytes_of(text):
    number, unit = text.split()
    return round(float(number) * 1024 ** ["B", "KiB", "MiB", "GiB"].index(unit))


def row_for(rows, size):
    """The one row whose range of sizes holds that size."""
    ends = [[bytes_of(end) for end in row["Sizes"].split(" to ")] for row in rows]
    [row] = [row for row, own in zip(rows, ends) if own[0] <= size <= own[-1]]
    return row


def assert_states_ratio(text, ratio):
    figures = [float(figure) for figure in re.findall(r"([\d.]+)x", text)] or [1]
    own = 1 / ratio if "slower" in text else ratio
    assert min(figures) - 0.006 <= own <= max(figures) + 0.006, text


@pytest.mark.parametrize("command", PAGES)
def test_a_page_starts_with_its_answer_and_its_command(hcclsim, page, show, command):
    answer = show(command)
    assert page("[...document.querySelectorAll('main pre, main section')][0].id") == "answer"
    assert page("document.querySelector('dl').getBoundingClientRect().bottom < innerHeight")
    assert {"Cluster", "Type", "Mode", "Slow links"} <= facts_of(page).keys() or command == HANG
    tab_to(page, "Copy the answer")
    page("document.addEventListener('copy', () => window.copied = `${getSelection()}`)")
    page.press("Enter")
    assert page("window.copied") == text_of(page, "#answer") != ""
    again = shlex.split(text_of(page, "#command"))
    assert again[0] == "hcclsim" and hcclsim.json(*again[1:], status=None) == answer


@pytest.mark.parametrize("command", ["run", "sweep", "tune"])
def test_a_page_states_its_conditions(hcclsim, page, show, command):
    answer = show(
        f"{command} --op allreduce --size 1M --dtype fp16 --cluster a2:2x2 --slow-link 0-1:0.5 "
        "--expansion-mode aicpu"
    )
    facts = facts_of(page)
    assert facts["Cluster"] == "4 ranks of a2 in 2 servers" and facts["Type"] == "fp16"
    assert facts["Mode"] == "aicpu" and re.search("0-1.*0.5", facts["Slow links"])
    assert hcclsim.json(*shlex.split(text_of(page, "#command"))[1:]) == answer


@pytest.mark.parametrize("command", PAGES)
def test_the_keyboard_reaches_every_control(page, show, command):
    show(command)
    controls = page(
        """window.reached = new Set();
        addEventListener('focusin', event => reached.add(event.target));
        window.controls = [...document.querySelectorAll('main *')].filter(part =>
          part.onclick || part.matches('button, a, input, select') ||
          (getComputedStyle(part).overflowY === 'auto' && !part.querySelector('button') &&
           part.scrollHeight > part.clientHeight));
        document.querySelectorAll('button, [tabindex]').length"""
    )
    for _ in range(controls):
        page.press("Tab")
    assert page("controls.length") >= 2
    assert page("controls.filter(part => !reached.has(part)).map(part => part.outerHTML)") == []


@pytest.mark.parametrize("command", [RING, STEP, SWEEP, COMPARE])
def test_tooltips_stay_inside_a_small_window(page, show, command):
    show(command, width=420, height=320)
    assert page("document.documentElement.scrollWidth <= innerWidth")
    shown, outside = page(
        """let shown = 0, outside = 0;
        for (const canvas of [...document.querySelectorAll('canvas')].slice(0, 5)) {
          for (const top of [true, false]) {
            canvas.scrollIntoView(top);
            const box = canvas.getBoundingClientRect();
            for (let x = box.right - 1; x > box.left; x -= 23) {
              const bottom = Math.min(box.bottom, innerHeight);
              for (let y = bottom - 1; y > Math.max(box.top, 0); y -= 13) {
                canvas.dispatchEvent(new MouseEvent('mousemove', {clientX: x, clientY: y}));
                if (tip.hidden) continue;
                const own = tip.getBoundingClientRect();
                ++shown;
                outside += own.left < 0 || own.top < 0 || own.right > innerWidth ||
                           own.bottom > innerHeight;
              }
            }
          }
        }
        [shown, outside]"""
    )
    assert shown > 10 and outside == 0


def test_a_run_has_its_chart_its_heat_map_and_its_tasks(page, show):
    show(RING)
    # Three steps of 3 + 40 us, each with a block of 10^6 bytes.
    assert text_of(page, "#answer").startswith("It takes 129.000 us with ring.")
    assert page("data.expenses.reduce((sum, [, time]) => sum + time, 0)") == 129
    assert {"auto", "bound", "this run"} <= lines_of(page).keys()
    left, top = page("const box = heat.getBoundingClientRect(); [box.left, box.top]")
    page.point_at(left + 36 + 1.5 * 59, top + 18 + 0.5 * 59)
    assert text_of(page, "#tip") == "rank 0 to rank 1: 2.861 MiB"

    bars = bars_of(page)
    assert [bar["end"] for bar in bars if bar["lane"] == "critical path"][-1] == 129
    bar = next(bar for bar in bars if bar["look"] == TRANSFER and bar["lane"] != "critical path")
    x, y = place_of(page, bar)
    page.point_at(x, y)
    assert "Task TaskType::P2P_MEMCPY: src[0x" in text_of(page, "#tip")
    assert page(
        f"""const box = timeline.canvas.getBoundingClientRect();
        [...timeline.canvas.getContext('2d').getImageData({x} - box.left, {y} - box.top, 1, 1).data]
        """
    ) == [0, 0x72, 0xB2, 255]


def test_the_timeline_zooms_in_and_out(page, show):
    show(RING)
    page.turn_wheel(*place_of(page, {"lane": "critical path", "start": 0, "end": 129}), by=-400)
    assert page(VIEW) == pytest.approx(0.368, abs=0.001)
    tab_to(page, "Zoom out")
    page.press("Enter")
    assert page(VIEW) == pytest.approx(0.736, abs=0.001)
    tab_to(page, "Show all")
    page.press("Enter")
    assert page(VIEW) == 1
    tab_to(page, "Timeline")
    for key, start, share in ("+", 0.25, 0.5), ("ArrowRight", 0.375, 0.5), ("-", 0, 1):
        page.press(key)
        assert page(f"[timeline.from / timeline.end, {VIEW}]") == pytest.approx([start, share])


def test_a_finding_leads_to_its_task(page, show):
    finding = show(HANG)["findings"][0]
    assert text_of(page, "#answer").startswith("It is not valid. deadlock: " + finding["message"])
    tab_to(page, text_of(page, ".jump"))
    page.press("Enter")
    assert "TaskType::WAIT" in page("timeline.texts[timeline.selected[4]]")
    assert page("timeline.from <= timeline.selected[0] && timeline.selected[1] <= timeline.to")


def test_tune_gives_each_sizes_winner_gain_and_setting(hcclsim, page, show):
    points = show(TUNE)["points"]
    rows = table_of(page)
    assert lines_of(page).keys() == {"winner", "setting to paste", "auto", "bound"}
    assert {"yes", "no"} <= {row["Can HCCL run it?"] for row in rows}
    for size in {point["bytes"] for point in points}:
        best, settable, default = (
            next(point for point in points if (point["bytes"], point["series"]) == (size, series))
            for series in ("best", "settable", "default")
        )
        row = row_for(rows, size)
        assert row["Winner"].startswith(best["algorithm"] + ", ")
        assert row["Winner"].endswith(f"{best['buffsize'] >> 20} MiB buffer")
        assert_states_ratio(row["Against auto"], default["time_us"] / best["time_us"])
        assert (row["Can HCCL run it?"] == "no") == (best["time_us"] < settable["time_us"])

        # The lines of the answer, pasted into a shell, give the time that the page states.
        lines = text_of(page, "#answer").splitlines()
        at = next(at for at, line in enumerate(lines) if line.startswith(f"# {row['Sizes']}: "))
        script = "\n".join(lines[at:at + 2]) + '\necho "${HCCL_ALGO:-auto} $HCCL_BUFFSIZE"'
        shell = subprocess.run(["sh", "-euc", script], capture_output=True, text=True, check=True)
        algo, megabytes = shell.stdout.split()
        job = ["--op=allreduce", "--cluster=a2:4x8", "--size", size]
        pasted = hcclsim.json("run", *job, "--algo", algo, "--buffsize", megabytes)["time_us"]
        assert pasted == settable["time_us"]
        assert_states_ratio(row["The setting against auto"], default["time_us"] / pasted)


def test_tune_says_when_the_best_of_a_narrowed_list_loses(page, show):
    points = show("tune --op allreduce --size 64M --cluster a2:1x8 --algo ring")["points"]
    times = {point["series"]: point["time_us"] for point in points}
    assert f"{times['best'] / times['default']:.2f}x slower than auto" in text_of(page, "#answer")


def test_tune_says_that_only_one_setting_can_be_pasted(page, show):
    show("tune --op allreduce -b 1M -e 64M -f 64 --cluster a2:2x2 --algo ring")
    assert len({row["Setting to paste"] for row in table_of(page)}) == 2
    assert text_of(page, "#answer").startswith("# HCCL takes one setting for all sizes.")


def test_merged_shards_give_the_answer_of_one_sweep(hcclsim, page, show, tmp_path):
    show(SWEEP)
    whole = text_of(page, "#answer")
    for shard in "1", "2":
        done = hcclsim(*SWEEP.split(), "--json", f"--shard={shard}/2")
        (tmp_path / shard).write_text(done.stdout)
    show(command := f"sweep --merge {tmp_path}/1 {tmp_path}/2")
    assert text_of(page, "#answer") == whole and text_of(page, "#command") == "hcclsim " + command
    assert facts_of(page)["Mode and links"] == "as when the shards ran"


def test_tune_of_a_step_gives_the_line_to_paste(page, show):
    answer = show(TUNE_STEP)
    comment, line = text_of(page, "#answer").splitlines()
    assert f"from {answer['default_us']:.1f} to {answer['time_us']:.1f} us" in comment
    assert line == "export " + answer["settings"]


def test_a_sweep_shows_its_winners_and_crossovers(page, show):
    points = [point for point in show(SWEEP)["points"] if "time_us" in point]
    rows = table_of(page)
    for size in {point["bytes"] for point in points}:
        times = {point["series"]: point["time_us"] for point in points if point["bytes"] == size}
        assert times[row_for(rows, size)["Winner"]] == min(times.values())
    winners = {row["Winner"] for row in rows}
    assert all(f"{row['Sizes']}: {row['Winner']} wins" in text_of(page, "#answer") for row in rows)

    faint = page("FAINT")
    colours = lines_of(page)
    strong = {name: colour for name, colour in colours.items() if colour != faint}
    assert len(winners) > 1 and len(colours) > 15
    assert strong.keys() == winners | {"bound", "crossover"}
    assert len(set(strong.values())) == len(strong)
    dots = page("data.charts[0].series.find(one => one.name === 'crossover').samples")
    starts = [bytes_of(row["Sizes"].split(" to ")[0]) for row in rows[1:]]
    assert [dot["x"] for dot in dots] == starts

    loser = next(name for name in colours if name not in strong)
    tab_to(page, loser)
    page.press("Enter")
    assert [name for name, colour in lines_of(page).items() if colour != faint] == [loser]
    page.press("Enter")
    assert lines_of(page) == colours


def test_compare_gives_the_error_and_sorts_the_series_by_it(page, show):
    answer = show(COMPARE)
    assert text_of(page, "#answer").startswith(f"The error is {100 * answer['error']:.1f}%")
    rows = table_of(page)
    errors = [float(row["Median error"].rstrip("%")) for row in rows]
    assert len(errors) > 50 and errors == sorted(errors, reverse=True)
    assert not re.search(r"\b(none|undefined|null|nan)\b", text_of(page, "main"), re.I)

    # Every row is in the plot of the ratio, and inside its axis.
    ratios = page("Chart.instances[0].data.datasets.flatMap(one => one.data.map(({y}) => y))")
    expected = [row["predicted_us"] / row["measured_us"] for row in answer["rows"]]
    assert sorted(ratios) == pytest.approx(sorted(expected), rel=1e-5)
    low, high = page("const {min, max} = Chart.instances[0].scales.y; [min, max]")
    assert low <= min(ratios) and max(ratios) <= high


def test_a_workload_shows_its_calls_and_their_exposed_time(page, show, tmp_path):
    lines = [
        {"format": "hccl-workload", "version": 1, "ranks": 2, "comms": {"dp": [0, 1]}},
        {"call": "allgather", "comm": "dp", "name": "weights", "count": 250000, "stream": 1},
        {"call": "compute", "name": "matmul", "time_us": 10},
    ]
    path = tmp_path / "step.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    show(f"run {path}")
    # The call takes 3 + 40 us, and compute hides 10 us of it.
    assert "It leaves 33.0 us of calls exposed" in text_of(page, "#answer")
    assert [list(row.values()) for row in table_of(page)] == [["dp", "2", "1", "43.0", "33.0"]]
    [call] = table_of(page, 1)
    assert re.fullmatch("weights: allgather of .* on dp", call["Call"])
    assert call["Exposed (us)"] == "33.0"
    spans = [bar for bar in bars_of(page) if bar["look"] == CALL]
    assert [(bar["start"], bar["end"]) for bar in spans] == [(0, 43)] * 2
    page.point_at(*place_of(page, spans[0]))
    assert call["Call"] in text_of(page, "#tip")


def test_receives_launches_and_waits_are_drawn_as_what_they_are(page, show, tmp_path):
    lines = [
        {"format": "hccl-workload", "version": 1, "ranks": 2, "launch_us": 5},
        {"call": "compute", "name": "matmul", "ranks": [0], "time_us": 500},
        {"call": "send", "ranks": [0], "peer": 1, "count": 1000},
        {"call": "recv", "ranks": [1], "peer": 0, "count": 1000},
    ]
    path = tmp_path / "step.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    show(f"run {path} --cluster a2:1x2")
    bars = bars_of(page)
    calls = [bar for bar in bars if bar["look"] == CALL]
    assert sorted(f"{bar['lane'][:6]} {bar['text'][:4]}" for bar in calls) == [
        "rank 0 send",
        "rank 1 recv",
    ]
    assert not any("send on" in bar["text"] for bar in bars if bar["lane"].startswith("rank 1"))
    assert {bar["end"] - bar["start"] for bar in bars if bar["look"] == COMPUTE} == {500}
    assert LAUNCH in {bar["look"] for bar in bars if bar["lane"] == "rank 1 host" and bar["end"]}
    # Rank 1 is idle for most of the time. It is rank 0's compute that decides the total.
    path_bars = [bar for bar in bars if bar["critical"]]
    assert any(bar["look"] == "wait" and bar["end"] - bar["start"] > 400 for bar in bars)
    assert {bar["look"] for bar in path_bars if bar["end"] - bar["start"] > 100} == {COMPUTE}


def test_names_stay_text(page, show, tmp_path):
    name = "</script><img src=x onerror=alert(1)><!--\n$(date)"
    lines = [
        {"format": "hccl-workload", "version": 1, "ranks": 2, "comms": {name: [0, 1]}},
        {"call": "compute", "name": name, "time_us": 5},
        {"call": "allreduce", "comm": name, "name": name, "count": 8},
    ]
    path = tmp_path / "<b> it's.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    show("run " + shlex.quote(str(path)))
    assert page("document.querySelectorAll('img, b').length") == 0
    assert path.name in text_of(page, "h1") and "<img src=x" in table_of(page)[0]["Communicator"]
    assert shlex.split(text_of(page, "#command"))[2] == str(path)
    page.point_at(*place_of(page, next(bar for bar in bars_of(page) if bar["look"] == COMPUTE)))
    assert "compute </script><img src=x" in text_of(page, "#tip")


def test_a_page_stays_small_at_a_thousand_ranks(page, show):
    show("run --op allreduce --size 64M --cluster a2:128x8 --algo mesh+rhd --no-check")
    assert page("timeline.lanes.reduce((bars, lane) => bars + lane.bars.length, 0)") < 80000
    assert page("data.heatMap.side") == 128 and "of 1024 ranks" in text_of(page, "main")
