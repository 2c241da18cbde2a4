"""Fits least-squares candidates from per-fold factors, in one or two passes that hold no features in memory.

engine -> passes, which read blocks sorted into cells and gather factors -> solving
"""
