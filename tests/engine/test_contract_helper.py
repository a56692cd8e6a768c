from collections.abc import Iterator
from contextlib import nullcontext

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


@pytest.mark.parametrize(("claim", "holds"), [(0.25, True), (None, True), (0.1, False), (0, False)])
def test_a_claim_about_delay_is_tested(claim, holds):
    class Hasty(probes.Coming):
        def answers_within(self):
            return claim

    with nullcontext() if holds else pytest.raises(AssertionError, match="claims to answer within"):
        assert check_node(Hasty(), value=VALUES).delay == pytest.approx(0.24)


def test_blind_marks_and_a_cameras_value_come_back():
    assert run_node(probes.Dark(), value=VALUES).blind == [(0.2, pytest.approx(1.06), "it is dark")]
    assert check_node(probes.CameraPeak(), peak=probes.Peak(7)).result == probes.Peak(7)
