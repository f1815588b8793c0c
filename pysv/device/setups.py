"""Setups as C source, for firmware and for export."""

from collections.abc import Mapping

from pysv.session import Setup


def format_c_bytes(name: str, data: bytes) -> str:
    """Defines `name`, whose member `bytes` holds `data`. The union aligns it, in plain C99."""
    lines = (", ".join(map(str, data[start : start + 16])) for start in range(0, len(data), 16))
    values = ",\n    ".join(lines)
    return (
        f"static const union {{\n    uint8_t bytes[{len(data)}];\n    uint32_t alignment;\n}} "
        f"{name} = {{{{\n    {values}\n}}}};\n"
    )


def format_c_setups(setups: Mapping[str, Setup]) -> str:
    """C99 that defines a `const pysv_setup_t` under each name. Shared weights are written once."""
    files = {setup.weights.id: setup.weights.runtime_data for setup in setups.values()}
    parts = ['#include "pysv.h"\n']
    parts += [
        format_c_bytes(f"weights_{weights_id:08x}", data) for weights_id, data in files.items()
    ]
    for name, setup in setups.items():
        options, weights = setup.options, f"weights_{setup.weights.id:08x}.bytes"
        parts.append(
            f"const pysv_setup_t {name} = {{\n"
            f"    &{setup.method.c_symbol},\n"
            f"    {weights},\n"
            f"    sizeof {weights},\n"
            f"    {{PYSV_{options.features.upper()}, PYSV_{options.rule.upper()}, {options.size}, "
            f"{options.probe_size}, {options.max_frames}, {options.seed}u}},\n}};\n"
        )
    return "\n".join(parts)
