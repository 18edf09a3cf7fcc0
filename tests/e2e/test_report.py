"""ksweep-report: the figures in the page, and the page itself in a real browser."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import made_up
import made_up_attempts as attempts
import numpy as np
import pytest
from harness import ksweep
from made_up import COMPILE_ERROR, COMPILED, GPU, WRONG_RESULT, final, landscape, row, step, write

cli = made_up.import_package("ksweep.report.cli")

RANK = {"run": 0, "host": "n1", "compilers": 4, "wall_s": 10, "compile_s": 30}
FINALS = [final([1, True, 8, "half"], 2.25, winner=1), final([1, False, 8, "half"], 2.26, tied=1)]


def whole_sweep(path="made.h5"):
    failures = [
        row([4, True, 1, "half"], status=COMPILE_ERROR, log="k.cu(3): error: no tile\nmore"),
        *(
            row([k, True, 2, "half"], status=WRONG_RESULT, log=f"c[{k}] is {k}.5, expected -1e-3")
            for k in (5, 6, 7)
        ),
    ]
    ranks = [
        {"rank": {**RANK, "rank": 0, "device": 0, "runner_s": 5, "kernel_s": 2}},
        {"rank": {**RANK, "rank": 1, "device": -1}},
    ]
    return write([*landscape(), *failures, *ranks, {"finals": FINALS}], path)


def report(*files):
    """Writes report.html, and returns the figures in it."""
    assert cli.main(list(files)) == 0
    text = Path("report.html").read_text()
    return json.loads(re.search(r'id="data">(.*?)</script>', text)[1])


def test_a_leader_that_is_not_robust_is_marked():
    rows = [row([k, True, 1, "half"], k, robust=robust) for k, robust in [(1, 0), (2, 1), (3, -1)]]
    (view,) = report(write(rows))["views"]
    assert (view["fragile"], [one["fragile"] for one in view["leaders"]]) == (1, [1, 0, 0])


def test_figures_are_those_of_the_rows():
    data = report(whole_sweep())
    (view,) = data["views"]
    times = [step["row"]["time_ms"] for step in landscape()]
    assert (view["rows"], view["ok"], view["verified"]) == (52, 48, 48)
    assert [leader["row"] for leader in view["leaders"][:2]] == [15, 7]
    assert sum(view["spread"]["counts"]) == 48
    assert view["spread"]["quantiles"][::2] == [min(times), np.median(times), max(times)]

    analysis = view["analysis"]
    assert [effect["name"] for effect in analysis["effects"]] == ["strong", "T", "weak", "idle"]
    strong = analysis["effects"][0]
    assert strong["best"] == pytest.approx([17.6, 8.8, 4.4, 2.2])
    assert strong["share"] == pytest.approx(
        np.var(np.log([1, 2, 4, 8])) / np.var(np.log(times)), 0.03
    )
    assert analysis["effects"][3]["share"] == 0
    heat = analysis["heat_maps"][0]
    assert (heat["x"]["name"], heat["y"]["labels"]) == ("strong", ["float", "half"])
    assert heat["best"][0] == pytest.approx([35.2, 17.6, 8.8, 4.4])
    records = [k + 1 for k, t in enumerate(times) if t < min(times[:k], default=np.inf)]
    assert analysis["progress"]["x"] == records
    assert sorted(set(analysis["trade_offs"][0]["x"])) == [9, 17, 33, 65]

    reasons = {
        f["status"]: [(r["count"], r["row"]) for r in f["reasons"]] for f in view["failures"]
    }
    assert reasons == {"wrong_result": [(3, 49)], "compile_error": [(1, 48)]}
    use = [(r["compiling"], r["running"], r["in_kernels"]) for r in data["files"][0]["ranks"]]
    assert use == [(0.75, 0.5, 0.2), (0.75, None, None)]


def test_a_maximised_objective_turns_the_order_round():
    path = write(landscape(), metrics={"rate": "1 / time_ms"}, objective={"maximize": "rate"})
    analysis = report(path)["views"][0]["analysis"]
    assert analysis["effects"][0]["best"] == pytest.approx([1 / 17.6, 1 / 8.8, 1 / 4.4, 1 / 2.2])
    assert analysis["progress"]["y"][-1] == pytest.approx(1 / 2.2)
    assert [front["label"] for front in analysis["trade_offs"]] == ["registers"]


def test_energy_is_traded_against_time():
    steps = [row([x], ms, energy_j=j) for x, (ms, j) in enumerate([(1.0, 3), (2.0, 1), (3.0, 2)])]
    path = write(steps, params={"x": [0, 1, 2]}, objective={"minimize": "energy_j"})
    (front,) = report(path)["views"][0]["analysis"]["trade_offs"]
    assert (front["label"], front["rows"]) == ("time (ms)", [1, 0])


def test_the_page_does_not_grow_with_the_rows():
    steps = [row([x, f"id{x}"], 2 - x / 8000, registers=x, ptx=f"p{x}") for x in range(8000)]
    data = report(write(steps, params={"x": "range(8000)", "id": ["id0"]}))
    (effect,) = data["views"][0]["analysis"]["effects"]
    assert effect["labels"][0] == "0 to 333"
    assert len(json.dumps(data)) < 120_000


def test_bad_input_is_refused_and_results_are_never_overwritten(capsys):
    path = write(landscape())
    before = Path(path).read_bytes()
    assert cli.main([path, "-o", path]) == 2
    assert cli.main([path, "missing.h5"]) == 2
    assert cli.main(["job.yaml"]) == 2
    assert Path(path).read_bytes() == before
    assert not Path("report.html").exists()
    assert re.search("over results.*missing.h5: No such.*not HDF5", capsys.readouterr().err, re.S)


def test_results_that_are_only_a_journal_keep_their_name():
    Path("running.h5.journal").write_bytes(b"rows")
    assert cli.main([write(landscape()), "-o", "running.h5"]) == 2
    assert not Path("running.h5").exists()


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or pytest.skip("no chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A tab with no network, in which any error or request for more than files fails the test."""
    context = browser.new_context(offline=True, viewport={"width": 1300, "height": 900})
    context.set_default_timeout(120_000)
    tab = context.new_page()
    faults = []
    tab.on("pageerror", lambda error: faults.append(error.stack))
    tab.on("console", lambda line: "ERR_FILE_NOT_FOUND" in line.text or faults.append(line.text))
    tab.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
    yield tab
    context.close()
    assert faults == []


def drawn(page):
    page.evaluate("async () => { while (pending.size) await new Promise(r => setTimeout(r, 20)); }")
    return page.inner_text("main")


def show(page, *files):
    report(*files)
    page.goto(Path("report.html").resolve().as_uri())
    return drawn(page)


def test_every_section_is_drawn_offline_and_answers_clicks(page):
    show(page, whole_sweep())
    for section in ("spread", "progress", "shares", "heat", "pareto", "effects", "ranks"):
        assert page.locator(f"#{section} .plot :is(.point, .hm image)").count() > 0, section
    assert re.search(r"GPU time\s+2.250 ms.*1\s+tied with it", page.inner_text("#winner"), re.S)
    assert "3 like row 49: c[5] is 5.5" in page.inner_text("#failures")
    assert page.text_content("#code code") == landscape()[15]["row"]["source"]

    page.click("#leaders tbody tr:has-text('tied')")
    page.click("#code button:text('PTX')")
    page.select_option("#heat select", label="strong × weak")  # noqa: RUF001
    page.reload()
    drawn(page)
    assert page.inner_text("#code h2") == "Row 7"
    assert page.text_content("#code code") == ".visible .entry k_8()\n"
    assert page.text_content("#heat .ytitle") == "weak"

    page.set_viewport_size({"width": 400, "height": 800})
    page.reload()
    drawn(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_the_winners_steps_are_shown_where_there_are_several(page):
    launches = [step("part<b>", 0, 1.5, count=3, cluster=[2, 1, 1]), step("call", 1, 0.5)]
    launches[1] |= {"grid": [-1] * 3, "block": [-1] * 3}
    built = {"source": "x", "compiler": "nvcc 13.0.88", "options": "-arch=sm_90a"}
    rows = [row([4, None], 2.0, launches=launches, **built), row([None, "b"], 3.0)]
    text = show(page, write(rows, params={"n": [4], "word": ["b"]}))
    first, second = (" ".join(t.split()) for t in page.locator("#steps tbody tr").all_inner_texts())
    assert first == "0 part<b> 3 4 × 1 × 1 32 × 1 × 1 2 × 1 × 1 1.500 ms 75%"  # noqa: RUF001
    assert second == "1 call host function 1 0.5000 ms 25%"
    assert "Compiled by nvcc 13.0.88 -arch=sm_90a" in text
    assert page.inner_text("#winner .chips") == "n = 4"
    assert not re.search("NaN|nan|undefined|null", text)
    plain = row([1], 2.0, grid=[1, 1, 1], block=[1, 1, 1])
    assert report(write([plain], params={"x": [1]}))["views"][0]["steps"] == []


def test_text_from_jobs_and_logs_stays_text(page):
    markup = "</script><!--<b id=m>$data</b>"
    steps = [
        row([x, kind], x + len(kind) / 100, source=markup, registers=9 - x)
        for x in (1, 2)
        for kind in ("<i>a</i>", "a&amp;b")
    ]
    steps += [row([3, markup], status=COMPILE_ERROR, log=markup)]
    steps += [{"rank": {**RANK, "device": 0, "host": markup}}]
    params = {"x": [1, 2, 3], "T": ["<i>a</i>", "a&amp;b"]}
    path = write(steps, "<b id=m>.h5", devices=[{**GPU, "name": markup}], params=params)
    text = show(page, path, write(steps, params=params))
    assert page.locator("#m").count() == 0
    assert page.text_content("#code code") == markup
    assert f"like row 4: {markup}" in text
    ticks = page.locator("#heat .ytick").all_text_contents()
    assert {"<i>a</i>", "a&amp;b"} < set(ticks)
    assert page.text_content("#spreads .ytick").startswith("<b id=m>.h5")


def test_problems_get_their_scores_and_their_sources(page):
    markup = "<b id=m>model</b>"
    rows = [
        attempts.row(p, k, ms, meta={"model": model}, source=f"# {p} {k}\n", own_share=0.0)
        for p in range(30)
        for k, (model, ms) in enumerate([(markup, 0.25), (markup, None), ("b", 2.0)])
    ]
    rows[0]["row"] |= {"problem_flaws": 4, "launches": [step("gemm", 0, 0.25, own=0)]}
    text = show(page, attempts.write(rows, problems=30))
    lines = [" ".join(t.split()) for t in page.locator("#scores tbody tr").all_inner_texts()]
    assert lines == [
        "overall 30 90 60 66.7% 33.3% 33.3%",
        f"{markup} 30 60 30 50.0% 50.0% 50.0%",
        "b 30 30 30 100.0% 0.0% 0.0%",
    ]
    assert page.locator("#m, #progress, #effects").count() == 0
    assert page.text_content("#problem code") == attempts.problem_source(0)
    for words in ("eager PyTorch's speed", "zeros would pass", "no kernel of its", "a library's"):
        assert words in text
    assert not re.search("NaN|undefined|null", text)
    page.select_option("#scores select", label="by problem")
    assert page.locator("#scores tbody tr").count() == 31
    page.click("#compare tbody tr:has-text('p29')")
    assert page.text_content("#code code") == "# 29 0\n"


def test_files_are_compared_only_within_a_device_model(page):
    slower = [row([1, True, 1, "half"], 4.5)]
    cpu = write(slower, "cpu.h5", devices=[{"kind": "host", "name": "Test CPU"}])
    assert "CPU times" not in show(page, whole_sweep("a.h5"), write(slower, "b.h5"), cpu)
    lines = page.locator("#compare tbody tr").all_inner_texts()
    assert ["2×" in line for line in lines] == [False, True, False]  # noqa: RUF001
    assert page.locator("#races .legendtext").all_text_contents() == ["a.h5", "b.h5"]

    page.click("#compare tbody tr:has-text('cpu.h5')")
    assert "These are CPU times" in drawn(page)
    assert "CPU time" in page.inner_text("#winner")
    assert "GPU time" not in page.inner_text("main")


def test_only_the_same_work_is_compared(page):
    def sweep(path, time_ms, size=8, answer="i", timer=1, **job):
        arguments = [{"name": "y", "type": "int32", "size": "n", "access": "out", "expect": answer}]
        keys = {"params": {"x": [1]}, "constants": {"n": size}, "arguments": arguments, **job}
        return write([row([1], time_ms, timer=timer)], path, **keys)

    show(
        page,
        sweep("chosen.h5", 1),
        sweep("again.h5", 2),
        sweep("rival.h5", 3, name="rival", kernel="other"),
        sweep("unrelated.h5", 4, name="unrelated", answer="2 * i"),
        sweep("larger.h5", 5, size=16),
        sweep("by_cupti.h5", 6, timer=2),
        sweep("flushed.h5", 7, timing={"l2": "flush"}),
    )
    assert re.findall(r"(\d)\u00d7", page.inner_text("#compare")) == ["2", "3"]
    races = page.locator("#races .legendtext").all_text_contents()
    assert races == ["chosen.h5", "again.h5", "rival.h5"]
    assert not re.search("unrelated|larger", page.text_content("#spreads"))


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([], "no variants yet"),
        ([row([1], status=COMPILE_ERROR, device=-1)], "No variant succeeded"),
        ([row([1], status=COMPILED, device=-1)], "1 variant compiled and none timed"),
        ([row([1], 1.0, verified=0)], "Nothing was verified"),
    ],
)
def test_thin_results_are_explained(page, steps, words):
    text = show(page, write(steps, params={"x": [1]}))
    assert words in text
    assert not re.search("NaN|undefined|null", text)


def test_an_open_page_follows_a_sweep_from_before_its_start_to_its_end(page):
    command = [sys.executable, "-m", "ksweep.report", "made.h5", "--watch", "--interval", "0.1"]
    with subprocess.Popen(command, env={**os.environ, "PYTHONPATH": made_up.PACKAGE}) as watcher:
        try:
            while not Path("report.html.stamp.js").exists():
                assert watcher.poll() is None
                time.sleep(0.05)
            page.goto(Path("report.html").resolve().as_uri())
            page.wait_for_selector("text=Waiting for made.h5")
            write(landscape()[:5], complete=False)
            page.wait_for_selector("#winner :text('5 of 5')")
            write(landscape()[5:], mode="resume")
            page.wait_for_selector("#winner :text('48 of 48')")
            assert watcher.wait(60) == 0
        finally:
            watcher.kill()
    assert page.locator("header :text('live')").count() == 0
    assert not Path("report.html.stamp.js").exists()


def test_most_of_very_many_workloads_are_brief_and_any_can_be_had_whole(page, capsys):
    workloads = [{"name": f"w{w}", "n": w} for w in range(300)]
    rows = [row([k, True, 1, "half"], w + 4 - k, workload=w) for w in range(300) for k in (1, 2, 3)]
    path = write(rows, constants={"n": 1}, workloads=workloads)
    (whole,) = report(path, "--workload", "w299")["views"]
    assert (whole["workload"], len(whole["leaders"]), bool(whole["analysis"])) == ("w299", 3, True)
    assert cli.main([path, "--workload", "w300"]) == 2
    assert "no workload named 'w300'" in capsys.readouterr().err

    views = report(path)["views"]
    assert [view["leaders"][0]["time_ms"] for view in views] == list(range(1, 301))
    assert [len(view["leaders"]) for view in views] == [3] * 32 + [1] * 268
    page.goto(Path("report.html").resolve().as_uri())
    assert page.locator("#compare tbody tr").count() == 256
    page.get_by_label("Page").select_option(index=1)
    page.locator("#compare tbody tr").last.click()
    assert "--workload w299" in page.locator(".notice").inner_text()
    assert "row 899" in page.locator("#winner").inner_text()


def test_rows_that_are_still_in_the_journal_are_told_of_with_the_remedy(capsys):
    write(landscape(), complete=None)
    assert cli.main(["made.h5"]) == 2
    remedy = "ksweep merge made.h5 -o made.h5"
    assert remedy in capsys.readouterr().err
    ksweep(*remedy.split()[1:])
    write([row([9, True, 1, "half"], 1)], complete=None, mode="resume")
    assert report("made.h5")["files"][0]["rows"] == 48
    assert remedy in capsys.readouterr().err
    ksweep(*remedy.split()[1:])
    assert report("made.h5")["files"][0]["rows"] == 49
    assert "journal" not in capsys.readouterr().err
