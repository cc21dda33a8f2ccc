"""The parts of the suites `collectives` and `docs`."""
