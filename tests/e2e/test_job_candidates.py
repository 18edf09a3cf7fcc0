"""Reading kernels from outside: a JSON Lines file or a folder."""

import json

import pytest
from job_reader import OUTPUT, job_file, load, refusal, values, write

GOOD = {"id": "a", "source": "// a"}


def candidates_job(*lines, **keys):
    write("set.jsonl", "\n".join(x if isinstance(x, str) else json.dumps(x) for x in lines))
    return job_file(**{"candidates": "set.jsonl", "source": None, "constants": {"n": 64}, **keys})


def test_each_candidate_has_its_own_text_launch_and_meta():
    own = {"id": 7, "ptx": ".version\r\n", "kernel": "entry", "block": [8, 2], "grid": "n // 8"}
    job = load(candidates_job(GOOD, {**own, "model": "m", "meta": {"try": [1]}}, grid_div=4))
    plain, second = job["candidates"]
    assert values(job) == {"id": ["a", "7"]}
    assert (plain["name"], plain["block"][0], plain["grid_div"][0]) == ("k", 32, 4)
    assert (plain["meta"], list(plain["sources"].values())) == ("", ["// a"])
    assert (second["language"], second["name"]) == ("ptx", "entry")
    assert (second["block"], second["grid"][0], second["grid_div"][0]) == ([8, 2, None], 8, None)
    assert list(second["sources"].values()) == [".version\n"]
    assert json.loads(second["meta"]) == {"model": "m", "try": [1]}
    assert "stdint.h" in job["headers"]
    assert (job["macros"], job["binding"]) == ([], ["n"])


def test_bom_crlf_and_blank_lines_change_nothing():
    clean = load(candidates_job(GOOD, {**GOOD, "id": "é"}))
    lines = [json.dumps(GOOD), "", json.dumps({**GOOD, "id": "é"}, ensure_ascii=False), " ", ""]
    write("set.jsonl", "\r\n".join(lines).encode("utf-8-sig"))
    assert load("job.yaml") == clean


def test_the_set_may_grow_and_keys_follow_content():
    facets = load(candidates_job(GOOD))["facets"]
    more = [{"id": "b", "note": 1}, {"id": "c", "block": 64}, {"id": "d", "source": "// d"}]
    job = load(candidates_job(GOOD, *({**GOOD, **change} for change in more)))
    a, b, c, d = (candidate["key"] for candidate in job["candidates"])
    assert job["facets"] == facets
    assert a == b
    assert len({a, c, d}) == 3


def test_folder():
    write("set/b.ptx", ".version")
    write("set/a.cu", "// a")
    write("set/a.json", '{"id": "first", "block": 8, "score": 1}')
    write("set/notes.txt", "")
    job = load(job_file(candidates="set", source=None))
    assert values(job) == {"id": ["first", "b"]}
    found = [(c["language"], c["block"][0], c["meta"]) for c in job["candidates"]]
    assert found == [("cuda", 8, '{"score":1}'), ("ptx", 32, "")]
    write("set/b.cu", "")
    assert "that of b.cu too" in load("job.yaml")["warnings"][0]


@pytest.mark.parametrize(
    ("line", "name", "cause"),
    [
        (GOOD, "a (line 3)", "twice, first on line 1"),
        ('{"id": "b", "source": "cut, \\"id\\": {', "b", "bad JSON"),
        ('{"source": "cut', "line 3", "bad JSON"),
        ('{"id": "b", "source": "", "source": ""}', "b", "given twice"),
        ("\0\0\0", "line 3", "not a text"),
        ("[]", "line 3", "must be a map"),
        ({"source": ""}, "line 3", "needs an `id`"),
        ({"id": [1], "source": ""}, "line 3", "must be a text"),
        ({"id": "b"}, "b", "`source` or `ptx`"),
        ({"id": "b", "source": 4}, "b", "`source` or `ptx`"),
        ({"id": "b", "source": "", "ptx": ""}, "b", "`source` or `ptx`"),
        ({"id": "b", "source": "", "grid": "m"}, "b", "did you mean 'n'"),
    ],
)
def test_bad_line_keeps_its_place_and_is_pointed_out(line, name, cause):
    job = load(candidates_job(GOOD, "", line, {**GOOD, "id": "z"}))
    assert values(job) == {"id": ["a", name, "z"]}
    assert len(job["candidates"]) == 2
    assert "set.jsonl:3: " in job["warnings"][0]
    assert cause in job["warnings"][0]


def test_an_id_goes_to_the_usable_line_wherever_it_stands():
    late = {**GOOD, "ksweep": {"arguments": ["none"]}}
    job = load(candidates_job('{"id": "a", "sou', "oops", late, GOOD, {**GOOD, "id": "line 2"}))
    assert values(job) == {"id": ["a (line 1)", "line 2 #2", "a (line 3)", "a", "line 2"]}


def test_a_set_with_no_usable_line_is_refused():
    message = refusal(candidates_job("{", {"id": "b"}))
    assert "set.jsonl:1: bad JSON" in message
    assert "Nothing in" in message


def test_what_cannot_work_is_refused():
    assert "no candidates" in refusal(candidates_job())
    assert "needs a `block`" in refusal(candidates_job(GOOD, block=None))
    assert "take the place" in refusal(candidates_job(GOOD, params={"x": [1]}))
    unsourced = candidates_job(GOOD, arguments=[OUTPUT], verify={"kernel": "naive"})
    assert "`source` of its own" in refusal(unsourced)
