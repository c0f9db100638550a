"""The `clips` sink: video from before an event to after it."""
