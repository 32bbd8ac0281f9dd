"""One PETSc program, with Mopla's plug-in and with the best settings of GAMG and BoomerAMG in turn."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .cases import Case, Result, Settings
from .multigrid import DROP_IN_SYSTEMS, System, peer_runs, systems_in


def run_plugin(settings: Settings, ranks: int, name: str, system: System) -> list[Result]:
    results = {choice: Result(f"{name}/{choice}") for choice in ("mopla-ksp", "mopla-pc")}
    fastest = "all"
    for _ in range(settings.repeats):
        peer = min(peer_runs(settings, ranks, system, [fastest]))
        fastest = peer.configuration
        for choice, result in results.items():
            (ours,) = peer_runs(settings, ranks, system, [choice])
            result.note = f"PETSc {fastest}"
            result.add(
                {
                    "seconds": ours.seconds,
                    "accuracy": ours.accuracy,
                    "iterations": ours.iterations,
                    "petsc_s": peer.seconds,
                    "over_petsc": peer.seconds / ours.seconds,
                    "peak_over_petsc": ours.peak_bytes / peer.peak_bytes,
                }
            )
    return list(results.values())


def cases(settings: Settings, cores: int, folder: Path) -> Iterator[Case]:
    for system in systems_in(folder):
        for ranks in sorted({1, cores}) if system.name in DROP_IN_SYSTEMS else ():
            name = f"plugin/{system.name}/{ranks}"
            yield Case(name, partial(run_plugin, settings, ranks, name, system))
