"""Identifies the policy that earned a run's evaluation scores, from the run's saved config.

A policy is identified by its label. The empty label stands for a metric that evaluation does not produce.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

ACTION_RULES = {"greedy": "greedy", "no_circles": "greedy with cycle masking", "training": "training policy"}
"""The label of each value of `evaluation.policy`."""
BONUS_INCLUDED, BONUS_EXCLUDED, NO_BONUS = "bonus included", "bonus excluded", "no bonus"
STEERING_MODULES = {"competence_progress"}
"""These modules give no reward. They add to the action values of the training policy only."""


def describe_evaluation_policy(config: dict[str, Any], continuing: bool = False) -> str:
    """Return the action rule and whether its values include the bonus, as in `greedy, bonus excluded`.

    `config` is `Run.config`. Evaluation masks no cycles on a `continuing` task.
    """
    rule = config["evaluation"]["policy"]
    rule = "greedy" if continuing and rule == "no_circles" else rule
    return f"{ACTION_RULES[rule]}, {_describe_bonus(config, rule)}"


def append_policy(title: str, policy: str) -> str:
    return f"{title} ({policy})" if policy else title


def belongs_to_group(policy: str, group: str) -> bool:
    """Whether scores of `policy` rank with those of `group`. A zero bonus is both included and excluded."""
    return policy in (group, f"{group.partition(', ')[0]}, {NO_BONUS}", "")


def find_policy_groups(policies: Iterable[str]) -> list[str]:
    """Return the policies that belong to no other's group. Each labels a group of comparable scores."""
    unique = list(dict.fromkeys(policies))
    return [
        policy
        for policy in unique
        if not any(belongs_to_group(policy, other) for other in unique if other != policy)
    ]


def split_by_policy(table: pd.DataFrame) -> pd.DataFrame:
    """Replace each row's `policy` by its group within its task and metric. A row repeats for each group."""
    keys = [key for key in ("task", "metric") if key in table]
    policies: dict[tuple[str, ...], list[str]] = {}
    for *key, policy in table[[*keys, "policy"]].drop_duplicates().itertuples(index=False):
        policies.setdefault(tuple(key), []).append(policy)
    groups = {key: find_policy_groups(values) for key, values in policies.items()}
    memberships = [
        [group for group in groups[tuple(key)] if belongs_to_group(policy, group)]
        for *key, policy in table[[*keys, "policy"]].itertuples(index=False)
    ]
    return table.assign(policy=memberships).explode("policy", ignore_index=True)


def _describe_bonus(config: dict[str, Any], rule: str) -> str:
    active_modules = {term["name"] for term in config["curiosity"] if term["weight"]}
    if rule == "training":
        return BONUS_INCLUDED if active_modules else NO_BONUS
    if active_modules <= STEERING_MODULES:
        return NO_BONUS
    # The tabular agent has one table, which learns the weighted sum of the rewards.
    if config["agent"] == "tabular" or not config["domain_weight"]:
        return BONUS_INCLUDED
    match config["controller"]:
        case {"name": "pqn", "one_value": True}:
            return BONUS_INCLUDED
        case {"name": "dqn" | "pqn"}:
            return BONUS_EXCLUDED
        case controller:
            return f"bonus use defined by {controller['name']}"
