"""Candidates' licences and metadata in exports, and users' text in the card and the C header."""

import csv
import io
import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from harness import ksweep
from made_up import row, write
from records import exported

FILL = "__global__ void fill(float *y) { y[threadIdx.x] = 1; }"
ID = '0; puts("run") /* ??/'
METAS = {
    "copyleft": {"licence": "GPL-3.0-only", "model": "a"},
    "american": {"license": ["BSD-3-Clause", "Zlib"], "model": 2, "trace": [{"tile": 4}] * 20},
    "bare": {},
}
LICENCES = {"copyleft": "GPL-3.0-only", "american": "BSD-3-Clause AND Zlib", "bare": "MIT"}


def run_candidates(folder, metas, name):
    lines = [{"id": key, "source": FILL, **meta} for key, meta in metas.items()]
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    y = {"name": "y", "type": "float", "size": 32, "access": "out", "expect": 1}
    job = {"candidates": f"{name}.jsonl", "kernel": "fill", "task": "Fill it.", "licence": "MIT"}
    job |= {"block": [32], "grid": [1], "arguments": [y]}
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(job))
    ksweep("run", folder / f"{name}.yaml", "--device", "host", "-o", folder / f"{name}.h5")
    return folder / f"{name}.h5"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return run_candidates(tmp_path_factory.mktemp("mixed"), METAS, "mixed")


def test_every_format_has_a_candidates_own_licence_and_metadata(mixed):
    table = csv.DictReader(io.StringIO(ksweep("export", mixed).stdout))
    pairs = exported(mixed, format="ptx-pairs")
    chats = [chat["meta"] for chat in exported(mixed, "--top", 0, format="chat")]
    for found in (
        [(r["id"], r["licence"], r["meta"] or "{}") for r in table],
        [(r["params"]["id"], r["licence"], r["meta"] or "{}") for r in exported(mixed)],
        [(json.loads(r["params"])["id"], r["licence"], r["meta"]) for r in pairs],
        [(r["params"]["id"], r["licence"], r["metadata"]) for r in chats],
    ):
        assert {key: licence for key, licence, _ in found} == LICENCES
        assert {key: json.loads(meta) for key, _, meta in found} == METAS


def test_a_dialogue_is_under_the_licences_of_all_its_attempts(tmp_path):
    metas = {"first": {"licence": "GPL-2.0-only"}, "second": {"ksweep": {"parent": "first"}}}
    chats = exported(run_candidates(tmp_path, metas, "tries"), "--top", 0, format="chat")
    assert {chat["meta"]["params"]["id"]: chat["meta"]["licence"] for chat in chats} == {
        "first": "GPL-2.0-only",
        "second": "MIT AND GPL-2.0-only",
    }


def test_metadata_that_is_asked_for_comes_once(mixed):
    names = ksweep("export", mixed, "--texts", "meta").stdout.splitlines()[0].split(",")
    assert names.count("meta") == 1
    lines = ksweep("export", mixed, "--texts", "meta", "--format", "jsonl").stdout
    assert lines.count('"meta":') == len(METAS)


def test_the_card_lists_every_licence_and_the_metadata(mixed):
    card = ksweep("export", mixed, "--format", "card").stdout
    stated = yaml.safe_load(card.split("---\n")[1])["license"]
    assert sorted(stated) == sorted(name.lower() for name in LICENCES.values())
    for line in (
        "| mixed | GPL-3.0-only | 1 |",
        "| model | a | 1 |",
        "| trace | *many, or long* |",
    ):
        assert line in card
    only_gpl = ksweep("export", mixed, "--format", "card", "--where", "id == 'copyleft'").stdout
    assert "mit" not in only_gpl.split("---\n")[1]


def test_hugging_face_datasets_loads_jobs_with_unlike_metadata(mixed, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    datasets = pytest.importorskip("datasets")
    meta = {"model": {"size": 7}, "seed": 1.5}
    other = run_candidates(tmp_path, {ID: meta}, "other")
    files = {"train": "train.jsonl", "test": "test.jsonl"}
    for format in ("ptx-pairs", "chat", "jsonl"):
        split = ["-o", files["train"], "--test-output", files["test"], "--split-by", "job"]
        ksweep("export", mixed, other, "--format", format, "--top", 0, *split)
        loaded = datasets.load_dataset("json", data_files=files, cache_dir=str(tmp_path / format))
        assert sorted(len(side) for side in loaded.values()) == [1, 3]

    Path("best.h").write_text(ksweep("best", other, "--format", "header").stdout)
    assert printed("OTHER_PARAM_id") == ID


HOSTILE = [
    "![x](http://a.example/i.png) [y](javascript:z) <img src=x onerror=y> <b>",
    "*a* __b__ `c` ~~d~~ $e$ &amp; a|b \\| \\",
    "www.a.example https://a.example me@a.example :smile: {{ x }}",
    'x"]\n---\ntags: [a]\n# Title\r\x85\u2028\x7f\ufffe \U0001f600',
]


@pytest.mark.parametrize("text", HOSTILE)
def test_users_text_stays_text_in_the_card(text):
    meta = json.dumps({"licence": text, text: text})
    device = {"kind": "cuda", "name": text, "uuid": "GPU-0"}
    path = write([row([1], 1.0, meta=meta)], params={"x": [1]}, devices=[device])
    _, front, body = ksweep("export", path, "--format", "card").stdout.split("---\n", 2)
    assert yaml.safe_load(front) == {
        "license": [text.lower()],
        "tags": ["cuda", "gpu", "autotuning"],
    }
    cells = [
        cell for line in body.split("\n") for cell in re.findall(r"\| ((?:\\.|[^|\\])*) ", line)
    ]
    shown = text.translate(dict.fromkeys(map(ord, "\n\r\x85\u2028\x7f"), " "))
    # In CommonMark a backslash makes any ASCII punctuation stand for itself.
    own = [cell for cell in cells if re.sub(r"\\([!-/:-@[-`{-~])", r"\1", cell) == shown]
    assert len(own) == 4
    assert not any(re.search(r"[][*_`~$&<>{]", re.sub(r"\\.", "", cell)) for cell in own)
    assert not any(start in body for start in ("s://a", "www.", "e@a", " $e"))


def printed(expression):
    code = (
        f'#include <stdio.h>\n#include "best.h"\nint main(void) {{ fputs({expression}, stdout); }}'
    )
    Path("app.c").write_text(code)
    subprocess.run(["cc", "-std=c11", "-Wall", "-Werror", "-pedantic", "app.c"], check=True)
    return subprocess.check_output(["./a.out"], text=True)


def test_values_that_are_not_code_are_strings_in_the_header():
    texts = ["it's", "http://a", "a??/", "a\\ ", '"a\\"', "## a", 'R"(a', '_Pragma("a")', "a /* b"]
    names = [f"p{i}" for i in range(len(texts))]
    params = {name: [1] for name in [*names, "T", "quoted"]}
    path = write([row([*texts, "unsigned short", '"a // b"'], 1.0)], params=params, name="job")
    Path("best.h").write_text(ksweep("best", path, "--format", "header").stdout)
    for prefix in ("JOB_PARAM_", ""):
        assert printed(' "|" '.join(prefix + name for name in names)) == "|".join(texts)
    assert printed('sizeof(JOB_PARAM_T) == 2 ? JOB_PARAM_quoted : ""') == "a // b"
