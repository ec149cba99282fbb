"""What every loader and command builds on: errors, poses, field types and YAML reading."""
