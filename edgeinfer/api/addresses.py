"""Network addresses: checking them, taking their credentials out, and masking their passwords for print."""

from __future__ import annotations

import re
from collections.abc import Container
from urllib.parse import SplitResult, unquote, urlsplit

MASK = "***"

# Both patterns match as far as possible, because people paste passwords without escaping them.
# In a hub address, @ marks the revision.
_USER_PART = re.compile(r"^(?!hf://[\w.-]+/[^:]*:?$)((?:[\w+.-]*:?/+)?[^:/@]*:)(.+)(?=@)", re.DOTALL)
_PARAMETER = re.compile(
    r"((?:pass[a-z]*|pwd?|pswd?|loginpas|token|secret|key|auth|cred[a-z]*|sig[a-z]*|\bp)=)(.+)",
    re.IGNORECASE | re.DOTALL,
)
_ADDRESS = re.compile(r"[\w+.-]+://\S+")
_PASTED_CREDENTIALS = re.compile(r"(\w+://)([^:/@]*):(.*)@([^@]*)", re.DOTALL)


def split_address(address: str, schemes: Container[str]) -> SplitResult | None:
    """The parts of a URL, or None unless it has one of the lower-case `schemes`, a host, and a valid port if any."""
    try:
        parts = urlsplit(address)
        return parts if parts.scheme in schemes and parts.hostname and parts.port != 0 else None
    except ValueError:
        return None


def address_credentials(address: str) -> tuple[str | None, str | None]:
    """The username and password of an address that `split_address` accepts, percent-decoded. None where empty."""
    parts = urlsplit(address)
    return unquote(parts.username or "") or None, unquote(parts.password or "") or None


def split_pasted_credentials(address: str) -> tuple[str, str, str] | None:
    """The bare address, username and password. The password runs to the last @, so it may hold a raw / ? or #."""
    found = _PASTED_CREDENTIALS.fullmatch(address)
    return (found[1] + found[4], unquote(found[2]), unquote(found[3])) if found else None


def public_address(address: str) -> str:
    """The address with its password masked. Malformed addresses work too, since errors print those most often."""
    hidden = sorted(found.span(2) for p in (_USER_PART, _PARAMETER) if (found := p.search(address)))
    if len(hidden) == 2 and hidden[1][0] <= hidden[0][1]:
        hidden = [(hidden[0][0], len(address))]
    for start, end in reversed(hidden):
        address = address[:start] + MASK + address[end:]
    return address


def mask_addresses(text: str) -> str:
    """Any text, such as a library's error or a traceback, with the passwords in its addresses masked."""
    return _ADDRESS.sub(lambda found: found[0] if MASK in found[0] else public_address(found[0]), text)
