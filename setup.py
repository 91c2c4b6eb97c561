"""Builds the Cython core. The metadata is in setup.cfg. CINN_ONLY=1 leaves out all that the compiler does not need."""

import os
import re
import shlex
from configparser import ConfigParser
from pathlib import Path
from typing import Any

import numpy
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

ROOTS = {"newir_core": "pyx", "newir_cinn": "framework", "newir": "framework", "newir_widgets": "widgets"}
CINN_ONLY = os.environ.get("CINN_ONLY", "").strip().lower() not in ("", "0", "false", "off", "no")
LEFT_OUT = ("newir.", "newir_widgets.", "newir_core.dispatch.") if CINN_ONLY else ()
COMPILER_REQUIREMENTS = "numpy", "ml_dtypes", "scipy", "llvmlite", "platformdirs"


def is_built(name: str) -> bool:
    return not f"{name}.".startswith(LEFT_OUT)


def compiler_settings() -> dict[str, Any]:
    """They override setup.cfg. The build has its own folder, or its wheel would take in a full build's files."""
    (config := ConfigParser()).read("setup.cfg")
    requirements = config["options"]["install_requires"].splitlines()
    Path(folder := "build/cinn-only").mkdir(parents=True, exist_ok=True)
    return {
        "install_requires": [line for line in requirements if re.split(r"\W", line)[0] in COMPILER_REQUIREMENTS],
        "entry_points": {"console_scripts": []},
        "options": {"build": {"build_base": folder}, "egg_info": {"egg_base": folder}},
    }


extensions = [
    Extension(
        name,
        [str(source)],
        include_dirs=[numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=["-O2", "-g0", *shlex.split(os.environ.get("CFLAGS", ""))],  # the last flag wins
    )
    for source in sorted(Path("pyx").rglob("*.pyx"))
    if is_built(name := ".".join(source.relative_to("pyx").with_suffix("").parts))
]
settings = compiler_settings() if CINN_ONLY else {}

setup(
    packages=[package for root in sorted(set(ROOTS.values())) for package in find_packages(root) if is_built(package)],
    package_dir={package: f"{root}/{package}" for package, root in ROOTS.items()},
    ext_modules=cythonize(extensions, include_path=["pyx"], build_dir="build/cython", language_level=3),
    options={"build_ext": {"parallel": os.cpu_count()}, **settings.pop("options", {})},
    **settings,
)
