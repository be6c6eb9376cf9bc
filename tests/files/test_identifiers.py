"""Columns that tell which row it is are context, whatever they are called. All rows are made up."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import invoke

import idslab
from idslab.data.known_columns import is_named, layouts
from idslab_files.formats import delimited

ROWS = 400


def table_with(name, make, seed=0, rows=ROWS):
    rng = np.random.default_rng(seed)
    known = {"pkts": rng.integers(1, 50, rows), "label": rng.choice(["Benign", "Scan"], rows)}
    return pd.DataFrame({name: make(rng, rows), **known})


MARKS = {
    "counter": lambda rng, n: np.arange(n) + 7000,
    "counter, newest first": lambda rng, n: np.arange(n)[::-1],
    "counter with holes": lambda rng, n: np.cumsum(rng.integers(1, 40, n)),
    "counter of joined files": lambda rng, n: np.arange(n) % (n // 2),
    "shuffled counter": lambda rng, n: rng.permutation(n),
    "clock": lambda rng, n: np.cumsum(rng.exponential(0.3, n)),
    "clock in whole seconds": lambda rng, n: np.cumsum(rng.exponential(0.3, n)).round(),
    "clock of a log": lambda rng, n: np.arange(n) / 2 + rng.normal(0, 0.7, n),
    "hash": lambda rng, n: rng.integers(0, 2**32, n),
    "checksum": lambda rng, n: [f"{x:#06x}" for x in rng.integers(0, 2**16, n)],
    "e-mail": lambda rng, n: rng.choice(["ada@example.org", "Grace <g.h@mail.example.org>"], n),
    "summary": lambda rng, n: [
        f"{x} > 443 [ACK] Seq={x} Len=0" if x % 3 else "Application Data"
        for x in rng.integers(0, 150, n)
    ],
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", MARKS)
def test_a_mark_of_the_row_is_known_by_its_values(kind, seed):
    table = table_with("zq", MARKS[kind], seed)
    flows = idslab.clean(table, label="label")
    assert list(flows.features) == ["pkts"] and list(flows.context) == ["zq"]
    assert "zq" in idslab.clean(table, label="label", keep=["zq"]).features


@pytest.mark.parametrize("kind", ["counter", "clock", "hash"])
@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ","}], ids=["plain", "semicolons"])
def test_also_across_blocks_and_files(save, monkeypatch, kind, form):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 4000)
    paths = [save(table_with("zq", MARKS[kind], n, 1200), f"{n}.csv", **form) for n in range(2)]
    assert list(idslab.load(paths, label="label").features) == ["pkts"]


@pytest.mark.parametrize("name", ["packet number", "bytes", "pkt_no"])
def test_a_counter_named_like_a_measurement(name):
    table = table_with(name, lambda rng, n: np.arange(n) + 1)
    assert list(idslab.clean(table, label="label").features) == ["pkts"]


MEASURES = {
    "lognormal": ("zq", lambda rng, n: rng.lognormal(6, 2, n).round()),
    "exponential": ("zq", lambda rng, n: rng.exponential(3, n)),
    "normal": ("zq", lambda rng, n: rng.normal(500, 90, n)),
    "few values": ("zq", lambda rng, n: rng.choice([32, 64, 128, 255], n)),
    "even, and named": ("src_bytes", lambda rng, n: rng.integers(40, 9000, n)),
    "a scan's ports": ("dst_port", lambda rng, n: np.arange(n) + 1),
}


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("kind", MEASURES)
def test_a_table_sorted_by_a_measurement_keeps_it(save, monkeypatch, kind, ascending):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 9000)
    name, make = MEASURES[kind]
    table = table_with(name, make, rows=1500).sort_values(name, ascending=ascending)
    assert name in idslab.load(save(table), label="label").features


@pytest.mark.parametrize(
    "name",
    [
        "NAT Source Port",
        "postNAPTSourceTransportPort",
        "xlate_src_port",
        "tcp.checksum",
        "tcp.seq_raw",
        "ja3_hash",
        "_ws.col.Info",
        "RelTime",
        "srcAS",
        "Source_Port_Number",
        "postNATSourceIPv4Address",
        "tcpSequenceNumber",
    ],
)
def test_known_by_name_too(name):
    table = table_with(name, lambda rng, n: rng.integers(0, 9, n))
    assert list(idslab.clean(table, label="label").features) == ["pkts"]


@pytest.mark.parametrize(
    "name", ["NAT Destination Port", "transport", "dst_host_same_src_port_rate", "ack"]
)
def test_and_not_by_a_name_that_is_only_alike(name):
    table = table_with(name, lambda rng, n: rng.integers(0, 9, n))
    assert name in idslab.clean(table, label="label").features


def names_of_people(rng, n):
    return rng.choice(["ada", "grace", "edsger"], n)


@pytest.mark.parametrize(
    "name",
    [
        *("user", "USERNAME", "User Name", "src_user", "suser", "cs-username", "usr", "user2"),
        *("TargetUserName", "source.user.full_name", "userPrincipalName", "user.name.keyword"),
        *("account", "Account_Name", "sAMAccountName", "acct", "account_number", "userid"),
        *("E-Mail", "email_address", "mailfrom", "rcptto", "sender", "issuer_email", "hash_user"),
        *("login", "Logon", "src_login", "login_name", "user_login", "failed_login_user"),
        *("owner", "device_owner", "employee", "first_name", "Surname", "created_by", "Usuário"),
    ],
)
def test_a_column_that_names_people_is_context(name):
    table = table_with(name, names_of_people)
    flows = idslab.clean(table, label="label")
    assert list(flows.features) == ["pkts"] and list(flows.context) == [name]
    assert name in idslab.clean(table, label="label", keep=[name]).features


@pytest.mark.parametrize(
    "name",
    [
        *("is_guest_login", "Is_Host_Login", "is_ftp_login", "num_failed_logins", "logged_in"),
        *("failed_login", "login_attempts", "logon_type", "IsNewUser", "has_account", "num_user"),
        *("users", "user_count", "bytes_per_user", "account_age", "email_size", "srv_count"),
    ],
)
def test_a_measurement_of_people_is_a_feature(name):
    table = table_with(name, lambda rng, n: rng.integers(0, 9, n))
    assert name in idslab.clean(table, label="label").features


def test_no_declared_feature_is_named_like_context():
    """So a dataset's columns stay features in a table that has only a few of them."""
    named = {x for layout in layouts().values() for x in layout.features if is_named(x, "context")}
    assert not named


@pytest.mark.parametrize("keep", [[], ["--keep", "user"]])
def test_nobody_is_named_in_a_detector_or_its_header_unless_kept(keep, save, tmp_path):
    saved, header = tmp_path / "d", tmp_path / "d.h"
    file = save(table_with("user", names_of_people))
    invoke("train", file, "--label", "label", "--epochs", 1, "--out", saved, *keep)
    invoke("export", saved, "--out", header)
    with zipfile.ZipFile(saved) as archive:
        assert (b"edsger" in archive.read("detector.json")) == bool(keep)
    assert ("edsger" in header.read_text(encoding="utf-8")) == bool(keep)
    assert invoke("detect", saved, file).exit_code == 0
