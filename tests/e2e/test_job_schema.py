"""The JSON Schema and the manual list the keys that the reader knows, and no others."""

import json
import re

import pytest
import yaml
from harness import ROOT
from job_reader import BASE, OUTPUT, dump, job_file, refusal

jsonschema = pytest.importorskip("jsonschema")

SCHEMA = json.loads((ROOT / "packaging" / "job.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
STRANGER = {"q" * 30: 1}  # near no known key, so the reader lists them all
PLACES = {
    "job": STRANGER,
    "param": {"params": {"x": STRANGER}},
    "argument": {"arguments": [STRANGER]},
    "symbol": {"symbols": [STRANGER]},
    "fill_map": {"arguments": [{**OUTPUT, "fill": STRANGER}]},
    "expect_map": {"arguments": [{**OUTPUT, "expect": STRANGER}]},
    "launch": {"kernel": None, "launches": [STRANGER]},
    "field": {"arguments": [{"fields": [STRANGER]}]},
    "tensor_map": {"arguments": [{"tensor_map": STRANGER}]},
    "texture": {"arguments": [{"texture": STRANGER}]},
    "surface": {"arguments": [{"surface": STRANGER}]},
    "verify": {"verify": STRANGER},
    "objective": {"objective": STRANGER},
    "search": {"search": STRANGER},
    "timing": {"timing": STRANGER},
}
PARTS = {"job": SCHEMA, **SCHEMA["$defs"]}


def test_schema_is_valid_and_every_closed_map_is_compared():
    VALIDATOR.check_schema(SCHEMA)
    closed = {name for name, part in PARTS.items() if part.get("additionalProperties") is False}
    assert closed == set(PLACES)


@pytest.mark.parametrize("place", PLACES)
def test_reader_schema_and_manual_know_the_same_keys(place):
    known = refusal(job_file(**PLACES[place])).split("known names: ")[1].strip().split(", ")
    assert set(known) == set(PARTS[place]["properties"])
    pages = [ROOT / "docs" / name for name in ("job-file.md", "launches.md")]
    manual = " ".join(re.findall(r"`[^`\n]+`", "".join(page.read_text() for page in pages)))
    assert [key for key in known if key not in manual] == []


@pytest.mark.parametrize("section", ["search", "timing"])
def test_reader_and_schema_agree_on_ranges(section):
    for key, rule in PARTS[section]["properties"].items():
        if rule.get("type") == "string":
            continue
        for value in (-1, 0, 2, 2.5, *rule.get("enum", [])):
            keys = {section: {key: value}}
            accepted = dump(job_file(**keys)).returncode == 0
            assert VALIDATOR.is_valid({**BASE, **keys}) == accepted, keys


def test_shipped_jobs_pass_the_schema():
    checked = 0
    for path in (ROOT / "jobs").rglob("*.yaml"):
        VALIDATOR.validate(yaml.safe_load(path.read_text()))
        checked += 1
    assert checked > 0
