"""Runs each C test in this directory under ASan and UBSan."""

import shutil
import subprocess
from pathlib import Path

from pysv.challenge import split_word_list
from tests import clips
from tests.sanitized import CoreBuild


def test_c_programs(tmp_path, subtests):
    """They are one test so that parallel workers do not each build the core."""
    core = CoreBuild(clips.write_raw(tmp_path))
    for store in (Path(__file__).parents[1] / "released" / "0.1.0").glob("*store.bin"):
        shutil.copy(store, tmp_path)
    for number in range(1, 5):
        for index, word in enumerate(split_word_list(clips.load_audio(f"owner-words-{number}"))):
            (tmp_path / f"word-{number}-{index}").write_bytes(b"".join(word.blocks()))
    for source in sorted(Path(__file__).parent.glob("test_*.c")):
        with subtests.test(source.name):
            subprocess.run(core.build_program(source), cwd=tmp_path, check=True)
