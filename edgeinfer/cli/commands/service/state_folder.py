"""Finding a config's state folder. Under systemd, the config alone doesn't give its path."""

from __future__ import annotations

from pathlib import Path

from edgeinfer.api import EdgeInferError
from edgeinfer.config.plan import Plan
from edgeinfer.daemon.status_socket import ask_daemons


def find_state(plan: Plan, wanted: str) -> tuple[Path, bool]:
    """The folder, and whether a daemon is running on it."""
    running = next((each["state_dir"] for each in ask_daemons(plan.path) if each.get("state_dir")), None)
    if not (running or plan.state_dir.is_dir()):
        raise EdgeInferError(
            f"no daemon runs {plan.path}, and {plan.state_dir} holds no {wanted}; if it is a service, start it"
        )
    return Path(running or plan.state_dir), bool(running)
