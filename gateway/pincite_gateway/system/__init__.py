"""These modules ask the operating system about its cores, its disks and its network."""
