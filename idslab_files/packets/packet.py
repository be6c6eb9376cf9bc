"""What frames' headers say, read as whole arrays. A payload is measured, and never looked at.

Each step reads one kind of header in all the frames that have come to it, and sends each frame on
to its next. Sizes come from the headers, so padding and snap lengths don't matter.
"""

from collections import Counter, defaultdict
from functools import partial
from socket import AF_INET, AF_INET6, inet_ntop

import numpy as np
import pyarrow as pa

from idslab_files.packets import headers
from idslab_files.packets.headers import BAD_HEADER, HEADERS, LATER_FRAGMENT, NOT_IP, Header
from idslab_files.packets.pcap import NO_LINK, Frames, values_at

# Sizes are signed and wider than their fields, so that padding or subtracting can't wrap round.
SCHEMA = pa.schema(
    {
        "number": pa.int64(),
        "time": pa.timestamp("us"),
        "src_ip": pa.large_string(),
        "src_port": pa.int32(),
        "dst_ip": pa.large_string(),
        "dst_port": pa.int32(),
        "protocol": pa.uint8(),
        "payload_bytes": pa.int32(),
        "flags": pa.uint8(),
        "window": pa.int32(),
    }
)
NO_TIME = "recorded without a time"
OUTCOMES = [BAD_HEADER, "read", NOT_IP, LATER_FRAGMENT]
WRAPPERS = list(dict.fromkeys(["", *(header.wrapper for header in HEADERS.values())]))
Rows = np.ndarray  # the numbers of some of the frames


def link_name(link_type: int) -> str:
    """Name a link type as tcpdump does, with its number."""
    from dpkt import pcap  # slow to import, and needed for nothing else here

    names = [name[4:] for name, n in vars(pcap).items() if name[:4] == "DLT_" and n == link_type]
    name = names[0] if names else "unknown"
    if "802_11" in name:
        name = f"Wi-Fi, {name}"
    return f"link type {link_type} ({name})"


def decode(frames: Frames, before: int) -> tuple[pa.RecordBatch, Counter[str], Counter[str]]:
    """Return the packets, how many frames each reason left out, and how many each wrapper held.

    Args:
        before: The number of frames that came earlier in the capture.
    """
    walk, left_out = _Walk(frames), Counter[str]()
    for link_type in np.unique(frames.link_type).tolist():
        rows = np.flatnonzero(frames.link_type == link_type)
        if link_type in headers.LINKS:
            walk.waiting[headers.LINKS[link_type]].append(rows)
        else:
            left_out[NO_TIME if link_type == NO_LINK else link_name(link_type)] = len(rows)
            walk.outcome[rows] = len(OUTCOMES)
    walk.run()
    rows = np.flatnonzero(walk.outcome == OUTCOMES.index("read"))
    found = {name: column[rows] for name, column in walk.found.items()}
    found["src_ip"], found["dst_ip"] = _addresses(frames.data, found["source_at"], found["is_v6"])
    found |= {"number": before + 1 + rows, "time": frames.time[rows]}
    packets = pa.record_batch([found[name] for name in SCHEMA.names], schema=SCHEMA)
    left_out += _count(OUTCOMES, walk.outcome, but="read")
    return packets, left_out, _count(WRAPPERS, found["wrapper"], but="")


def _count(names: list[str], codes: np.ndarray, but: str) -> Counter[str]:
    counts = zip(names, np.bincount(codes).tolist(), strict=False)
    return Counter({name: count for name, count in counts if count and name != but})


def _addresses(data: bytes, at: np.ndarray, is_v6: np.ndarray) -> tuple[pa.Array, pa.Array]:
    """Return the sources and the destinations as text. Each address is written out only once."""
    texts: list[str] = []
    codes = np.empty((2, len(at)), np.int64)
    for family, size, rows in (AF_INET, 4, ~is_v6), (AF_INET6, 16, is_v6):
        packed = values_at(data, np.concatenate([at[rows], at[rows] + size]), f"V{size}")
        buffers = [None, pa.py_buffer(packed.tobytes())]
        seen = pa.Array.from_buffers(pa.binary(size), len(packed), buffers).dictionary_encode()
        codes[0, rows], codes[1, rows] = seen.indices.to_numpy().reshape(2, -1) + len(texts)
        texts += map(partial(inet_ntop, family), seen.dictionary.to_numpy(zero_copy_only=False))
    written = pa.array(texts, pa.large_string())
    return written.take(codes[0]), written.take(codes[1])


class _Walk:
    """How far each frame has been read. Every place is an offset into the block's bytes."""

    def __init__(self, frames: Frames) -> None:
        zeros = partial(np.zeros, len(frames.start))
        self.data = frames.data
        self.at = frames.start.copy()  # the next header
        self.captured = frames.start + frames.captured  # the end of what can be read
        self.end = frames.start + frames.on_wire  # the end as it was sent
        self.said = zeros(np.int64)  # what the last header said comes next
        self.more_fragments = zeros(bool)
        self.outcome = zeros(np.uint8)  # a frame that gets nowhere has a bad header
        # These are only noted until the packet proves readable, so a tunnel's own can stand.
        self.noted = {"source_at": zeros(np.int64), "is_v6": zeros(bool), "wrapper": zeros(int)}
        self.found = {name: column.copy() for name, column in self.noted.items()}
        self.found |= {name: zeros(np.uint8) for name in ("protocol", "flags")}
        for name in "src_port", "dst_port", "payload_bytes", "window":
            self.found[name] = zeros(np.int32)
        self.waiting: defaultdict[str, list[Rows]] = defaultdict(list)

    def run(self) -> None:
        for _ in range(headers.MOST_HEADERS):
            waiting, self.waiting = self.waiting, defaultdict(list)
            for name, parts in waiting.items():
                rows = np.concatenate(parts)
                if name in HEADERS:
                    self.step_over(rows, HEADERS[name])
                else:
                    getattr(self, name.lower())(rows)

    def field(self, at: np.ndarray, size: int) -> np.ndarray:
        return values_at(self.data, at, f">u{size}").astype(np.int64)

    def having(self, rows: Rows, size: int) -> tuple[np.ndarray, ...]:
        """Keep the frames in which so many more bytes were captured, and say where each is."""
        at = self.at[rows]
        return _where(at + size <= self.captured[rows], rows, at)

    def send(self, rows: Rows, said: np.ndarray, then: dict[int, str], otherwise: str) -> None:
        self.said[rows] = said
        for value, name in then.items():
            if not len(rows):
                return
            chosen = said == value
            if chosen.any():
                self.waiting[name].append(rows[chosen])
                rows, said = rows[~chosen], said[~chosen]
        if otherwise in OUTCOMES:
            self.leave_out(rows, otherwise)
        elif len(rows):
            self.waiting[otherwise].append(rows)

    def leave_out(self, rows: Rows, reason: str) -> None:
        if reason != BAD_HEADER:  # which a frame has already, unless its tunnel's packet stands
            self.outcome[rows] = OUTCOMES.index(reason)

    def step_over(self, rows: Rows, header: Header) -> None:
        offset, size, mask = header.says
        rows, at = self.having(rows, max(offset + size, header.size))
        after = at + header.size
        for place, bits, each in header.options:
            lowest_bit = bits & -bits
            count = (self.field(at + place, 1) & bits) // lowest_bit
            after += count * each
        self.at[rows] = after
        if header.wrapper:
            self.noted["wrapper"][rows] = WRAPPERS.index(header.wrapper)
        self.send(rows, self.field(at + offset, size) & mask, header.then, header.otherwise)

    def enter(self, rows: Rows, at: np.ndarray, end: np.ndarray, source_at: np.ndarray) -> None:
        """Go into IP datagrams. What follows one in its frame is padding."""
        self.at[rows] = at
        self.end[rows] = end
        self.noted["source_at"][rows] = source_at
        self.captured[rows] = np.minimum(self.captured[rows], end)

    def ipv4(self, rows: Rows) -> None:
        rows, at = self.having(rows, 20)
        first = self.field(at, 4)  # version, header size, service, total length
        second = self.field(at + 6, 4)  # fragment flags and offset, time to live, protocol
        size = (first >> 24 & 15) * 4
        length = first & 0xFFFF
        # A sender that leaves segmentation to its network card records a length of zero.
        end = np.where(length > 0, at + length, self.end[rows])
        sound = (size >= 20) & (at + size <= end)
        later = second & 0x1FFF_0000 > 0
        self.leave_out(rows[sound & later], LATER_FRAGMENT)
        rows, at, size, end, second = _where(sound & ~later, rows, at, size, end, second)
        self.enter(rows, at + size, end, at + 12)
        self.noted["is_v6"][rows] = False
        self.more_fragments[rows] = second & 0x2000_0000 > 0
        self.send(rows, second & 0xFF, headers.PROTOCOLS, "portless")

    def ipv6(self, rows: Rows) -> None:
        rows, at = self.having(rows, 40)
        length = self.field(at + 4, 2)
        end = np.where(length > 0, at + 40 + length, self.end[rows])
        self.enter(rows, at + 40, end, at + 8)
        self.noted["is_v6"][rows] = True
        self.more_fragments[rows] = False
        self.send(rows, self.field(at + 6, 1), headers.AFTER_IPV6, "portless")

    def fragment(self, rows: Rows) -> None:
        rows, at = self.having(rows, 8)
        place = self.field(at + 2, 2)
        self.leave_out(rows[place >= 8], LATER_FRAGMENT)
        rows, at, place = _where(place < 8, rows, at, place)
        self.at[rows] = at + 8
        self.more_fragments[rows] = place & 1
        self.send(rows, self.field(at, 1), headers.AFTER_IPV6, "portless")

    def tcp(self, rows: Rows) -> None:
        rows, at = self.having(rows, 20)
        word = self.field(at + 12, 4)
        size = (word >> 28) * 4
        payload = self.end[rows] - at - size
        rows, at, word, payload = _where((size >= 20) & (payload >= 0), rows, at, word, payload)
        self.keep(rows, self.field(at, 4), payload, word)

    def udp(self, rows: Rows) -> None:
        rows, at = self.having(rows, 8)
        # The later fragments are left out, so the first stands for the whole datagram.
        length = np.where(self.more_fragments[rows], self.field(at + 4, 2), self.end[rows] - at)
        rows, at, length = _where(length >= 8, rows, at, length)
        ports = self.field(at, 4)
        self.keep(rows, ports, length - 8)
        self.at[rows] = at + 8
        self.send(rows, ports & 0xFFFF, headers.TUNNEL_PORTS, BAD_HEADER)

    def portless(self, rows: Rows) -> None:
        rows = rows[self.at[rows] <= self.end[rows]]
        self.keep(rows)
        self.send(rows, self.said[rows], headers.TUNNEL_PROTOCOLS, BAD_HEADER)

    def keep(
        self,
        rows: Rows,
        ports: np.ndarray | int = 0,
        payload: np.ndarray | int = 0,
        flags_and_window: np.ndarray | int = 0,
    ) -> None:
        fields = {name: column[rows] for name, column in self.noted.items()}
        fields |= {"src_port": ports >> 16, "dst_port": ports & 0xFFFF, "payload_bytes": payload}
        fields |= {"flags": flags_and_window >> 16 & 0xFF, "window": flags_and_window & 0xFFFF}
        for name, values in (fields | {"protocol": self.said[rows]}).items():
            self.found[name][rows] = values
        self.outcome[rows] = OUTCOMES.index("read")


def _where(chosen: np.ndarray, *columns: np.ndarray) -> tuple[np.ndarray, ...]:
    return columns if chosen.all() else tuple(column[chosen] for column in columns)
