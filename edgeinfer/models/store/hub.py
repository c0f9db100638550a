"""Downloading from a Hugging Face hub. Its own client checks only a file's size, not its hash."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from edgeinfer.api import EdgeInferError, ModelError
from edgeinfer.models.store.download import TIMEOUT_SECONDS, DownloadError, download, matches

_MOST_REDIRECTS = 5


def download_model(repo: str, revision: str, file: Path, companions: Sequence[Path], folder: Path) -> None:
    """Download the file, and those `companions` that the hub has.

    The main file comes last, so that its presence means a complete download.
    """
    endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")

    def locate(name: Path) -> tuple[Request, str]:
        return _resolve(f"{endpoint}/{repo}/resolve/{revision}/{quote(str(name))}", folder / name)

    try:
        wanted = {file: locate(file)}
    except DownloadError as error:
        if error.status in (401, 403, 404):
            raise ModelError(f"{error}. Check the name; for a private repository, set HF_TOKEN") from None
        raise
    for companion in companions:
        try:
            wanted[companion] = locate(companion)
        except DownloadError as error:
            if error.status not in (403, 404):
                raise
    for name, (request, digest) in reversed(wanted.items()):
        if not ((folder / name).is_file() and matches(folder / name, digest)):
            download(request, folder / name, digest)


class _StopAtRedirects(HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any, **keywords: Any) -> None:
        """The hash is in the hub's own answer, and not in that of the file server it points to."""


def _resolve(address: str, target: Path) -> tuple[Request, str]:
    """Where the file is served from, and its hash."""
    location = address
    try:
        for _ in range(_MOST_REDIRECTS):
            try:
                answer = build_opener(_StopAtRedirects).open(_request(location, address, "HEAD"), None, TIMEOUT_SECONDS)
            except HTTPError as redirect:
                if "Location" not in redirect.headers:
                    raise
                answer = redirect
            with answer:
                headers = answer.headers
            moved = "Location" in headers
            location = urljoin(location, headers.get("Location", ""))
            tag = headers.get("X-Linked-Etag") or ("" if moved else headers.get("ETag", ""))
            if digest := re.search(r"\b([0-9a-f]{64}|[0-9a-f]{40})\b", tag):
                return _request(location, address, "GET"), digest[0]
            if not moved:
                break
        raise EdgeInferError("the hub gave no hash for it")
    except (OSError, HTTPException, EdgeInferError) as error:
        raise DownloadError(address, target, error) from None


def _request(location: str, hub: str, method: str) -> Request:
    if urlsplit(location).scheme not in ("http", "https"):
        raise EdgeInferError("the hub pointed to something other than a web address")
    request = Request(location, method=method)
    if (token := os.environ.get("HF_TOKEN")) and urlsplit(location)[:2] == urlsplit(hub)[:2]:
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    return request
