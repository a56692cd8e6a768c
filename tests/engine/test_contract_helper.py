from collections.abc import Iterator

import numpy as np
import pytest
from support import probes

from watchgraph import STATELESS, Gray, Node, warm_up
from watchgraph.testing import check_node, run_node

VALUES = list(range(1, 41))


@pytest.mark.parametrize(
    "kind", [probes.Plus, probes.Odd, probes.Recent, probes.Coming, probes.Total, probes.Split]
)
def test_honest_nodes_pass(kind):
    assert len(check_node(kind(), value=VALUES).answers) == len(VALUES)


def test_results_and_files_come_back():
    assert run_node(probes.Highest(), value=VALUES).result == probes.Peak(40)
    assert run_node(probes.Below(), value=[1, None], peak=probes.Peak(5)).answers == [4, None]
    assert run_node(probes.Write(), value=[7]).files == {"video/node.txt": b"0 7\n"}


@pytest.mark.parametrize("claim", [STATELESS, warm_up(0.2)])
def test_a_false_claim_about_memory_is_caught(claim):
    class Liar(probes.Total):
        memory = claim

    with pytest.raises(AssertionError, match="it claims"):
        check_node(Liar(), value=VALUES)


def test_changing_an_input_is_caught():
    class Scribbler(Node):
        def process(self, image: Gray) -> None:
            image[0, 0] = 1

    with pytest.raises(AssertionError, match="changed its inputs"):
        check_node(Scribbler(), image=[np.zeros((4, 4), np.uint8)])


def test_unseeded_randomness_is_caught():
    class Gambler(Node):
        def process(self, value: int) -> float:
            return np.random.default_rng().random()

    with pytest.raises(AssertionError, match="two runs differ"):
        check_node(Gambler(), value=VALUES)


def test_missing_late_answers_are_caught():
    class Forgetful(Node):
        def process(self, value: int) -> Iterator[int]:
            if value % 2:
                yield value

    with pytest.raises(ValueError, match="20 frames got no answer"):
        check_node(Forgetful(), value=VALUES)
