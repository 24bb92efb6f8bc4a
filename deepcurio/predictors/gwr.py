"""A network of prototypes that grows when required. Marsland et al. 2002."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from deepcurio.networks.habituation_curve import habituated
from deepcurio.networks.heads import NetworkOptions
from deepcurio.networks.layers import one_hot
from deepcurio.networks.perception import Perception, PerceptionOptions
from deepcurio.options import Count, Share
from deepcurio.predictors.base import Predictor
from deepcurio.transition import Signals, Task, Transition

ALPHA, WINNER_TAU, NEIGHBOUR_TAU = 1.05, 3.33, 14.3


class GrowWhenRequired(Predictor):
    """Novelty is the distance from s′ to the nearest node.

    All copies of a step meet the same network, and at most one adds a node. With one copy that is the usual
    algorithm. When it is full, a new node takes the place of the one that has waited longest for a win.
    """

    name = "gwr"
    supplies = frozenset({"novelty", "unit", "activity", "unit_is_new"})
    trained = False
    nodes: Tensor
    h: Tensor
    idle: Tensor
    """Steps of a copy since each node won or was added, plus 1. It is 0 where there is no node."""
    edges: Tensor
    """Each edge's age, plus 1. It is 0 where there is no edge."""
    reach: Tensor
    """The largest distance to a winner so far, by which distances are normalised."""

    class Options(PerceptionOptions, NetworkOptions):
        capacity: Annotated[Count, Field(ge=3, le=4096)] = 256
        """The most nodes."""
        activity_threshold: Share = 0.85
        """A node is added if the winner's activity, exp(−normalised distance), is below this…"""
        habituation_threshold: Share = 0.1
        """…and its h is below this."""
        winner_rate: Share = 0.1
        """ε: the winner moves by ε·h·(x − w)."""
        neighbour_rate: Share = 0.01
        """The same for its neighbours."""
        max_age: Annotated[Count, Field(le=10_000)] = 50
        """An older edge is cut. A node that loses its last edge is removed."""

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__()
        self.options, self.perception = options, Perception(options, task)
        self.components = size = options.capacity
        self.register_buffer("nodes", torch.zeros(size, self.perception.size))
        self.register_buffer("h", torch.ones(size))
        self.register_buffer("idle", torch.zeros(size, dtype=torch.int32))
        self.register_buffer("edges", torch.zeros(size, size, dtype=torch.int16))
        self.register_buffer("reach", torch.zeros(()))

    def note(self, step: Transition) -> None:
        self.perception.note(step)

    def forward(self, step: Transition) -> Signals:
        x = self.perception(step.next_obs)
        winner = self._remoteness(x).argmin(-1)
        distance, activity = self._match(x, winner)
        return {"novelty": distance, "unit": winner, "activity": activity, "unit_is_new": self.h[winner] == 1}

    def absorb(self, step: Transition) -> None:
        x, options, size = self.perception(step.next_obs), self.options, self.components
        remoteness, alive = self._remoteness(x), self.idle > 0
        winner = remoteness.argmin(-1)
        won = one_hot(winner, size) & alive
        second = one_hot(torch.where(won, torch.inf, remoteness).argmin(-1), size) & alive & ~won
        distance, activity = self._match(x, winner)
        wanting = (activity < options.activity_threshold) & (self.h[winner] < options.habituation_threshold)
        founding = alive.sum() < 2  # The first two nodes are the first two observations.
        wanting = wanting | founding
        grows = one_hot(torch.where(wanting, distance, -1).argmax(), len(x)) & wanting
        place = torch.where(founding, x, (x + self.nodes[winner]) / 2)
        new = one_hot(torch.where(alive, self.idle, 2**31 - 1).argmax(), size) & grows.any()

        neighbours = (((self.edges[winner] > 0) | second) & won.any(-1, keepdim=True)).to(x.dtype)
        nodes, h = self._adapted(x, won.to(x.dtype), neighbours, moving=~grows)
        edges = self._rewired(won, second, grows, new)
        kept = (edges.amax(-1) > 0) | founding
        self.nodes.copy_(torch.where(new[:, None], (grows[:, None] * place).sum(0), nodes))
        self.h.copy_(torch.where(new, 1, h))
        self.idle.copy_(torch.where(new | won.any(0), 1, (self.idle + 1) * (alive & kept)))
        self.edges.copy_(edges)
        self.reach.copy_(self.reach.maximum(distance.max() * alive.any()))

    def _remoteness(self, x: Tensor) -> Tensor:
        """‖x − w‖² less ‖x‖², `[batch, nodes]`, which orders the nodes as the distance does."""
        return torch.where(self.idle > 0, self.nodes.square().sum(-1) - 2 * x @ self.nodes.T, torch.inf)

    def _match(self, x: Tensor, winner: Tensor) -> tuple[Tensor, Tensor]:
        distance = (x - self.nodes[winner]).norm(dim=-1)
        return distance, (-distance / self.reach.maximum(distance).clamp(min=1e-12)).exp()

    def _adapted(self, x: Tensor, won: Tensor, neighbours: Tensor, moving: Tensor) -> tuple[Tensor, Tensor]:
        """The nodes and their h after the step. Many copies together never pull a node past their mean."""
        rates = self.options.winner_rate * won + self.options.neighbour_rate * neighbours
        pulls = rates * self.h * moving[:, None]
        total = pulls.sum(0)[:, None]
        nodes = self.nodes + (pulls.T @ x - total * self.nodes) / total.clamp(min=1)
        time = won.sum(0) / WINNER_TAU + neighbours.sum(0) / NEIGHBOUR_TAU
        return nodes, torch.where(time > 0, habituated(self.h, 1.0, time, ALPHA), self.h)

    def _rewired(self, won: Tensor, second: Tensor, grows: Tensor, new: Tensor) -> Tensor:
        """A winner's edges age, and that to the runner-up is renewed, or now leads through the new node."""
        wins, parents = won.sum(0).short(), ((won | second) & grows[:, None]).any(0)
        aged = self.edges + wins[:, None] + wins
        edges = torch.where((self.edges > 0) & (aged <= self.options.max_age + 1), aged, 0)
        ends = torch.cat([won, second]).float()
        edges = torch.where(ends.T @ ends.roll(len(won), 0) > 0, 1, edges)
        edges = torch.where((parents[:, None] & parents) | new[:, None] | new, 0, edges)
        parents = parents & ~new
        return torch.where((new[:, None] & parents) | (parents[:, None] & new), 1, edges)
