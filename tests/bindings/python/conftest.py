import os
from pathlib import Path

import pytest

import mopla


@pytest.fixture
def data():
    folder = Path(os.environ.get("MOPLA_TEST_DATA") or Path(__file__).parents[4] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip(f"there is no {folder}; set MOPLA_TEST_DATA")
    return folder


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    try:
        mopla.PackedMatrix([[1]], device=request.param)
    except mopla.MoplaError as error:
        if "MOPLA_CUDA_MODULE" in os.environ:
            raise
        pytest.skip(str(error))
    return request.param
