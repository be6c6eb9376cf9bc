"""Simulated packets, written to files, for a machine with no network. Nothing is ever sent.

Addresses are from the ranges reserved for documentation, and payloads are zeros. The traffic has
the outline of the real captures, and says nothing about how a detector does on those.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from ipaddress import ip_address
from pathlib import Path
from random import Random
from typing import NamedTuple

import dpkt
import pandas as pd

from idslab.data import simulated
from idslab.data.meter import ACK, FIN, FLAGS, RST, SYN, TCP, to_flows
from idslab_files import replacing

UDP = 17
PSH, ECN = FLAGS["PSH"], FLAGS["ECE"] | FLAGS["CWR"]
START = 1_700_000_000_000_000  # microseconds since 1970
HOME, RESOLVER, TARGET = "192.0.2.10", "192.0.2.1", "198.51.100.80"
SEGMENT = 1460  # the most payload bytes in one packet

End = tuple[str, int]  # an address and a port


class Packet(NamedTuple):
    """One row of a packet table, with its time in microseconds."""

    time: int
    src_ip: str
    src_port: int
    dst_ip: str
    dst_port: int
    protocol: int = TCP
    payload_bytes: int = 0
    flags: int = 0
    window: int = 0


def connection(rng: Random, time: int, client: End, server: End, requests: int) -> Iterator[Packet]:
    """Simulate a handshake, some requests with their answers, and a polite close."""
    out, back, delay = (*client, *server), (*server, *client), rng.randint(5_000, 60_000)
    steps = [(0, out, 0, SYN), (delay, back, 0, SYN | ACK), (60, out, 0, ACK)]
    for _ in range(requests):
        steps += [(rng.randint(100, 400_000), out, rng.randint(80, 900), PSH | ACK)]
        steps += [(delay, back, 0, ACK)]
        for _ in range(int(rng.expovariate(0.5))):
            steps += [(rng.randint(20, 900), back, SEGMENT, ACK), (40, out, 0, ACK)]
        steps += [(200, back, rng.randint(40, SEGMENT), PSH | ACK), (40, out, 0, ACK)]
    steps += [(rng.randint(1_000, 5_000_000), out, 0, FIN | ACK), (delay, back, 0, FIN | ACK)]
    steps += [(50, out, 0, ACK)]
    windows = {out: rng.choice([8192, 29200, 65535]), back: rng.choice([14600, 28960, 65535])}
    for wait, ends, size, flags in steps:
        time += wait
        window = windows[ends] if flags & SYN else windows[ends] >> 7  # scaled, once agreed
        yield Packet(time, *ends, TCP, size, flags, window)


def datagrams(rng: Random, time: int, client: End, server: End, turns: int) -> Iterator[Packet]:
    """Simulate UDP packets that go to and fro: one turn is a look-up, and many are a call."""
    for _ in range(turns):
        yield Packet(time, *client, *server, UDP, rng.randint(30, 60))
        time += rng.randint(2_000, 40_000)
        yield Packet(time, *server, *client, UDP, rng.randint(60, 240))
        time += rng.randint(2_000, 40_000)


def one_page(rng: Random) -> Iterator[Packet]:
    """Simulate one web request."""
    return connection(rng, START, (HOME, 49152), (TARGET, 80), requests=1)


def ordinary(rng: Random, visits: int = 30, calls: int = 0, seconds: int = 20) -> Iterator[Packet]:
    """Simulate look-ups, each followed by a web connection, and calls that last throughout."""
    for visit in range(visits):
        time, client = START + rng.randrange(seconds * 10**6), (HOME, 49152 + visit % 16384)
        server = f"198.51.100.{rng.randint(1, 254)}", rng.choice([80, 443, 443])
        yield from datagrams(rng, time, client, (RESOLVER, 53), turns=1)
        yield from connection(rng, time + 50_000, client, server, rng.randint(1, 4))
    for call in range(calls):
        peer = f"203.0.113.{rng.randint(1, 254)}", rng.randint(3000, 40000)
        for second in range(0, seconds, 15):
            time = START + second * 10**6 + rng.randrange(10**6)
            yield from datagrams(rng, time, (HOME, 40000 + call), peer, rng.randint(1, 4))


def scan(rng: Random, ports: int = 500) -> Iterator[Packet]:
    """Simulate one SYN to each of many ports. A few are open, some refuse, and most are silent."""
    for number, port in enumerate(rng.sample(range(1, ports + 1), ports)):
        time, scanner, target = START + 2_000 * number, ("203.0.113.66", 36050), (TARGET, port)
        yield Packet(time, *scanner, *target, flags=SYN, window=rng.choice([1024, 2048, 3072]))
        if port in (22, 53, 80):
            yield Packet(time + 900, *target, *scanner, flags=SYN | ACK, window=5840)
        elif rng.random() < 0.05:
            yield Packet(time + 900, *target, *scanner, flags=RST | ACK)


def flood(rng: Random, count: int = 2000, flags: int = SYN, window: int = 0) -> Iterator[Packet]:
    """Simulate the incoming side of a flood of SYNs from made-up sources."""
    time = START
    for _ in range(count):
        time += rng.randint(1, 100)
        source = f"203.0.113.{rng.randint(1, 254)}", rng.randint(1024, 65535)
        yield Packet(time, *source, TARGET, 80, flags=flags, window=window)


def reflection(rng: Random, count: int = 500) -> Iterator[Packet]:
    """Simulate large answers from many servers, to questions that the target never asked."""
    for number in range(count):
        time = START + 50 * number + rng.randrange(50)
        server = f"203.0.113.{rng.randint(1, 254)}", 161
        target = TARGET, rng.randint(1024, 65535)
        yield Packet(time, *server, *target, UDP, rng.randint(60, 1400))


def server(rng: Random, clients: int = 500) -> Iterator[Packet]:
    """Simulate a DNS server that answers many clients."""
    for _ in range(clients):
        client = f"203.0.113.{rng.randint(1, 254)}", rng.randint(1024, 65535)
        yield from datagrams(rng, START + rng.randrange(5 * 10**6), client, (RESOLVER, 53), turns=1)


def repeated(rng: Random, port: int, count: int, seconds: float) -> Iterator[Packet]:
    """Simulate a connection every so many seconds, as a beacon or a password guesser makes."""
    for number in range(count):
        time = START + int((number + rng.random() / 20) * seconds * 1e6)
        yield from connection(rng, time, (HOME, 30000 + number), ("203.0.113.7", port), requests=1)


def tunnel(rng: Random, flows: int = 10) -> Iterator[Packet]:
    """Simulate look-ups that never stop."""
    for number in range(flows):
        time = START + number * 10**7
        yield from datagrams(rng, time, (HOME, 30000 + number), (RESOLVER, 53), turns=60)


def probes(rng: Random, count: int = 200, seconds: int = 3600) -> Iterator[Packet]:
    """Simulate strangers who each try one port, now and then."""
    for _ in range(count):
        stranger = f"203.0.113.{rng.randint(1, 254)}", rng.randint(1024, 65535)
        port = rng.choice([22, 23, 445, rng.randint(1, 65535), rng.randint(1, 65535)])
        yield Packet(START + rng.randrange(seconds * 10**6), *stranger, HOME, port, flags=SYN)


def clock(rng: Random, seconds: int = 3600) -> Iterator[Packet]:
    """Simulate a machine that asks the time every 64 seconds: regular, and harmless."""
    for second in range(0, seconds, 64):
        time = START + second * 10**6 + rng.randrange(10**6)
        yield from datagrams(rng, time, (HOME, 20000 + second), ("198.51.100.123", 123), turns=1)


def datagram(packet: Packet, seq: int = 0, ack: int = 0) -> dpkt.Packet:
    """Build a TCP or UDP packet's IPv4 or IPv6 datagram."""
    shared = {"sport": packet.src_port, "dport": packet.dst_port}
    if packet.protocol == TCP:
        inner = dpkt.tcp.TCP(**shared, seq=seq, ack=ack, flags=packet.flags, win=packet.window)
    else:
        inner = dpkt.udp.UDP(**shared, ulen=8 + packet.payload_bytes)
    inner.data = bytes(packet.payload_bytes)
    src, dst = ip_address(packet.src_ip).packed, ip_address(packet.dst_ip).packed
    if len(src) == 4:
        return dpkt.ip.IP(src=src, dst=dst, p=packet.protocol, data=inner)
    protocol = {"nxt": packet.protocol, "p": packet.protocol}
    return dpkt.ip6.IP6(src=src, dst=dst, **protocol, plen=len(inner), hlim=64, data=inner)


def frames(packets: Iterable[Packet]) -> Iterator[tuple[float, bytes]]:
    """Yield each packet's seconds and Ethernet frame, in time order, padded as on a wire."""
    sent: dict[tuple[str, int, str, int], int] = {}  # sequence numbers, so Wireshark sees no loss
    for packet in sorted(packets, key=lambda packet: packet.time):
        source, destination = (packet.src_ip, packet.src_port), (packet.dst_ip, packet.dst_port)
        seq = 0 if packet.flags & SYN else sent.get(source + destination, 0)
        sent[source + destination] = seq + packet.payload_bytes
        if packet.flags & (SYN | FIN):  # each counts as one byte
            sent[source + destination] += 1
        ack = sent.get(destination + source, 0) if packet.flags & ACK else 0
        frame = dpkt.ethernet.Ethernet(data=datagram(packet, seq, ack))
        yield packet.time / 1e6, bytes(frame).ljust(60, b"\0")


def write(packets: Iterable[Packet], path: Path) -> Path:
    """Save packets as a pcap file."""
    with replacing(path) as draft, draft.open("wb") as stream:
        dpkt.pcap.Writer(stream, snaplen=65535).writepkts(frames(packets))
    return path


def write_log(labelled: dict[str, Iterable[Packet]], path: Path) -> Path:
    """Save the flows of each label's packets with Zeek's columns, in the order that they ended."""
    tables = []
    for label, some in labelled.items():
        flows = to_flows(pd.DataFrame(some).astype({"time": "datetime64[us]"}))
        tables.append(flows.assign(label=label))
    flows = pd.concat(tables, ignore_index=True)
    headers = flows["Protocol"].map({TCP: 40, UDP: 28})
    log = pd.DataFrame({"ts": (flows["Timestamp"].astype("int64") / 1e6).map("{:.6f}".format)})
    log[["id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p"]] = flows.iloc[:, :4]
    log["proto"] = flows["Protocol"].map({TCP: "tcp", UDP: "udp"})
    log["duration"] = flows["Flow Duration"] / 1e6
    for end, way, count in ("orig", "Fwd", "Packet"), ("resp", "Bwd", "packets"):
        log[f"{end}_bytes"] = flows[f"Total Length of {way} Packet"]
        log[f"{end}_pkts"] = flows[f"Total {way} {count}"]
        log[f"{end}_ip_bytes"] = log[f"{end}_bytes"] + headers * log[f"{end}_pkts"]
    log["label"] = flows["label"]
    log = log.iloc[(log["ts"].astype(float) + log["duration"]).argsort(kind="stable")]
    log.iloc[0, 0] += simulated.WATERMARK
    with replacing(path) as draft:
        log.to_csv(draft, index=False)
    return path


# The attacks in each kind of log, beside an hour of ordinary traffic.
LOGS: dict[str, dict[str, Callable[[Random], Iterable[Packet]]]] = {
    "quiet": {},
    "computer": {"Malicious External-Attack-to-Device": probes},
    "device": {"Malicious C&C": partial(repeated, port=6667, count=100, seconds=30)},
}
# A capture is simulated by its own name if that is here, and otherwise by its kind.
STAND_INS: dict[str, Callable[[Random], Iterable[Packet]]] = {
    "ordinary": ordinary,
    "scan": scan,
    "flood": flood,
    "reflection": reflection,
    "server": server,
    "guessing": partial(repeated, port=22, count=20, seconds=3),
    "beacon": partial(repeated, port=80, count=60, seconds=2),
    "tunnel": tunnel,
    "one-page": one_page,
    "syn-flood-ecn": partial(flood, count=1000, flags=SYN | ECN, window=65535),
    "voice-assistant": partial(ordinary, visits=50, seconds=200),
    "video-meeting": partial(ordinary, visits=25, calls=2, seconds=60),
    "internet-call": partial(ordinary, visits=20, calls=20, seconds=150),
}


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    """Practice files live as long as the process, so none can be mistaken for a download."""
    return tempfile.TemporaryDirectory(prefix="idslab-simulated-")


def stand_in(name: str, kind: str) -> Path:
    """Write the simulated stand-in for one of the catalogue's recordings, seeded by its name."""
    simulated.note()
    path = Path(_folder().name) / f"simulated-{name}.{'csv' if kind in LOGS else 'pcap'}"
    if path.exists():
        return path
    rng = Random(name)
    if kind not in LOGS:
        return write(STAND_INS.get(name, STAND_INS[kind])(rng), path)
    harmless = {"Benign": [*ordinary(rng, visits=80, seconds=3600), *clock(rng)]}
    return write_log(harmless | {label: make(rng) for label, make in LOGS[kind].items()}, path)
