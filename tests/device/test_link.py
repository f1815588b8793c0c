"""The link recovers from corruption and loss, and never executes a command twice."""

import random
from contextlib import closing

import pytest

from pysv.device import link
from pysv.device.board import Board
from pysv.device.engine import LinkSession
from pysv.device.link import MAX_BODY_BYTES, Command, Link, LinkError, decode_frame, encode_frame
from pysv.session import Setup
from pysv.status import Refusal, Status
from tests.device.common import enroll_and_verify, run_on_host


class LossyPort:
    """Corrupts one transfer in four, in each direction."""

    name = "a lossy port"

    def __init__(self, port):
        self.port, self.rng, self.fault_count = port, random.Random(1), 0

    def corrupt(self, data):
        if not data or self.rng.random() > 0.25:
            return data
        self.fault_count += 1
        index, noise = (
            self.rng.randrange(len(data)),
            self.rng.randbytes(self.rng.randrange(1, 2000)),
        )
        flipped = bytes([data[index] ^ 1 << self.rng.randrange(8)])
        before, after = data[:index], data[index + 1 :]
        variants = b"", before, before + after, before + flipped + after, before + noise + after
        return self.rng.choice([*variants, noise + data, data + noise, data + data, b"\xdb" + data])

    def write(self, data):
        self.port.write(self.corrupt(data))

    def read(self):
        return self.corrupt(self.port.read())

    def close(self):
        pass


def exchange_frames(simulator, data):
    simulator.write(data)
    return list(filter(None, map(decode_frame, simulator.read().split(b"\xc0"))))


def test_a_lossy_port_gives_identical_results(simulator, monkeypatch):
    monkeypatch.setattr(link, "_INITIAL_RETRY_S", 1e-5)
    setup, port = Setup.of("phrase-lite"), LossyPort(simulator)
    with closing(LinkSession(setup, port)) as session:
        assert enroll_and_verify(session) == run_on_host(enroll_and_verify, setup)
    assert port.fault_count > 100


def test_no_frame_with_a_flipped_bit_is_answered(simulator):
    frame = encode_frame(0xC0DB, Command.STATE, b"")
    for bit in range(8, 8 * len(frame) - 8):
        damaged = int.from_bytes(frame, "little") ^ 1 << bit
        assert exchange_frames(simulator, damaged.to_bytes(len(frame), "little")) == []
    assert len(exchange_frames(simulator, frame)) == 1


def test_echoes_and_frames_that_are_too_long_are_ignored(simulator):
    assert exchange_frames(simulator, encode_frame(1, Command.STATE, b"", is_reply=True)) == []
    assert (
        exchange_frames(simulator, encode_frame(2, Command.HEAR, bytes(MAX_BODY_BYTES + 1))) == []
    )
    assert exchange_frames(simulator, encode_frame(3, Command.HEAR, b"\xc0" * MAX_BODY_BYTES)) == [
        (3, 0, True, b"")
    ]


@pytest.mark.parametrize(
    ("command", "words", "status"),
    [
        (len(Command), (), Status.UNSUPPORTED),
        (Command.TRIGGER, (), Status.BAD_ARGUMENT),
        (Command.PUSH, (0,), Status.BAD_ORDER),
        (Command.READ, (0, 4), Status.BAD_ARGUMENT),  # That is the lock's store.
        (Command.READ, (256 << 10, 257), Status.BAD_ARGUMENT),
        (Command.READ, (256 << 10, 2**32 - 1), Status.BAD_ARGUMENT),
        (Command.INSTALL, (256 << 10, 8, 0), Status.NOT_A_PROFILE),
        (Command.OPEN, (0, 0, 256, 0, 0, 0, 0, 0), Status.BAD_ARGUMENT),
    ],
)
def test_bad_requests_are_refused(simulator, command, words, status):
    with Board(simulator) as board, board.acquire():
        assert board.upload(b"anything") == (256 << 10, 8)
        with pytest.raises(Refusal) as refusal:
            board.link.send_words(command, *words)
    assert refusal.value.status is status


def test_a_port_that_only_echoes_times_out():
    with closing(link.SerialPort("loop://")) as port, pytest.raises(LinkError, match="no answer"):
        Link(port).send(Command.STATE, timeout_s=0.05)


def test_a_missing_port_is_named_in_the_error(tmp_path):
    with pytest.raises(LinkError, match=r"cannot open the port .*absent"):
        Board(str(tmp_path / "absent"))
