"""Lists, shows and judges recorded takes."""
