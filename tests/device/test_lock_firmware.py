"""The whole lock on the simulated Cortex-M0+."""

from contextlib import closing

import pytest

import pysv
from pysv.challenge import split_word_list
from pysv.device.board import Board
from pysv.device.engine import LinkSession
from pysv.device.link import Command, decode_frame, encode_frame, pack_words
from pysv.device.simulator import Simulator
from pysv.enrollment import enroll_with_session
from pysv.session import Setup
from pysv.status import Refusal, Status
from tests import clips
from tests.device.common import TAKES, enroll_and_verify, play_clip


@pytest.fixture
def board(simulator):
    return Board(simulator)


def collect_event_kinds(board, *names):
    return [event.kind for name in names for event in play_clip(board, name)]


def test_from_blank_flash_to_a_lockout_that_survives_a_reboot(simulator, board):
    assert (board.get_state().in_setup, board.get_state().users) == (True, ())
    board.enroll(3)
    assert collect_event_kinds(board, *TAKES) == ["taken", "taken", "enrolled"]

    simulator.reboot()
    assert (board.get_state().in_setup, board.get_state().users) == (False, (3,))
    (event,) = play_clip(board, "owner-4")
    assert (event.kind, event.user, event.score, simulator.is_open) == ("accepted", 3, 0, True)
    simulator.advance_clock(3000)
    assert not simulator.is_open

    assert collect_event_kinds(board, "owner-wrong-phrase") == []
    for _ in range(5):
        assert board.get_state().wait_ms == 0
        assert collect_event_kinds(board, "stranger") == ["rejected"]
    assert board.get_state().wait_ms == 30_000

    simulator.advance_clock(29_000)
    simulator.reboot()
    assert board.get_state().wait_ms == 30_000
    assert [event.status for event in play_clip(board, "owner-4")] == [Status.LOCKED_OUT]
    assert not simulator.is_open
    simulator.advance_clock(30_000)
    assert collect_event_kinds(board, "owner-4") == ["accepted"]


def test_the_buttons_alone_enroll_and_open(simulator, board):
    simulator.press_talk_button()
    assert collect_event_kinds(board, *TAKES)[-1] == "enrolled"
    simulator.reboot()
    simulator.press_talk_button()
    assert collect_event_kinds(board, "owner-wrong-phrase", "owner-4") == ["rejected", "accepted"]


def test_profiles_are_installed_fetched_and_erased(simulator, board, profile):
    board.install(1, profile)
    assert board.download_profile(1).data == profile.data
    (event,) = play_clip(board, "owner-4")
    assert (event.kind, event.user) == ("accepted", 1)
    assert event.score > event.threshold
    voiceprint = profile.takes[0].data[64:96]
    assert simulator.flash.count(voiceprint) == 1
    board.delete(1)
    assert board.get_state().users == ()
    assert voiceprint not in simulator.flash


def test_outside_setup_mode_only_listening_is_allowed(simulator, board, lite, profile):
    board.install(0, profile)
    simulator.reboot()
    flash = simulator.flash
    allowed = ("STATE", "HEAR", "TRIGGER", "GIVE_BACK", "DETAILS", "MUTE", "CHALLENGE")
    for command in set(Command) - {Command[name] for name in allowed}:
        with pytest.raises(Refusal, match="not in set-up mode"):
            board.link.send_words(command, 0, 0)
    with pytest.raises(Refusal, match="not in set-up mode"):
        LinkSession(lite, simulator)
    assert simulator.flash == flash
    simulator.hold_setup_button(True)
    assert board.download_profile(0).data == profile.data


def test_the_end_of_setup_mode_ends_remote_control_and_discards_the_last_reply(
    simulator, board, profile
):
    board.install(0, profile)
    simulator.reboot()
    simulator.hold_setup_button(True)
    board.link.send(Command.BORROW)
    offset, _ = board.upload(b"the host's secret")
    request = encode_frame(7, Command.READ, pack_words(offset, 17))
    for held, expected in (True, b"the host's secret"), (False, b""):
        simulator.hold_setup_button(held)
        simulator.write(request)
        assert decode_frame(simulator.read().strip(b"\xc0"))[-1] == expected
    assert b"secret" not in simulator.flash
    assert collect_event_kinds(board, "owner-4") == ["accepted"]


def test_a_session_leaves_the_board_as_it_was(simulator, board, lite, profile):
    board.install(0, profile)
    flash = simulator.flash
    with closing(LinkSession(lite, simulator)) as session:
        enroll_and_verify(session, ["stranger"], ["owner-4"])
    assert simulator.flash == flash
    assert not simulator.is_open
    assert collect_event_kinds(board, "owner-4") == ["accepted"]


def test_a_power_cut_in_a_session_leaves_no_voiceprint(simulator, lite):
    flash = simulator.flash
    enroll_with_session(LinkSession(lite, simulator), [clips.load_audio("owner-1")])
    assert simulator.flash != flash
    simulator.reboot()
    assert simulator.flash == flash


def test_recording_returns_what_the_microphone_heard_or_reports_a_gap(board):
    sound = clips.read_samples("owner-1").tobytes()
    with board.acquire():
        board.hear([sound[8000:9024]])
        assert b"".join(board.link.send(Command.RECORD) for _ in range(3)) == sound[8000:9024]
        board.hear([sound])
        with pytest.raises(Refusal, match="audio was lost"):
            board.link.send(Command.RECORD)


def test_a_mute_discards_audio_until_it_expires(simulator, board, profile):
    board.install(0, profile)
    board.mute(5000)
    assert collect_event_kinds(board, "owner-4") == []
    assert board.get_details().is_muted
    simulator.advance_clock(5000)
    (event,) = play_clip(board, "owner-4")
    clip_size = len(clips.read_samples("owner-4"))
    clip_start = clip_size + 16000
    assert event.kind == "accepted"
    assert clip_start - 1024 <= event.first_sample < clip_start + clip_size / 3
    assert clip_start + clip_size * 2 / 3 < event.last_sample <= clip_start + clip_size + 1024
    with pytest.raises(Refusal, match="out of range"):
        board.mute(600_001)


def test_a_phrase_is_adapted_and_edited(board, profile):
    board.install(4, profile, phrase=1)
    (event,) = play_clip(board, "owner-4")
    assert (event.user, event.phrase, board.get_state().users) == (4, 1, (4,))
    assert len(board.download_profile(4, phrase=1).takes) == 4
    board.discard_adapted(4)
    assert board.download_profile(4, phrase=1).data == profile.data
    board.drop_take(4, 0, phrase=1)
    assert len(board.download_profile(4, phrase=1).takes) == 2


def test_users_of_another_method_are_reported_as_unusable(simulator, board, profile):
    board.install(6, profile)
    other = Board(Simulator(Setup.of("speech-lite"), "cortex-m0plus", flash=simulator.flash))
    event = other.poll_event()
    assert (event.kind, event.user, event.status) == ("refused", 6, Status.OTHER_METHOD)
    assert other.get_details().unusable_users == (6,)


def test_an_answer_opens_the_challenge_lock_only_for_its_prompt(monkeypatch):
    board = Board(Simulator(Setup.of("challenge"), "cortex-m4"))
    lists = [clips.get_path(f"owner-words-{number}") for number in (1, 2, 3)]
    board.install(0, pysv.enroll(lists, "challenge"))
    words = split_word_list(clips.load_audio("owner-words-4"))
    random_bytes = iter([(1103).to_bytes(16, "little"), (1).to_bytes(16, "little")])
    monkeypatch.setattr("secrets.token_bytes", lambda size: next(random_bytes))
    answer = [block for index in board.challenge() for block in words[index].blocks()]
    audio = [*answer, answer[-1][-2048:] * 30]
    assert [event.kind for event in board.hear(audio)] == ["accepted"]
    board.challenge()
    assert [event.kind for event in board.hear(audio)] == ["rejected"]
