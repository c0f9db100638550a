"""What was counted, by the minute: gathering it, keeping it in the state folder, and reading it."""
