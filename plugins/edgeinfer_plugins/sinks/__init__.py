"""Places that records go."""

from edgeinfer.api import Sink, hookimpl
from edgeinfer_plugins.mqtt.sink import Mqtt
from edgeinfer_plugins.sinks.clips.sink import Clips
from edgeinfer_plugins.sinks.collect.sink import Collect
from edgeinfer_plugins.sinks.file import File
from edgeinfer_plugins.sinks.ntfy import Ntfy
from edgeinfer_plugins.sinks.snapshots import Snapshots
from edgeinfer_plugins.sinks.stdout import Stdout
from edgeinfer_plugins.sinks.webhook import Webhook


@hookimpl
def edgeinfer_sinks() -> list[type[Sink]]:
    return [Clips, Collect, File, Mqtt, Ntfy, Snapshots, Stdout, Webhook]
