"""Packets, decoding and encoding."""
