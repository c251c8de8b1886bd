"""The `opapi` command."""
