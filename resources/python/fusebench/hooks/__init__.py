"""Hooks that watch a user's script, which is not edited."""
