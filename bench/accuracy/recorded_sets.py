"""Error rates on the test sets as they were recorded."""

from collections.abc import Sequence

from bench.report import format_table
from bench.trials import (
    PHRASE_METHODS,
    SPEECH_METHODS,
    Benchmark,
    Metrics,
    format_errors,
    format_rate,
    run_trials,
    summarize_results,
)
from pysv.evaluation import Results
from pysv.session import Setup

PHRASE_SETS = (
    *("phrase", "phrase-room", "word", "field-same-session", "field-cross-session"),
    *("field-off-axis", "field-poor-mic", "field-cross-mic", "field-emotion"),
)
SPEECH_SETS = ("speech-one-mic", "speech", "speech-room", "speech-long")

_SEXES = {"f": "women", "m": "men"}
_SETS_BY_SEX = {"field-emotion": "phrase", "speech-one-mic": "speech", "speech": "speech"}


def measure_set(benchmark: Benchmark, method: str, set_name: str) -> Metrics:
    """For a set of _SETS_BY_SEX, the metrics of each sex are under its key in _SEXES."""

    def compute_metrics(setup: Setup) -> Metrics:
        results = run_trials(benchmark.load_set(set_name), setup)
        metrics = _summarize_with_interval(results)
        if _SETS_BY_SEX.get(set_name) == method:
            rows = (benchmark.corpus / set_name / "spk2gender").read_text().splitlines()
            sex_by_speaker = dict(map(str.split, rows))
            for sex in _SEXES:
                speakers = [name for name, label in sex_by_speaker.items() if label == sex]
                metrics[sex] = _summarize_with_interval(results.select_speakers(speakers))
                metrics[sex]["speaker_count"] = len(speakers)
        return metrics

    return benchmark.get_metrics(method, set_name, "recorded", compute_metrics)


def measure_wrong_phrases(benchmark: Benchmark, method: str, set_name: str) -> Metrics:
    """Its `far` is the rate at which the enrolled speaker is accepted with another phrase."""

    def compute_metrics(setup: Setup) -> Metrics:
        dataset = benchmark.load_set(set_name, "trials_wrong_phrase")
        nontargets = dataset.select_trials(not trial.is_target for trial in dataset.trials)
        return summarize_results(run_trials(nontargets, setup))

    return benchmark.get_metrics(method, set_name, "wrong phrase", compute_metrics)


def build_phrase_table(benchmark: Benchmark) -> str:
    return _build_table(benchmark, PHRASE_SETS, PHRASE_METHODS, has_wrong_phrases=True)


def build_speech_table(benchmark: Benchmark) -> str:
    return _build_table(benchmark, SPEECH_SETS, SPEECH_METHODS, has_wrong_phrases=False)


def build_sex_table(benchmark: Benchmark) -> str:
    rows = []
    for set_name, method in _SETS_BY_SEX.items():
        for sex, label in _SEXES.items():
            metrics = measure_set(benchmark, method, set_name)[sex]
            speakers = f"{metrics['speaker_count']} {label}"
            rows.append([f"`{method}`", f"`{set_name}`", speakers, *_format_cells(metrics)])
    return format_table(["Method", "Set", "Speakers", "EER", "FAR/FRR"], rows)


def _build_table(
    benchmark: Benchmark, set_names: Sequence[str], methods: Sequence[str], has_wrong_phrases: bool
) -> str:
    header, rows = ["Set"], []
    for method in methods:
        header += [f"`{method}`: EER", "FAR/FRR", *["Wrong phrase"] * has_wrong_phrases]
    for set_name in set_names:
        row = [f"`{set_name}`"]
        for method in methods:
            row += _format_cells(measure_set(benchmark, method, set_name))
            if has_wrong_phrases:
                row.append(format_errors(measure_wrong_phrases(benchmark, method, set_name)))
        rows.append([*row, format_rate(measure_set(benchmark, methods[0], set_name)["refused"])])
    return format_table([*header, "Refused"], rows)


def _summarize_with_interval(results: Results) -> Metrics:
    interval = [100 * bound for bound in results.intervals()["eer"]]
    return summarize_results(results) | {"eer_interval": interval}


def _format_cells(metrics: Metrics) -> list[str]:
    interval = "-".join(map(format_rate, metrics["eer_interval"]))
    return [f"{format_rate(metrics['eer'])} ({interval})", format_errors(metrics)]
