"""Help, bad usage, exit statuses and progress."""

import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest
from harness import command, ksweep, read_rows
from sweeps import each, output, run, value, write

COMMANDS = [
    "run",
    "compile",
    "serve",
    "search",
    "space",
    "check",
    "show",
    "best",
    "score",
    "launch",
    "export",
    "import",
    "replay",
    "merge",
    "init",
    "doctor",
]


def write_counting(count=4, **keys):
    arguments = [output("c", "int32", expect="x + i"), value("x")]
    code = each("int *c, int x", "c[i] = x + i + (x == 1);")
    write(
        code, params={"x": "range(count)"}, constants={"count": count}, arguments=arguments, **keys
    )


def test_the_program_names_its_commands_and_version():
    assert re.fullmatch(r"ksweep \d+\.\d+\.\d+\n", ksweep("--version").stdout)
    usage = ksweep("--help").stdout
    assert sorted(re.findall(r"^  (\w+)  ", usage, re.MULTILINE)) == sorted(COMMANDS)
    assert ksweep(status=2).stderr == usage
    assert "did you mean 'compile'" in ksweep("complie", status=2).stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_and_refuses_bad_usage(name):
    text = ksweep(name, "--help").stdout
    assert text.startswith(f"Usage: ksweep {name}")
    assert ksweep("help", name).stdout == text
    assert "--frobnicate" in ksweep(name, "x", "--frobnicate", status=2).stderr
    for operands in (["absent"], []) if name != "doctor" else (["surplus"],):
        done = ksweep(name, *operands, status=2)
        assert done.stderr.startswith("ksweep: ")
        assert not done.stdout
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "flags",
    [
        "--device gpu",
        "--arch 90",
        "--arch sm_19",
        "--budget 0",
        "--budget 2.5",
        "--budget",
        "--time-limit soon",
        "--seed -1",
        "--strategy guess",
        "--shard 2/2",
        "--shard 1",
        "--retry ok",
        "--compilers 0",
        "--cache here --no-cache",
        "--cache-limit 0",
        "--set cuont=1",
        "--set count",
        "--output=",
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(flags):
    write_counting()
    words = flags.split()
    message = ksweep("run", "job.yaml", "--device", "host", *words, status=2).stderr
    assert any(word.rstrip("=1") in message for word in words)
    assert sorted(path.name for path in Path().iterdir()) == ["job.cu", "job.yaml"]


def test_options_and_operands_may_come_in_any_order(monkeypatch):
    write_counting()
    Path("-odd.yaml").write_text(Path("job.yaml").read_text())
    monkeypatch.setenv("POSIXLY_CORRECT", "1")
    assert ksweep("space", "job.yaml", "--set", "count=3").stdout == "3\n"
    assert ksweep("space", "--set=count=2", "--", "-odd.yaml").stdout == "2\n"
    assert "does not expect '--list'" in ksweep("space", "--", "x", "--list", status=2).stderr


@pytest.mark.parametrize(
    ("word", "complaint"),
    [
        ("--overwrit", "has no option '--overwrit'; did you mean '--overwrite'?"),
        ("--budg=3", "has no option '--budg=3'; did you mean '--budget'?"),
        ("--outpu", "has no option '--outpu'; did you mean '--output'?"),
        ("-seed", "has no option '-seed'; did you mean '--seed'?"),
        ("-qo", "--quiet takes no value"),
        ("--quiet=", "--quiet takes no value"),
        ("-o", "--output needs a value"),
    ],
)
def test_an_option_must_be_spelt_in_full_and_alone(word, complaint):
    assert complaint in ksweep("run", "job.yaml", word, status=2).stderr


def test_compile_needs_an_architecture():
    write_counting()
    assert "--arch" in ksweep("compile", "job.yaml", status=2).stderr


def test_results_go_to_the_usual_file_and_standard_output():
    write_counting()
    done = ksweep("run", "job.yaml", "--device", "host", "--set", "count=3", "--quiet")
    assert len(read_rows("output/job.h5")) == 3
    assert "2 ok, 1 wrong_result" in done.stdout
    assert not done.stderr
    assert "CPU time" in done.stdout


def test_a_sweep_with_no_good_variant_fails_and_keeps_its_rows():
    write_counting(restrictions=["x == 1"])
    for _ in range(2):
        done = run(status=1)
        assert done.statuses("x") == {1: "wrong_result"}
        assert "no variant succeeded" in done.stderr


@pytest.mark.parametrize("name", ["space", "check", "run"])
def test_an_error_carries_no_control_characters_from_a_job(name):
    write_counting(**{"\x1b[2Jkey": 1})
    said = ksweep(name, "job.yaml", status=2).stderr
    assert "\\x1b[2Jkey" in said
    assert "\x1b" not in said


def test_check_shows_a_compilers_message_without_control_characters():
    write('#error "\x1b[2Jbroken"\n', params={"x": [1]}, arguments=[])
    done = ksweep("check", "job.yaml", status=None)
    assert "broken" in done.stdout + done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_check_compiles_one_variant_and_writes_nothing():
    write_counting(block="2048 if x < 2 else 32")
    report = ksweep("check", "job.yaml").stdout
    assert "4 variants" in report
    assert "With x=2" in report
    assert report.endswith("The job is sound.\n")
    Path("job.cu").write_text("\nnonsense")
    assert "job.cu(2)" in ksweep("check", "job.yaml", status=1).stderr
    write_counting(block=2048)
    assert "no variant that can be launched" in ksweep("check", "job.yaml", status=2).stderr
    write(each("int *c", ""), arguments=[output("c")])
    assert "verifies nothing" in ksweep("check", "job.yaml").stderr
    assert sorted(path.name for path in Path().iterdir()) == ["job.cu", "job.yaml"]


@pytest.mark.parametrize(
    ("channel", "start", "end"),
    [(pty.openpty, "\r", "\033\\[K"), (os.pipe, "\nksweep: ", "\n")],
    ids=["terminal", "log"],
)
def test_progress_is_shown_until_a_signal_stops_the_sweep(channel, start, end):
    write_counting(10**6)
    line = r"\d+/1000000 \(\d+%\), [\d.]+/s, [\d.]+ \w+ left, 1 failed, best \S+ ms \(CPU time\)"
    reader, writer = channel()
    flags = command("run", "job.yaml", "--device", "host")
    with subprocess.Popen(flags, stdout=subprocess.PIPE, stderr=writer) as process:
        os.close(writer)
        shown = ""
        try:
            while not re.search(start + line + end, shown):
                assert select.select([reader], [], [], 120)[0], shown
                more = os.read(reader, 4096).decode()
                assert more, shown
                shown += more
        finally:
            process.send_signal(signal.SIGTERM)
        summary = process.communicate()[0]
    os.close(reader)
    assert process.returncode == 3
    assert ("\033" in shown) == (channel is pty.openpty)
    assert b"\033" not in summary
