"""Many simulated episodes: trials and generated demonstrations, in one process, several, or a Ray cluster."""
