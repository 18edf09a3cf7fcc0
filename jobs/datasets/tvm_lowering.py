"""Turns a scheduled TVM module into a candidate: CUDA text, launches and scratch arrays."""

import math
import re
from typing import Any

import tvm
import tvm_ffi
from tvm import s_tir, tirx

TARGET = tvm.target.Target(
    {
        "kind": "cuda",
        "arch": "sm_90",
        "thread_warp_size": 32,
        "max_threads_per_block": 1024,
        # The limit is 48 KiB, but TVM does not count the gaps that align its arrays.
        "max_shared_memory_per_block": 47 * 1024,
    }
)
# A schedule that reads its scratch before writing it must not find zeros there.
SCRATCH_FILL = 1e30
PROTOTYPE = re.compile(r'^extern "C" __global__ .*;\n', re.MULTILINE)


def lower(module: tvm.IRModule) -> tvm.IRModule:
    """The kernels, and a `main` that only allocates arrays and launches them."""
    passes, _, _ = s_tir.pipeline.default_s_tir_pipeline()
    # A later pass puts common subexpressions back, and leaves their variables unused.
    config = {"tirx.disable_cse_tir": True}
    with tvm.transform.PassContext(config=config, disabled_pass=["tirx.MakePackedAPI"]):
        return passes(tirx.transform.BindTarget(TARGET.with_host("c"))(module))


def cuda_text(lowered: tvm.IRModule, names: list[str]) -> str:
    kernels = tvm.IRModule({name: lowered[name] for name in names})
    kernels = s_tir.pipeline.finalize_device_passes()(kernels)
    text = tvm.get_global_func("target.build.cuda")(kernels, TARGET).inspect_source()
    # TVM's preamble is the same for every kernel, and its headers take NVRTC longer than most
    # kernels do. Of all that it declares, float32 kernels use only `uint`.
    text = PROTOTYPE.sub("", text[text.index('extern "C"') :]).strip() + "\n"
    return re.sub(r"\buint\b", "unsigned int", text)


def launch_of(call: tvm.ir.Call) -> dict[str, Any]:
    """TVM passes the kernel's name, then its arrays, then the extent of each axis that it uses."""
    axes = list(call.attrs.launch_params)
    kernel, *values = call.args
    extents = dict(zip(axes, map(int, values[-len(axes) :]), strict=True))
    return {
        "kernel": str(kernel.value),
        "grid": [extents.get(f"blockIdx.{axis}", 1) for axis in "xyz"],
        "block": [extents.get(f"threadIdx.{axis}", 1) for axis in "xyz"],
        "arguments": [str(pointer.args[0].name) for pointer in values[: -len(axes)]],
    }


def scratch_of(allocation: tirx.AllocBuffer) -> dict[str, Any]:
    return {
        "name": str(allocation.buffer.name),
        "type": "float",
        "size": math.prod(map(int, allocation.buffer.shape)),
        "access": "scratch",
        "fill": SCRATCH_FILL,
    }


def candidate_of(module: tvm.IRModule) -> dict[str, Any]:
    lowered = lower(module)
    launches, scratch = [], []

    def note(node: Any) -> None:
        if isinstance(node, tirx.AllocBuffer):
            scratch.append(scratch_of(node))
        elif isinstance(node, tvm.ir.Call) and hasattr(node.attrs, "launch_params"):
            launches.append(launch_of(node))

    tvm_ffi.structural_walk(lowered["main"].body, note)
    source = cuda_text(lowered, [launch["kernel"] for launch in launches])
    if len(launches) == 1 and not scratch:
        arguments = launches[0].pop("arguments")
        return {"source": source, **launches[0], "ksweep": {"arguments": arguments}}
    arrays = [str(array.name) for array in lowered["main"].params]
    return {"source": source, "ksweep": {"arguments": arrays + scratch, "launches": launches}}
