"""Our raw bonuses beside RLeXplore's, with its networks put into our predictors, on one batch.

pip install nvidia-ml-py termcolor && pip install --no-deps rllte-core
python benchmarks/rlexplore_bonus.py
"""

import gymnasium
import torch
from rllte.xplore import reward as peer
from torch import nn

from deepcurio.curiosity.disagreement import Disagreement
from deepcurio.curiosity.e3b import E3B
from deepcurio.curiosity.model_error import ModelError
from deepcurio.curiosity.ngu import NGU
from deepcurio.curiosity.re3 import RE3
from deepcurio.curiosity.ride import RIDE
from deepcurio.predictors.distillation import StateDistillation
from deepcurio.predictors.ensemble import Ensemble
from deepcurio.predictors.forward_model import ForwardModel
from deepcurio.predictors.neighbours import Neighbours
from deepcurio.transition import Task, Transition

STEPS, WIDTH = 64, 16


class Change(nn.Module):
    """Their model predicts the next features, and ours the change in them."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, features, action):
        return self.model(features, nn.functional.one_hot(action, 2).float()) - features


def theirs(kind):
    rewarder = kind(envs, rwd_norm_type="none", obs_norm_type="none", latent_dim=WIDTH)
    return rewarder, rewarder.compute(samples, sync=False)[:, 0]


def built(kind, *components, **options):
    return kind(kind.Options(**options), Task(envs.single_observation_space, 2, 1), *components)


def watched(rewarder, states):
    for state in states.split(1):
        rewarder.watch(state, None, None, never[:1], never[:1], None)


def along_the_path(module, encoder):
    """Our module's rewards, one step at a time."""
    for at in range(STEPS):
        one = Transition(*(None if field is None else field[at : at + 1] for field in step))
        signals = {"features_before": encoder(one.obs), "features": encoder(one.next_obs)}
        yield module(one, signals, module.note(one, signals))


def show(name, ours, expected):
    print(f"{name}: largest relative difference {((ours - expected) / expected).abs().max():.1e}")


torch.manual_seed(0)
torch.set_grad_enabled(False)
envs, path, never = gymnasium.make_vec("CartPole-v1", 1), torch.randn(STEPS + 1, 4), torch.zeros(STEPS) > 0
step = Transition(path[:-1], torch.randint(2, (STEPS,)), torch.zeros(STEPS), path[1:], None, never, never)
names = "observations", "actions", "rewards", "next_observations", "terminateds", "truncateds"
fields = step.obs, step.action, step.reward, step.next_obs, step.terminated, step.truncated
samples = {name: field[:, None] for name, field in zip(names, fields, strict=True)}

rnd, expected = theirs(peer.RND)
predictor = built(StateDistillation, whiten=False)  # As their `obs_norm_type` is set above.
predictor.target, predictor.model = rnd.target, rnd.predictor
show("RND", built(ModelError, WIDTH)(step, predictor(step), None), expected)

icm, expected = theirs(peer.ICM)
predictor = built(ForwardModel, features="inverse", feature_size=WIDTH)
predictor.features, predictor.model = icm.encoder, Change(icm.fm)
show("ICM", built(ModelError, WIDTH)(step, predictor(step), None), expected)

ensemble, expected = theirs(peer.Disagreement)
predictor = built(Ensemble, features="random", feature_size=WIDTH)
predictor.features, predictor.model = ensemble.random_encoder, nn.ModuleList(map(Change, ensemble.ensemble))
ours = built(Disagreement, WIDTH)(step, predictor(step), None)
show("Disagreement", ours, expected)
show("Disagreement × K/(K − 1)", ours * ensemble.ensemble_size / (ensemble.ensemble_size - 1), expected)

e3b, expected = theirs(peer.E3B)
ours = torch.cat([*along_the_path(built(E3B, WIDTH), e3b.encoder)])
show("E3B", ours, expected)
show("E3B, against their next step's", ours[:-1], expected[1:])


ride = peer.RIDE(envs, rwd_norm_type="none", latent_dim=WIDTH)
ride.n_eps, ride.update, ride.squared_distances = [[1.0] * STEPS], lambda _: None, [torch.ones(2)]
ours = torch.cat([*along_the_path(built(RIDE, WIDTH), ride.encoder)])
show("RIDE² / features, against theirs without its count", ours.square() / WIDTH, ride.compute(samples)[:, 0])

re3 = peer.RE3(envs, rwd_norm_type="none", obs_norm_type="none", latent_dim=WIDTH, k=3)
watched(re3, step.obs)
predictor, visited = built(Neighbours, feature_size=WIDTH), step._replace(next_obs=step.obs)
predictor.features.network = re3.random_encoder
predictor.note(visited)
predictor.features.variance.fill_(1)
show("RE3, unstandardised", built(RE3, WIDTH)(visited, predictor(visited), None), re3.compute(samples)[:, 0])

counts, module, ours = peer.PseudoCounts(envs, latent_dim=WIDTH), built(NGU, WIDTH), []
watched(counts, path[:1])
for at, reward in enumerate(along_the_path(module, counts.encoder.encode)):
    counts.dist_rms.mean = (module.sums[0] / module.sums[1]).float()  # Theirs moves only after a rollout.
    watched(counts, path[at + 1 : at + 2])
    ours.append(reward)
show("NGU", torch.cat(ours), torch.tensor(counts.n_eps[0][1:]))
show("NGU's ⟨d²⟩", counts.dist_rms.mean, torch.cat(counts.squared_distances).mean())
