"""A job for the `host` device whose variants share one compile and cost almost no CPU time."""

from harness import write_job

RUN = ["run", "job.yaml", "--device", "host"]
RIGHT, WRONG, CRASH = 0, 1, 2

CODE = """
#ifdef __KSWEEP_HOST__
extern "C" int usleep(unsigned);
#endif

__global__ void paced(int *out, int number, int act, int pause_us)
{
#ifdef __KSWEEP_HOST__
    usleep(pause_us);
#endif
    *(act == 2 ? (int *)(size_t)act : out) = number + act;
}
"""


def paced_job(values, act="0", pause_us=0, code=CODE, **keys):
    """Variant k writes k, unless `act`, an expression, says otherwise."""
    arguments = [
        {"name": "out", "type": "int32", "size": 1, "access": "out", "expect": "k"},
        {"name": "number", "type": "int32", "value": "k"},
        {"name": "act", "type": "int32", "value": act},
        {"name": "pause_us", "type": "int32", "value": pause_us},
    ]
    usual = {"block": [1], "grid": [1], "timing": {"samples": 2, "finalists": 2}}
    keys = {**usual, "arguments": arguments, **keys}
    return write_job(code, kernel="paced", params={"k": values}, **keys)


def endless_job(**keys):
    """It runs until it is stopped. After that, end_in_sight() makes it one that can be finished."""
    paced_job("range(200000)", pause_us=2000, **keys)


def end_in_sight(rows, **keys):
    count = max(row["params"]["k"] for row in rows) + 20
    paced_job(f"range({count})", pause_us=2000, **keys)
    return count
