import numpy as np
import pytest

from assets.base.errors import InputError
from assets.rig_file import load_rig
from envs.env import ArmEnv
from envs.tasks import tomato
from envs.tasks.table import make_task


@pytest.fixture(scope="module")
def env():
    return ArmEnv(rig="default", task="tomato")


def wait(env, action, seconds):
    return [env.step(action)[1:3] for _ in range(round(90 * seconds))]


def test_the_seed_places_the_tomato(env):
    places_m = []
    for seed in (1, 2, 1):
        wait(env, env.reset(seed=seed)[0], 0.5)
        places_m.append(env.arms.world.task.position_m)
        np.testing.assert_allclose(
            env.arms.world.data.site("tomato").xpos, env.arms.world.data.site("stem").xpos, atol=0.001
        )
    np.testing.assert_array_equal(places_m[0], places_m[2])
    assert np.linalg.norm(places_m[0] - places_m[1]) > 0.01
    assert (np.abs(places_m - tomato.CENTER_M) < tomato.SPREAD_M + 0.001).all()


@pytest.mark.parametrize(("force_n", "holds"), [(3.5, True), (4.5, False)])
def test_the_stem_lets_go_under_force_and_a_reset_mends_it(env, force_n, holds):
    action, _ = env.reset(seed=0)
    task = env.arms.world.task
    hanging_m = task.position_m
    for share in np.linspace(0, 1, 45):
        env.arms.world.data.joint("tomato").qfrc_applied[0] = share * force_n
        env.step(action)
    assert task.attached == holds
    if holds:
        assert task.position_m[0] - hanging_m[0] == pytest.approx(force_n / tomato.STEM_STIFFNESS_N_M, rel=0.1)
    wait(env, env.reset(seed=0)[0], 0.3)
    np.testing.assert_allclose(task.position_m, hanging_m, atol=0.001)


@pytest.mark.parametrize(("aside_m", "success"), [(0.0, True), (0.1, False)])
def test_the_reward_is_for_a_tomato_at_rest_in_the_basket(env, aside_m, success):
    action, _ = env.reset(seed=0)
    data = env.arms.world.data
    data.joint("tomato").qpos[:3] = data.body("basket").xpos + np.array([aside_m, 0, 0.08])
    data.eq_active[env.arms.world.model.equality("stem").id] = env.arms.world.task.attached = False
    outcomes = wait(env, action, 1)
    assert set(outcomes[:20]) == {(0.0, False)}
    assert outcomes[-1] == (float(success), success)


def test_an_unknown_task_is_refused_and_a_hanging_arm_gets_a_level_scene():
    with pytest.raises(InputError, match="did you mean 'tomato'"):
        make_task("tomatoes", load_rig("default"), "right")
    hanging = load_rig("default", {"arms": {"right": {"mount": [0, 0, 1, 1, 0, 0, 0]}}})
    (worktop,) = make_task("tomato", hanging, "right").obstacles
    assert worktop.pose[2:] == pytest.approx((1 - 2 * 0.2405 - 0.015, 0, 0, 0, 1))


def test_nothing_moves_in_an_untouched_scene_for_ten_minutes(env):
    env.reset(seed=4)
    world = env.arms.world
    start = world.data.qpos.copy()
    for _ in range(600 * 90):
        world.advance()
    assert np.abs(world.data.qpos - start).max() < 2e-5
    assert world.task.attached
