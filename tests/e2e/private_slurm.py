"""A real Slurm for one test module: a controller, two GPU nodes (n1, n2) and two CPU nodes (c1,
c2). It has its own network and process namespaces, so nothing else can reach it, and ending its
first process ends all the others. Its nodes claim to be large, so that scripts run unchanged."""

import os
import shutil
import socket
import stat
import subprocess
import tempfile
from pathlib import Path

from launches import wait_for

NODES = ["n1", "n2", "c1", "c2"]
PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
PROGRAMS = "slurmctld slurmd sbatch srun munged mungekey unshare nsenter ip"
UNSHARE = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]

CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort=16817
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.sock,cred_expire=15
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/%n
SlurmctldPidFile={home}/ctld.pid
SlurmdPidFile={home}/%n.pid
SlurmctldLogFile={home}/ctld.log
SlurmdLogFile={home}/%n.log
TmpFS={home}/tmp-%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1024
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
ReturnToService=2
KillWait=30
MessageTimeout=60
NodeName=DEFAULT Sockets=1 CoresPerSocket=32 RealMemory=262144
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port=16818 Gres=gpu:4 Weight=2
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port=16819 Gres=gpu:4 Weight=2
NodeName=c1 NodeHostname={host} NodeAddr=127.0.0.1 Port=16820 Weight=1
NodeName=c2 NodeHostname={host} NodeAddr=127.0.0.1 Port=16821 Weight=1
PartitionName=p Nodes=n1,n2,c1,c2 Default=YES State=UP
"""

# With 127.0.0.1 alone, name look-ups fail.
BOOT = """
ip link set lo up && ip address add 127.0.0.2/8 dev lo && mungekey -c -k munge.key &&
munged --force --socket="$PWD/munge.sock" --key-file="$PWD/munge.key" --log-file="$PWD/munge.log" \
    --pid-file="$PWD/munge.pid" --seed-file="$PWD/munge.seed" && slurmctld -c || exit
for node in "$@"; do mkdir "$node" "tmp-$node" && slurmd -N "$node" || exit; done
touch booted
read -r until_the_test_has_gone
"""


def why_not():
    """The reason that this machine cannot run it, or None."""
    if missing := [name for name in PROGRAMS.split() if not shutil.which(name, path=PATH)]:
        return f"no Slurm to test on: {missing[0]} is missing"
    with tempfile.TemporaryDirectory() as folder:
        probe = subprocess.run(
            [*UNSHARE, "mknod", f"{folder}/null", "c", "1", "3"], capture_output=True, check=False
        )
    return "needs root, and the right to make namespaces" if probe.returncode else None


class PrivateSlurm:
    def __init__(self):
        self.home = Path(tempfile.mkdtemp(prefix="slurm"))  # short, for the sockets in it
        host = socket.gethostname().split(".")[0]
        (self.home / "slurm.conf").write_text(CONF.format(host=host, home=self.home))
        (self.home / "gres.conf").write_text(
            f"NodeName=n[1-2] Name=gpu File={self.home}/gpu[0-3]\n"
        )
        for gpu in range(4):
            os.mknod(self.home / f"gpu{gpu}", stat.S_IFCHR | 0o666, os.makedev(1, 3))
        self.first = subprocess.Popen(
            [*UNSHARE, "bash", "-c", BOOT, "boot", *NODES],
            cwd=self.home,
            env=self.environment(),
            stdin=subprocess.PIPE,
        )

    def environment(self):
        outer = ("SLURM", "SBATCH", "SRUN")
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(outer)},
            "PATH": PATH,
            "SLURM_CONF": str(self.home / "slurm.conf"),
            # Nodes with one host name crash Open MPI's shared-memory transport.
            "OMPI_MCA_btl": "self,tcp",
        }

    def await_nodes(self):
        wait_for(lambda: (self.home / "booted").exists() or self.first.poll() is not None, "Slurm")
        assert self.first.poll() is None
        wait_for(lambda: self.run("sinfo", "-hNo", "%t").split() == ["idle"] * len(NODES), "nodes")

    def stop(self):
        self.first.stdin.close()
        try:
            self.first.wait(timeout=60)
        finally:
            self.first.kill()
            shutil.rmtree(self.home)

    def run(self, *words, env=None, status=0):
        spaces = f"/proc/{self.first.pid}/ns"
        enter = [f"--net={spaces}/net", f"--mount={spaces}/mnt", f"--pid={spaces}/pid_for_children"]
        done = subprocess.run(
            ["nsenter", *enter, "env", f"--chdir={Path.cwd()}", *map(str, words)],
            env={**self.environment(), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )
        assert status is None or done.returncode == status, done.stdout
        return done.stdout

    def submit(self, *words, env=None):
        return self.run("sbatch", "--parsable", *words, env=env).strip()

    def field(self, job, name):
        return self.run("scontrol", "show", "job", job).split(f" {name}=")[1].split()[0]

    def drain(self):
        """Waits for all jobs to end, and returns what they printed."""
        wait_for(lambda: not self.run("squeue", "-h"), "the queue to empty", period_s=0.3)
        return "".join(path.read_text() for path in sorted(Path().glob("slurm-*.out")))
