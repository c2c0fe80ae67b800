import json
import os
import subprocess

import pytest


@pytest.fixture
def node(tmp_path):
    flags = ["--listen=127.0.0.1:0", f"--state-dir={tmp_path}", "--set=segment.auto_create=true"]
    (tmp_path / "key").write_text("0123456789abcdef" * 2)
    coupon = {"name": "coupon", "tag": "coupon", "key_file": str(tmp_path / "key"), "length": 12}
    flags.append(f"--set=code.formats={json.dumps([coupon])}")
    command = [os.environ["TEST_LEAFD"], *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        process.url = next(line.split()[-1] for line in process.stderr if "listening on" in line)
        yield process
        process.kill()
