"""The keys of a `stream` source."""

from __future__ import annotations

from pathlib import Path
from typing import Literal
from urllib.parse import quote, urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from edgeinfer.api import ExistingFile, public_address, split_address
from edgeinfer_plugins.sources.live import LiveOptions

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "tcp", "udp")


class StreamOptions(LiveOptions):
    uri: str = Field(
        repr=False,
        description="The camera's address, such as rtsp://HOST/PATH, http://HOST/video.mjpg or the address of a "
        "snapshot.",
    )
    main_uri: str | None = Field(
        default=None,
        repr=False,
        description="The address of the same camera's high-resolution stream. Clips are cut from it; models never see"
        " it.",
    )
    username: str | None = Field(default=None, description="The user name for logging in to the camera.")
    password: SecretStr | None = Field(
        default=None, description="The password for the camera. Special characters need no percent-encoding."
    )
    transport: Literal["tcp", "udp"] = Field(
        default="tcp", description="The protocol that carries an RTSP stream's video."
    )
    verify_tls: bool | None = Field(
        default=None,
        description="Check the certificate of an https:// or rtsps:// camera. Default: only if `ca_file` is set.",
    )
    ca_file: ExistingFile | None = Field(
        default=None,
        description="A PEM file with the camera's certificate, or that of the authority that signed it. Default: the "
        "system's authorities.",
    )

    @field_validator("uri", "main_uri")
    @classmethod
    def _check_uri(cls, uri: str | None) -> str | None:
        if uri is None:
            return None
        if not (parts := split_address(uri, SCHEMES)):
            raise ValueError(
                f"{public_address(uri)} is not an address such as rtsp://HOST:PORT/PATH. If its password has "
                "special characters, give it under `password`, or percent-encode it"
            )
        return parts.scheme + uri[len(parts.scheme) :]

    @field_validator("ca_file")
    @classmethod
    def _check_certificates(cls, file: Path | None) -> Path | None:
        import ssl

        try:
            ssl.create_default_context(cafile=file)
        except OSError:
            raise ValueError(f"no certificate can be read from {file}; give a file in PEM format") from None
        return file

    @model_validator(mode="after")
    def _check_credentials(self) -> StreamOptions:
        if self.password and not (self.username or urlsplit(self.uri).username):
            raise ValueError("a password needs a username; add it")
        return self

    @model_validator(mode="after")
    def _check_tls(self) -> StreamOptions:
        for key, uri in (("uri", self.uri), ("main_uri", self.main_uri)):
            if uri and self.checks_certificate and not uri.startswith(("https:", "rtsps:")):
                raise ValueError(
                    f"verify_tls and ca_file need an https:// or rtsps:// address; change {key}, or remove them"
                )
        return self

    @property
    def scheme(self) -> str:
        return self.uri.partition(":")[0]

    @property
    def checks_certificate(self) -> bool:
        return self.ca_file is not None if self.verify_tls is None else self.verify_tls

    def address(self) -> str:
        """With the credentials in it, encoded exactly once."""
        parts = urlsplit(self.uri)
        user = quote(self.username, safe="") if self.username else parts.username
        password = quote(self.password.get_secret_value(), safe="") if self.password else parts.password
        if user is None:
            return self.uri
        return self.uri.replace(parts.netloc, f"{user}:{password or ''}@{parts.netloc.rpartition('@')[2]}", 1)
