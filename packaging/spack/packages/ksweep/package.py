# ruff: noqa: F403, F405
from pathlib import Path

from spack.package import *


class Ksweep(CMakePackage):
    """Compiles, checks and times every variant of a CUDA kernel across the GPUs of a cluster."""

    # The clone that holds this recipe.
    git = Path(__file__).resolve().parents[4].as_uri()

    license("Apache-2.0")

    version("main", branch="main")

    depends_on("c", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("cuda@12:13", type=("build", "run"))
    depends_on("hdf5@1.10.3:")
    depends_on("jansson")
    depends_on("lapack")
    depends_on("libyaml")
    depends_on("mpi")
    depends_on("openssl")
    depends_on("zlib-api")

    def cmake_args(self):
        return [
            self.define("BUILD_TESTING", False),
            self.define("CUDAToolkit_ROOT", self.spec["cuda"].prefix),
            self.define("MPI_C_COMPILER", self.spec["mpi"].mpicc),
        ]
