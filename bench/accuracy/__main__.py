"""python -m bench.accuracy CORPUS [TABLE...]"""

from bench.accuracy import adaptation, devices, headline, probes, recorded_sets
from bench.page_command import make_page_command
from bench.report import RESULTS_DIRECTORY, ROOT

PAGE = RESULTS_DIRECTORY / "accuracy.md"

main = make_page_command(
    {
        "phrase-sets": (PAGE, recorded_sets.build_phrase_table),
        "speech-sets": (PAGE, recorded_sets.build_speech_table),
        "devices": (PAGE, devices.build_table),
        "adaptation": (PAGE, adaptation.build_table),
        "probes": (PAGE, probes.build_table),
        "sexes": (PAGE, recorded_sets.build_sex_table),
        "accuracy": (ROOT / "README.md", headline.build_table),
    }
)

if __name__ == "__main__":
    main()
