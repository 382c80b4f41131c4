"""What Pincite asks of the machine that it runs on: its cores, its disks and its network."""
