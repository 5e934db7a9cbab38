"""From requirements to pinned wheels, for any target."""
