"""What a data set says of its licences and splits stays true as its sources change."""

import json
import re
from pathlib import Path

import pytest
import yaml
from harness import ksweep, read_rows, read_table
from sweeps import OUT, output, run


def kernel(value):
    return f"__global__ void k(float *y) {{ y[threadIdx.x] = {value}; }}"


def write_lines(*lines):
    Path("set.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def compile_corpus():
    return ksweep("compile", "set.jsonl", "--arch", "sm_90", "-o", OUT).stderr


def run_candidates(*flags):
    job = {"candidates": "set.jsonl", "kernel": "k", "block": 32, "grid": 1, "licence": "Zlib"}
    job |= {"arguments": [output("y", size=32, expect=1)], "timing": {"samples": 3}}
    Path("job.yaml").write_text(yaml.safe_dump(job))
    return run(*flags)


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def licences(form="ptx-pairs"):
    ksweep("export", OUT, "--format", form, "-o", "pairs.jsonl")
    return [line["licence"] for line in read_lines("pairs.jsonl")]


@pytest.mark.parametrize("sweep", [compile_corpus, run_candidates])
def test_a_corrected_licence_replaces_the_old_one(sweep):
    for licence in ("MIT", "GPL-2.0-only"):
        write_lines({"id": "a", "source": kernel(1), "licence": licence})
        sweep()
        assert licences() == [licence]


def test_other_metadata_costs_no_measurement():
    write_lines({"id": "a", "source": kernel(1), "licence": "MIT", "note": 1})
    (before,) = run_candidates().rows
    write_lines({"id": "a", "source": kernel(1), "licence": "MIT", "note": 2})
    assert run_candidates().rows[0]["timestamp_s"] == before["timestamp_s"]


SPDX = "/* SPDX-License-Identifier: %s */\n"
STATED = [
    ("", {"license": ["GPL-3.0", "MIT OR Apache-2.0"]}, "GPL-3.0 AND (MIT OR Apache-2.0)"),
    ("", {"license": ["MIT OR Zlib", "MIT OR Zlib"]}, "MIT OR Zlib"),
    ("", {"license": ["(MIT OR Zlib) AND ISC", "ISC"]}, "(MIT OR Zlib) AND ISC"),
    ("", {"max_stars_repo_licenses": ["BSD-3-Clause"]}, "BSD-3-Clause"),
    ("", {"metadata": {"Licenses": "MPL-2.0"}}, "MPL-2.0"),
    (SPDX % "GPL-3.0-only", {}, "GPL-3.0-only"),
    (SPDX % "GPL-3.0-only", {"licence": "MIT"}, "MIT AND GPL-3.0-only"),
]


def test_each_way_of_stating_a_licence():
    write_lines(*({"source": head + kernel(1), **keys} for head, keys, _ in STATED))
    compile_corpus()
    assert sorted(licences("jsonl")) == sorted(licence for *_, licence in STATED)


@pytest.mark.parametrize("form", ["t4", "kernel-tuner"])
def test_other_tuners_records_have_the_terms_and_still_import(form):
    write_lines({"id": "a", "source": kernel(1), "licence": "GPL-3.0-only", "model": "m"})
    run_candidates()
    ksweep("export", OUT, "--format", form, "-o", "record.json")
    record = json.loads(Path("record.json").read_text())
    (entry,) = record.get("results") or record["cache"].values()
    assert entry["ksweep"]["licence"] == "GPL-3.0-only"
    assert json.loads(entry["ksweep"]["meta"])["model"] == "m"
    ksweep("import", "record.json", "-o", "back.h5")
    assert [row["status"] for row in read_rows("back.h5")] == ["ok"]


def test_sources_that_have_left_a_corpus_are_pointed_out():
    write_lines({"source": kernel(1)}, {"source": kernel(2)})
    assert "no longer has" not in compile_corpus()
    write_lines({"source": kernel(2)})
    assert "keeps 1 source that the corpus no longer has" in compile_corpus()


def test_a_card_has_the_split_of_its_data_though_some_groups_give_no_pair():
    write_lines(*({"source": kernel(i if i < 4 else "?"), "repo": f"r{i}"} for i in range(8)))
    compile_corpus()
    for seed in range(3):
        split = ("--split-by", "repo", "--test-fraction", 0.5, "--seed", seed, "-o", "a")
        ksweep("export", OUT, "--format", "ptx-pairs", *split, "--test-output", "b")
        tested = {json.loads(pair["meta"])["repo"] for pair in read_lines("b")}
        ksweep("export", OUT, "--format", "card", "--of", "ptx-pairs", *split, "--test-output", "b")
        assert set(re.findall(r"\| repo \| (\w+)", Path("b").read_text())) == tested
    assert "does not take --of" in ksweep("export", OUT, "--of", "chat", status=2).stderr


def test_sources_of_different_structures_with_one_input_are_not_on_both_sides():
    write_lines(*({"source": kernel(value)} for value in ("1", "1 + 0", "1 - 0", "1 * 1")))
    compile_corpus()
    split = ("--split-by", "structure", "--test-fraction", 0.5, "--test-output", "b", "-o", "a")
    ksweep("export", OUT, "--format", "ptx-pairs", "--unique", "structure", *split)
    assert (len(read_lines("a")), read_lines("b")) == (2, [])


def test_a_resume_that_adds_only_a_failure_still_has_a_winner():
    write_lines(*({"id": i, "source": kernel(value)} for i, value in enumerate(["1", "1.0f", "?"])))
    run_candidates("--strategy", "exhaustive", "--budget", 2)
    assert len(run_candidates().rows) == 3
    assert sum(final["winner"] for final in read_table(OUT, "finals")) == 1
