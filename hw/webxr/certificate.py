"""The key for HTTPS. It is made on this machine and kept, so that a headset has to accept it only once."""

import ipaddress
import os
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from assets.base.errors import InputError


def _make(host: str) -> bytes:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "rm75-twin")])
    is_address = host.replace(".", "").isdigit()
    alias = x509.IPAddress(ipaddress.ip_address(host)) if is_address else x509.DNSName(host)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=3650))
        .add_extension(x509.SubjectAlternativeName([alias]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.public_bytes(pem)


def key_file(host: str) -> tuple[Path, str]:
    """The file with this host's key and certificate, and the certificate's SHA-256 fingerprint.

    Beside it, a `.crt` file holds the certificate alone, for senders to trust.
    """
    path = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "rm75-twin" / f"webxr-{host}.key"
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:  # Readable by its owner only.
                file.write(_make(host))
            Path(file.name).replace(path)
        certificate = x509.load_pem_x509_certificate(path.read_bytes())
        path.with_suffix(".crt").write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; set XDG_CONFIG_HOME to a folder that you can write") from error
    except ValueError as error:
        raise InputError(f"{path}: holds no certificate; delete it, and a new key is made") from error
    return path.absolute(), certificate.fingerprint(hashes.SHA256()).hex(":").upper()
