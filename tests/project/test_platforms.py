"""Where students are: other Pythons, Windows, macOS and Colab, as far as one machine can tell."""

import json
import os
import re
import shutil
import sys
from importlib.metadata import distribution

import make_venv
import nbformat
import pytest
from helpers import BIN, PROJECT, ROOT, command, missing, small_notebook, succeeds
from lesson_runs import printed, run_quick
from nbformat.v4 import new_code_cell, new_notebook
from packaging.requirements import Requirement

from idslab.errors import IdslabError
from idslab.models import baselines
from idslab_tools.runner import execute, lessons, runs

# Each platform by make_venv's name and by uv's.
TARGETS = {
    "linux-x86_64": "x86_64-manylinux_2_28",
    "linux-aarch64": "aarch64-manylinux_2_28",
    "macosx-arm64": "aarch64-apple-darwin",
    "macosx-x86_64": "x86_64-apple-darwin",
    "win-amd64": "x86_64-pc-windows-msvc",
    "win-arm64": "aarch64-pc-windows-msvc",
}
RELEASES = {"linux": "2.28", "macosx": "14.0", "win": "0"}
UNSUPPORTED = [  # with a package that has no wheel there
    ("3.15", "win-amd64", "0", "numpy|torch"),
    ("3.12", "win-arm64", "0", "pyarrow|torch"),
    ("3.12", "macosx-x86_64", "14.0", "torch"),
    ("3.12", "macosx-arm64", "13.0", "torch"),
]
# From googlecolab/backend-info, as of February 2026.
COLAB = """
    ipykernel==6.17.1 ipython==7.34.0 ipywidgets==7.7.1 jupyter-client==7.4.9 jupyter-core==5.9.1
    jupyter-server==2.14.0 notebook==6.5.7 nbclient==0.10.4 nbconvert==7.17.0 nbformat==5.10.4
    traitlets==5.7.1 tornado==6.5.1 pyzmq==26.2.1 matplotlib-inline==0.2.1 pip==24.1.2
    click==8.3.1 filelock==3.24.3 jinja2==3.1.6 joblib==1.5.3 matplotlib==3.10.0 numpy==2.0.2
    pandas==2.2.2 pooch==1.9.0 psutil==5.9.5 pyarrow==18.1.0 pyyaml==6.0.3 requests==2.32.4
    scikit-learn==1.6.1 scipy==1.16.3 seaborn==0.13.2 threadpoolctl==3.6.0 tqdm==4.67.3
    urllib3==2.5.0 sympy==1.14.0 networkx==3.6.1 fsspec==2025.3.0 setuptools==75.2.0
"""


def uv(*arguments, **options):
    return command(shutil.which("uv", path=BIN) or missing("uv"), *arguments, "--quiet", **options)


def resolve(version, platform, release):
    """Choose wheels for the README's install on another machine. uv reads only their metadata."""
    wanted = ["pyproject.toml", "--extra", "test", "--constraint", "constraints.txt"]
    target = ["--python-version", version, "--python-platform", TARGETS[platform]]
    rules = ["--only-binary", ":all:", "--no-python-downloads"]
    macos = {"MACOSX_DEPLOYMENT_TARGET": release} if platform.startswith("macosx") else {}
    return uv("pip", "compile", *wanted, *target, *rules, cwd=ROOT, env=os.environ | macos)


@pytest.mark.slow
@pytest.mark.parametrize("platform", make_venv.PLATFORMS)
@pytest.mark.parametrize("version", make_venv.PYTHONS)
def test_the_pins_resolve_wherever_we_say(version, platform):
    release = RELEASES[platform.partition("-")[0]]
    assert make_venv.objection(version, platform, release) == ""
    succeeds(resolve(version, platform, release))


@pytest.mark.slow
@pytest.mark.parametrize("version, platform, release, lacking", UNSUPPORTED)
def test_and_not_where_we_refuse(version, platform, release, lacking):
    assert make_venv.objection(version, platform, release)
    done = resolve(version, platform, release)
    assert done.returncode and re.search(rf"({lacking})==\S+ has no", " ".join(done.stderr.split()))


def test_the_manual_states_the_supported_pythons():
    stated = f"Python {make_venv.PYTHONS[0]} to {make_venv.PYTHONS[-1]}"
    assert stated in (ROOT / "docs" / "install.md").read_text(encoding="utf-8")


@pytest.mark.skipif(os.name != "posix", reason="its Pythons are shell scripts")
def test_make_venv_picks_a_supported_python_or_says_why_not(tmp_path, monkeypatch):
    mkdir = shutil.which("mkdir")  # found now, since the test replaces PATH

    def python(version, venv=f"{mkdir} $3; echo $0 > $3/maker"):
        path = tmp_path / f"python{version}"
        describe = f"echo {version} macosx-arm64 15.1"
        path.write_text(f'#!/bin/sh\nif [ "$1" = -c ]; then {describe}; else {venv}; fi\n')
        path.chmod(0o755)
        return str(path)

    assert make_venv.examine([sys.executable]) == ""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", python("3.15"))
    assert "it is Python 3.15, and the pins need 3.11 to 3.14" in make_venv.main()
    python("3.11", venv=f"{mkdir} $3; exit 1")  # as on Debian, without python3-venv
    assert "venv module failed" in make_venv.main() and not (tmp_path / ".venv").exists()
    chosen = python("3.13")
    assert make_venv.main() is None
    assert (tmp_path / ".venv" / "maker").read_text().strip() == chosen

    (tmp_path / ".venv" / "bin").mkdir()
    shutil.copy(sys.executable, tmp_path / ".venv" / "bin" / "python")
    assert "it is Python 3.15" in make_venv.main() and (tmp_path / ".venv" / "maker").exists()


@pytest.fixture
def no_libomp(tmp_path, monkeypatch):
    """Have the real XGBoost fail to load its library, in this test's child processes."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(
        "import ctypes, sys\n"
        "load = ctypes.cdll.LoadLibrary\n"
        "def refuse(path):\n"
        "    if 'xgboost' not in path:\n"
        "        return load(path)\n"
        "    assert 'torch' in sys.modules, 'XGBoost came before torch'\n"
        "    raise OSError('Library not loaded: @rpath/libomp.dylib')\n"
        "ctypes.cdll.LoadLibrary = refuse\n"
    )
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'site'}{os.pathsep}{ROOT}")


def users_of_xgboost():
    sources = ROOT / "notebooks" / "src"
    return [
        path.relative_to(sources).with_suffix("").as_posix()
        for path in sorted(sources.rglob("*.py"))
        if re.search(r'^[^#\n]*(XGBoostClassifier|"XGBoost")', path.read_text("utf-8"), re.M)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", users_of_xgboost())
def test_without_libomp_a_notebook_goes_on_and_says_what_to_install(name, no_libomp, tmp_path):
    assert re.search("XGBoost is left out.*libomp", printed(run_quick(name, tmp_path)[1]))


def test_xgboost_is_left_out_only_if_it_can_t_run(monkeypatch, capsys):
    models = baselines.baselines()
    assert baselines.available(models) == models and not capsys.readouterr().out
    monkeypatch.setitem(sys.modules, "xgboost", None)
    assert set(models) - set(baselines.available(models)) == {"XGBoost"}
    assert "pip install xgboost" in capsys.readouterr().out
    with pytest.raises(IdslabError, match="pip install xgboost"):
        baselines.XGBoostClassifier().fit([[0], [1]], ["a", "b"])


def test_the_notebook_is_kept_when_its_page_fails(tmp_path, monkeypatch):
    def broken(*arguments, **options):
        raise AttributeError("'MathBlockParser' object has no attribute 'parse_axt_heading'")

    lesson = lessons.find(str(small_notebook(tmp_path / "mine.ipynb", "print(6 * 7)")))
    out = tmp_path / "out"
    out.mkdir()
    (out / "mine.html").write_text(f"An earlier run's page {runs.SIGNATURE}")
    monkeypatch.setattr(execute, "to_html", broken)
    run = execute.execute(runs.Run(lesson, {}, out), {})
    runs.save(run)
    assert run.status == "failed" and "parse_axt_heading" in run.error and "is kept" in run.error
    assert [path.name for path in out.iterdir()] == ["mine.ipynb"]
    assert lessons.read_notebook(out / "mine.ipynb").cells[1].outputs[0].text == "42\n"


def colab_recipe():
    manual = (ROOT / "docs" / "install.md").read_text(encoding="utf-8")
    return "\n".join(re.findall(r"^%pip .*", manual, re.M))


def test_the_colab_recipe_asks_for_the_kit_s_own_ranges():
    asked = {Requirement(line) for line in re.findall(r'"(\w[\w-]*[<>=].*?)"', colab_recipe())}
    assert asked and asked <= set(map(Requirement, PROJECT["dependencies"]))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Colab is Linux")
@pytest.mark.skipif(sys.version_info >= (3, 13), reason="Colab's NumPy has no wheel")
def test_the_colab_recipe_keeps_colab_s_kernel(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    python = tmp_path / "colab" / "bin" / "python"
    succeeds(uv("venv", "--python", sys.executable, tmp_path / "colab"))
    succeeds(uv("pip", "install", "--python", python, *COLAB.split()))
    (site,) = tmp_path.glob("colab/lib/*/site-packages")
    for borrowed in ("torch", "torchgen", "functorch", "xgboost"):  # Colab's are gigabytes
        (site / borrowed).symlink_to(distribution("torch").locate_file(borrowed))
    spec = tmp_path / "kernels" / "colab" / "kernel.json"
    spec.parent.mkdir(parents=True)
    start = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec.write_text(json.dumps({"argv": start, "display_name": "Colab", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))

    def installed():
        return {tuple(path.stem.split("-")) for path in site.glob("*.dist-info")}

    def run(notebook, *options):
        papermill = [sys.executable, "-m", "papermill", "-k", "colab", "-l", "python"]
        succeeds(command(*papermill, notebook, "out.ipynb", *options, cwd=tmp_path))
        cells = lessons.read_notebook(tmp_path / "out.ipynb").cells
        return [output for cell in cells for output in cell.get("outputs", [])]

    before, cell = installed(), colab_recipe().replace("<the repository's URL>", ROOT.as_uri())
    nbformat.write(new_notebook(cells=[new_code_cell(cell)]), tmp_path / "first.ipynb")
    run("first.ipynb")
    assert {name for name, _ in before - installed()} == {"pandas", "scikit_learn"}
    added = {name for name, _ in installed() - before}
    assert "idslab_kit" in added and not added & {"xgboost_cpu", "jupyterlab", "torch"}

    # Lesson 09 reads captures and trains a network.
    outputs = run(lessons.find("09").path, "-p", "size", "quick")
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert any(output.get("metadata", {}).get("idslab") for output in outputs)
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
