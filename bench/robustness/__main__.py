"""python -m bench.robustness CORPUS [TABLE...]"""

from bench.page_command import make_page_command
from bench.report import RESULTS_DIRECTORY
from bench.robustness import enrollment, non_speech, perturbations

PAGE = RESULTS_DIRECTORY / "robustness.md"

main = make_page_command(
    {
        "enrollments": (PAGE, enrollment.build_table),
        "non-speech": (PAGE, non_speech.build_table),
        "perturbations": (PAGE, perturbations.build_table),
    }
)

if __name__ == "__main__":
    main()
