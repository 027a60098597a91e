"""The commands of bench/run."""
