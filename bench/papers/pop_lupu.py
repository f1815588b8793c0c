"""Pop and Lupu's experiment on `phrase`: a grid of N_R, N_T, features and threshold rules."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from bench.corpus import load_dataset
from bench.papers.error_rates import ErrorRates
from bench.papers.intervals import classify_claim, compute_interval, format_estimate
from bench.papers.threshold_rules import RULES, evaluate_rules
from bench.report import format_table, save_plot
from pysv.engines import Engine
from pysv.enrollment import enroll_with_session
from pysv.evaluation import Dataset, Results, evaluate
from pysv.evaluation.metrics import Floats
from pysv.session import Policy, Setup
from pysv.training.published.codebook_scorer import CodebookScorer, extract_rows

SIZES = (16, 32, 64, 128)  # N_R
PROBE_SIZES = (8, 16, 32, 64, 128)  # N_T
FEATURES = ("mfcc", "lpcc")
METHODS = ("vq", "dtw", "vq-dtw")
# The paper's recommended (N_R, N_T) for many and for few enrollment utterances.
RECOMMENDED_SIZES = {6: (32, 64), 2: (128, 16)}
DEFAULT_THRESHOLD_SETS = ("phrase", "word", "phrase-room", "speech", "speech-one-mic")

_COST_MODEL_COUNT = 3
_COST_COLUMNS = ("Profile, kB", "Flash, kB", "RAM, kB", "Verification, M", "Matching, M")

type Grid = Mapping[tuple[str, str, int, int], ErrorRates]  # By features, rule, N_R and N_T.


def run_experiment(corpus: Path, image_directory: Path) -> dict[str, str]:
    dataset = load_dataset(corpus / "phrase")
    scorers = {features: CodebookScorer(extract_rows(dataset, features)) for features in FEATURES}
    grid = {}
    for features, *sizes in tqdm(list(product(FEATURES, SIZES, PROBE_SIZES)), "Grid", disable=None):
        for rule, results in evaluate_rules(scorers[features], dataset, "vq-dtw", *sizes).items():
            grid[features, rule, *sizes] = ErrorRates(results)
    _plot_grid(grid, image_directory / "papers-pop-lupu.svg")

    claims = _compare_grid_cells(grid) | _compare_recommendations(dataset, scorers.values())
    claim_rows = [
        [
            claim,
            *(f"{format_estimate(d)} {classify_claim(*compute_interval(d))}" for d in criteria.T),
        ]
        for claim, criteria in claims.items()
    ]
    cost_rows = [[f"`{m}`", *(f"{x:.1f}" for x in _measure_cost(dataset, m))] for m in METHODS]
    return {
        "pop-lupu-claims": format_table(["Claim", "By ERR", "By HTER"], claim_rows),
        "pop-lupu-methods": _build_method_table(dataset, scorers),
        "pop-lupu-cost": format_table(["Method", *_COST_COLUMNS], cost_rows),
        "pop-lupu-rates": _build_default_threshold_table(corpus),
    }


def _compare_grid_cells(grid: Grid) -> dict[str, Floats]:
    """For each claim, a difference of ErrorRates.criteria that the claim says is positive."""

    def average(
        sizes: Iterable[int], probes: Iterable[int], rules: Iterable[str] = RULES
    ) -> Floats:
        return np.mean([grid[key].criteria for key in product(FEATURES, rules, sizes, probes)], 0)

    def minimize_over_sizes(sizes: Iterable[int]) -> Floats:
        return np.min([average([size], PROBE_SIZES) for size in sizes], axis=0)

    def minimize_over_probes(size: int, probe_sizes: Iterable[int]) -> Floats:
        return np.min([average([size], [probe_size]) for probe_size in probe_sizes], axis=0)

    adjacent = {size: {size // 2, 2 * size} & set(PROBE_SIZES) for size in SIZES}
    adjacent_gains = [
        minimize_over_probes(size, set(PROBE_SIZES) - adjacent[size])
        - minimize_over_probes(size, adjacent[size])
        for size in SIZES
    ]
    equal_losses = [average([n], [n]) - average([n], sorted(adjacent[n])) for n in SIZES]
    th1, th2 = (average(SIZES, PROBE_SIZES, [rule]) for rule in RULES)
    return {
        "N_R of 32 or 64 is best": minimize_over_sizes([16, 128]) - minimize_over_sizes([32, 64]),
        "N_T of twice or half N_R is best": np.mean(adjacent_gains, axis=0),
        "N_T equal to N_R is worse than those": np.mean(equal_losses, axis=0),
        "Th2 beats Th1": th1 - th2,
        "N_R of 16 needs N_T of 32 or more": average([16], [8, 16]) - average([16], [32, 64, 128]),
    }


def _compare_recommendations(
    dataset: Dataset, scorers: Iterable[CodebookScorer]
) -> dict[str, Floats]:
    """For each enrollment size: the criteria of the other recommendation, minus its own."""
    differences = {}
    for count, recommended in RECOMMENDED_SIZES.items():
        (other,) = set(RECOMMENDED_SIZES.values()) - {recommended}
        resized = _resize_enrollments(dataset, count, max(RECOMMENDED_SIZES))
        criteria = []
        for sizes in other, recommended:
            runs = [evaluate_rules(scorer, resized, "vq-dtw", *sizes) for scorer in scorers]
            criteria.append(
                np.mean([ErrorRates(r[rule]).criteria for r in runs for rule in RULES], 0)
            )
        claim = "With {} utterances, {}x{} beats {}x{}".format(count, *recommended, *other)
        differences[claim] = criteria[0] - criteria[1]
    return differences


def _resize_enrollments(dataset: Dataset, count: int, max_count: int) -> Dataset:
    """Models of `count` utterances, extended from their target probes. The first `max_count` of
    each model are never probes, so that every `count` has the same trials."""
    candidates = {model: list(names) for model, names in dataset.models.items()}
    for model, probe, is_target in dataset.trials:
        if is_target:
            candidates[model].append(probe)
    reserved = {name for names in candidates.values() for name in names[:max_count]}
    resized = replace(dataset, models={m: tuple(names[:count]) for m, names in candidates.items()})
    return resized.select_trials(trial.utterance not in reserved for trial in dataset.trials)


def _measure_cost(dataset: Dataset, method: str) -> Floats:
    """_COST_COLUMNS on a Cortex-M0+, averaged over a few models with one target probe each."""
    rows = []
    probes = {trial.model: trial.utterance for trial in dataset.trials if trial.is_target}
    for model in list(probes)[:: max(1, len(probes) // _COST_MODEL_COUNT)]:
        names = [*dataset.models[model], probes[model]]
        *enrollment, probe = (load() for _, load in dataset.read_utterances(names))
        with closing(Engine("sim", "cortex-m0plus").open_session(Setup.of(method))) as session:
            profile = enroll_with_session(session, enrollment)
            enrollment_cost = session.get_cost()
            session.capture(probe)
            session.verify(profile, Policy())
            cost = session.get_cost().subtract(enrollment_cost)
        size_bytes = np.array([len(profile.data), cost.flash_bytes, cost.ram_bytes])
        matching_instructions = cost.instructions - cost.stages["features"]
        rows.append([*size_bytes / 1000, cost.instructions / 1e6, matching_instructions / 1e6])
    return np.mean(rows, axis=0)


def _plot_grid(grid: Grid, path: Path) -> None:
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    rows = figure.subplots(len(FEATURES), 3, sharex=True, sharey=True)
    panels = (("th1", "err", "ERR at Th1"), ("th2", "err", "ERR at Th2"), ("th1", "eer", "EER"))
    for features, row in zip(FEATURES, rows, strict=True):
        for (rule, metric, title), axes in zip(panels, row, strict=True):
            for size in SIZES:
                samples = [getattr(grid[features, rule, size, n], metric) for n in PROBE_SIZES]
                axes.plot(PROBE_SIZES, [each[0] for each in samples], "o-", label=f"N_R = {size}")
                bounds = np.transpose(list(map(compute_interval, samples)))
                axes.fill_between(PROBE_SIZES, *bounds, alpha=0.1)
            axes.set_xscale("log", base=2)
            axes.set_xticks(PROBE_SIZES, map(str, PROBE_SIZES))
            axes.set(title=f"{features.upper()}, {title}", xlabel="N_T", ylabel="%")
            axes.label_outer()
    rows[0, 0].set_ylim(bottom=0)
    rows[0, 0].legend()
    save_plot(figure, path)


def _apply_rule(setup: Setup, results: Results) -> Results:
    """The scores of `results` under the rule of `setup`. One trial gives a model's threshold."""
    dataset = results.dataset
    trials = {trial.model: trial for trial in dataset.select_trials(~results.refused).trials}
    model_thresholds = evaluate(replace(dataset, trials=list(trials.values())), setup).thresholds
    by_model = dict(zip(trials, model_thresholds, strict=True))
    thresholds = np.array([by_model.get(trial.model, np.nan) for trial in dataset.trials])
    return replace(results, thresholds=thresholds, accepted=results.scores >= thresholds)


def _build_method_table(dataset: Dataset, scorers: Mapping[str, CodebookScorer]) -> str:
    """The three methods at their default sizes."""
    rows = []
    for method, features in tqdm(list(product(METHODS, FEATURES)), "Methods", disable=None):
        setup = Setup.of(method, features=features)
        fixed, floating = (evaluate(dataset, setup, Engine(name)) for name in ("c", "float"))
        sizes = setup.options.size, setup.options.probe_size
        decisions = [*evaluate_rules(scorers[features], dataset, method, *sizes).values()]
        decisions += [
            _apply_rule(Setup.of(method, features=features, rule=r), fixed) for r in RULES
        ]
        eers = format_estimate(ErrorRates(fixed).eer), f"{ErrorRates(floating).eer[0]:.1f}"
        rows.append([f"`{method}`, {features.upper()}", *eers, *map(ErrorRates, decisions)])
    header = ["Method", "EER, fixed", "EER, float", "Th1", "Th2", "Th1, built-in", "Th2, built-in"]
    return format_table(header, rows)


def _build_default_threshold_table(corpus: Path) -> str:
    """FAR/FRR on the speakers that the built-in thresholds were not fitted on."""
    rows = []
    for set_name in DEFAULT_THRESHOLD_SETS:
        dataset = load_dataset(corpus / set_name)
        dataset = dataset.select_speakers(dataset.list_speakers()[1::2])
        row = [f"`{set_name}`"]
        for setup in map(Setup.of, METHODS):
            if setup.method.is_phrase and set_name.startswith("speech"):
                row.append("")
            else:
                rates = evaluate(dataset, setup).figures()
                row.append(f"{100 * rates['far']:.2f}/{100 * rates['frr']:.0f}")
        rows.append(row)
    return format_table(["Set", *(f"`{method}`" for method in METHODS)], rows)
