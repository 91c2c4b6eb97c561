"""Builds the Cython core. The metadata is in setup.cfg."""

import os
import shlex
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

ROOTS = {"newir_core": "pyx", "newir_cinn": "framework", "newir": "framework", "newir_widgets": "widgets"}

extensions = [
    Extension(
        ".".join(source.relative_to("pyx").with_suffix("").parts),
        [str(source)],
        include_dirs=[numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=["-O2", "-g0", *shlex.split(os.environ.get("CFLAGS", ""))],  # the last flag wins
    )
    for source in sorted(Path("pyx").rglob("*.pyx"))
]

setup(
    packages=[package for root in sorted(set(ROOTS.values())) for package in find_packages(root)],
    package_dir={package: f"{root}/{package}" for package, root in ROOTS.items()},
    ext_modules=cythonize(extensions, include_path=["pyx"], build_dir="build/cython", language_level=3),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
