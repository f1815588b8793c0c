"""Speaker verification for chips that cost a dollar.

profile = pysv.enroll(["take1.wav", "take2.wav", "take3.wav"])
if pysv.verify(profile, "attempt.wav"):
    ...
"""

# Lazy, so that a command loads only what it needs.
lazy from pysv.challenge import draw_prompt
lazy from pysv.editing import discard_adapted, drop_take, migrate
lazy from pysv.engines import Engine
lazy from pysv.enrollment import enroll
lazy from pysv.files import load_calibration, load_profile, save_profile
lazy from pysv.formats.profile import Profile
lazy from pysv.formats.weights import Weights
lazy from pysv.listener import Listener
lazy from pysv.status import PysvError, Refusal, Status
lazy from pysv.transaction import lock_file
lazy from pysv.verifier import Decision, Identity, Verifier, identify, verify

__all__ = [
    "Decision",
    "Engine",
    "Identity",
    "Listener",
    "Profile",
    "PysvError",
    "Refusal",
    "Status",
    "Verifier",
    "Weights",
    "discard_adapted",
    "draw_prompt",
    "drop_take",
    "enroll",
    "identify",
    "load_calibration",
    "load_profile",
    "lock_file",
    "migrate",
    "save_profile",
    "verify",
]
