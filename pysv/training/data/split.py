"""Splits speakers between the extractor's training and the back end's."""

import zlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pysv.status import PysvError

DEFAULT_PREFIX = "default"
MIN_SPEAKER_COUNT = 2  # In each part: an impostor trial needs two speakers.


class SpeakerSplit(NamedTuple):
    training: list[str]  # For networks, projections and cohorts.
    held_out: list[str]  # For the fusion and the thresholds.


def split_speakers(
    speakers: Iterable[str], held_out_percent: Mapping[str, int], min_held_out_count: int
) -> SpeakerSplit:
    """Holds out a speaker if the CRC-32 of its id, modulo 100, is below its percentage.

    `held_out_percent` is keyed by speaker-id prefix; the longest matching prefix applies, or else
    DEFAULT_PREFIX. The hash keeps a speaker in its part when the corpus grows. If that holds out
    fewer than `min_held_out_count` speakers, those with the next lowest hashes are added, up to
    half of all speakers.
    """

    def compute_margin(speaker: str) -> int:
        prefixes = [prefix for prefix in held_out_percent if speaker.startswith(prefix)]
        percent = held_out_percent[max(prefixes, key=len, default=DEFAULT_PREFIX)]
        return zlib.crc32(speaker.encode()) % 100 - percent

    ranked = sorted((compute_margin(speaker), speaker) for speaker in set(speakers))
    if len(ranked) < 2 * MIN_SPEAKER_COUNT:
        raise PysvError(
            f"the corpus has {len(ranked)} speakers; training needs at least "
            f"{2 * MIN_SPEAKER_COUNT}, because {MIN_SPEAKER_COUNT} are held out for the thresholds"
        )
    count = max(sum(margin < 0 for margin, _ in ranked), min(min_held_out_count, len(ranked) // 2))
    count = min(max(count, MIN_SPEAKER_COUNT), len(ranked) - MIN_SPEAKER_COUNT)
    ordered = [speaker for _, speaker in ranked]
    return SpeakerSplit(sorted(ordered[count:]), sorted(ordered[:count]))
