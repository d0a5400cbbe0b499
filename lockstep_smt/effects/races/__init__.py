"""From the logs of tasks to the uses of shared objects that can race, for every framework."""
