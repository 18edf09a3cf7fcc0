"""What kernels are given, byte for byte as NumPy would make it, and how each type is compared."""

import numpy as np
from sweeps import N, array, each, on_each_device, output, sweep, value

HEADERS = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"
VECTOR_STEMS = {
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "longlong": "int64",
    "ulonglong": "uint64",
    "float": "float32",
    "double": "float64",
}
SCALARS = {
    "bool": "bool",
    "signed char": "int8",
    "unsigned char": "uint8",
    "short": "int16",
    "unsigned short": "uint16",
    "int": "int32",
    "unsigned int": "uint32",
    "long long": "int64",
    "unsigned long long": "uint64",
    "__half": "float16",
    "__nv_bfloat16": "bfloat16",
    "float": "float32",
    "double": "float64",
}
TYPES = [
    *((name, dtype, 1) for name, dtype in SCALARS.items()),
    *((f"{stem}{n}", dtype, n) for stem, dtype in VECTOR_STEMS.items() for n in (1, 2, 3, 4)),
    ("__half2", "float16", 2),
    ("__nv_bfloat162", "bfloat16", 2),
]


def bytes_of(numbers, dtype):
    if dtype == "bfloat16":  # exact for the numbers used here
        return (np.array(numbers, np.float32).view(np.uint32) >> 16).astype(np.uint16).tobytes()
    return np.array(numbers).astype(dtype).tobytes()


def telling_numbers(dtype):
    """Four that a wrong width, sign or encoding would spoil."""
    if dtype == "bool":
        return [1, 0, 0, 1]
    if "float" in dtype:
        return [-1.5, 0.0625, 96.0, 3.0]
    limits = np.iinfo(dtype)
    return [min(int(limits.max), 2**63 - 1), int(limits.min) + 1, 2, 77]


@on_each_device
def test_every_type_as_an_array_and_as_a_value(device):
    parameters, lines, arguments, expected = [], [], [], b""
    for k, (name, dtype, lanes) in enumerate(TYPES):
        numbers = telling_numbers(dtype)
        parameters.append(f"const {name} *a{k}, {name} v{k}")
        lines.append(f"put(out, a{k}, 4); put(out, &v{k}, 1);")
        scalar = numbers[:lanes] if lanes > 1 else numbers[0]
        arguments += [array(f"a{k}", name, 4, fill=numbers), value(f"v{k}", scalar, name)]
        expected += bytes_of(numbers * lanes + numbers[:lanes], dtype)
    np.save("bytes.npy", np.frombuffer(expected, np.uint8))
    code = f"""{HEADERS}
    template <typename T> __device__ void put(unsigned char *&out, const T *items, int count) {{
        memcpy(out, items, count * sizeof(T));
        out += count * sizeof(T);
    }}
    __global__ void k(unsigned char *out, {", ".join(parameters)}) {{ {" ".join(lines)} }}"""
    out = output("out", "uint8", len(expected), expect={"file": "bytes.npy"})
    sweep(device, code, block=1, grid=1, arguments=[out, *arguments]).assert_all_verified(1)


@on_each_device
def test_every_type_as_an_output(device):
    types = [*SCALARS.items(), ("float3", "float32")]
    parameters, lines, arguments = [], [], []
    for k, (name, dtype) in enumerate(types):
        numbers = telling_numbers(dtype)
        parameters.append(f"{name} *c{k}, const {name} *a{k}")
        lines.append(f"if (spoilt != {k} || i != 2) c{k}[i] = a{k}[i];")
        arguments += [output(f"c{k}", name, expect=numbers), array(f"a{k}", name, fill=numbers)]
    done = sweep(
        device,
        HEADERS + each(", ".join([*parameters, "int spoilt"]), " ".join(lines)),
        params={"spoilt": f"range(-1, {len(types)})"},
        arguments=[*arguments, value("spoilt")],
    )
    rows = done.by("spoilt")
    assert (rows[-1]["status"], rows[-1]["max_abs_error"]) == ("ok", 0), rows[-1]["log"]
    for k, (name, _) in enumerate(types):
        assert rows[k]["status"] == "wrong_result", name
        assert rows[k]["log"].startswith(f"c{k}[{6 if name == 'float3' else 2}]: expected "), name


@on_each_device
def test_every_fill_matches_numpy(device):
    i = np.arange(N)
    table = np.random.default_rng(2).normal(size=(10, 10))
    np.save("fortran.npy", np.asfortranarray(table))
    np.save("swapped.npy", (i - 50).astype(">i2"))
    table.astype("<f4").tofile("bare.bin")
    fills = [
        ({}, np.zeros(N)),
        ({"fill": -2.5}, np.full(N, -2.5)),
        ({"fill": "sin(i) + i // 7 * shift"}, np.sin(i) + i // 7 * 3),
        ({"fill": [1, 2, 4]}, np.resize([1, 2, 4], N)),
        ({"file": "fortran.npy"}, table),
        ({"fill": {"file": "swapped.npy"}}, i - 50),
        ({"fill": {"raw": "bare.bin"}}, table),
    ]
    parameters, lines, arguments = [], [], []
    for k, (fill, numbers) in enumerate(fills):
        np.save(f"{k}.npy", numbers.astype(np.float32))
        parameters.append(f"float *c{k}, const float *a{k}")
        lines.append(f"c{k}[i] = a{k}[i];")
        arguments += [output(f"c{k}", expect={"file": f"{k}.npy"}), array(f"a{k}", **fill)]
        if fill:  # and the other way round: each kind of fill is also a kind of answer
            expect = fill.get("fill", fill)
            parameters.append(f"float *d{k}, const float *b{k}")
            lines.append(f"d{k}[i] = b{k}[i];")
            arguments += [output(f"d{k}", expect=expect), array(f"b{k}", file=f"{k}.npy")]
    code = each(", ".join(parameters), " ".join(lines))
    exact = {"rtol": 1e-7, "atol": 0}
    done = sweep(device, code, constants={"shift": 3}, arguments=arguments, verify=exact)
    done.assert_all_verified(1)


@on_each_device
def test_random_fills_have_their_distribution_in_every_type(device):
    count = 300_000  # enough for several threads to make it
    code = f"""
    template <typename U> __device__ void describe(const U *a) {{
        double sum = 0, squares = 0, pairs = 0, least = a[0], most = a[0];
        for (int j = 0; j < {count}; j++) {{
            double x = a[j];
            sum += x, squares += x * x, pairs += x * a[(j + 1) % {count}];
            least = fmin(least, x), most = fmax(most, x);
        }}
        printf("%f %f %f %f %f\\n", sum / {count}, squares / {count}, pairs / {count}, least, most);
    }}
    __global__ void k(const T *a, const T *b, const T *wide, const T *bell, const int *whole) {{
        describe(a), describe(b), describe(wide), describe(bell), describe(whole);
    }}"""
    fills = {"a": "random", "b": "random", "wide": {"random": 10}, "bell": {"normal": 2}}
    arguments = [array(name, "T", count, fill=fill) for name, fill in fills.items()]
    arguments.append(array("whole", "int32", count, fill="random"))
    keys = {"block": 1, "grid": 1, "timing": {"samples": 1, "finalists": 0}}
    done = sweep(device, code, params={"T": ["float", "double"]}, arguments=arguments, **keys)
    single, double = (
        np.loadtxt(row["log"].split("printed:\n")[1].splitlines()) for row in done.rows
    )
    np.testing.assert_allclose(single, double, atol=1e-5)
    mean, squares, pairs, least, most = double.T
    deviation = np.sqrt(squares - mean**2)
    uniform = 1 / np.sqrt(12)
    np.testing.assert_allclose(deviation, [uniform, uniform, 10 * uniform, 2, 28.87], rtol=0.01)
    assert np.all(np.abs(mean - [0.5, 0.5, 5, 0, 49.5]) < 0.01 * deviation)
    assert np.all(np.abs(pairs - mean**2) < 0.01 * deviation**2)
    np.testing.assert_allclose(least[[0, 2, 4]], 0, atol=1e-3)
    np.testing.assert_allclose(most[[0, 2, 4]], [1, 10, 99], atol=1e-3)
    assert mean[0] != mean[1]
