"""The rules of Gymnasium's classic control tasks, with its constants. They repeat it step for step."""

import math

import numpy as np
from gymnasium.envs.classic_control import AcrobotEnv, CartPoleEnv, MountainCarEnv

from .rules import Array, Noise, Rules, State


class CartPole(Rules):
    actions = 2

    def __init__(self) -> None:
        self.cart = CartPoleEnv()
        self.observation_space = self.cart.observation_space

    def draw_starts(self, generator: np.random.Generator, count: int) -> State:
        return {"motion": generator.uniform(-0.05, 0.05, (count, 4))}

    def step(self, state: State, action: Array, noise: Noise) -> tuple[State, Array, Array]:
        xp, cart, (_, speed, angle, spin) = self.xp, self.cart, state["motion"].T
        cos, sin, mass = xp.cos(angle), xp.sin(angle), cart.total_mass
        push = (cart.force_mag * (2 * action - 1) + cart.polemass_length * spin**2 * sin) / mass
        turn = (cart.gravity * sin - cos * push) / (cart.length * (4 / 3 - cart.masspole * cos**2 / mass))
        slope = speed, push - cart.polemass_length * turn * cos / mass, spin, turn
        motion = state["motion"] + cart.tau * xp.stack(slope, axis=1)
        fallen = (abs(motion[:, 0]) > cart.x_threshold) | (abs(motion[:, 2]) > cart.theta_threshold_radians)
        return {"motion": motion}, xp.ones_like(speed), fallen

    def observe(self, state: State) -> Array:
        return self.xp.astype(state["motion"], self.xp.float32)


class MountainCar(Rules):
    actions = 3

    def __init__(self) -> None:
        self.car = MountainCarEnv()
        self.observation_space = self.car.observation_space

    def first_state(self) -> State:
        return {"velocity": 0.0}

    def draw_starts(self, generator: np.random.Generator, count: int) -> State:
        return {"position": generator.uniform(-0.6, -0.4, count)}

    def step(self, state: State, action: Array, noise: Noise) -> tuple[State, Array, Array]:
        xp, car = self.xp, self.car
        pull = (action - 1) * car.force - xp.cos(3 * state["position"]) * car.gravity
        velocity = (state["velocity"] + pull).clip(-car.max_speed, car.max_speed)
        position = (state["position"] + velocity).clip(car.min_position, car.max_position)
        velocity = xp.where((position == car.min_position) & (velocity < 0), 0.0, velocity)
        arrived = (position >= car.goal_position) & (velocity >= car.goal_velocity)
        return {"position": position, "velocity": velocity}, xp.full_like(position, -1), arrived

    def observe(self, state: State) -> Array:
        return self.xp.astype(self.xp.stack([state["position"], state["velocity"]], axis=1), self.xp.float32)


class Acrobot(Rules):
    """Sutton and Barto 1998, section 11.3, with links of unit mass, length and moment of inertia."""

    actions = 3

    def __init__(self) -> None:
        self.observation_space = AcrobotEnv().observation_space
        self.top_speed = np.array([AcrobotEnv.MAX_VEL_1, AcrobotEnv.MAX_VEL_2])

    def draw_starts(self, generator: np.random.Generator, count: int) -> State:
        return {"motion": generator.uniform(-0.1, 0.1, (count, 4)).astype(np.float32).astype(np.float64)}

    def step(self, state: State, action: Array, noise: Noise) -> tuple[State, Array, Array]:
        xp, motion, torque, dt = self.xp, state["motion"], action - 1.0, AcrobotEnv.dt
        k1 = self._slope(motion, torque)  # One Runge-Kutta step.
        k2 = self._slope(motion + dt / 2 * k1, torque)
        k3 = self._slope(motion + dt / 2 * k2, torque)
        k4 = self._slope(motion + dt * k3, torque)
        motion = motion + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        angles = motion[:, :2] - 2 * math.pi * xp.round(motion[:, :2] / (2 * math.pi))
        speeds = motion[:, 2:].clip(-self.top_speed, self.top_speed)
        terminated = -xp.cos(angles[:, 0]) - xp.cos(angles[:, 0] + angles[:, 1]) > 1
        return {"motion": xp.concat([angles, speeds], axis=1)}, xp.where(terminated, 0.0, -1.0), terminated

    def observe(self, state: State) -> Array:
        xp, (first, second, *speeds) = self.xp, state["motion"].T
        columns = xp.cos(first), xp.sin(first), xp.cos(second), xp.sin(second), *speeds
        return xp.astype(xp.stack(columns, axis=1), xp.float32)

    def _slope(self, motion: Array, torque: Array) -> Array:
        """The swing is chaotic, so the sums are ordered to round as Gymnasium's do."""
        xp, (first, second, first_speed, second_speed), gravity = self.xp, motion.T, 9.8
        cos, sin = xp.cos(second), xp.sin(second)
        inertia, coupling = 0.25 + (1.25 + cos) + 1 + 1, (0.25 + 0.5 * cos) + 1
        on_second = 0.5 * gravity * xp.cos(first + second - math.pi / 2)
        spinning = -0.5 * second_speed**2 * sin - second_speed * first_speed * sin
        on_first = spinning + 1.5 * gravity * xp.cos(first - math.pi / 2) + on_second
        drive = torque + coupling / inertia * on_first - 0.5 * first_speed**2 * sin - on_second
        second_turn = drive / (1.25 - coupling**2 / inertia)
        first_turn = -(coupling * second_turn + on_first) / inertia
        return xp.stack([first_speed, second_speed, first_turn, second_turn], axis=1)


CLASSIC_CONTROL = {
    "gymnasium.envs.classic_control.cartpole:CartPoleEnv": CartPole,
    "gymnasium.envs.classic_control.mountain_car:MountainCarEnv": MountainCar,
    "gymnasium.envs.classic_control.acrobot:AcrobotEnv": Acrobot,
}
"""By entry point, not by class: another entry point may have changed the physics of the same class."""
