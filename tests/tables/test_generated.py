from pysv.sources import CSRC_DIRECTORY
from pysv.tables.generate import generate_files


def test_generated_files_are_up_to_date():
    expected = generate_files()
    stale = [path for path, text in expected.items() if (CSRC_DIRECTORY / path).read_text() != text]
    unexpected = [
        p.name
        for p in (CSRC_DIRECTORY / "generated").iterdir()
        if f"generated/{p.name}" not in expected
    ]
    assert not stale + unexpected, "run `python -m pysv.tables.generate`"
