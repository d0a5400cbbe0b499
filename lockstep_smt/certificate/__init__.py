"""Count end states, measure parallelism and judge retries, route by route."""
