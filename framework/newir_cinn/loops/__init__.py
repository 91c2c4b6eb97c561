"""The loop IR, and the schedules that write it for fusion groups. Nothing here knows a target's language."""
