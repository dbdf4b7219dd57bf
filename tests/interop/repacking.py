"""Makes changed copies of archives, and reads the verdict on them."""

import json
import subprocess
import zipfile

from harness import BUILD

PROGRAM = "models/model.json"
INDEX = "data/weights/model_weights_config.json"
EXAMPLES = "data/sample_inputs/model.pt"


def unpack(source):
    """The entries, without the root folder."""
    with zipfile.ZipFile(source) as archive:
        return {name.split("/", 1)[1]: archive.read(name) for name in archive.namelist()}


def pack(entries, target, method=zipfile.ZIP_STORED, root="archive/"):
    with zipfile.ZipFile(target, "w", method, compresslevel=1) as archive:
        for name, data in entries.items():
            archive.writestr(root + name, data)
    return target


def findings(path, *options):
    done = subprocess.run([BUILD / "exportserde", "verify", path, "--json", *options], capture_output=True, text=True)
    found = json.loads(done.stdout)["findings"]
    assert done.returncode == any(finding["severity"] == "error" for finding in found)
    return found


def errors(path, *options):
    """The codes of the errors that `verify` finds."""
    return {finding["code"] for finding in findings(path, *options) if finding["severity"] == "error"}
