"""The secret that signs a live run's pickles, so that a results folder from someone else runs no code."""

from platformdirs import user_state_path

from watchgraph.core.errors import OutputError
from watchgraph.store.cache import user_seal
from watchgraph.store.seal import Seal


def live_seal() -> Seal:
    """A cache may be cleared at any time, so it holds the secret only for a user without a home."""
    try:
        return user_seal(user_state_path("watchgraph")).at("live")
    except (OSError, OutputError):
        return user_seal().at("live")
