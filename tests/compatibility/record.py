"""Records what a release writes and answers, for test_compatibility.py.

usage: record.py HCCLSIM RELEASE_FOLDER
"""

import json
import pathlib
import re
import shlex
import subprocess
import sys


def run(program: str, release: pathlib.Path, line: str) -> subprocess.CompletedProcess[str]:
    words = [program, *shlex.split(line)]
    return subprocess.run(words, cwd=release / "files", capture_output=True, text=True)


def flags_of(help_text: str) -> list[str]:
    """Those that start a line of the help, and their other spellings."""
    return sorted(",".join(re.findall(r"^  (-[-\w,]+)", help_text, re.M)).split(","))


def answer_of(program: str, release: pathlib.Path, line: str) -> dict[str, object]:
    done = run(program, release, line)
    answer: dict[str, object] = {"command": line, "status": done.returncode}
    if done.stdout and "--json" in line:
        answer["json"] = json.loads(done.stdout)
    elif done.stdout:
        answer["heading"] = done.stdout.splitlines()[0]
    return answer


def main(program: str, release: pathlib.Path) -> None:
    for line in (release / "write_files.txt").read_text().splitlines():
        command, name = line.split(" > ")
        done = run(program, release, command)
        done.check_returncode()
        (release / "files" / name).write_text(done.stdout)
    with open(release / "answers.jsonl", "w") as answers:
        for line in (release / "script.txt").read_text().splitlines():
            print(json.dumps(answer_of(program, release, line)), file=answers)
    listed = run(program, release, "--help").stdout.partition("Subcommands:\n")[2]
    with open(release / "flags.txt", "w") as flags:
        for name in re.findall(r"^  (\w+)", listed.partition("\n\n")[0], re.M):
            print(name, *flags_of(run(program, release, f"{name} --help").stdout), file=flags)


if __name__ == "__main__":
    main(str(pathlib.Path(sys.argv[1]).absolute()), pathlib.Path(sys.argv[2]))
