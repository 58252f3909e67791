"""Fusebench inside Python."""
