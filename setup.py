"""Build the C++ kernel and ship the configs. The metadata is in pyproject.toml."""

import os
from pathlib import Path

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithConfigs(build_py):
    """Copy configs/*.cfg into the package, so that they are written once and still installed."""

    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        target = Path(self.build_lib, "spacy_nsr", "configs")
        self.mkpath(str(target))
        for config in sorted(Path("configs").glob("*.cfg")):
            self.copy_file(str(config), str(target / config.name))


def kernel_files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("csrc").rglob(pattern))


# Unlike CXXFLAGS, these come last on the command line, and so override the defaults.
extra_flags = os.environ.get("SPACY_NSR_BUILD_FLAGS", "").split()
ParallelCompile("SPACY_NSR_BUILD_JOBS", max=4).install()
setup(
    cmdclass={"build_py": BuildWithConfigs},
    ext_modules=[
        Pybind11Extension(
            "spacy_nsr._native",
            kernel_files("*.cpp"),
            depends=kernel_files("*.hpp"),
            include_dirs=["csrc"],
            cxx_std=17,
            # No -march and no -ffast-math: each file in targets/ names its own instruction set,
            # and the algorithms rely on -inf.
            extra_compile_args=["-O3", "-ffp-contract=fast", "-fno-math-errno", *extra_flags],
            extra_link_args=extra_flags,
        )
    ],
)
