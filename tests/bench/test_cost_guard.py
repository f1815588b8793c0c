from bench.cost.guard import find_regressions


def test_growth_over_three_percent_is_a_regression_and_a_decrease_is_not():
    baseline = {"same": 100, "edge": 100, "over": 100, "less": 100}
    figures = {"same": 100, "edge": 103, "over": 104, "less": 50}
    assert find_regressions(figures, baseline) == ["over: 100 has become 104 (+4.0%)"]


def test_added_and_removed_figures_are_reported():
    expected = ["new: on one side only", "old: on one side only"]
    assert find_regressions({"new": 1}, {"old": 1}) == expected
