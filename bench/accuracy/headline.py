"""The README's table, which selects from the other tables' measurements."""

from bench.accuracy.adaptation import measure_adaptation
from bench.accuracy.devices import COLUMNS, DEVICES, measure_device
from bench.accuracy.recorded_sets import PHRASE_SETS, SPEECH_SETS, measure_set
from bench.report import RESULTS_DIRECTORY, format_table, read_cell
from bench.trials import MAIN_METHODS, PHRASE_METHODS, Benchmark, format_rate

_PEER = "Ambiq NNID"
# The test set of each condition: for the phrase methods, and for the free-speech methods.
_SAME_SESSION = "phrase", "speech-one-mic"
_CROSS_SESSION = "field-cross-session", "speech"
_FAR_FIELD = "phrase-room", "speech-room"


def build_table(benchmark: Benchmark) -> str:
    columns = [_measure_method(benchmark, method) for method in MAIN_METHODS]
    peer_eers = {"EER, same sitting": _SAME_SESSION, "EER, across a room": _FAR_FIELD}
    peer = {
        label: " / ".join(read_cell(RESULTS_DIRECTORY / "accuracy.md", _PEER, s) for s in set_names)
        for label, set_names in peer_eers.items()
    }
    # The peer was not run on the cross-session phrase set.
    speech_eer = read_cell(RESULTS_DIRECTORY / "accuracy.md", _PEER, _CROSS_SESSION[1])
    peer["EER, another day"] = f"- / {speech_eer}"
    rows = [
        [label]
        + [format_rate(column[label]) if label in column else "" for column in columns]
        + [peer.get(label, "")]
        for label in columns[0]
    ]
    header = ["Percent", *(f"`{method}`" for method in MAIN_METHODS), f"{_PEER}, phrase / speech"]
    return format_table(header, rows)


def _measure_method(benchmark: Benchmark, method: str) -> dict[str, float]:
    is_phrase = method in PHRASE_METHODS
    same_session, cross_session, far_field = (
        set_names[0 if is_phrase else 1]
        for set_names in (_SAME_SESSION, _CROSS_SESSION, _FAR_FIELD)
    )
    rates = {
        "EER, same sitting": measure_set(benchmark, method, same_session)["eer"],
        "EER, across a room": measure_set(benchmark, method, far_field)["eer"],
        "EER, another day": measure_set(benchmark, method, cross_session)["eer"],
        "Owner rejected, same sitting": measure_set(benchmark, method, same_session)["frr"],
        "Owner rejected, another day": measure_set(benchmark, method, cross_session)["frr"],
        "The same, with adaptation": measure_adaptation(benchmark, method, cross_session)["frr"],
    }
    if is_phrase:
        accepted = read_cell(RESULTS_DIRECTORY / "listening.md", "A talker 20 dB down", method)
        rates["Owner missed, a talker 20 dB down"] = 100 - float(accepted)
    rates["Impostor accepted, worst test set"] = max(
        measure_set(benchmark, method, set_name)["far"]
        for set_name in (PHRASE_SETS if is_phrase else SPEECH_SETS)
    )
    rates["Impostor accepted, worst shared device"] = max(
        measure_device(benchmark, *column, device)["far"]
        for device in DEVICES
        for column in COLUMNS
        if column[0] == method
    )
    return rates
