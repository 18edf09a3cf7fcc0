"""Finished kernels from outside, checked against the job's answer."""

import json
from pathlib import Path

from sweeps import N, array, each, on_each_device, on_gpu, output, run

SIGNATURE = "float *c, const float *a"

PTX = """.version 7.0
.target sm_52
.address_size 64
.visible .entry k(.param .u64 c, .param .u64 a EXTRA)
{
    .reg .b64 %rd<4>;
    .reg .b32 %r;
    .reg .f32 %f;
    ld.param.u64 %rd0, [c];
    ld.param.u64 %rd1, [a];
    mov.u32 %r, %tid.x;
    mul.wide.u32 %rd2, %r, 4;
    add.s64 %rd0, %rd0, %rd2;
    add.s64 %rd1, %rd1, %rd2;
    ld.f32 %f, [%rd1];
    STEP
    st.f32 [%rd0], %f;
    ret;
}
"""


def judge(device, candidates):
    Path("set.jsonl").write_text("".join(json.dumps(one) + "\n" for one in candidates))
    Path("plain.cu").write_text(each(SIGNATURE, "c[i] = a[i] + a[i];", "plain"))
    job = {
        "candidates": "set.jsonl",
        "kernel": "k",
        "block": 32,
        "problem_size": N,
        "arguments": [output("c"), array("a", fill="random")],
        "verify": {"source": "plain.cu", "kernel": "plain"},
    }
    Path("job.yaml").write_text(json.dumps(job))
    return run(device=device)


@on_each_device
def test_source_candidates_each_get_their_own_verdict(device):
    right = "c[i] = 2 * a[i];"
    sources = {
        "wrong": each(SIGNATURE, "c[i] = 3 * a[i];"),
        "crashes": each(SIGNATURE, "((volatile float *)(size_t)blockIdx.y)[i] = 1;"),
        "broken": each(SIGNATURE, "c[i] = undeclared;"),
        "extra": each(SIGNATURE + ", int n", right),
        "misnamed": each(SIGNATURE, right, "other"),
        "good": each(SIGNATURE, right),
    }
    candidates = [{"id": name, "source": text, "model": "m"} for name, text in sources.items()]
    candidates.insert(0, {"id": "gridless", "source": sources["good"], "grid_div": "1 - 1"})
    own_launch = {"kernel": "other", "block": 128, "meta": {"turn": 2}}
    done = judge(device, [*candidates, {"id": "own", "source": sources["misnamed"], **own_launch}])
    assert done.statuses("id") == {
        "wrong": "wrong_result",
        "crashes": "runtime_error",
        "broken": "compile_error",
        "extra": "launch_error",
        "misnamed": "compile_error",
        "gridless": "invalid_launch",
        "good": "ok",
        "own": "ok",
    }
    rows = done.by("id")
    for name, text in sources.items():
        assert rows[name]["source"].endswith(text)
        assert json.loads(rows[name]["meta"]) == {"model": "m"}
    assert len({row["candidate_key"] for row in done.rows}) == 8
    assert "undeclared" in rows["broken"]["log"]
    assert "takes 3 parameters, but the job gives 2" in rows["extra"]["log"]
    assert (rows["own"]["block"], rows["own"]["grid"]) == ([128, 1, 1], [1, 1, 1])
    assert json.loads(rows["own"]["meta"]) == {"turn": 2}
    assert rows["good"]["verified"]


@on_gpu
def test_ptx_candidates_each_get_their_own_verdict(device):
    def ptx(step, extra=""):
        return PTX.replace("STEP", step).replace("EXTRA", extra)

    double = "add.f32 %f, %f, %f;"
    texts = {
        "wrong": ptx("mul.f32 %f, %f, %f;"),
        "crashes": ptx("mov.b64 %rd0, 0;"),
        "broken": ptx("frobnicate.f32 %f;"),
        "extra": ptx(double, ", .param .u32 n"),
        "good": ptx(double),
    }
    done = judge(device, [{"id": name, "ptx": text, "block": N} for name, text in texts.items()])
    assert done.statuses("id") == {
        "wrong": "wrong_result",
        "crashes": "runtime_error",
        "broken": "compile_error",
        "extra": "launch_error",
        "good": "ok",
    }
    rows = done.by("id")
    assert "frobnicate" in rows["broken"]["log"]
    assert rows["good"]["ptx"] == texts["good"]
    assert rows["good"]["registers"] > 0
    assert rows["good"]["verified"]
