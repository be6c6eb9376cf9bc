"""No file is destroyed, and no stranger's text is obeyed."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
from helpers import invoke

import idslab
from idslab.data.captures import capture_files
from idslab.errors import IdslabError
from idslab_files import Pipe, as_text, replacing, would_lose_work
from idslab_tools.commands import output
from idslab_tools.terminal import printable

ROWS, COLUMNS = pd.DataFrame({"a": [1], "b": ["x"]}), ["a", "b"]
WRITTEN = "\ufeffa,b\r\n1,x\r\n".encode()
posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and named pipes")


def write_blocks(blocks, columns, out):
    with output.writing(columns, out) as write:
        for block in blocks:
            write(block)


@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_decimals_come_back_as_they_were_and_stay_decimals(kind, tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=500) * 10.0 ** rng.integers(-30, 30, 500)
    values = np.r_[values, values.round(), 0.1, -3, np.inf, np.nan].astype(kind)
    write_blocks([pd.DataFrame({"a": values, "b": "x"})], COLUMNS, tmp_path / "out.csv")
    cells = [line.split(",")[0] for line in (tmp_path / "out.csv").read_text().splitlines()[1:]]
    assert cells[-4:] == ["0.1", "-3.0", "inf", ""]
    assert np.array_equal(np.array(cells[:-1], kind), values[:-1])
    assert not any(cell.lstrip("-").isdigit() for cell in cells)


@pytest.mark.parametrize(
    "content",
    [
        b"\n\r\r\n a pcapng file",
        b"\nnotes",
        b" ",
        b"a,b,mine\r\n1,x,y\r\n",
        b"a,b" + b" " * 99 + b"c",
    ],
)
def test_only_an_earlier_output_is_replaced(content, save):
    out = save(content)
    with pytest.raises(IdslabError, match="was not replaced"):
        write_blocks([ROWS], COLUMNS, out)
    assert out.read_bytes() == content


@pytest.mark.parametrize("content", [b"", b"a,b\r\n5,y\r\n", WRITTEN + b"2,y\r\n"])
def test_an_earlier_output_is_replaced_unless_it_is_an_input(content, save):
    write_blocks([ROWS], COLUMNS, out := save(content))
    assert out.read_bytes() == WRITTEN
    with pytest.raises(IdslabError, match="was not replaced"):
        output.check_output(out, COLUMNS, [out])


def test_the_one_rule_for_replacing(save, tmp_path):
    def is_ours(path):
        return path.read_text() == "ours"

    free = [tmp_path / "missing", save("", "empty"), save("ours", "earlier"), Path(os.devnull)]
    taken = [save("mine", "other"), tmp_path]
    assert [path for path in free + taken if would_lose_work(path, is_ours)] == taken


def test_an_empty_file_gives_way_to_a_lesson(save, tmp_path):
    empty = save("", "00_start_here.ipynb")
    assert invoke("init", tmp_path).exit_code == 0 and '"cells"' in empty.read_text("utf-8")


def test_a_file_saved_during_the_run_is_kept(tmp_path):
    def blocks():
        (tmp_path / "out").write_text("mine")
        yield ROWS

    with pytest.raises(IdslabError, match="was not replaced"):
        write_blocks(blocks(), COLUMNS, tmp_path / "out")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def watching(out):
    return output.writing(COLUMNS, out, Pipe(BytesIO(), "pipe", print))


def assert_not_replaced(out):
    before = out.read_bytes()
    with pytest.raises(IdslabError, match="written from a pipe"):
        write_blocks([ROWS], COLUMNS, out)
    assert out.read_bytes() == before


@pytest.mark.parametrize("earlier", [b"", WRITTEN, WRITTEN[:-1], WRITTEN[:-2]])
def test_what_a_watch_wrote_is_never_replaced(earlier, save):
    with watching(out := save(earlier)) as write:
        assert_not_replaced(out)
        write(ROWS.assign(a=2))
        assert_not_replaced(out)
    assert_not_replaced(out)
    assert_not_replaced(save(out.read_bytes(), "copy.csv"))
    assert_not_replaced(save(out.read_bytes()[:-2], "crashed.csv"))
    assert pd.read_csv(out).to_numpy().tolist() == ([[1, "x"], [2, "x"]] if earlier else [[2, "x"]])
    assert idslab.read(out).equals(idslab.read(save(pd.read_csv(out), "plain.csv")))


def test_nor_by_a_run_that_began_before_the_watch(tmp_path):
    def blocks():
        with watching(tmp_path / "out") as write:
            write(ROWS.assign(a=2))
        yield ROWS

    with pytest.raises(IdslabError, match="written from a pipe"):
        write_blocks(blocks(), COLUMNS, tmp_path / "out")
    assert pd.read_csv(tmp_path / "out")["a"].tolist() == [2]


@posix
def test_a_watch_starts_its_file_again_once_that_is_moved(tmp_path):
    with watching(out := tmp_path / "out") as write:
        write(ROWS)
        out.rename(moved := tmp_path / "moved")
        write(ROWS.assign(a=2))
    assert [pd.read_csv(x)["a"].tolist() for x in (moved, out)] == [[1], [2]]


def test_watches_that_share_a_file_leave_one_header_and_whole_rows(tmp_path):
    together, out = Barrier(4), tmp_path / "out"

    def watch(number):
        block = pd.DataFrame({"a": [number] * 500, "b": str(number) * 99 + "x"})
        together.wait()
        with watching(out) as write:
            for _ in range(20):
                write(block)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(watch, range(4)))
    rows = pd.read_csv(out, skip_blank_lines=False).value_counts(dropna=False)
    assert rows.to_dict() == {(n, str(n) * 99 + "x"): 10_000 for n in range(4)}


@pytest.mark.parametrize("option", ["flows", "--out", "--events"])
def test_the_commands_replace_a_files_output_and_keep_a_pipes(option, tmp_path):
    capture, saved, out = capture_files("practice")["syn-scan"], tmp_path / "d", tmp_path / "out"
    table = idslab.read(capture)[["Flow Duration", "Total Bwd packets"]]
    labels = table["Total Bwd packets"].map({0: "Scan", 1: "Benign"})
    idslab.Detector(idslab.LMClassifier(2, 3, random_state=0)).fit(table, labels).save(saved)
    command = ["flows", "--out", out] if option == "flows" else ["detect", saved, option, out]
    assert [invoke(*command, capture).exit_code for _ in range(2)] == [0, 0]
    rows = len(pd.read_csv(out))
    assert invoke(*command, "-", input=capture.read_bytes()).exit_code == 0
    assert "written from a pipe" in invoke(*command, capture).output
    assert len(pd.read_csv(out)) == 2 * rows > 0


def test_two_runs_have_a_draft_each(tmp_path):
    out = tmp_path / ("x" * 250)
    with pytest.raises(KeyboardInterrupt), replacing(out) as failing:
        with replacing(out) as draft:
            draft.write_text("whole")
            failing.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_mode_and_its_link(mode, save, tmp_path):
    (real := save("old")).chmod(mode)
    (link := tmp_path / "link").symlink_to(real.name)
    with replacing(link) as draft:
        draft.write_text("new")
        assert not draft.stat().st_mode & 0o077
    assert link.is_symlink() and real.read_text() == "new"
    assert stat.S_IMODE(real.stat().st_mode) == mode


@posix
def test_a_new_file_gets_the_usual_mode(save, tmp_path):
    write_blocks([], COLUMNS, tmp_path / "new")
    assert (tmp_path / "new").stat().st_mode == save("any").stat().st_mode


@posix
def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_blocks([ROWS], COLUMNS, pipe)
        assert reader.read() == WRITTEN and pipe.is_fifo()


def test_cells_are_written_as_pandas_writes_them(tmp_path):
    times = pd.to_datetime(["2020-01-02 03:04:05.5", None])
    table = pd.DataFrame({"t": times, "x": [0.1, None], "n": [2**60, -1], "s": ['a,"b\n', None]})
    table = table.assign(small=table["x"].astype("float32"), whole=pd.array([1, None]))
    write_blocks([table[:1], table[1:]], list(table), tmp_path / "out")
    expected = table.to_csv(index=False, lineterminator="\r\n", date_format="%Y-%m-%d %H:%M:%S.%f")
    assert (tmp_path / "out").read_bytes() == expected.encode("utf-8-sig")


def test_only_what_a_spreadsheet_would_run_is_marked():
    assert all(as_text(x) == f"'{x}" for x in ["=1", " @x", "\t+1", "-1+1", "-\n=1", "-1\n=1"])
    assert all(as_text(x) == x for x in ["-", "-5", "-0.5", "a=b", "", -5, None])


def test_what_a_terminal_would_obey_is_spelt_out():
    assert printable("\x1b[2J\x9b\a\b\rx\u202e\udc9b") == r"\x1b[2J\x9b\x07\x08\rx\u202e\udc9b"
    assert printable("é 攻撃\t\\\r\n\n") == "é 攻撃\t\\\r\n\n"
