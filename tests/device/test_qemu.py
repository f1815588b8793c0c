"""The images boot on QEMU's boards."""

import random
import time
from contextlib import closing
from dataclasses import replace

import pytest

from pysv.device.board import Board
from pysv.device.engine import open_serial
from pysv.device.firmware import BOARD_DIRECTORY, build_board
from pysv.device.image import ElfImage
from pysv.device.link import MAX_BODY_BYTES, SerialPort
from pysv.device.targets import BOARDS, TARGETS
from pysv.device.toolchain import COMPILERS, build_image
from pysv.formats.profile import Profile
from pysv.session import Policy, Setup
from pysv.sources import FIRMWARE_DIRECTORY
from pysv.status import Refusal
from tests.device.common import TAKES, enroll_and_verify, play_clip, require_program, run_on_host
from tests.device.qemu import Qemu


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("board", BOARDS)
def test_both_compilers_give_the_hosts_bits_on_each_board(board, compiler):
    if compiler == "gcc":
        require_program(TARGETS[BOARDS[board].target].gcc_command)
    setup, clips = Setup.of(BOARDS[board].default_method), (["owner-1"], ["owner-4"])
    elf = build_board(setup, board, compiler).elf
    with Qemu(board, elf) as qemu, closing(open_serial(setup, qemu.port)) as session:
        assert enroll_and_verify(session, *clips) == run_on_host(enroll_and_verify, setup, *clips)


IDLE_FIRMWARE = """
#include "board.h"
static board_t board;
static volatile uint32_t marker;
void firmware_boot(void) { board_init(&board); marker = 0x54494e49; /* "INIT" */ }
bool firmware_step(void) { return false; }
"""


@pytest.mark.parametrize("board", BOARDS)
def test_the_longest_frame_is_buffered_while_the_main_loop_reads_nothing(board, tmp_path):
    """A UART holds a few bytes. QEMU keeps the rest waiting, where a real line would lose them."""
    sources = [
        IDLE_FIRMWARE,
        FIRMWARE_DIRECTORY / "start.c",
        *(BOARD_DIRECTORY / f"{name}.c" for name in ("emulated", board)),
    ]
    flags, memory = [f"-I{FIRMWARE_DIRECTORY}"], BOARD_DIRECTORY / f"{board}.ld"
    elf = build_image(sources, BOARDS[board].target, flags=flags, memory=memory)
    start, end = map(ElfImage(elf).addresses.get, ("data_start", "spare_start"))
    frame = random.Random(0).randbytes(2 * (MAX_BODY_BYTES + 8) + 2)
    deadline = time.monotonic() + 60

    def wait_until_in_ram(expected):
        while expected not in qemu.read_memory(start, end - start, tmp_path / "ram"):
            assert time.monotonic() < deadline
            time.sleep(0.02)

    with Qemu(board, elf) as qemu, closing(SerialPort(qemu.port)) as port:
        wait_until_in_ram(b"INIT")  # Initializing a UART discards what it has received.
        port.write(frame)
        wait_until_in_ram(frame)


def test_the_microbit_enrolls_on_its_own_flash_and_opens_after_a_reset():
    setup = Setup.of("phrase-lite")
    with Qemu("microbit", build_board(setup, "microbit").elf) as qemu:
        with Board(qemu.port) as board:
            board.enroll(0)
            assert [play_clip(board, take)[0].percent for take in TAKES] == [33, 66, 100]
            qemu.reset()
            start = time.monotonic()
            assert [event.kind for event in play_clip(board, "owner-4")] == ["accepted"]
            while board.get_state().is_open and time.monotonic() < start + 60:
                time.sleep(0.1)
            assert 3 <= time.monotonic() - start < 60  # The board's clock runs.
        with pytest.raises(Refusal, match="not in set-up mode"):
            open_serial(setup, qemu.port)


def test_the_microbit_runs_speech_lite_and_reuses_its_scratch_flash():
    setup, clips = Setup.of("speech-lite"), (TAKES[:2], ["owner-4"])
    elf = build_board(setup, "microbit").elf
    with Qemu("microbit", elf) as qemu, closing(open_serial(setup, qemu.port)) as session:
        results = enroll_and_verify(session, *clips)
        assert results == run_on_host(enroll_and_verify, setup, *clips)
        profile = Profile.from_bytes(results[0])
        filler = replace(profile, data=bytes(96 * 1024 - len(profile.data) * 3 // 2))
        with pytest.raises(Refusal, match="not a pysv profile"):
            session.verify(filler, Policy())
        assert session.verify(profile, Policy()) == results[-1]
