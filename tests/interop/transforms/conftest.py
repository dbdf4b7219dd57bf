import functools

import pytest
import torch
from transforming import Exported


@pytest.fixture
def export(tmp_path):
    torch.manual_seed(0)
    return functools.partial(Exported, tmp_path)
