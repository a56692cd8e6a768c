"""Identities for everyone in view."""
