"""Captures to packets: every form, every packet accounted for, and tshark as the reference."""

import gzip
import io
import os
import shutil
import struct
from collections import Counter
from contextlib import nullcontext
from ipaddress import ip_address
from random import Random
from types import SimpleNamespace

import dpkt
import pandas as pd
import pytest
from click.testing import CliRunner
from dpkt import pcapng
from helpers import ROOT, command, missing, succeeds

import idslab
from idslab.data import catalogue
from idslab.data.captures import capture_files, packets_of
from idslab.data.catalogue import fetch
from idslab.data.meter import ACK, SYN, to_flows
from idslab.data.simulated import traffic
from idslab.data.simulated.traffic import START, UDP, Packet
from idslab.data.sources import open_files
from idslab.data.stream import SLACK, Meter
from idslab.errors import IdslabError
from idslab_files import list_files, packets_arriving, read_recordings
from idslab_files.packets import packet
from idslab_files.packets.pcap import is_capture
from idslab_files.packets.recordings import Recording
from idslab_tools.cli import main

V4 = ("192.0.2.1", 50000, "198.51.100.2", 80)
V6 = ("2001:db8::1", 50001, "2001:db8::2", 443)
PACKETS = sorted(
    [
        *traffic.ordinary(Random(0), visits=2, calls=1),
        *traffic.connection(Random(1), START, V6[:2], V6[2:], requests=1),
        *traffic.datagrams(Random(2), START + 7, V6[:2], V6[2:], turns=2),
    ]
)
DATAGRAMS = [(sent.time, bytes(traffic.datagram(sent))) for sent in PACKETS]


def ether_type(datagram):
    return b"\x08\x00" if datagram[0] >> 4 == 4 else b"\x86\xdd"


def ethernet(datagram, tags=b""):
    return (bytes(12) + tags + ether_type(datagram) + datagram).ljust(60, b"\xee")


FRAMES = [(time, ethernet(datagram)) for time, datagram in DATAGRAMS]


def pcap(frames=FRAMES, link=1, order="<", nano=False, snap=65535):
    magic, ticks = (0xA1B23C4D, 1000) if nano else (0xA1B2C3D4, 1)
    parts = [struct.pack(order + "IHHIIII", magic, 2, 4, 0, 0, snap, link)]
    for time, frame in frames:
        fields = time // 10**6, time % 10**6 * ticks, len(frame[:snap]), len(frame)
        parts += [struct.pack(order + "IIII", *fields), frame[:snap]]
    return b"".join(parts)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    length = struct.pack(order + "I", len(body) + 12)
    return struct.pack(order + "I", kind) + length + body + length


def section(order="<"):
    return block(pcapng.PCAPNG_BT_SHB, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link=1, order="<", resolution=6, offset=0):
    options = struct.pack(order + "HHB3xHHq4x", 9, 1, resolution, 14, 8, offset)
    return block(pcapng.PCAPNG_BT_IDB, struct.pack(order + "HHI", link, 0, 0) + options, order)


def enhanced(ticks, frame, number=0, order="<"):
    fields = number, ticks >> 32, ticks & 0xFFFFFFFF, len(frame), len(frame)
    return block(pcapng.PCAPNG_BT_EPB, struct.pack(order + "5I", *fields) + frame, order)


def next_generation(frames=FRAMES, order="<"):
    blocks = [enhanced(time, frame, order=order) for time, frame in frames]
    return section(order) + interface(order=order) + b"".join(blocks)


def two_interfaces():
    """Ethernet in microseconds, and raw IP in nanoseconds counted from another start."""
    blocks = [section(), interface(), interface(101, resolution=9, offset=START // 10**6)]
    for number, (time, datagram) in enumerate(DATAGRAMS):
        raw = enhanced((time - START) * 1000 + 999, datagram, 1)
        blocks += [raw if number % 2 else enhanced(time, ethernet(datagram)), block(5, bytes(12))]
    return b"".join(blocks)


def linked(link, wrap):
    return pcap([(time, wrap(datagram)) for time, datagram in DATAGRAMS], link)


def read_packets(stream, name):
    def open_bytes():
        stream.seek(0)
        return nullcontext(stream)

    recording = Recording([SimpleNamespace(name=name, open_bytes=open_bytes)])
    return recording.whole(), recording.notes


def read(data):
    packets, notes = read_packets(io.BytesIO(data), "my.pcap")
    assert len(packets) + sum(packets.attrs["left_out"].values()) == packets.attrs["frames"]
    return packets, notes


def rows(packets):
    return [Packet(*row) for row in packets.astype({"time": "int64"}).itertuples(index=False)]


def read_datagrams(*datagrams):
    return read(pcap([(START, ethernet(bytes(datagram))) for datagram in datagrams]))[0]


FORMS = {
    "pcap": pcap(),
    "big-endian": pcap(order=">"),
    "nanoseconds": pcap(nano=True),
    "big-endian nanoseconds": pcap(order=">", nano=True),
    "headers only": pcap(snap=74),
    "out of order": pcap([*FRAMES[:3], FRAMES[4], FRAMES[3], *FRAMES[5:]]),
    "checksum bits": pcap([(t, frame + b"\xee" * 4) for t, frame in FRAMES], 0x24000001),
    "pcapng": next_generation(),
    "big-endian pcapng": next_generation(order=">"),
    "two sections": next_generation(FRAMES[:9]) + next_generation(FRAMES[9:], ">"),
    "two interfaces": two_interfaces(),
    "VLAN": linked(1, lambda ip: ethernet(ip, b"\x81\0\0\5")),
    "two VLANs": linked(1, lambda ip: ethernet(ip, b"\x88\xa8\0\5\x81\0\0\6")),
    "cooked": linked(113, lambda ip: b"\0\0\0\1\0\6" + bytes(8) + ether_type(ip) + ip),
    "cooked 2": linked(276, lambda ip: ether_type(ip) + bytes(7) + b"\1\0\6" + bytes(8) + ip),
    "loopback": linked(0, lambda ip: struct.pack("<I", 2 if ip[0] >> 4 == 4 else 30) + ip),
    "raw": linked(101, lambda ip: ip),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_packets_that_were_written(form):
    assert is_capture(FORMS[form][:12])
    packets, notes = read(FORMS[form])
    assert (rows(packets), notes) == (PACKETS, [])


def gre(kind, inner, flags=0):
    options = bytes(4 * (flags & 0xB000).bit_count())
    return ethernet(bytes(ipv4(47, struct.pack(">HH", flags, kind) + options + inner)))


def to_port(port, inner, outer=None):
    udp = struct.pack(">4H", 40000, port, 8 + len(inner), 0) + inner
    return ethernet(bytes((outer or ipv4)(UDP, udp)))


def pppoe(ip):
    kind = 0x21 if ip[0] >> 4 == 4 else 0x57
    return bytes(12) + struct.pack(">HBBHHH", 0x8864, 0x11, 0, 7, len(ip) + 2, kind) + ip


LABELS = bytes(12) + b"\x88\x47\0\1\x10\x40\0\1\x21\x40"
VXLAN, ERSPAN_3 = b"\x08\0\0\0\0\0\7\0", b"\x20" + bytes(10)
WRAPPED = {
    "PPPoE": pppoe,
    "MPLS": lambda ip: LABELS + ip,
    "MPLS pseudowire": lambda ip: LABELS + bytes(4) + b"\xfe" * 12 + ethernet(ip)[12:],
    "GRE": lambda ip: gre(int.from_bytes(ether_type(ip)), ip),
    "GRE bridged": lambda ip: gre(0x6558, ethernet(ip, b"\x81\0\0\5"), 0xB000),
    "ERSPAN I": lambda ip: gre(0x88BE, ethernet(ip)),
    "ERSPAN II": lambda ip: gre(0x88BE, b"\x10" + bytes(7) + ethernet(ip), 0x1000),
    "ERSPAN III": lambda ip: gre(0x22EB, ERSPAN_3 + b"\0" + ethernet(ip), 0x1000),
    "ERSPAN III long": lambda ip: gre(0x22EB, ERSPAN_3 + b"\1\4" + bytes(7) + ethernet(ip)),
    "VXLAN": lambda ip: to_port(4789, VXLAN + ethernet(ip)),
    "VXLAN over IPv6": lambda ip: to_port(8472, VXLAN + ethernet(ip), ipv6),
    "VXLAN GPE": lambda ip: to_port(4790, b"\x0c\0\0\3\0\0\7\0" + ethernet(ip)),
    "Geneve": lambda ip: to_port(
        6081, b"\2\0\x65\x58" + bytes(7) + b"\1" + bytes(4) + ethernet(ip)
    ),
}


@pytest.mark.parametrize("form", WRAPPED)
def test_a_wrapper_is_taken_off_with_a_note(form):
    packets, notes = read(linked(1, WRAPPED[form]))
    assert rows(packets) == PACKETS
    count = len(PACKETS)
    assert notes == [f"my.pcap: {count} of {count} packets unwrapped from {form.split()[0]}."]


def test_a_tunnels_packet_stands_if_what_it_holds_cannot_be_read():
    frames = [
        to_port(4789, b"a reply to a client that chose this port"),
        to_port(4789, VXLAN + FRAMES[0][1][:30]),
        gre(0x880B, bytes(40), 0x3001),  # PPTP
        to_port(4789, VXLAN + bytes(12) + b"\x08\x06" + bytes(28)),  # but mirrored ARP is ARP
    ]
    packets, notes = read(pcap([(START, frame) for frame in frames]))
    assert packets[["src_ip", "protocol", "dst_port", "payload_bytes"]].values.tolist() == [
        [V4[0], UDP, 4789, 40],
        [V4[0], UDP, 4789, 38],
        [V4[0], 47, 0, 0],
    ]
    assert notes == [f"my.pcap: 1 of 4 packets left out: {packet.NOT_IP}."]


def test_endless_tags_are_malformed():
    frame = ethernet(DATAGRAMS[0][1], b"\x81\0\0\5" * 10_000)
    assert read(pcap([(START, frame)]))[0].attrs["left_out"] == {packet.BAD_HEADER: 1}


@pytest.mark.parametrize("write", [pcap, next_generation])
def test_a_packet_of_no_length_is_counted(write):
    packets, _ = read(write([FRAMES[0], (START, b""), *FRAMES[1:]]))
    assert rows(packets) == PACKETS and packets.attrs["left_out"] == {packet.BAD_HEADER: 1}


def test_a_comment_need_not_be_utf_8():
    described = block(pcapng.PCAPNG_BT_IDB, struct.pack("<HHIHH4s4x", 1, 0, 0, 1, 4, b"caf\xe9"))
    assert rows(read(section() + described + enhanced(*FRAMES[0]))[0]) == PACKETS[:1]


def test_a_wrong_clock_is_noted():
    (note,) = read(pcap([(0, frame) for _, frame in FRAMES]))[1]
    assert "the clock is all zeros" in note
    (note,) = read(pcap([(START, FRAMES[0][1])] * 100))[1]
    assert "the clock stands still" in note
    times = [0, 5, 4.5, 6, 2, 3]
    (note,) = read(pcap([(START + int(time * 1e6), FRAMES[0][1]) for time in times]))[1]
    assert "the clock steps back by 4.0 s at packet 5" in note


def recordings(folder, contents):
    for name, data in contents.items():
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return list(read_recordings(list_files([folder / name for name in contents])))


def later(frames, seconds):
    return [(time + seconds * 10**6, frame) for time, frame in frames]


@pytest.mark.parametrize(
    "name",
    [
        lambda n: f"cap.pcap{n or ''}",
        lambda n: f"cap.pcap{n or ''}" + ".gz" * (n < 11),
        lambda n: f"ring.pcap{(n + 5) % 12:02}",
        lambda n: f"cut_{n:05}_2024010112{n:02}00.pcapng",
    ],
)
def test_rotated_pieces_are_one_recording_in_any_order(name, tmp_path):
    pieces = [FRAMES[n * len(FRAMES) // 12 : (n + 1) * len(FRAMES) // 12] for n in range(12)]
    contents = [(name(n), pcap(piece)) for n, piece in enumerate(pieces)]
    contents += [(name(0).replace(".", "98.", 1), b""), (name(0).replace(".", "99.", 1), pcap([]))]
    Random(0).shuffle(contents)
    (recording,) = recordings(tmp_path, dict(contents))
    assert [file.name for file in recording.files] == list(map(name, range(12)))
    pd.testing.assert_frame_equal(recording.whole(), read(pcap())[0])
    *passed_over, joined = recording.notes
    assert len(passed_over) == 2 and all("holds no packets" in note for note in passed_over)
    assert "12 files are read as one recording" in joined


@pytest.mark.parametrize(
    "contents",
    [
        {"quiet.pcap": FRAMES[:9], "attack.pcap": FRAMES[9:]},
        {"host1.pcap": FRAMES, "host2.pcap": later(FRAMES, 1)},
        {"day2.pcap": later(FRAMES, 86400), "day1.pcap": FRAMES},
        {"copy1.pcap": FRAMES[:1], "copy2.pcap": FRAMES[:1]},
    ],
    ids=["other names", "overlapping", "far apart", "copies"],
)
def test_unrelated_captures_stay_apart(contents, tmp_path):
    found = recordings(tmp_path, {name: pcap(frames) for name, frames in contents.items()})
    assert [[file.name for file in each.files] for each in found] == [[name] for name in contents]


def test_two_recorders_that_rotate_in_step(tmp_path):
    halves = FRAMES[: len(FRAMES) // 2], FRAMES[len(FRAMES) // 2 :]
    order = (0, 0), (1, 0), (1, 1), (0, 1)
    found = recordings(tmp_path, {f"eth{card}.pcap{n}": pcap(halves[n]) for card, n in order})
    assert [[file.name for file in each.files] for each in found] == [
        ["eth0.pcap0", "eth0.pcap1"],
        ["eth1.pcap0", "eth1.pcap1"],
    ]


def metered(blocks):
    return pd.concat(Meter().flows(blocks), ignore_index=True)


@pytest.mark.parametrize("write", [pcap, next_generation])
def test_a_file_its_pieces_and_a_pipe_give_the_same_rows(write, tmp_path, monkeypatch):
    monkeypatch.setattr("idslab_files.packets.recordings.BLOCK_PACKETS", 50)
    frames, rng = [*FRAMES, *later(FRAMES, 100), *later(FRAMES, 200)], Random(0)
    whole = to_flows(read(write(frames))[0])
    (pieces,) = recordings(tmp_path, {"a1": write(frames[:77]), "a2": write(frames[77:])})
    pd.testing.assert_frame_equal(metered(pieces.blocks(SLACK)), whole, check_exact=True)
    pipe = io.BytesIO(write(frames))
    arriving = packets_arriving(lambda _: pipe.read(rng.choice([1, 7, 30, 9000])), "-", [])
    pd.testing.assert_frame_equal(metered(arriving), whole, check_exact=True)


def test_the_commands_meter_in_blocks_and_say_what_happened(tmp_path, monkeypatch):
    monkeypatch.setattr("idslab_files.packets.recordings.BLOCK_PACKETS", 20)
    monkeypatch.setattr("idslab_files.packets.pcap.BLOCK_BYTES", 9000)
    monkeypatch.setattr("idslab.data.stream.STEP", 100)
    monkeypatch.setattr("idslab.data.stream.MOST_OPEN", 5)
    frames, folder = [*FRAMES, *later(FRAMES, 200)], tmp_path / "rotated"
    folder.mkdir()
    recordings(folder, {"a.pcap": pcap(frames[:77]), "a.pcap1": pcap(frames[77:]), "a.pcap2": b""})
    whole = idslab.read(folder)
    monkeypatch.delattr("idslab_files.packets.recordings.Recording.whole")
    done = CliRunner().invoke(main, ["flows", str(folder), "--out", str(tmp_path / "out.csv")])
    pd.testing.assert_frame_equal(idslab.read(tmp_path / "out.csv").astype(whole.dtypes), whole)
    for words in f"{len(frames)} packets make {len(whole)} flows", "one recording", "ended early":
        assert words in done.output and words in " ".join(whole.attrs["notes"])
    assert sum(len(block) for _, block in open_files(folder, needs_label=False).blocks()) == len(
        whole
    )


def test_a_file_in_any_order_is_still_metered_in_time_order(tmp_path):
    (recording,) = recordings(tmp_path, {"a.pcap": pcap(later(FRAMES, 100) + FRAMES)})
    pd.testing.assert_frame_equal(metered(recording.blocks(SLACK)), to_flows(recording.whole()))


@pytest.mark.parametrize("write", [pcap, next_generation])
def test_a_packet_is_given_as_soon_as_its_last_byte_has_come(write):
    out, into = os.pipe()
    with os.fdopen(out, "rb") as pipe, os.fdopen(into, "wb", buffering=0) as recorder:
        notes, sent = [], 0
        arriving = packets_arriving(pipe.read1, "-", notes)
        for count in range(1, 5):
            sent += recorder.write(write(FRAMES[:count])[sent:])
            assert rows(next(arriving)) == [PACKETS[count - 1]]
        recorder.write(b"\6\0")
        recorder.close()
        assert not list(arriving) and "cut off after packet 4" in notes[0]


def test_packets_keep_wiresharks_numbers():
    assert list(read(FORMS["out of order"])[0].index[:6]) == [1, 2, 3, 5, 4, 6]


def test_an_unpacking_stream_and_small_chunks(monkeypatch):
    monkeypatch.setattr("idslab_files.packets.pcap.BLOCK_BYTES", 700)
    with gzip.open(io.BytesIO(gzip.compress(pcap()))) as stream:
        assert rows(read_packets(stream, "my.pcap.gz")[0]) == PACKETS


def test_a_clock_that_ticks_in_powers_of_two():
    data = section() + interface(resolution=0x80 | 10) + enhanced(1024 + 512, FRAMES[0][1])
    assert rows(read(data)[0])[0].time == 1_500_000


@pytest.mark.parametrize("data", [b"\xd4\xc3", b"a,b\n1,2\n", b"\n\r\r\nsome text here"])
def test_other_files_are_not_captures(data):
    assert not is_capture(data)
    with pytest.raises(IdslabError, match="my.pcap is not a pcap"):
        read(data)


@pytest.mark.parametrize("data", [pcap([]), next_generation([]), b""], ids=len)
def test_an_empty_capture(data):
    packets, notes = read(data)
    assert notes == ["my.pcap holds no packets."]
    assert to_flows(packets).dtypes.equals(to_flows(read(pcap())[0]).dtypes)


@pytest.mark.parametrize(("ends", "at"), [(V4, 2), (V6, 4)])
def test_a_zero_length_left_by_segmentation_offload(ends, at):
    datagram = bytearray(bytes(traffic.datagram(Packet(START, *ends, payload_bytes=9000))))
    datagram[at : at + 2] = bytes(2)
    packets, _ = read(pcap([(START, ethernet(bytes(datagram)))], snap=96))
    assert list(packets["payload_bytes"]) == [9000]


def ipv4(protocol, data, **fields):
    ends = {"src": ip_address(V4[0]).packed, "dst": ip_address(V4[2]).packed}
    return dpkt.ip.IP(**ends, p=protocol, data=data, **fields)


def ipv6(first, data):
    ends = ip_address(V6[0]).packed + ip_address(V6[2]).packed
    return struct.pack(">IHBB", 6 << 28, len(data), first, 64) + ends + data


def test_options_are_not_payload():
    segment = dpkt.tcp.TCP(sport=1, dport=2, off=8, opts=b"\1" * 12, data=bytes(5))
    packets = read_datagrams(ipv4(6, segment, hl=6, opts=b"\1" * 4))
    assert packets[["src_port", "dst_port", "payload_bytes"]].values.tolist() == [[1, 2, 5]]


def test_only_a_first_fragment_has_ports_and_it_stands_for_the_datagram():
    udp = bytes(dpkt.udp.UDP(sport=1, dport=2, ulen=64, data=b"\7" * 56))

    def behind_options(offset, more, data):
        hop_by_hop = bytes([44, 0, 1, 4, 0, 0, 0, 0])
        return ipv6(0, hop_by_hop + struct.pack(">BxHI", UDP, offset | more, 9) + data)

    packets = read_datagrams(
        ipv4(UDP, udp[:32], mf=1),
        ipv4(UDP, udp[32:], offset=4),
        behind_options(0, 1, udp[:32]),
        behind_options(32, 0, udp[32:]),
    )
    assert packets[["src_port", "dst_port", "payload_bytes"]].values.tolist() == [[1, 2, 56]] * 2
    assert packets.attrs["left_out"] == {packet.LATER_FRAGMENT: 2}


def test_what_another_protocol_quotes_or_tunnels_is_not_read():
    inner = bytes(traffic.datagram(Packet(START, *V4, payload_bytes=9, flags=SYN)))
    nested = inner
    for _ in range(2000):
        nested = bytes(ipv4(4, nested))
    packets = read_datagrams(ipv4(1, b"\3\3" + bytes(6) + inner), ipv4(4, nested), ipv6(50, inner))
    assert list(packets["protocol"]) == [1, 4, 50]
    assert not packets[["src_port", "dst_port", "payload_bytes", "flags"]].any(axis=None)


def test_packets_that_are_left_out_are_counted_by_reason():
    good = bytes(traffic.datagram(Packet(START, *V4, flags=ACK)))
    bad = [b"\x41" + good[1:], b"\x75" + good[1:], good[:32] + b"\x10" + good[33:]]
    bad += [good[:32] + b"\xf0" + good[33:], ipv6(0, b"\6\xff" + bytes(6))]
    frames = [ethernet(good), bytes(12) + b"\x08\x06" + bytes(46), b"\1", ethernet(good)[:40]]
    data = next_generation([(START, frame) for frame in frames + list(map(ethernet, bad))])
    data += interface(105) + enhanced(START, bytes(30), 1) + block(3, b"\4\0\0\0abcd")
    packets, notes = read(data)
    assert packets.attrs["left_out"] == {
        packet.NOT_IP: 1,
        packet.BAD_HEADER: 7,
        packet.NO_TIME: 1,
        "link type 105 (Wi-Fi, IEEE802_11)": 1,
    }
    assert len(notes) == 4
    assert "my.pcap: 7 of 11 packets left out: headers cut short or malformed." in notes


@pytest.mark.parametrize(("link", "name"), [(105, "Wi-Fi"), (127, "RADIO"), (9999, "9999")])
def test_an_unreadable_link_is_named(link, name):
    with pytest.raises(IdslabError, match=f"my.pcap was recorded with .*{name}"):
        read(pcap(link=link))


@pytest.mark.parametrize("write", [pcap, next_generation])
def test_a_last_packet_cut_off_anywhere(write):
    whole = write(FRAMES[:4])
    for end in range(len(write(FRAMES[:3])) + 1, len(whole)):
        packets, notes = read(whole[:end])
        assert rows(packets) == PACKETS[:3]
        assert notes == ["my.pcap is cut off after packet 3. What comes before was read."]


class Watched(io.BytesIO):
    def read(self, size=-1):
        assert 0 <= size <= 2**24
        return super().read(size)


@pytest.mark.parametrize(
    ("write", "at", "value"),
    [
        (pcap, 8, 2**32 - 1),
        (pcap, 8, 500_000),  # more than the file has left, which must not pass for a cut
        (pcap, 12, 2**31),
        (next_generation, 4, 2**32 - 4),
        (next_generation, 4, 500_000),
        (next_generation, 4, 0),
        (next_generation, 4, 16),
        (next_generation, 8, 3),  # the interface
        (next_generation, 12, 2**32 - 1),  # the time
        (next_generation, 20, 5000),  # the bytes captured
    ],
)
def test_an_absurd_field_is_refused_without_reading_that_much(write, at, value):
    data = bytearray(write())
    struct.pack_into("<I", data, len(write(FRAMES[:3])) + at, value)
    with pytest.raises(IdslabError, match="my.pcap is damaged after packet 3: .* 1-3"):
        read_packets(Watched(data), "my.pcap")


@pytest.mark.parametrize(
    "data", [pcap()[:20], pcap()[:50], section()[:20], pcap([]) + bytes(999)], ids=len
)
def test_a_file_with_no_whole_packet_is_refused(data):
    with pytest.raises(IdslabError, match="damaged before its first packet"):
        read(data)


@pytest.mark.parametrize("form", ["headers only", "two interfaces", "big-endian pcapng", "raw"])
def test_damage_at_random_gives_flows_or_a_message(form):
    rng, outcomes = Random(form), Counter()
    for _ in range(300):
        data = bytearray(FORMS[form][: rng.randint(200, 1500)])
        for _ in range(rng.randint(1, 6)):
            at = rng.randrange(len(data))
            junk = rng.choice([rng.randbytes(1), rng.randbytes(4), bytes(4), b"\xff" * 4])
            data[at : at + (len(junk) if rng.random() < 0.9 else 0)] = junk
        try:
            packets, _ = read_packets(Watched(data), "my.pcap")
        except IdslabError as error:
            assert str(error).startswith("my.pcap ")
            outcomes["refused"] += 1
            continue
        outcomes["read"] += 1
        assert len(packets) + sum(packets.attrs["left_out"].values()) == packets.attrs["frames"]
        assert (packets["payload_bytes"] >= 0).all()
        if outcomes["read"] % 10 == 0:
            flows = to_flows(packets)
            assert flows[["Total Fwd Packet", "Total Bwd packets"]].values.sum() == len(packets)
    assert min(outcomes["read"], outcomes["refused"]) > 10


def test_random_headers_are_decoded_or_counted():
    rng = Random(0)
    starts = [bytes([6 << 4, 0, 0, 0, 0, 200, kind]) for kind in (0, 6, 17, 43, 44, 50, 51, 60)]
    starts += [bytes([0x45, 0, 0, 60, 0, 0, 0, 0, 0, kind]) for kind in (1, 6, 17)] + [b"\x4f"]
    alphabet = [0, 0, 0, 1, 6, 17, 43, 44, 51, 60, 80, 255]
    frames = [
        (START, rng.choice(starts) + bytes(rng.choices(alphabet, k=rng.randrange(120))))
        for _ in range(20_000)
    ]
    packets, _ = read(pcap(frames, link=101))
    assert len(packets) > 1000 and (packets["payload_bytes"] >= 0).all()


def wireshark(tool, *arguments):
    return succeeds(command(shutil.which(tool) or missing(f"Wireshark's {tool}"), *arguments))


def by_tshark(path):
    """Count the frames, and each TCP or UDP sender's packets and payload bytes to each receiver."""
    names = ["ip.src", "ipv6.src", "ip.dst", "ipv6.dst"]
    names += ["icmp.type", "icmpv6.type", "tcp.len", "udp.length"]
    names += [f"{kind}.{end}port" for kind in ("tcp", "udp") for end in ("src", "dst")]
    fields = [part for name in names for part in ("-e", name)]
    printed = wireshark("tshark", "-n", "-r", path, "-T", "fields", "-E", "occurrence=f", *fields)
    counts, sizes = Counter(), Counter()
    for line in printed.splitlines():
        row = dict(zip(names, line.split("\t"), strict=True))
        if row["icmp.type"] or row["icmpv6.type"] or not (row["tcp.len"] or row["udp.length"]):
            continue
        kind, protocol = ("udp", UDP) if row["udp.length"] else ("tcp", 6)
        src, dst = [
            (row[f"ip.{end}"] or row[f"ipv6.{end}"], int(row[f"{kind}.{end}port"]))
            for end in ("src", "dst")
        ]
        counts[protocol, src, dst] += 1
        sizes[protocol, src, dst] += int(row["udp.length"] or 8 + int(row["tcp.len"])) - 8
    return len(printed.splitlines()), counts, sizes


def by_meter(path):
    packets, _ = read(path.read_bytes())
    flows, counts, sizes = to_flows(packets), Counter(), Counter()
    assert flows[["Total Fwd Packet", "Total Bwd packets"]].values.sum() == len(packets)
    for flow in flows[flows["Protocol"].isin([6, UDP])].to_dict("records"):
        src, dst = (flow["Src IP"], flow["Src Port"]), (flow["Dst IP"], flow["Dst Port"])
        counts[flow["Protocol"], src, dst] += flow["Total Fwd Packet"]
        counts[flow["Protocol"], dst, src] += flow["Total Bwd packets"]
        sizes[flow["Protocol"], src, dst] += flow["Total Length of Fwd Packet"]
        sizes[flow["Protocol"], dst, src] += flow["Total Length of Bwd Packet"]
    return packets.attrs["frames"], counts, sizes


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_every_form_agrees_with_tshark(form, tmp_path):
    (tmp_path / "capture").write_bytes(FORMS[form])
    assert by_meter(tmp_path / "capture") == by_tshark(tmp_path / "capture")


@pytest.mark.slow
def test_wireshark_finds_the_same_packets_inside_every_wrapper(tmp_path):
    frames = [(time, wrap(ip)) for wrap in WRAPPED.values() for time, ip in DATAGRAMS]
    (tmp_path / "capture").write_bytes(pcap(frames))
    fields = "-Tfields", "-Eoccurrence=l", "-etcp.srcport", "-etcp.len", "-etcp.window_size_value"
    linux = "-dudp.port==8472,vxlan"
    printed = wireshark("tshark", "-n", "-r", tmp_path / "capture", "-Ytcp", linux, *fields)
    ours = read(pcap(frames))[0].sort_index().query("protocol == 6")
    expected = [list(map(int, line.split())) for line in printed.splitlines()]
    assert ours[["src_port", "payload_bytes", "window"]].values.tolist() == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", catalogue.captures())
@pytest.mark.parametrize("source", ["real", "practice"])
def test_the_catalogues_captures_agree_with_tshark(source, name, real_data):
    try:
        path = capture_files(source)[name]
    except fetch.UnavailableError:
        missing("the real captures: run `idslab fetch`")
    assert by_meter(path) == by_tshark(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    ["-F pcapng", "-F nsecpcap", "-F modpcap", "-F pcap -s 74", "-F pcapng -s 74 -a 2:hi"],
)
@pytest.mark.parametrize("form", ["pcap", "nanoseconds"])
def test_what_editcap_writes_gives_the_same_flows(form, options, tmp_path):
    (tmp_path / "plain").write_bytes(FORMS[form])
    wireshark("editcap", *options.split(), tmp_path / "plain", tmp_path / "other")
    flows = to_flows(read((tmp_path / "other").read_bytes())[0])
    pd.testing.assert_frame_equal(flows, to_flows(read(pcap())[0]))


@pytest.mark.slow
@pytest.mark.parametrize(("write", "at"), [(pcap, 8), (next_generation, 4)])
def test_the_advice_for_a_damaged_file_works(write, at, tmp_path):
    data = bytearray(write())
    struct.pack_into("<I", data, len(write(FRAMES[:3])) + at, 2**32 - 4)
    (tmp_path / "FILE").write_bytes(data)
    with pytest.raises(IdslabError) as refusal:
        read(data)
    shutil.which("editcap") or missing("Wireshark's editcap")
    command(*str(refusal.value).split("`")[1].split(), cwd=tmp_path)
    assert rows(read((tmp_path / "kept.pcapng").read_bytes())[0]) == PACKETS[:3]


def test_stand_ins_are_marked_seeded_and_of_their_kind():
    paths = capture_files("auto")
    assert list(paths) == list(catalogue.captures())
    for name, path in paths.items():
        assert path.name.startswith("simulated-")
        written = path.read_bytes()
        path.unlink()
        assert capture_files("practice")[name].read_bytes() == written
        packets, notes = read(written)
        addresses = pd.concat([packets["src_ip"], packets["dst_ip"]])
        assert addresses.str.startswith(("192.0.2.", "198.51.100.", "203.0.113.")).all()
        answered = (to_flows(packets)["Total Bwd packets"] > 0).mean()
        assert (answered > 0.5) == (catalogue.captures()[name].kind == "ordinary") and not notes


def test_packets_of_reads_one_capture_and_keeps_its_notes(tmp_path):
    folder = tmp_path / "mine"
    folder.mkdir()
    whole = traffic.write(traffic.one_page(Random(0)), folder / "a.pcap").read_bytes()
    (folder / "cut.pcap.gz").write_bytes(gzip.compress(whole[:-5]))
    (folder / "a.csv").write_text("a,b\n1,2\n")
    pd.testing.assert_frame_equal(packets_of(str(folder / "a.pcap")), read(whole)[0])
    cut = packets_of(folder / "cut.pcap.gz")
    assert len(cut) == len(read(whole)[0]) - 1 and "cut off" in cut.attrs["notes"][0]
    for name, words in {"": "one capture", "a.csv": "not a pcap", "b.pcap": "no file"}.items():
        with pytest.raises(IdslabError, match=words):
            packets_of(folder / name)


def test_real_captures_are_never_replaced_in_silence():
    with pytest.raises(fetch.UnavailableError, match="captures/one-page.pcapng"):
        capture_files("real")
    with pytest.raises(IdslabError, match="Did you mean 'practice'"):
        capture_files("practise")
    (fetch.data_folder() / "captures").mkdir()
    (fetch.data_folder() / "captures" / "syn-flood.pcap").write_bytes(pcap())
    with pytest.raises(IdslabError, match="checksum"):
        capture_files("auto")


def test_captures_are_fetched_and_credited_but_are_not_a_dataset():
    assert "captures" in catalogue.downloads() and "captures" not in catalogue.datasets()
    done = CliRunner().invoke(main, ["fetch", "Captures"])
    assert done.output.startswith(f"To download: {len(catalogue.captures())} files")
    assert "Did you mean 'captures'" in CliRunner().invoke(main, ["fetch", "capture"]).output
    card = (ROOT / "data" / "README.md").read_text(encoding="utf-8")
    for name, capture in catalogue.captures().items():
        assert capture.kind in ("ordinary", "scan", "flood")
        assert f"`{name}`" in card and capture.credit in card
