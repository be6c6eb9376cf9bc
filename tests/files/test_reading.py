"""Files as people bring them. Every case is rebuilt from simulated rows."""

import csv
import gzip
import json
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import command, simulated
from pandas.testing import assert_frame_equal, assert_series_equal

import idslab
from idslab.data import catalogue
from idslab.errors import IdslabError
from idslab_files import paths
from idslab_files.formats import delimited
from idslab_tools.cli import main


def own_table(rows=60):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "bytes": rng.integers(0, 900, rows),
            "rate": rng.random(rows).round(4),
            "proto": rng.choice(["tcp", "udp"], rows),
            "Verdict": rng.choice(["Benign", "Déni, lent"], rows),
        }
    )


def assert_same(a, b):
    assert_frame_equal(a.features, b.features)
    assert_series_equal(a.labels, b.labels)
    assert (a.report.rows_read, a.report.dropped) == (b.report.rows_read, b.report.dropped)


def text_of(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


FORMS = {
    "semicolons": lambda t: text_of(t, sep=";"),
    "decimal commas": lambda t: text_of(t, sep=";", decimal=","),
    "tabs": lambda t: text_of(t, sep="\t"),
    "quotes": lambda t: text_of(t, quoting=csv.QUOTE_ALL),
    "CRLF and BOM": lambda t: "\ufeff" + text_of(t).replace("\n", "\r\n"),
    "CR": lambda t: text_of(t).replace("\n", "\r"),
    "title": lambda t: "Capture, day 1\n\n" + text_of(t),
    "padded title": lambda t: "Capture" + "," * (t.shape[1] - 1) + "\n" + text_of(t),
    "empty rows": lambda t: (
        text_of(t).replace("\n", "\n\n", 5) + ("," * (t.shape[1] - 1) + "\n") * 3000
    ),
    "trailing separator": lambda t: text_of(t).replace("\n", ",\n"),
    "joined with cat": lambda t: "\ufeff" + text_of(t[:20]) + "\ufeff" + text_of(t[20:]),
    "no last newline": lambda t: text_of(t).rstrip(),
    "index column": lambda t: t.to_csv(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", [*catalogue.datasets(), "own"])
def test_a_saved_form_reads_as_the_clean_file(save, name, form):
    table, label = (own_table(), "verdict") if name == "own" else (simulated(name, 60), None)
    clean = idslab.load(save(table, "clean.csv"), label=label)
    assert clean.report.rows_read == 60
    assert clean.report.dataset == (None if name == "own" else name)
    path = save(FORMS[form](table))
    assert_same(idslab.load(path, label=label), clean)
    assert_same(idslab.clean(idslab.read(path), label=label), clean)


@pytest.mark.parametrize("name", catalogue.datasets())
def test_containers_and_letter_case(save, tmp_path, name):
    table = simulated(name)
    plain = save(table)
    clean = idslab.load(plain)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(plain, "inner/flows.csv")
        archive.writestr("__MACOSX/._flows.csv", b"\0\0")
    table.to_parquet(tmp_path / "a.parquet")
    label = catalogue.get(name).releases[0].label
    upper = table.assign(**{label: " " + table[label].str.upper()}).rename(columns=str.upper)
    packed = save(gzip.compress(plain.read_bytes()), "a.csv.gz")
    for path in [tmp_path / "a.zip", tmp_path / "a.parquet", packed, save(upper, "upper.csv")]:
        assert_same(idslab.load(path), clean)


def test_block_boundaries_change_nothing(save, monkeypatch):
    table = own_table(400)
    table.loc[::7, "proto"] = "two\nlines"
    whole = idslab.load(save(table), label="Verdict")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200)
    assert_same(idslab.load(save(table), label="Verdict"), whole)
    assert whole.features["bytes"].tolist() == table["bytes"].tolist()


@pytest.mark.parametrize(
    "dash", [b"\x96", *(d.encode() for d in ["\x96", "\ufffd", "ï¿½", "–", "-"])]
)
def test_every_dash_gives_one_label(save, dash):
    content = text_of(simulated("cicids2017", 20).assign(Label="Web Attack @ XSS")).encode()
    flows = idslab.load(save(content.replace(b"@", dash)), classes="original")
    assert set(flows.labels) == {"Web Attack - XSS"}


@pytest.mark.parametrize("form", [bytes, gzip.compress, lambda x: b"A title\n" + x])
def test_the_published_dash_is_read_wherever_a_block_ends(form, save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 9001)
    table = simulated("cicids2017", 300).assign(Label="Web Attack – XSS")
    flows = idslab.load(save(form(text_of(table).encode("cp1252"))), keep_repeats=True)
    assert flows.report.classes_read == {"Web Attack - XSS": 300}


def test_labels_of_ones_own_in_that_layout_are_still_utf8(save):
    content = text_of(simulated("cicids2017", 20).assign(Label=["Déni", "Dèni"] * 10))
    assert set(idslab.load(save(content), label="Label").labels) == {"Déni", "Dèni"}
    with pytest.raises(IdslabError, match="not UTF-8: line 2 "):
        idslab.load(save(content.encode("cp1252")), label="Label")


@pytest.mark.parametrize("rows_before", [1, 5000])
@pytest.mark.parametrize(
    "header, row",
    [("n,user\n", "1,{}\n"), ("#fields\tn\tuser\n", "1\t{}\n"), ("\n", '{{"user": "{}"}}\n')],
)
def test_two_words_in_another_encoding_never_become_one(header, row, rows_before, save):
    content = header + row.format("ann") * rows_before + row.format("zoé") + row.format("zoë")
    assert set(idslab.read(save(content))["user"]) == {"ann", "zoé", "zoë"}
    with pytest.raises(IdslabError, match=rf"not UTF-8: line {rows_before + 2:,} .*zo\\xe9"):
        idslab.read(save(content.encode("cp1252")))


def test_a_published_list_of_columns_is_passed_over_despite_its_apostrophes(save, tmp_path):
    save(simulated("unsw-nb15", 20))
    names = catalogue.get("unsw-nb15").releases[1].columns
    listed = pd.DataFrame({"Name": names, "Description": "from the server’s http service"})
    save(text_of(listed).encode("cp1252"), "features.csv")
    assert "features.csv describes the columns" in idslab.load(tmp_path).report.notes[0]


def test_bad_rates_go_and_negative_values_stay(save):
    table = simulated("cicids2017", 40).astype({"Flow Bytes/s": object})
    table["Flow Duration"] = -np.arange(40)
    table[["Flow Bytes/s", "Flow Packets/s"]] = "1.5", 2.0
    table = table.astype({"Flow Bytes/s": object})
    table.loc[:4, "Flow Bytes/s"] = ["Infinity", "inf", "NaN", "", "1e300"]
    header_twice = table.rename(columns={"Fwd Header Length.1": "Fwd Header Length"})
    flows = idslab.load(save(header_twice))
    assert flows.report.dropped == {"missing or infinite value": 5}
    assert flows.features.shape == (35, 77)
    assert flows.features["Flow Duration"].min() == -39


def test_files_of_one_release_give_their_shared_columns(save):
    wide = simulated("cicids2017", 30, file="ddos.csv")
    assert {"Flow ID", "Source IP", "Source Port", "Timestamp"} < set(
        idslab.load(save(wide)).context
    )
    narrow = simulated("cicids2017", 50, file="rare-attacks.csv")
    flows = idslab.load([save(wide), save(narrow, "narrow.csv")])
    assert flows.features.shape[1] == 76
    assert "Destination Port, Protocol" in str(flows.report)
    assert len(flows.context) == len(flows)


def test_repeats_conflicts_and_grouped_labels(save):
    rows = simulated("cicids2017", 3, file="ddos.csv").assign(**{"Flow Duration": [1, 2, 3]})
    a = save(rows.assign(Label=["DDoS", "BENIGN", "BENIGN"]), "a.csv")
    b = save(rows.assign(Label=["DoS", "BENIGN", "Bot"]), "b.csv")
    flows = idslab.load([b, a], classes="original")
    assert flows.report.classes == {"BENIGN": 2, "Bot": 1, "DDoS": 1}
    assert (flows.report.dropped, flows.report.conflicts) == ({"repeat": 2}, 2)
    assert len(idslab.load([a, b], keep_repeats=True)) == 6


def test_attempts_are_benign(save):
    table = simulated("cicids2017-corrected", 20).assign(Label="Botnet - Attempted")
    flows = idslab.load(save(table))
    assert set(flows.labels) == {"Benign"}
    assert "20 rows labelled as attempted" in str(flows.report)
    assert not {"Attempted Category", "id"} & set(flows.features)


def test_nsl_kdd_with_no_header_and_as_arff(save):
    table = simulated("nsl-kdd")
    flows = idslab.load(save(table, "KDD.txt", header=False))
    assert (flows.report.rows_read, flows.features.shape[1]) == (300, 41)
    table = table.drop(columns="difficulty")
    table["class"] = table["class"].where(table["class"] == "normal", "anomaly")
    top = "".join(f"@attribute '{name}' {{'a', 'b'}} \n" for name in table)
    arff = save(f"% a comment\n@relation 'K'\n{top}@data\n{text_of(table, header=False)}", "K.arff")
    assert set(idslab.load(arff).labels) == {"normal", "anomaly"}
    assert set(idslab.load(arff, "binary").labels) == {"Benign", "Attack"}
    with pytest.raises(IdslabError, match="'anomaly' doesn't say which attack"):
        idslab.load(arff, classes="families")


def test_every_attack_has_a_family_and_a_stranger_is_named(save):
    families = catalogue.get("nsl-kdd").schemes["families"]
    assert len({label for labels in families.values() for label in labels} - {"normal"}) == 39
    path = save(simulated("nsl-kdd").assign(**{"class": "zeppelin"}))
    with pytest.raises(IdslabError, match="'zeppelin'"):
        idslab.load(path)
    assert set(idslab.load(path, label="class").labels) == {"zeppelin"}


@pytest.mark.parametrize("header", [False, True])
def test_unsw_in_49_columns(save, header):
    columns = catalogue.get("unsw-nb15").releases[1].columns
    table = simulated("unsw-nb15", 4).reindex(columns=columns, fill_value=1).astype(object)
    table[["srcip", "dsport", "service", "ct_ftp_cmd", "is_ftp_login"]] = (
        "192.0.2.1",
        "0xc0a8",
        "-",
        " ",
        "",
    )
    table["attack_cat"] = ["", " Fuzzers ", "Backdoors", "Backdoor"]
    table["sbytes"] = range(4)
    table = table.rename(
        columns={"sinpkt": "Sintpkt", "smean": "smeansz", "ct_src_ltm": "ct_src_ ltm"}
    )
    flows = idslab.load(save("\ufeff" + text_of(table, header=header)))
    assert list(flows.labels) == ["Normal", "Fuzzers", "Backdoor", "Backdoor"]
    assert flows.features.loc[0, ["dsport", "service", "ct_ftp_cmd"]].tolist() == [0xC0A8, "-", 0]
    assert {"sinpkt", "smean", "ct_src_ltm"} < set(flows.features)
    assert not {"rate", "label", "attack_cat", "srcip", "sport", "stime"} & set(flows.features)


def test_swapped_unsw_files_are_told_apart(save, tmp_path):
    header, row = text_of(simulated("unsw-nb15", 1)).splitlines(keepends=True)
    save(header + row * 82_332, "UNSW_NB15_training-set.csv")
    save(header + row * 5, "UNSW_NB15_testing-set.csv")
    report = idslab.load(tmp_path, part="test").report
    assert report.files == {"UNSW_NB15_training-set.csv": 82_332}
    assert any("official test set, although its name" in note for note in report.notes)


def test_a_list_of_features_is_not_flows(save, tmp_path):
    names = catalogue.get("unsw-nb15").releases[1].columns
    listing = save(pd.DataFrame({"No.": range(49), "Name": names, "Type": "x"}), "features.csv")
    with pytest.raises(IdslabError, match="describes the columns of UNSW-NB15"):
        idslab.load(listing)
    save(simulated("unsw-nb15"))
    assert "Passed over: features.csv" in idslab.load(tmp_path).report.notes[0]


def test_ciciot_releases(save):
    columns = catalogue.get("ciciot2023").releases[1].columns[:-1]
    table = simulated("ciciot2023").reindex(columns=columns, fill_value=0)
    path = save(table, "Recon-PingSweep12.pcap.csv")
    assert set(idslab.load(path, "original").labels) == {"Recon-PingSweep"}
    with pytest.raises(IdslabError, match="published name"):
        idslab.load(save(table, "renamed.csv"))
    with pytest.raises(IdslabError, match="39-feature.*46-feature"):
        idslab.load([path, save(simulated("ciciot2023"))])
    with pytest.raises(IdslabError, match="CICIoT2023.*NSL-KDD"):
        idslab.load([path, save(simulated("nsl-kdd"))])


def test_own_tables_keep_identifiers_out(save):
    table = own_table().assign(ID=range(60), peer="192.0.2.7", seen="2024-05-01 10:00", src_port=9)
    table.loc[0, "Verdict"] = table.loc[0, "Verdict"].upper()
    flows = idslab.load(save(table), label="verdict")
    assert list(flows.features) == ["bytes", "rate", "proto"]
    assert flows.context["ID"].tolist() == list(range(60))
    assert set(flows.labels) == {"Benign", "Déni, lent"}
    with pytest.raises(IdslabError, match="Likely columns: 'Verdict'"):
        idslab.load(save(table))


def test_times_ports_and_second_labels_are_never_features(save):
    extra = {"Src Pt": 5, "first_seen": 3, "t0": 1_600_000_000_123, "when": "Jan 5, 2020 10:00:00"}
    flows = idslab.load(
        save(own_table().assign(**extra, attack_cat="DoS", Label=1)), label="Verdict"
    )
    assert list(flows.features) == ["bytes", "rate", "proto"]


def test_a_zeek_log_in_a_folder_of_other_things(save, tmp_path):
    rows = "".join(f"1{n:09}.5\t{n}\t0.5\tBenign\n1{n:09}.7\t{n}\t-\tScan\n" for n in range(20))
    top = "#separator \\x09\n#fields\tts\tbytes\tduration\tlabel\n"
    top += "#types\ttime\tcount\tinterval\tstring\n"
    save(top + rows + "1000000000.1\t5\t1\tN/A\n#close\t2020\n", "conn.log")
    save("The label column says what it is.\n", "README.txt")
    save("", "more.csv.7z")
    report = idslab.load(tmp_path, label="label").report
    assert (report.features, report.classes) == (["bytes", "duration"], {"Benign": 20, "Scan": 20})
    assert report.dropped == {"no label": 1}
    for named in ("README.txt", "more.csv.7z", "duration (20)"):
        assert named in " ".join(report.notes)


def test_columns_that_are_not_what_they_seem(save, tmp_path):
    table = own_table(2500)
    with pytest.raises(IdslabError, match="doesn't hold classes"):
        idslab.load(save(table), label="rate")
    table.assign(ports=[[1, 2]] * 2500).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(IdslabError, match="'ports' of a.parquet"):
        idslab.load(tmp_path / "a.parquet", label="Verdict")


def test_accents_and_decimal_marks_that_vary_within_a_file(save):
    flows = idslab.load(save("a;b;y\n0,5;é;x\n1234.5;e\u0301;x\n"), label="y")
    assert flows.features.to_dict("list") == {"a": [0.5, 1234.5], "b": ["é", "é"]}
    with pytest.raises(IdslabError, match="'1.234'"):
        idslab.load(save("a;y\n0,5;x\n1.234;x\n"), label="y")


TEXT = text_of(own_table())
REFUSALS = {
    "is empty": b"",
    "no rows": TEXT.splitlines()[0],
    "Git LFS pointer": "version https://git-lfs.github.com/spec/v1\noid sha256:00\n",
    "web page": "\n<!DOCTYPE html><html>a,b</html>",
    "UTF-16": TEXT.encode("utf-16"),
    "not UTF-8": TEXT.encode("cp1252"),
    "cut off": TEXT + "12,0.",
    "thousands": text_of(own_table().assign(bytes="1,234", rate=1)),
    "'12 kB'": TEXT + "12 kB,0.5,tcp,Benign\n",
    "limit of 1,000,000 characters": TEXT * 40 + "x" * 1_500_000 + "\n" + TEXT,
    "over the limit of 10,000": ",".join(f"c{n}" for n in range(10_001))
    + "\n"
    + "1," * 10_000
    + "1",
    "doesn't close": TEXT + '1,2,"tcp,x\n1,2,tcp,x\n1,2,tcp",x\n',
    "'7 ms'": text_of(own_table().assign(rate="7 ms")),
    "'11.609'": "bytes;Verdict\n11.609;x\n5;y\n",
    "Unpack it": b"Rar!\x1a\x07",
    "two columns named": TEXT.replace("rate", "Bytes", 1),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_bad_file_is_named_with_the_cause(save, message):
    with pytest.raises(IdslabError, match=message) as refusal:
        idslab.load(save(REFUSALS[message]), label="Verdict")
    assert "flows.csv" in str(refusal.value)


def test_cut_off_containers(save, tmp_path):
    table = simulated("nsl-kdd", 3000)
    for name in ["a.csv.gz", "a.zip", "a.parquet"]:
        path = tmp_path / name
        table.to_parquet(path) if name.endswith("parquet") else table.to_csv(path, index=False)
        with pytest.raises(IdslabError, match=f"{name} is cut off"):
            idslab.load(save(path.read_bytes()[:-2000], name))


def test_unpacked_size_is_limited(save, monkeypatch):
    monkeypatch.setattr(paths, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(IdslabError, match="unpacks to more"):
        idslab.load(save(gzip.compress(TEXT.encode() * 100), "a.csv.gz"), label="Verdict")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a memory cap")
def test_under_a_memory_cap_a_large_file_is_refused_or_sampled(save):
    header, rows = text_of(simulated("cicids2017", 1000)).split("\n", 1)
    path = save(header + "\n" + rows * 10)
    for copy in range(150):  # 1.5 million rows, in a few megabytes of disk
        (path.parent / f"{copy}.csv").hardlink_to(path)
    code = """
import resource, sys, psutil, idslab
idslab.load(sys.argv[1])
resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 300_000_000,) * 2)
try:
    idslab.load(sys.argv[2])
except ValueError as error:
    print(error)
print(len(idslab.load(sys.argv[2], max_rows=500)))
"""
    done = command(sys.executable, "-c", code, path, path.parent)
    assert "Set max_rows" in done.stdout and done.stdout.endswith("500\n"), done.stderr


def test_inspect(save):
    path = str(save(simulated("unsw-nb15")))
    report = json.loads(CliRunner().invoke(main, ["inspect", path, "--json"]).output)
    assert (report["dataset"], report["rows_read"], len(report["features"])) == (
        "unsw-nb15",
        300,
        42,
    )
    assert (
        sum(report["classes"].values()) == report["rows_kept"] == 300 - report["dropped"]["repeat"]
    )
    assert "same features and class" in CliRunner().invoke(main, ["inspect", path]).output
    assert "Did you mean 'nsl-kdd'" in CliRunner().invoke(main, ["inspect", "nslkdd"]).output
