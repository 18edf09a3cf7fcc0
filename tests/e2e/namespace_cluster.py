"""Hosts on this machine for a real mpirun, and a sweep on them that loses a link and then a host.

Each host is a network and a UTS namespace, and all share the disk. Their links meet on a bridge in
a further namespace, so nothing else can reach them. A link is two TAP devices, between which a
thread passes each frame after the delay: unlike `tc netem`, that needs no module in the kernel.

Usage: python tests/e2e/namespace_cluster.py [--hosts 16] [--delay-ms 5] [--variants 6000]
           [--cut RANK] [--kill RANK] [OPTIONS OF ksweep run]
"""

import argparse
import collections
import concurrent.futures
import contextlib
import ctypes
import fcntl
import functools
import os
import select
import shutil
import signal
import struct
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import h5py
import pytest
from harness import command
from launches import OUTPUT, Launch, Terminal, each_once, read_proc, send, shown_rows, wait_for
from paced import RUN, paced_job
from soak import facts_of

IP = shutil.which("ip", path=os.environ["PATH"] + ":/usr/sbin:/sbin")
SUBNET = "10.77"
MTU = 9000
CLONE_NEWNET, TUNSETIFF, TAP_WITHOUT_HEADER = 0x40000000, 0x400454CA, 0x1002

# mpirun starts its daemons through this, in place of ssh.
AGENT = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
export TMPDIR="$TMPDIR/$1"
mkdir -p "$TMPDIR"
holder=$(cat "${0%/*}/$1") && shift && exec nsenter -t "$holder" --net --uts sh -c "$*"
"""


@functools.cache
def can_make_namespaces():
    script = f"mount -t tmpfs none /tmp && {IP} link add name hub type bridge && "
    script += f"{IP} tuntap add dev tap0 mode tap"
    words = ["unshare", "--net", "--uts", "--mount", "sh", "-c", script]
    has_tools = IP and shutil.which("unshare") and shutil.which("nsenter")
    return has_tools and subprocess.run(words, capture_output=True, check=False).returncode == 0


needs_namespaces = pytest.mark.skipif(
    "not __import__('namespace_cluster').can_make_namespaces()",
    reason="needs root, and the right to make namespaces",
)


class Namespace:
    """It lasts until its holder's input is closed."""

    def __init__(self, name):
        script = f"hostname {name} && {IP} link set lo up && echo && exec cat"
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "sh", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self.holder.stdout.readline(), "cannot make a namespace"
        self.enter = ["nsenter", "-t", str(self.holder.pid), "--net", "--uts"]

    def ip(self, *lines):
        subprocess.run(
            [*self.enter, IP, "-batch", "-"], input="\n".join(lines).encode(), check=True
        )

    def open_tap(self, name):
        def from_inside():
            with open(f"/proc/{self.holder.pid}/ns/net") as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
            tap = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
            fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", name.encode(), TAP_WITHOUT_HEADER))
            return tap

        with concurrent.futures.ThreadPoolExecutor(1) as one_thread:  # setns moves only that
            return one_thread.submit(from_inside).result()

    def pids(self):
        """Of all that was started in it, but its holder."""

        def namespace_of(pid):
            with contextlib.suppress(OSError):
                return os.readlink(f"/proc/{pid}/ns/uts")

        own = namespace_of(self.holder.pid)
        pids = {int(name) for name in os.listdir("/proc") if name.isdigit()} - {self.holder.pid}
        return [pid for pid in pids if own and namespace_of(pid) == own]

    def kill_all(self):
        while pids := self.pids():
            send(pids, signal.SIGKILL)
            time.sleep(0.01)

    def close(self):
        self.kill_all()
        self.holder.communicate()


class Cluster:
    """Host i is named n{i}, and gets rank i. A frame between two hosts crosses two links, and takes
    `delay_s` in all. Add a host's number to `cut`, and its link drops every frame."""

    def __init__(self, size, delay_s=0):
        self.delay_s = delay_s
        self.cut = set()
        self.hosts = []
        self.links = {}  # for each TAP device, its host and its other end
        with contextlib.ExitStack() as undo:
            self.home = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix="cluster")))
            (self.home / "agent").write_text(AGENT)
            (self.home / "agent").chmod(0o755)
            hub = undo.enter_context(contextlib.closing(Namespace("hub")))
            hub.ip("link add name hub type bridge", "link set hub up")
            for _ in range(size):
                self.add_host(hub, undo)
            self.is_closing = False
            relay = threading.Thread(target=self.relay, daemon=True)
            relay.start()
            undo.callback(relay.join)
            self.undo = undo.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.is_closing = True
        self.undo.close()

    def add_host(self, hub, undo):
        i = len(self.hosts)
        host = undo.enter_context(contextlib.closing(Namespace(f"n{i}")))
        self.hosts.append(host)
        (self.home / f"n{i}").write_text(str(host.holder.pid))
        near, far = host.open_tap("eth0"), hub.open_tap(f"port{i}")
        for tap, other in ((near, far), (far, near)):
            undo.callback(os.close, tap)
            self.links[tap] = (i, other)
        hub.ip(f"link set port{i} mtu {MTU} master hub up")
        address = f"{SUBNET}.{i // 250}.{i % 250 + 1}/16"
        host.ip(f"address add {address} dev eth0", f"link set eth0 mtu {MTU} up")

    def relay(self):
        on_their_way = collections.deque()
        with select.epoll() as taps:
            for tap in self.links:
                taps.register(tap, select.EPOLLIN)
            while not self.is_closing:
                wait_s = on_their_way[0][0] - time.monotonic() if on_their_way else 0.1
                for tap, _ in taps.poll(max(wait_s, 0)):
                    due_s = time.monotonic() + self.delay_s / 2
                    with contextlib.suppress(BlockingIOError):
                        while True:
                            on_their_way.append((due_s, *self.links[tap], os.read(tap, 1 << 16)))
                while on_their_way and on_their_way[0][0] <= time.monotonic():
                    _, host, other, frame = on_their_way.popleft()
                    if host not in self.cut:
                        os.write(other, frame)

    def await_end_of_ranks(self):
        """Of those that mpirun can reach. It would itself wait long for one that is cut off."""

        def has_rank(host):
            return any(read_proc(pid, "cmdline")[1:2] == ["run"] for pid in host.pids())

        reached = [host for i, host in enumerate(self.hosts) if i not in self.cut]
        wait_for(lambda: not any(map(has_rank, reached)), "mpirun to end the ranks", 60)

    def mpirun(self, *args):
        """The words that run ksweep on every host. mpirun itself runs on the first."""
        settings = {
            "plm_rsh_agent": self.home / "agent",
            "plm_rsh_no_tree_spawn": 1,
            "pml": "ob1",
            "btl": "self,tcp",
            "btl_tcp_if_include": "eth0",
            "oob_tcp_if_include": "eth0",
        }
        # Each host's daemon would keep its files in the one folder that the tests give to all.
        words = [*self.hosts[0].enter, "env", "-u", "OMPI_MCA_orte_tmpdir_base", "mpirun"]
        for name, value in settings.items():
            words += ["--mca", name, str(value)]
        names = ",".join(f"n{i}" for i in range(len(self.hosts)))
        words += ["--allow-run-as-root", "--bind-to", "none", "--host", names]
        return [*words, "-n", str(len(self.hosts)), *command(*args)]


@contextlib.contextmanager
def watched_sweep(cluster, flags):
    terminal = Terminal()
    try:
        with Launch(words=cluster.mpirun(*RUN, *flags), terminal=terminal.theirs) as run:
            yield run, terminal
    except AssertionError:
        print(terminal.text[-4000:].decode(errors="replace"))
        raise
    finally:
        for host in cluster.hosts:
            host.kill_all()
        cluster.cut.clear()
        terminal.close()


def cut_link(cluster, run, terminal, rank, after_rows):
    """Returns once the sweep has given up on that rank."""
    run.until(lambda: terminal.counted() >= after_rows)
    cluster.cut.add(rank)
    run.until(lambda: f"rank {rank} on n{rank} has not answered".encode() in terminal.text)


def lose_a_link_and_a_host(cluster, count, cut, kill, flags=(), pause_us=10_000):
    """Works in the current folder. Both runs lose the link; the second must finish without it."""
    paced_job(f"range({count})", pause_us=pause_us, timing={"samples": 2, "finalists": 2})
    flags = ["--compilers=1", "--rank-timeout=3", *flags]
    with watched_sweep(cluster, flags) as (run, terminal):
        cut_link(cluster, run, terminal, cut, count // 10)
        goal = terminal.counted() + count // 20
        run.until(lambda: terminal.counted() >= goal)
        cluster.hosts[kill].kill_all()
        cluster.await_end_of_ranks()
    counted, rows = terminal.counted(), shown_rows()
    kept = facts_of(rows)
    assert count > len(kept) == len(rows) >= counted
    print(f"n{cut} cut, n{kill} killed: {counted} rows were counted, and {len(kept)} kept")

    with watched_sweep(cluster, flags) as (run, terminal):
        cut_link(cluster, run, terminal, cut, len(kept) + count // 20)
        run.until(lambda: b"The sweep's own status is 0" in terminal.text)
        cluster.await_end_of_ranks()
    rows = each_once(range(count))
    assert {row["status"] for row in rows} == {"ok"}
    assert kept.items() <= facts_of(shown_rows()).items()
    with h5py.File(OUTPUT) as file:
        assert file.attrs["complete"]
    assert os.listdir("output") == ["job.h5"]
    return rows


def main():
    parser = argparse.ArgumentParser(usage=__doc__.partition("Usage: ")[2], allow_abbrev=False)
    numbers = {"hosts": 16, "delay-ms": 5, "variants": 6000, "cut": 2, "kill": 3}
    for name, default in numbers.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args, flags = parser.parse_known_args()
    if not (0 < args.cut < args.hosts and 0 <= args.kill < args.hosts and args.cut != args.kill):
        parser.error("--cut and --kill must be two of the ranks, and rank 0 cannot be cut off")
    if not can_make_namespaces():
        parser.error("needs root, and the right to make namespaces")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up
    os.environ["KSWEEP_CACHE"] = "cache"
    with tempfile.TemporaryDirectory() as folder, Cluster(args.hosts, args.delay_ms / 1e3) as hosts:
        os.chdir(folder)
        rows = lose_a_link_and_a_host(hosts, args.variants, args.cut, args.kill, flags)
    ranks = len({row["rank"] for row in rows})
    print(f"resumed with n{args.cut} cut again: {len(rows)} variants, each once, by {ranks} ranks")


if __name__ == "__main__":
    main()
