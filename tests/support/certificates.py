"""A private authority, and a server's certificate that it has signed."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.support.servers import program


class Certificate(NamedTuple):
    file: Path
    key: Path
    authority: Path


def new_certificate(folder, subject="IP:127.0.0.1"):
    def make(name, *options):
        command = [program("openssl"), "req", "-x509", "-nodes", "-subj", f"/CN={name}"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.pem", *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    make("authority", "-addext", "keyUsage=keyCertSign")
    make(
        "server",
        *("-CA", "authority.pem", "-CAkey", "authority.key"),
        *("-addext", f"subjectAltName={subject}", "-addext", "basicConstraints=CA:FALSE"),
    )
    return Certificate(folder / "server.pem", folder / "server.key", folder / "authority.pem")
