"""What `ringi doctor` checks. Nothing here changes anything, but for `presence`."""
