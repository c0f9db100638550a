"""The keys that say how to reach an MQTT broker."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from edgeinfer.api import ExistingFile, PluginOptions, Seconds, address_credentials, describe, split_address
from edgeinfer_plugins.mqtt.topics import check_text

if TYPE_CHECKING:
    import ssl

_PORTS = {"mqtt": 1883, "mqtts": 8883}

_Text = Annotated[str, AfterValidator(check_text)]


def is_broker_address(uri: str) -> bool:
    return uri.partition("://")[0].lower() in _PORTS


class BrokerOptions(PluginOptions):
    uri: str = Field(
        repr=False, description="The broker's address: mqtt://HOST[:PORT], or mqtts://HOST[:PORT] for TLS."
    )
    username: _Text | None = Field(default=None, description="The user name for logging in to the broker.")
    password: SecretStr | None = Field(
        default=None, description="The password for the broker. Special characters need no percent-encoding."
    )
    client_id: _Text | None = Field(
        default=None,
        description="The MQTT client id. Default: for a sink, an id unique to this machine and config; for a source, "
        "a random id.",
    )
    ca_file: ExistingFile | None = Field(
        default=None,
        description="A PEM file of the certificate authorities to trust. Default: the system's authorities.",
    )
    cert_file: ExistingFile | None = Field(
        default=None, description="A client certificate in PEM format, for a broker that requires one."
    )
    key_file: ExistingFile | None = Field(
        default=None, description="The client certificate's private key. Not needed if `cert_file` contains the key."
    )
    key_password: SecretStr | None = Field(
        default=None, description="The password of the private key, if the key is encrypted."
    )
    keepalive: int = Field(default=30, ge=5, le=65535, description="Seconds between MQTT pings on an idle connection.")
    timeout: Seconds = Field(
        default=10, description="The total seconds allowed for connecting, or for sending one batch."
    )

    @field_validator("uri")
    @classmethod
    def _check_uri(cls, uri: str) -> str:
        parts = split_address(uri, _PORTS)
        if not parts or parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError(
                "expected mqtt://HOST[:PORT] or mqtts://HOST[:PORT]; topic, username and password are keys of their own"
            )
        return uri

    @model_validator(mode="after")
    def _check_security(self) -> BrokerOptions:
        if self.password and self.credentials[0] is None:
            raise ValueError("a password needs a username; add it")
        if (self.ca_file or self.cert_file or self.key_file) and not self.uses_tls:
            raise ValueError("certificates are used only with TLS; start the uri with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file; add it")
        if self.uses_tls:
            try:
                self.tls_context()
            except OSError as error:
                raise ValueError(
                    f"the certificates can't be loaded ({describe(error)}); check that they are readable PEM "
                    "files, that the key belongs to the certificate, and key_password"
                ) from None
        return self

    @property
    def uses_tls(self) -> bool:
        return urlsplit(self.uri).scheme == "mqtts"

    @property
    def host(self) -> str:
        return urlsplit(self.uri).hostname or ""

    @property
    def port(self) -> int:
        parts = urlsplit(self.uri)
        return parts.port or _PORTS[parts.scheme]

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def credentials(self) -> tuple[str | None, str | None]:
        username, password = address_credentials(self.uri)
        return self.username or username, self.password.get_secret_value() if self.password else password

    def tls_context(self) -> ssl.SSLContext:
        from edgeinfer_plugins.tls import client_context  # Slow to import, and most runs have no use for it.

        context = client_context(self.ca_file)
        if self.cert_file:
            # Given no password at all, OpenSSL would ask for one on the terminal.
            password = self.key_password.get_secret_value() if self.key_password else ""
            context.load_cert_chain(self.cert_file, self.key_file, password)
        return context
