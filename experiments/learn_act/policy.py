"""`--policy experiments.learn_act.policy:infer`, for the checkpoint that ACT_CHECKPOINT names."""

import os
from typing import Any

import torch
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.factory import make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference

torch.set_num_threads(1)
_CHECKPOINT = os.environ["ACT_CHECKPOINT"]
_policy = ACTPolicy.from_pretrained(_CHECKPOINT)
_before, _after = make_pre_post_processors(_policy.config, _CHECKPOINT)


def infer(request: dict[str, Any]) -> dict[str, Any]:
    frame = {key: value.copy() for key, value in request.items() if key != "task"}
    batch = prepare_observation_for_inference(frame, torch.device(_policy.config.device), request["task"])
    return {"actions": _after(_policy.predict_action_chunk(_before(batch)))[0].numpy()}
