"""The frames in a pcap or pcapng stream, a block of bytes at a time.

Only the walk from one record to the next is a Python loop: each record's length says where the
next begins. Every other field is read for the whole block at once. Nothing seeks, so a pipe serves.
"""

import struct
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import numpy as np

Read = Callable[[int], bytes]  # gives up to so many bytes, and none only at the end

# A pcap file's first bytes: its byte order, ticks in a microsecond, and bytes in a record's header.
MAGICS = {
    struct.pack(order + "I", magic): (order, ticks, size)
    for magic, ticks, size in [(0xA1B2C3D4, 1, 16), (0xA1B23C4D, 1000, 16), (0xA1B2CD34, 1, 24)]
    for order in "<>"
}
SECTION = b"\n\r\r\n"  # the type of pcapng's first block, the same in either byte order
BYTE_ORDERS = {b"\x1a\x2b\x3c\x4d": ">", b"\x4d\x3c\x2b\x1a": "<"}
NEW_SECTION, INTERFACE, OLD_PACKET, SIMPLE_PACKET, PACKET = 0x0A0D0D0A, 1, 2, 3, 6
RESOLUTION, OFFSET = 9, 14  # an interface's options
BLOCK_BYTES = 2**22
LARGEST_FRAME = 2**20  # bytes: four times tcpdump's own limit
LARGEST_BLOCK = 2**24
LARGEST_OPTIONS = 2**12  # what a packet's block may plausibly hold besides the packet
PACKET_STARTS = 28  # bytes into its block
LATEST_TIME = 2**63 // 1000  # microseconds: the year 2262, where pandas' finest clock ends
NO_LINK = -1  # stands for the link type of a frame that was recorded without a time
MALFORMED = "a block doesn't hold what its type requires"


class Frames(NamedTuple):
    """Some bytes of a capture, and five arrays with an entry for each frame in them."""

    data: bytes
    start: np.ndarray
    captured: np.ndarray
    on_wire: np.ndarray
    time: np.ndarray  # microseconds since 1970
    link_type: np.ndarray

    def only(self, chosen: slice | np.ndarray) -> "Frames":
        return Frames(self.data, *(column[chosen] for column in self[1:]))


class Interface(NamedTuple):
    link_type: int
    ticks_a_second: int
    offset_seconds: int


class DamagedError(Exception):
    """The file contradicts itself, so nothing after this point can be trusted."""


class CutShortError(Exception):
    """The file ends partway through a record, as when its recorder is killed."""


# Which records have a fault, what to say of it, and the numbers for each record that go in that.
Fault = tuple[np.ndarray, str, *tuple[np.ndarray, ...]]


def is_capture(first_bytes: bytes) -> bool:
    """Say whether a file that begins with these bytes (twelve are enough) is pcap or pcapng."""
    if first_bytes[:4] == SECTION:  # four line ends could begin a text file too
        return first_bytes[8:12] in BYTE_ORDERS
    return first_bytes[:4] in MAGICS


def values_at(data: bytes, at: np.ndarray, kind: str) -> np.ndarray:
    """Read a value of a NumPy type at each offset. One past the end gives a meaningless value."""
    size = np.dtype(kind).itemsize
    data = data.ljust(size)
    everywhere: np.ndarray = np.ndarray(len(data) - size + 1, kind, data, strides=(1,))
    return everywhere[np.minimum(at, len(everywhere) - 1)]


def _words_at(data: bytes, at: np.ndarray, order: str) -> np.ndarray:
    return values_at(data, at, order + "u4").astype(np.int64)


def read_at_least(read: Read, size: int, data: bytes = b"") -> bytes:
    """Add to `data` until it is so long, or the stream ends."""
    while len(data) < size and (more := read(BLOCK_BYTES)):
        data += more
    return data


def frames(read: Read, data: bytes) -> Iterator[Frames]:
    """Yield the frames in file order as they arrive, given the bytes that were already read."""
    if data[:4] == SECTION:
        return _pcapng_frames(read, data)
    return _pcap_frames(read, data)


def _pcap_frames(read: Read, data: bytes) -> Iterator[Frames]:
    order, ticks_a_microsecond, size = MAGICS[data[:4]]
    data = read_at_least(read, 24, data)
    if len(data) < 24:
        raise DamagedError("it ends inside its own header")
    link_type = struct.unpack_from(order + "I", data, 20)[0] & 0xFFFF  # above: a checksum's size
    length_at = struct.Struct(order + "8xI").unpack_from
    at = 24
    while True:
        starts, last = [], len(data) - size
        while at <= last:
            starts.append(at)
            at += size + length_at(data, at)[0]
        start = np.array(starts, np.int64)
        fields = values_at(data, start, "V16").view(order + "u4").reshape(-1, 4).T.astype(np.int64)
        seconds, ticks, captured, on_wire = fields
        time = seconds * 1_000_000 + ticks // ticks_a_microsecond
        found = Frames(data, start + size, captured, on_wire, time, np.full(len(start), link_type))
        # One empty packet is harmless, but a crash can leave a file's end filled with zeros.
        zeros = (seconds | ticks | captured | on_wire) == 0, "it goes on in nothing but zeros"
        unfinished = at > len(data)
        good, problem = _first_fault(len(start), _too_long(captured, on_wire), zeros)
        whole = len(start) - 1 if unfinished else len(start)
        yield found.only(slice(min(good, whole)))
        if problem:
            raise DamagedError(problem)
        rest = data[starts[-1] :] if unfinished else data[at:]
        more = read(BLOCK_BYTES)
        if not more:
            break
        data, at = rest + more, 0
    if unfinished and captured[-1] > on_wire[-1]:
        raise DamagedError(f"a packet of {on_wire[-1]:,} bytes claims {captured[-1]:,}")
    if rest:
        raise CutShortError


def _too_long(captured: np.ndarray, on_wire: np.ndarray) -> Fault:
    longer = np.maximum(captured, on_wire)
    return longer > LARGEST_FRAME, "a packet claims to be {:,} bytes long", longer


def _first_fault(count: int, *faults: Fault) -> tuple[int, str]:
    """Return how many records are good before the first fault, and the words for that, if any."""
    problem = ""
    for wrong, words, *numbers in faults:
        if wrong[:count].any():
            count = int(wrong.argmax())
            problem = words.format(*(column[count] for column in numbers))
    return count, problem


def _pcapng_frames(read: Read, data: bytes) -> Iterator[Frames]:
    order, at = ">", 0
    interfaces: list[Interface] = []
    while True:
        at = yield from _packet_blocks(data, at, order, interfaces)
        # The next block changes how later ones are read, or is damaged, or hasn't all arrived.
        if len(data) < at + 12:
            data, at = read_at_least(read, 12, data[at:]), 0
            if not data:
                return
            if len(data) < 12:
                raise CutShortError
        if data[at : at + 4] == SECTION:
            order = _byte_order(data, at)
            interfaces = []  # each section numbers its own
        kind, length = _kind_and_length(data, at, order)
        if len(data) < at + length:
            data, at = read_at_least(read, length, data[at:]), 0
            if len(data) < length:
                raise _why_short(kind, order, data, length)
        block = data[at : at + length]
        if block[-4:] != block[4:8]:
            raise DamagedError("the lengths at a block's two ends differ")
        if kind == INTERFACE:
            interfaces.append(_interface(block, order))
        if kind in (INTERFACE, NEW_SECTION):
            at += length


def _byte_order(data: bytes, section_at: int) -> str:
    sign = data[section_at + 8 : section_at + 12]
    if sign not in BYTE_ORDERS:
        raise DamagedError("a section has no byte order")
    return BYTE_ORDERS[sign]


def _kind_and_length(data: bytes, block_at: int, order: str) -> tuple[int, int]:
    kind, length = struct.unpack_from(order + "II", data, block_at)
    if length % 4 or not 12 <= length <= LARGEST_BLOCK:
        raise DamagedError(f"a block claims to be {length:,} bytes long")
    return kind, length


def _packet_blocks(
    data: bytes, at: int, order: str, interfaces: list[Interface]
) -> Generator[Frames, None, int]:
    """Yield the frames in a run of ordinary, whole blocks, and return where the run ends."""
    head_at = struct.Struct(order + "II").unpack_from
    starts, last = [], len(data) - 12
    while at <= last:
        kind, length = head_at(data, at)
        if length < 12 or kind == INTERFACE or kind == NEW_SECTION:  # noqa: SIM109 (quicker)
            break
        starts.append(at)
        at += length
    if not starts:
        return at
    start = np.array(starts, np.int64)
    end = np.append(start[1:], at)
    kinds = _words_at(data, start, order)
    lengths = _words_at(data, start + 4, order)
    again = _words_at(data, end - 4, order)  # a block ends with its length, too
    odd = (lengths % 4 > 0) | (lengths > LARGEST_BLOCK) | (lengths != again)
    odd |= start + lengths > len(data)
    if odd.any():
        at = starts[odd.argmax()]
    chosen = (start < at) & np.isin(kinds, (PACKET, OLD_PACKET, SIMPLE_PACKET))
    found, problem = _packets(data, start[chosen], order, interfaces)
    yield found
    if problem:
        raise DamagedError(problem)
    return at


def _packets(
    data: bytes, start: np.ndarray, order: str, interfaces: list[Interface]
) -> tuple[Frames, str]:
    """Read packets' blocks as far as the first fault, and say what that is."""
    kind, length, number, high, low, captured, on_wire = (
        _words_at(data, start + at, order) for at in range(0, 28, 4)
    )
    timed = kind != SIMPLE_PACKET
    number = np.where(kind == OLD_PACKET, values_at(data, start + 8, order + "u2"), number)
    ticks = (high << 32 | low).view(np.uint64)
    time, link_type = np.zeros(len(start), np.int64), np.full(len(start), NO_LINK)
    for each in np.flatnonzero(np.bincount(number[timed & (number < len(interfaces))])):
        own = timed & (number == each)
        time[own] = _microseconds(ticks[own], interfaces[each])
        link_type[own] = interfaces[each].link_type
    overflows = timed & (PACKET_STARTS + captured + 4 > length)
    stray = timed & (link_type == NO_LINK)
    good, problem = _first_fault(
        len(start),
        (timed & (length < PACKET_STARTS + 4), MALFORMED),
        _too_long(np.where(timed, captured, 0), np.where(timed, on_wire, 0)),
        (overflows, "a block of {:,} bytes claims a packet of {:,}", length, captured),
        (stray, "a packet comes from an interface that the file doesn't describe"),
        (
            (time < 0) | (time >= LATEST_TIME),
            "a packet's time is before 1970 or centuries from now",
        ),
    )
    found = Frames(data, start + PACKET_STARTS, captured, on_wire, time, link_type)
    return found.only(slice(good)), problem


def _microseconds(ticks: np.ndarray, interface: Interface) -> np.ndarray:
    _, ticks_a_second, offset_seconds = interface
    if ticks_a_second in (10**6, 10**9) and not offset_seconds:
        return np.minimum(ticks // (ticks_a_second // 10**6), LATEST_TIME)
    exact = ticks.astype(object) * 10**6 // ticks_a_second + offset_seconds * 10**6  # no overflow
    return exact.clip(-1, LATEST_TIME)


def _why_short(kind: int, order: str, block: bytes, length: int) -> Exception:
    """Tell a last block that was cut off from a wrong length that swallows the rest of the file."""
    holds = 0
    if kind in (PACKET, OLD_PACKET):
        if len(block) < PACKET_STARTS + 4:
            return CutShortError()
        (holds,) = struct.unpack_from(order + "I", block, 20)
    if length > holds + LARGEST_OPTIONS:
        return DamagedError(f"a block claims {length:,} bytes, more than the file has left")
    return CutShortError()


def _interface(block: bytes, order: str) -> Interface:
    options, at = {RESOLUTION: b"\x06", OFFSET: bytes(8)}, 16
    try:
        (link_type,) = struct.unpack_from(order + "H10x", block, 8)
        while at < len(block) - 4:
            code, size = struct.unpack_from(order + "HH", block, at)
            if not code:
                break
            options[code] = block[at + 4 : at + 4 + size]
            at += 4 + size + -size % 4
        (resolution,) = struct.unpack("B", options[RESOLUTION])
        (offset,) = struct.unpack(order + "q", options[OFFSET])
    except struct.error:
        raise DamagedError(MALFORMED) from None
    base = 2 if resolution & 0x80 else 10
    return Interface(link_type, base ** (resolution & 0x7F), offset)
