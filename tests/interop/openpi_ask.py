"""Runs beside the real `openpi-client`: sends one saved observation, whole and then as openpi would shrink it."""

import sys

import numpy as np
from openpi_client import action_chunk_broker, image_tools, websocket_client_policy

address, observation_path, out_path = sys.argv[1:]
policy = websocket_client_policy.WebsocketClientPolicy(address)
request = {**np.load(observation_path), "prompt": "pick the tomato and put it in the basket"}
reply = policy.infer(request)
broker = action_chunk_broker.ActionChunkBroker(policy, action_horizon=3)
steps = [broker.infer(request)["actions"] for _ in range(3)]
small = {key: image_tools.resize_with_pad(value, 224, 224) for key, value in request.items() if "image" in key}
shrunk = policy.infer(request | small)["actions"]
try:
    policy.infer({})
    error = ""
except RuntimeError as raised:
    error = str(raised)
np.savez(
    out_path,
    actions=reply["actions"],
    steps=steps,
    shrunk=shrunk,
    small=small["observation/image"],
    infer_ms=reply["server_timing"]["infer_ms"],
    joint_names=policy.get_server_metadata()["joint_names"],
    error=error,
)
