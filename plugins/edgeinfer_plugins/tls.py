"""TLS client contexts, and the error messages for an untrusted certificate."""

from __future__ import annotations

import re
import ssl
import time
from pathlib import Path

from edgeinfer.api import DeliveryError


def client_context(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=ca_file)
    if ca_file:
        # From 3.13, Python refuses an authority with no key usage, which is what `openssl req -x509` makes.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def why_untrusted(error: ssl.SSLCertVerificationError) -> str:
    """The cause and the fix."""
    reason = error.verify_message.rstrip(".")
    if re.search("not yet valid|expired", reason):
        fix = f"renew it, or check this box's clock, which says {time.strftime('%F')}"
    elif "mismatch" in reason:
        fix = "write the host in uri as the certificate has it"
    else:
        fix = "check ca_file, which must hold the authority that signed it, or a self-signed certificate itself"
    return f"{reason}; {fix}"


def untrusted(address: str, error: ssl.SSLCertVerificationError) -> DeliveryError:
    return DeliveryError(f"the certificate of {address} is not trusted: {why_untrusted(error)}")
