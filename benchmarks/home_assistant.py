"""Checks a running daemon's discovery message against Home Assistant's own schemas and templates.

Home Assistant needs a newer Python and many packages, so HOME_ASSISTANT_PYTHON names an environment of its own, with
`homeassistant` and the requirements of its mqtt integration.
"""

import json
import os
import subprocess
import tempfile

from benchmarks.harness import HERE
from tests.support import graphs
from tests.support.commands import ROOT, Daemon, wait_for
from tests.support.servers import Mosquitto
from tests.test_outputs import ODD, ZONE, config


def main() -> None:
    stranger = os.pathsep.join(filter(None, [str(ROOT / "tests/support/stranger"), os.environ.get("PYTHONPATH")]))
    with tempfile.TemporaryDirectory() as scratch, Mosquitto() as broker:
        os.chdir(scratch)
        reader = broker.subscribe()
        sinks = {"broker": {"uri": broker.uri, "home_assistant": True, "snapshots": True}}
        nodes = {
            "bay": ZONE,
            "colour": {"model": str(graphs.means_classifier("m.onnx"))},
            "lamp": {"type": "state", "input": "colour"},
        }
        with Daemon(config(sinks, {"rate": 10}, ODD, **nodes), env={"PYTHONPATH": stranger}):
            wait_for(lambda: len(reader.records("/events/")) >= 2)
            seen = {
                topic: payload
                for topic, payload in reader.messages()
                if topic.startswith(("edgeinfer/", "homeassistant/"))
            }
        subprocess.run(
            [os.environ["HOME_ASSISTANT_PYTHON"], "-P", HERE / "home_assistant_schemas.py"],
            input=json.dumps(seen),
            text=True,
            check=True,
        )


if __name__ == "__main__":
    main()
