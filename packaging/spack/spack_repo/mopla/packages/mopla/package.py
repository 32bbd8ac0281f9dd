from pathlib import Path

from spack.package import conflicts, depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Mopla(CMakePackage, CudaPackage):
    """Sparse and dense linear algebra that stores data in few bits, and computes in FP64."""

    git = Path(__file__).resolve().parents[6].as_uri()  # the checkout that holds this file

    license("MIT")
    version("main", branch="main")

    variant("mpi", default=True, description="Build libmopla_mpi and mopla-mpi")
    variant("petsc", default=False, description="Build the plug-in for PETSc")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+cuda")
    depends_on("cmake@3.21:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("jansson@2.13:")
    depends_on("lapack")
    depends_on("libcsv")
    depends_on("libyaml")
    depends_on("nlopt~python")
    depends_on("suite-sparse")
    depends_on("zlib-api")
    depends_on("cuda@12:", when="+cuda")
    depends_on("mpi@3:", when="+mpi")
    depends_on("petsc@3.18: +double ~complex +mpi +shared", when="+petsc")

    conflicts("platform=darwin", msg="Mopla needs Linux")
    conflicts("^openblas+ilp64", msg="Mopla calls LAPACK with 32-bit integers")

    def cmake_args(self) -> list[str]:
        args = [
            self.define_from_variant("MOPLA_BUILD_CUDA", "cuda"),
            self.define_from_variant("MOPLA_BUILD_MPI", "mpi"),
            self.define_from_variant("MOPLA_BUILD_PETSC", "petsc"),
            self.define("MOPLA_BUILD_EXAMPLES", False),
        ]
        if self.spec.satisfies("+petsc"):
            args.append(self.define("MOPLA_PETSC_DIR", self.spec["petsc"].prefix))
        if self.spec.satisfies("+cuda") and not self.spec.satisfies("cuda_arch=none"):
            args.append(self.define("CMAKE_CUDA_ARCHITECTURES", self.spec.variants["cuda_arch"].value))
        return args
