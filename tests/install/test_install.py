"""Installs the project in each way into a clean venv outside the checkout, and uses it with no compiler in reach.

The core is built three times: the wheel as it is released, and the other two without optimisation, which is quicker.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NEWEST = os.environ.get("NEWEST_PYTHON") or sys.executable
CLEAN = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "CFLAGS", "NEWIR_CACHE_DIR")}
WAYS = "wheel", "sdist", "git"


def run(*command, cwd, **environment):
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=CLEAN | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def tracked(folder, *patterns):
    return run("git", "ls-files", "-z", "-co", "--exclude-standard", *patterns, cwd=folder).split("\0")[:-1]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree as a repository of its own, without what git ignores."""
    folder = tmp_path_factory.mktemp("clone")
    for name in tracked(ROOT):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for command in ["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "All"]:
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def installed(clone, tmp_path_factory):
    """For each way, the future of its venv. Cython uses one core, so the three are made side by side."""
    home = tmp_path_factory.mktemp("installs")

    def install(way, python, requirement, **environment):
        run(python, "-m", "venv", way, cwd=home)
        pip_install = home / way / "bin/python", "-m", "pip", "install", "--no-compile"
        if way == "git":
            run(*pip_install, "pip>=24.1", cwd=home)  # earlier ones refuse a git URL without a host
        run(*pip_install, requirement, cwd=home, **environment)
        return home / way

    def by_wheel():
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-cache-dir", sdist, cwd=home)
        return install("wheel", sys.executable, *home.glob("newir-*.whl"))

    with ThreadPoolExecutor() as pool:
        by_git = pool.submit(install, "git", sys.executable, f"newir @ git+{clone.as_uri()}", CFLAGS="-O0")
        run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", home, cwd=clone)
        (sdist,) = home.glob("newir-*.tar.gz")
        by_sdist = pool.submit(install, "sdist", NEWEST, sdist, CFLAGS="-O0")
        yield {"wheel": pool.submit(by_wheel), "sdist": by_sdist, "git": by_git}


@pytest.mark.parametrize("way", WAYS)
def test_it_does_the_main_job_without_a_compiler(installed, way, tmp_path):
    scripts = installed[way].result() / "bin"
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)

    def use(program, *arguments):
        return run(program, *arguments, cwd=tmp_path, PATH=str(scripts), NEWIR_CACHE_DIR=str(tmp_path / "cache"))

    assert use("python", "-c", "import newir; print(newir.__file__)").startswith(str(scripts.parent))
    assert "agrees with the reference" in use("python", "demo.py", "--page", "page.html")
    assert (ROOT / "widgets/newir_widgets/static/selection.js").read_text() in (tmp_path / "page.html").read_text()
    manual = (ROOT / "docs/getting_started.md").read_text()
    use("python", "-c", "\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)))
    for command in re.findall(r"(?m)^newir .*", manual):
        use(*command.partition("#")[0].split())


@pytest.mark.parametrize("way", WAYS)
def test_it_has_every_module_stub_and_asset(installed, clone, way):
    (packages,) = installed[way].result().glob("lib/python*.*[0-9]/site-packages")
    sources = [Path(*Path(name).parts[1:]) for name in tracked(clone, "pyx", "framework", "widgets")]
    assert {".pxd", ".pyi", ".typed", ".js", ".css"} < {source.suffix for source in sources}
    names = (f"{x.with_suffix('')}.*.so" if x.suffix == ".pyx" else str(x) for x in sources)
    assert [name for name in names if not any(packages.glob(name))] == []
    assert any(packages.glob("newir-*.dist-info/**/LICENSE"))


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="it reads x86 code in ELF files")
def test_the_wheel_needs_no_more_than_the_first_x86_64_and_the_c_library(installed, tmp_path):
    with zipfile.ZipFile(*installed["wheel"].result().parent.glob("newir-*.whl")) as wheel:
        wheel.extractall(tmp_path)
    modules = list(tmp_path.rglob("*.so"))
    needed = set(re.findall(r"NEEDED\s+(\w+)", run("objdump", "-p", *modules, cwd=tmp_path)))
    assert needed <= {"libc", "libm", "libpthread", "ld"}
    code = run("objdump", "-d", "--no-show-raw-insn", *modules, cwd=tmp_path)
    instructions = set(re.findall(r":\t(\w+)", code))
    later = r"v.*|popcnt|lzcnt|andn|s[ah][lr]x|mulx|movbe|round[sp][sd]|pshufb|pinsr[bdq]|pextr[bdq]"
    assert "mov" in instructions
    assert [name for name in instructions if re.fullmatch(later, name)] == []
