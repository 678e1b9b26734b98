"""What a config adds up to: every run, sweep point and control, and the rows of each study."""
