"""One recording, verified against one profile or many."""

from pysv.formats.profile import Profile
from pysv.session import Audio, Policy, Quality, Score, Session, Setup
from pysv.status import Refusal


def verify_recording(
    session: Session, setup: Setup, audio: Audio, profile: Profile, policy: Policy
) -> Score:
    """Raises Refusal if there is no decision."""
    if setup.has_spotter:
        return session.search(audio, profile, policy)
    session.capture(audio)
    return session.verify(profile, policy)


class Probe:
    """Gives the results of verify_recording, but runs the front end only once if the session can
    hold the whole recording. Nothing else may use the session meanwhile."""

    def __init__(self, session: Session, setup: Setup, audio: Audio) -> None:
        self._session, self._audio = session, audio
        self._refusal: Refusal | None = None
        self.quality: Quality | None = None  # None if the capture was refused.
        try:
            self.quality = session.capture(audio)
        except Refusal as refusal:
            if not refusal.status.is_audio_error:
                raise
            self._refusal = refusal
        self._needs_search = setup.has_spotter and not (self.quality and session.holds_recording())

    def verify(self, profile: Profile, policy: Policy) -> Score:
        if self._needs_search:
            return self._session.search(self._audio, profile, policy)
        if self._refusal:
            raise Refusal(self._refusal.status)
        return self._session.verify(profile, policy)
