"""The set-up takes torch's CPU build on Linux. Real pip asks a loopback index for a tiny wheel."""

import os
import socket
import sys
import threading
import venv
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution
from pathlib import Path

import make_venv
import pytest
from helpers import command, succeeds

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has two builds")


def write_wheel(folder, version):
    folder.mkdir(parents=True, exist_ok=True)
    info = f"torch-{version}.dist-info"
    about = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\nRequires-Dist: sympy\n"
    with zipfile.ZipFile(folder / f"torch-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", about)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")


def installed():
    return [path.stem for path in Path(".venv").glob("lib/*/site-packages/*.dist-info")]


@pytest.fixture(autouse=True)
def asked(tmp_path, monkeypatch):
    """Work in a clone whose .venv has only pip, with no settings. Yield the index's requests."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("PIP_", "IDSLAB_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)  # pip then reads none of its files
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
    Path("constraints.txt").write_text("numpy==2.0.0\ntorch==1.2.3\n")
    venv.create(".venv", symlinks=True)
    (site,) = Path(".venv").glob("lib/*/site-packages")
    (site / "pip").symlink_to(distribution("pip").locate_file("pip"))  # quicker than installing it
    for version in ("1.2.3+cpu", "1.3.0+cpu"):
        write_wheel(tmp_path / "index" / "torch", version)

    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory="index")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(make_venv, "CPU_INDEX", f"http://127.0.0.1:{server.server_port}")
        yield requests
        server.shutdown()


def test_the_pinned_cpu_build_is_installed_and_follows_a_new_pin(monkeypatch):
    monkeypatch.setenv("IDSLAB_OFFLINE", "0")
    monkeypatch.setenv("PIP_NO_INDEX", "false")
    assert make_venv.main() is None
    assert installed() == ["torch-1.2.3+cpu"]
    Path("constraints.txt").write_text("torch==1.3.0\n")
    assert make_venv.main() is None
    assert installed() == ["torch-1.3.0+cpu"]


def test_a_gpu_build_is_kept(asked, tmp_path):
    write_wheel(tmp_path, "1.2.3")
    pip = [make_venv.VENV_PYTHON, "-m", "pip", "install", "--no-index", "--no-deps"]
    succeeds(command(*pip, *tmp_path.glob("*.whl"), cwd=tmp_path))
    assert make_venv.main() is None
    assert installed() == ["torch-1.2.3"] and not asked


@pytest.mark.parametrize(
    "variable, value, named",
    [
        ("IDSLAB_OFFLINE", "1", "IDSLAB_OFFLINE"),
        ("PIP_NO_INDEX", "1", "pip's no-index"),
        ("PIP_INDEX_URL", "file:///mirror", "pip's index-url"),
        ("PIP_EXTRA_INDEX_URL", "file:///mirror", "pip's extra-index-url"),
        ("PIP_FIND_LINKS", "wheels", "pip's find-links"),
    ],
)
def test_the_index_is_not_tried_against_a_variable(
    variable, value, named, asked, monkeypatch, capsys
):
    monkeypatch.setenv(variable, value)
    assert make_venv.main() is None
    assert not asked and f"since {named} is set" in capsys.readouterr().out


@pytest.mark.parametrize("file", ["named.conf", ".venv/pip.conf"])
def test_nor_against_a_file(file, asked, monkeypatch, capsys):
    Path("named.conf").touch()  # in place of the user's own
    monkeypatch.setenv("PIP_CONFIG_FILE", "named.conf")
    Path(file).write_text("[install]\nindex_url = file:///mirror\n")
    assert make_venv.main() is None
    assert not asked and "since pip's" in capsys.readouterr().out


def test_nor_on_a_mac(asked, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert make_venv.main() is None and not asked


@pytest.mark.parametrize("fault", ["refuses", pytest.param("is silent", marks=pytest.mark.slow)])
def test_the_set_up_carries_on_without_the_index(fault, monkeypatch, capsys):
    with socket.socket() as index:
        index.bind(("127.0.0.1", 0))
        if fault == "is silent":
            index.listen()
        monkeypatch.setattr(make_venv, "CPU_INDEX", f"http://127.0.0.1:{index.getsockname()[1]}")
        assert make_venv.main() is None
    assert not installed() and "Carrying on" in capsys.readouterr().out
