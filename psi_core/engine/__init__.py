"""Engines reduce a snapshot to a profile, and fit a baseline from one."""
