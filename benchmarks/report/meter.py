"""meter.py COMMAND...: run one rank, and print the mean watts of each socket and GPU that it can read.

Each has a name that all ranks agree on, so that one which they share is counted once.
"""

import ctypes
import json
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from time import monotonic

MARK = "mopla-watts "

# Joules so far, and where the count starts again.
Readings = dict[str, tuple[float, float]]


def read_sockets(powercap: Path) -> Readings:
    readings = {}
    for zone in powercap.glob("intel-rapl:*"):
        with suppress(OSError):  # on most systems only root may read them
            if (zone / "name").read_text().startswith("package"):
                now, most = (int((zone / n).read_text()) / 1e6 for n in ("energy_uj", "max_energy_range_uj"))
                readings[f"{socket.gethostname()}/{zone.name}"] = now, most
    return readings


def start_nvml() -> ctypes.CDLL | None:
    with suppress(OSError):
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
        if nvml.nvmlInit_v2() == 0:
            return nvml
    return None


def read_gpus(nvml: ctypes.CDLL | None) -> Readings:
    readings = {}
    gpu, millijoules, uuid = ctypes.c_void_p(), ctypes.c_ulonglong(), ctypes.create_string_buffer(96)
    index = 0
    while nvml and nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(gpu)) == 0:
        if not (
            nvml.nvmlDeviceGetUUID(gpu, uuid, len(uuid))
            or nvml.nvmlDeviceGetTotalEnergyConsumption(gpu, ctypes.byref(millijoules))
        ):
            readings[uuid.value.decode()] = millijoules.value / 1e3, 2**64 / 1e3
        index += 1
    return readings


def metered(command: list[str], powercap: Path = Path("/sys/class/powercap")) -> tuple[int, dict[str, float]]:
    """The exit status, and the watts."""
    nvml = start_nvml()
    last = read_sockets(powercap) | read_gpus(nvml)
    joules = dict.fromkeys(last, 0.0)
    start = monotonic()
    with subprocess.Popen(command, close_fds=False) as rank:  # the launcher talks to it through one
        while rank.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                rank.wait(10)  # a socket's count goes round in minutes
            now = read_sockets(powercap) | read_gpus(nvml)
            for name in joules.keys() & now.keys():
                joules[name] += (now[name][0] - last[name][0]) % now[name][1]
            last |= now
    return rank.returncode, {name: used / (monotonic() - start) for name, used in joules.items()}


if __name__ == "__main__":
    status, watts = metered(sys.argv[1:])
    sys.stderr.write(f"{MARK}{json.dumps(watts)}\n")
    sys.exit(status)
