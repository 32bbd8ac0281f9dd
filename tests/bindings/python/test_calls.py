"""What crosses between Python and C: structs, exceptions, Ctrl-C and threads."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator

import mopla
from mopla import _errors, _krylov, _library

HEADERS = Path(__file__).parents[3] / "include"
A = mopla.problem("diffusion:5")
B = np.ones(A.shape[0])


def test_structs_and_enums_are_those_of_the_headers():
    claims = []
    for struct in _library.Struct.__subclasses__():
        for name, _ in struct._fields_:
            field, c_name = getattr(struct, name), struct.__name__
            claims.append(f"offsetof({c_name}, {name}) == {field.offset}")
            claims.append(f"sizeof(({c_name} *)0)->{name} == {field.size}")
    enums = {"": _errors.Status, "METHOD_": _krylov.Method, "STOP_": _krylov.Stop, "NULL_": _krylov.NullSpace}
    for prefix, enum in enums.items():
        claims += [f"MOPLA_{prefix}{member.name} == {member.value}" for member in enum]
    source = "#include <mopla/mopla.h>\n" + "".join(f'_Static_assert({c}, "");\n' for c in claims)
    command = [os.environ.get("CC", "cc"), f"-I{HEADERS}", "-fsyntax-only", "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def test_signatures_are_those_of_the_headers():
    def kind(declaration):
        kinds = [(r"\*|_function", "pointer"), ("int64_t", "long"), ("double", "double"), ("bool", "bool")]
        return next((name for pattern, name in kinds if re.search(pattern, declaration)), "int")

    text = " ".join(header.read_text() for header in HEADERS.glob("mopla/*.h"))
    for name, signature in _library.SIGNATURES.items():
        parameters = re.search(rf"MOPLA_API [\w *]+mopla_{name}\((.*?)\);", text, re.S)[1].split(",")
        declared = [kind(parameter) for parameter in parameters if parameter != "void"]
        assert signature.replace("text", "pointer").split()[1:] == declared, name


class Mine(Exception):
    pass


def fail(_):
    raise Mine


@pytest.mark.parametrize("solver", [mopla.cg, mopla.gmres, mopla.bicgstab])
def test_an_exception_in_a_callback_reaches_the_caller(solver, device):
    packed, failing = mopla.PackedMatrix(A, device=device), LinearOperator(A.shape, fail, dtype=float)
    for matrix, arguments in ((packed, {"callback": fail}), (packed, {"M": failing}), (failing, {})):
        with pytest.raises(Mine):
            solver(matrix, B, **arguments)
    with pytest.raises(NotImplementedError):
        mopla.lsqr(LinearOperator(A.shape, A.dot), B)
    assert solver(packed, B, rtol=0.5)[1] == 0


def ring(n):
    return np.roll(np.eye(n), 1, axis=1)


def rank_for_long():
    mopla.pagerank(ring(2000), 1 - 1e-9, np.arange(2000), 10**12, 1e-3)


def fit_for_long():
    sites = np.random.default_rng(0).random((3000, 2))
    mopla.GaussianProcess(accuracy=0).fit(sites, np.sin(9 * sites[:, 0]))


def solve_for_long():
    packed = mopla.PackedMatrix(mopla.problem("poisson:9"))
    for _ in range(20000):
        mopla.cg(packed, np.ones(packed.shape[0]))


# Each would run for minutes, in which the thread that sends the signal needs the GIL.
@pytest.mark.parametrize("work", [rank_for_long, fit_for_long, solve_for_long])
def test_ctrl_c_ends_a_long_call(work):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        work()
        time.sleep(1)
        pytest.fail("the signal was lost")
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler


def test_an_exception_from_any_signal_reaches_the_caller():
    handler = signal.signal(signal.SIGUSR1, lambda *_: sys.exit(3))
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGUSR1)).start()
    with pytest.raises(SystemExit):
        rank_for_long()
    signal.signal(signal.SIGUSR1, handler)


def test_threads_can_share_an_operator():
    packed = mopla.PackedMatrix(A)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda k: mopla.cg(packed, 2**k * B)[0] / 2**k, range(16)))
    assert all(np.array_equal(x, answers[0]) for x in answers)
