"""An archive above 4 GiB, with one tensor above 4 GiB, both ways with PyTorch.

It takes 9 GB of disk and 17 GB of memory, so it runs only with EXPORTSERDE_LARGE=1.
"""

import os
import pty
import subprocess
import zipfile

import pytest
import torch
from harness import BUILD, cli

pytestmark = pytest.mark.skipif(not os.environ.get("EXPORTSERDE_LARGE"), reason="needs EXPORTSERDE_LARGE=1")

SIZE = 2**32 + 2**20
PERIOD = 251  # A prime, so that an offset that has wrapped around finds other bytes.
PLACES = torch.tensor([0, 2**31 + 1, 2**32 - 1, 2**32, SIZE - 1])


def pattern():
    return torch.arange(PERIOD, dtype=torch.uint8).repeat(SIZE // PERIOD + 1)[:SIZE]


class Table(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("table", pattern())
        self.register_buffer("after", torch.arange(5.0))

    def forward(self, places):
        return self.table[places] + self.after


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "theirs.pt2"
    torch.export.save(torch.export.export(Table(), (PLACES,)), path)
    yield path
    path.unlink()


@pytest.fixture
def ours(tmp_path):
    yield tmp_path / "ours.pt2"
    (tmp_path / "ours.pt2").unlink(missing_ok=True)


def on_terminal(*arguments):
    """Runs a command, and returns what it draws on a terminal that is its standard error."""
    screen, terminal = pty.openpty()
    with subprocess.Popen([BUILD / "exportserde", *arguments], stderr=terminal) as process:
        os.close(terminal)
        drawn = b""
        try:
            while chunk := os.read(screen, 4096):
                drawn += chunk
        except OSError:  # How Linux says that the other end has closed.
            pass
    os.close(screen)
    assert process.returncode == 0, drawn
    return drawn


def test_pytorchs_file_is_verified_to_its_last_byte(theirs):
    assert str(SIZE) in cli("info", theirs)
    cli("verify", theirs)
    with zipfile.ZipFile(theirs) as archive:
        table = max(archive.infolist(), key=lambda entry: entry.file_size)
    with theirs.open("r+b") as file:
        place = table.header_offset + table.file_size
        byte = os.pread(file.fileno(), 1, place)
        try:
            os.pwrite(file.fileno(), bytes([byte[0] ^ 1]), place)
            done = subprocess.run([BUILD / "exportserde", "verify", theirs], capture_output=True, text=True)
        finally:
            os.pwrite(file.fileno(), byte, place)
    assert done.returncode == 1 and "checksum" in done.stdout


# The older layout nests the tensor in a second archive, which is above 4 GiB as well.
@pytest.mark.parametrize("layout", ["torch-2.14", "torch-2.8"])
def test_pytorch_loads_our_file(theirs, ours, layout):
    drawn = on_terminal("convert", theirs, "-o", ours, "--to", layout)
    assert b"writing" in drawn and drawn.endswith(b"\r\x1b[K")
    with zipfile.ZipFile(ours) as archive:
        assert max(entry.file_size for entry in archive.infolist()) >= SIZE
        assert max(entry.header_offset for entry in archive.infolist()) > 2**32
    cli("verify", ours)

    program = torch.export.load(ours)
    assert torch.equal(program.module()(PLACES), PLACES % PERIOD + torch.arange(5.0))
    table = program.state_dict["table"]
    block = torch.arange(PERIOD, dtype=torch.uint8).repeat(2**18)
    assert len(table) == SIZE
    assert all(torch.equal(part, block[: len(part)]) for part in table.split(len(block)))
