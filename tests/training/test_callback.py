"""A function of the user's sees each row of metrics, and may stop the run."""

import pandas as pd
import pytest

import deepcurio

CONFIG = {
    "env": {"id": "toys:Corridor-v0"},
    "agent": "tabular",
    "steps": 40,
    "seeds": [7, 3],
    "log": {"every": 10},
}


class Pruned(Exception):
    pass


def test_it_is_given_the_rows_of_the_log_and_the_speed(tmp_path):
    given = {}
    run = deepcurio.train(CONFIG, tmp_path, progress=False, callback=given.__setitem__)
    table = pd.concat(given, names=["step"]).reset_index()
    assert (table.pop("time/steps_per_second") > 0).all()
    pd.testing.assert_frame_equal(table, run.metrics, check_like=True, check_dtype=False)


@pytest.mark.parametrize(("last", "status"), [(20, "interrupted"), (40, "finished")])
def test_what_it_raises_stops_the_run_where_it_can_resume(tmp_path, train, last, status):
    steps = []

    def prune(step, metrics):
        steps.append(step)
        if step == last:
            raise Pruned

    with pytest.raises(Pruned):
        deepcurio.train(CONFIG, tmp_path / "pruned", progress=False, callback=prune)
    info = deepcurio.load_run(tmp_path / "pruned").info
    assert (steps[-1], info["status"]) == (last, status)
    assert info["checkpoint_step"] in (last, last + 1)
    assert deepcurio.train(CONFIG, tmp_path / "pruned", progress=False).metrics.equals(train(CONFIG).metrics)
