"""python -m bench.listening CORPUS [TABLE...]"""

from bench.listening import other_talk, scenes, words
from bench.page_command import make_page_command
from bench.report import RESULTS_DIRECTORY

PAGE = RESULTS_DIRECTORY / "listening.md"

main = make_page_command(
    {
        "scenes": (PAGE, scenes.build_table),
        "words": (PAGE, words.build_table),
        "other-talk": (PAGE, other_talk.build_table),
    }
)

if __name__ == "__main__":
    main()
