"""What users install works from outside the checkout: the prefix, the packages and the wheel."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, ksweep, read_rows

CACHE = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
pytestmark = pytest.mark.skipif(CACHE["KSWEEP_SANITIZE"] == "ON", reason="not a build to install")
needs_git = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")


def run(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def sweep_example(prefix):
    job = prefix / "share/ksweep/jobs/demo.yaml"
    options = ["--device", "host", "--set", "n=32", "--strategy", "random", "--budget", "2"]
    run(prefix / "bin/ksweep", "run", job, *options)
    outcomes = [(row["status"], row["verified"]) for row in read_rows("output/demo.h5")]
    assert outcomes == [("ok", 1)] * 2


def commands():
    return re.findall(r"^  (\w+) ", ksweep("--help").stdout, re.MULTILINE)


def options_of(command):
    return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", ksweep(command, "--help").stdout, re.MULTILINE)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def test_a_moved_prefix_runs_its_examples(prefix):
    sweep_example(prefix)
    for folder in ("jobs", "kernels", "slurm"):
        assert any((prefix / "share/ksweep" / folder).iterdir())
    for path in ("share/ksweep/job.schema.json", "share/doc/ksweep/docs/install.md"):
        assert (prefix / path).is_file()
    assert any((prefix / "include/ksweep/host").glob("*.h"))


@pytest.mark.skipif(not shutil.which("groff"), reason="no groff")
def test_the_man_page_has_every_option_and_variable(prefix):
    page = prefix / "share/man/man1/ksweep.1"
    text = run("groff", "-man", "-Tascii", "-P-cbou", "-ww", page)
    sections = dict(re.findall(r"^   ksweep (\w+)(.*?)(?=^ {0,3}\S)", text, re.M | re.S))
    assert list(sections) == commands()
    for command, section in sections.items():
        assert [name for name in options_of(command) if name not in section] == ["--help"]
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
    assert set(re.findall(r'(?:getenv|variable)\("(KSWEEP_\w+)"', source)) <= set(text.split())


def test_bash_completes_what_help_lists(prefix):
    def complete(*words):
        script = (
            'source "$0"; COMP_WORDS=(ksweep "$@"); COMP_CWORD=$#; _ksweep;'
            'printf "%s\\n" "${COMPREPLY[@]}"'
        )
        completion = prefix / "share/bash-completion/completions/ksweep"
        return set(run("bash", "-c", script, completion, *words).splitlines()) - {""}

    Path("my job.yaml").touch()
    assert complete("") == {*commands(), "--help", "--version"}
    for command in commands():
        assert complete(command, "--") == set(options_of(command))
    assert complete("best", "--format", "") == {"text", "json", "header"}
    assert complete("best", "--format", "=", "h") == {"header"}
    assert complete("run", "--quiet", "m") == complete("run", "-o", "m") == {"my job.yaml"}
    assert complete("run", "--budget", "") == set()


def test_the_tarball_runs():
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "TGZ", "-B", Path.cwd())
    run("tar", "xf", *Path().glob("ksweep-*.tar.gz"))
    sweep_example(next(Path().glob("ksweep-*/bin")).parent.resolve())


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="no dpkg-dev")
def test_the_debian_package_runs_and_names_what_it_needs():
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "DEB", "-B", Path.cwd())
    (package,) = Path().glob("ksweep_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    for name in ("openmpi-bin", "libhdf5", "libjansson", "libyaml", "libssl"):
        assert name in depends
    run("dpkg-deb", "--extract", package, "unpacked")
    sweep_example(Path("unpacked/usr").resolve())


def prefix_with_gnu_iconv():
    """As in conda's, an iconv.h that renames its functions lies beside another library's header."""
    prefix = Path("forge").resolve()
    (prefix / "include").mkdir(parents=True)
    (prefix / "lib").mkdir()
    shutil.copy(Path(CACHE["YAML_INCLUDE_DIR"], "yaml.h"), prefix / "include")
    header = "#define iconv_close libiconv_close\n#include_next <iconv.h>\n"
    (prefix / "include/iconv.h").write_text(header)
    code = "int iconv_close(void *); int libiconv_close(void *c) { return iconv_close(c); }"
    run("cc", "-c", "-fPIC", "-xc", "-", "-o", "iconv.o", input=code)
    run("ar", "rcs", prefix / "lib/libiconv.a", "iconv.o")
    return prefix


@needs_git
def test_a_build_from_a_clone_runs_with_the_clone_gone():
    run("git", "clone", "-q", ROOT, "clone")
    cuda = [
        f"-D{name}={CACHE[name]}" for name in ("KSWEEP_CUDA_INCLUDE_DIR", "KSWEEP_NVRTC_LIBRARY")
    ]
    settings = ["-DBUILD_TESTING=OFF", "-DCMAKE_BUILD_TYPE=None", *cuda]
    settings.append(f"-DCMAKE_PREFIX_PATH={prefix_with_gnu_iconv()}")
    run("cmake", "-Sclone", "-Bclone/build", *settings)
    run("cmake", "--build", "clone/build", "--parallel", "2")
    run("cmake", "--install", "clone/build", "--prefix", Path("prefix").resolve())
    shutil.rmtree("clone")
    sweep_example(Path("prefix").resolve())


@needs_git
def test_pip_installs_the_program_and_the_package_from_the_root():
    cuda = CACHE["KSWEEP_CUDA_INCLUDE_DIR"]
    settings = [f"-Ccmake.define.KSWEEP_CUDA_INCLUDE_DIR={cuda}", "-Ccmake.build-type=None"]
    options = ["--no-index", "--no-deps", "--no-build-isolation", "--target", "site", *settings]
    run(sys.executable, "-m", "pip", "install", *options, f"git+{ROOT.as_uri()}")
    Path("site/nvidia").mkdir()
    Path("site/nvidia/cu13").symlink_to(Path(cuda).parent)  # as NVIDIA's packages would be
    assert "libmpi" not in run("ldd", "site/ksweep/bin/ksweep")

    env = {**os.environ, "PYTHONPATH": "site", "KSWEEP_DEVICE": "host"}
    assert run("site/bin/ksweep", "--version", env=env) == ksweep("--version").stdout
    script = """import ksweep, numpy
code = "__global__ void k(int *y) { y[threadIdx.x] = 7; }"
print(ksweep.run_kernel("k", code, 2, [numpy.zeros(2, "i4")], {"block_size_x": 2})[0])"""
    assert run(sys.executable, "-c", script, env=env) == "[7 7]\n"
    ranks = run("mpirun", "--oversubscribe", "-n", "2", "site/bin/ksweep", "doctor", env=env)
    assert re.findall(r"^(\d) ", ranks, re.M) == ["0", "1"]


def test_the_two_python_projects_need_the_same_packages():
    whole, alone = (
        re.search(r"^dependencies = \[(.*?)\]$", path.read_text(), re.M | re.S)[1]
        for path in (ROOT / "pyproject.toml", ROOT / "src/python/pyproject.toml")
    )
    assert re.findall(r'"(?!cuda)(\w.*?)"', whole) == re.findall(r'"(\w.*?)"', alone)


def wheel(prefix):
    shutil.copytree(prefix / "share/ksweep/python", "package")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", "package")
    return next(Path("dist").glob("*.whl"))


def git_url(prefix):
    return f"git+{ROOT.as_uri()}#subdirectory=src/python"


@pytest.mark.parametrize("source", [wheel, pytest.param(git_url, marks=needs_git)])
def test_pip_installs_the_python_package(prefix, source):
    options = ["--no-index", "--no-deps", "--no-build-isolation", "--target", "site"]
    run(sys.executable, "-m", "pip", "install", *options, source(prefix))
    sweep_example(prefix)
    env = {**os.environ, "PYTHONPATH": "site"}
    script = "import ksweep; r = ksweep.open('output/demo.h5'); print(r.ptx(r.best()))"
    assert ".visible .entry" in run(sys.executable, "-c", script, env=env)
    run("site/bin/ksweep-report", "output/demo.h5", env=env)
    assert '"kind":"host"' in Path("report.html").read_text()
    assert Path("site/ksweep/py.typed").exists()
