"""Runs the core over a source: on threads or a cluster, and with a cache."""
