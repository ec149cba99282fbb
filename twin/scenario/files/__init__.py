"""Motion files of other programs. Each reader makes a `Table`, and `to_motion` makes the motion of any table."""
