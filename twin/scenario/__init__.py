"""From files and scripted steps to motions."""
