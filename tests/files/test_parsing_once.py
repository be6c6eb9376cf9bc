"""The quick ways of reading give what the slow ones do. All rows are made up."""

import time

import numpy as np
import pandas as pd
import pytest

import idslab
from idslab.data import sources
from idslab.data.sources import open_files
from idslab.errors import IdslabError
from idslab_files.formats import delimited
from idslab_files.threads import ahead, in_threads, use_threads

ROWS = 900  # more than are looked at first


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 4000)


@pytest.fixture
def rows_parsed(monkeypatch):
    """List the rows in each block that goes to the parser, whether or not it succeeds."""
    found, parse = [], delimited.Dialect._parse

    def counted(self, text, *others):
        found.append(text.count("\n"))
        return parse(self, text, *others)

    monkeypatch.setattr(delimited.Dialect, "_parse", counted)
    return found


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    columns = {
        "dur": rng.random(ROWS).round(10),
        "bytes": rng.integers(40, 90, ROWS),
        "rate": np.where(rng.random(ROWS) < 0.1, np.nan, rng.random(ROWS).round(4)),
        "urgent": rng.random(ROWS) < 0.5,
        "proto": rng.choice(["tcp", "udp"], ROWS),
        "label": rng.choice(["Benign", "Scan"], ROWS),
    }
    return pd.DataFrame(columns)


def assert_loaded(flows, table):
    numbers = dict.fromkeys(["dur", "bytes", "rate", "urgent"], "float32")
    expected = table.drop(columns="label").astype(numbers)
    pd.testing.assert_frame_equal(flows.features, expected, check_exact=True)
    assert flows.labels.tolist() == table["label"].tolist()


@pytest.mark.parametrize("max_rows", [None, ROWS])
@pytest.mark.parametrize(
    "form", [{}, {"na_rep": "NA"}, {"na_rep": "?"}, {"sep": ";"}, {"sep": ";", "decimal": ","}]
)
def test_each_row_is_parsed_once(form, max_rows, table, save, rows_parsed):
    path = save(table.to_csv(index=False, **form))
    assert_loaded(idslab.load(path, label="label", max_rows=max_rows), table)
    assert sum(rows_parsed) == ROWS


def test_read_parses_once_and_keeps_every_digit(table, save, rows_parsed):
    assert idslab.read(save(table))["dur"].tolist() == table["dur"].tolist()
    assert sum(rows_parsed) == ROWS


def test_what_was_kept_in_float32_is_parsed_again_for_float64(table, save):
    source = open_files(save(table), "label", held_as=np.float32)
    assert source.whole()["dur"].tolist() == table["dur"].tolist()


def test_numbers_that_turn_out_to_be_context_keep_every_digit(table, save):
    counter = 10**8 + np.arange(ROWS)
    flows = idslab.load(save(table.assign(x=counter)), label="label")
    assert_loaded(flows, table)
    assert flows.context["x"].tolist() == counter.tolist()


def test_rows_that_find_no_room_are_parsed_again(table, save, rows_parsed, monkeypatch):
    monkeypatch.setattr(sources, "free_memory", lambda: 20_000)
    assert_loaded(idslab.load(save(table), label="label"), table)
    assert sum(rows_parsed) >= 2 * ROWS


def test_the_last_reading_frees_the_cells(table, save, rows_parsed):
    source = open_files(save(table), "label")
    first = pd.concat(block for _, block in source.blocks(last_time=True))
    assert sum(rows_parsed) == ROWS
    pd.testing.assert_frame_equal(pd.concat(block for _, block in source.blocks()), first)
    assert sum(rows_parsed) == 2 * ROWS


@pytest.mark.parametrize("max_rows", [ROWS - 1, ROWS // 2])
def test_a_sample_has_the_right_rows_after_the_first_were_held_in_vain(max_rows, table, save):
    flows = idslab.load(save(table.assign(id=range(ROWS))), label="label", max_rows=max_rows)
    assert len(flows) == max_rows
    assert_loaded(flows, table.iloc[flows.context["id"]].reset_index(drop=True))


def test_a_column_of_t_and_f_leaves_the_others_to_the_parser(table, save, rows_parsed):
    path = save(table.assign(urgent=np.where(table["urgent"], "T", "F")))
    source = open_files(path, "label", thorough=False)
    assert source.whole()["urgent"].tolist() == table["urgent"].astype(int).tolist()
    assert sum(rows_parsed) == ROWS


def test_a_row_of_na_is_a_row_and_a_row_of_commas_is_not(save):
    assert len(idslab.read(save("a,b\n1,2\nNA,NA\n,\n3,4\n"))) == 3


@pytest.mark.parametrize("doubtful", ["1,234", "1.234"])
def test_a_mark_that_first_shows_late_is_still_in_doubt(doubtful, save):
    content = "a;b;label\n" + "1;7;x\n2;5;y\n" * ROWS + f"{doubtful};7;x\n"
    with pytest.raises(IdslabError, match="thousands or decimals"):
        idslab.load(save(content), label="label")


def test_without_threads_nothing_is_read_ahead_and_the_rows_are_the_same(save):
    path = save("a,b,label\n" + "1,7.5,x\n2,5,y\n" * ROWS)
    expected = idslab.read(path)
    use_threads(False)
    numbers = iter(range(10))
    assert next(in_threads(str, ahead(numbers), threads=2)) == "0" and next(numbers) == 1
    pd.testing.assert_frame_equal(idslab.read(path), expected)


def test_threads_keep_the_order_and_let_only_one_block_wait():
    def slow_then_quick(number):
        time.sleep(0.01 if number % 2 == 0 else 0)
        return number

    numbers = iter(range(10))
    results = in_threads(slow_then_quick, numbers, threads=2)
    assert [next(results) for _ in range(4)] == [0, 1, 2, 3]
    assert next(numbers) == 6  # 4 and 5 are in hand
    assert list(results) == [4, 5, 7, 8, 9]
