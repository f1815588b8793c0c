"""Changed copies of a profile: migration to other weights, adaptation, and removal of takes."""

from contextlib import closing

from pysv.formats.profile import Profile
from pysv.formats.weights import Weights
from pysv.probe import verify_recording
from pysv.session import Audio, EditingSession, Policy, Setup
from pysv.status import PysvError, Refusal, Status
from pysv.tables.fusion import get_fusion_tag
lazy from pysv.native.engine import NativeSession
lazy from pysv.reference.engine import ReferenceSession


def open_editing_session(profile: Profile, setup: Setup) -> EditingSession:
    """On the engine that made the profile. `sim` and `serial` give the same bytes as `c`."""
    return ReferenceSession(setup) if profile.is_float else NativeSession(setup)


def migrate(profile: Profile, *, weights: Weights | None = None) -> Profile:
    """The profile for the extractor of `weights`, by default the current built-in ones.

    A profile that already has that extractor is returned as it is. Otherwise it must be a `phrase`
    profile: every take is rebuilt from its stored spectra, and its calibration is left out.
    """
    options = {name: getattr(profile.options, name) for name in profile.method.option_names}
    setup = Setup.of(profile.method.name, weights, **options)
    if setup.identity.extractor == profile.weights_id:
        return profile
    with closing(open_editing_session(profile, setup)) as session:
        return Profile.from_bytes(session.migrate(profile))


class Adapter:
    """Adds accepted utterances to profiles. It scores them again, so any engine can use it."""

    def __init__(self, setup: Setup, policy: Policy) -> None:
        if (
            get_fusion_tag(setup.method.id) not in setup.weights.records
            or setup.method.is_challenge
        ):
            raise PysvError(f"the method {setup.method.name} cannot adapt a profile")
        self._setup = setup
        self._policy = policy

    def adapt(self, profile: Profile, audio: Audio) -> Profile | None:
        """None unless the audio is accepted well above the threshold, and is fit to enroll."""
        with closing(open_editing_session(profile, self._setup)) as session:
            try:
                score = verify_recording(session, self._setup, audio, profile, self._policy)
                return Profile.from_bytes(session.adapt(profile, score))
            except Refusal as refusal:
                if refusal.status.is_audio_error:
                    return None
                raise


def drop_take(profile: Profile, index: int, *, weights: Weights | None = None) -> Profile:
    """The profile without `profile.takes[index]`."""
    if not 0 <= index < len(profile.takes):
        raise PysvError(f"index is {index}; it must be from 0 to {len(profile.takes) - 1}")
    with closing(open_editing_session(profile, profile.setup(weights))) as session:
        try:
            return Profile.from_bytes(session.drop_take(profile, index))
        except Refusal as refusal:
            if refusal.status is Status.NEEDS_MORE:
                raise PysvError("too little enrolled speech would remain without it") from None
            raise


def discard_adapted(profile: Profile, *, weights: Weights | None = None) -> Profile:
    """The profile without the takes that adaptation added."""
    if not any(take.is_adapted for take in profile.takes):
        return profile
    with closing(open_editing_session(profile, profile.setup(weights))) as session:
        return Profile.from_bytes(session.discard_adapted(profile))
