"""Does nothing, and goes once its callers have."""


def reuse_freed_memory() -> None:
    """Leave the host's allocator as it is."""
