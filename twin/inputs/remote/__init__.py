"""Other programs: the WebSocket API, and the input that follows their absolute targets."""
