import pytest

from bench.report import format_table, replace_blocks

PAGE = "a\n<!-- begin x -->\nold\n<!-- end x -->\n<!-- begin y -->\nkept\n<!-- end y -->\n"


def test_a_block_replaces_only_the_text_between_its_markers():
    assert replace_blocks(PAGE, {"x": "new"}) == PAGE.replace("old", "new")


def test_a_missing_marker_is_an_error():
    with pytest.raises(ValueError, match="begin z"):
        replace_blocks(PAGE, {"z": "new"})


def test_the_table_is_markdown():
    assert format_table(["a", "b"], [[1, 2]]) == "| a | b |\n|---|---|\n| 1 | 2 |"
