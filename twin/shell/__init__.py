"""What every command shares: arguments, exit codes, the terminal and signals."""
