"""opapi-cc: Ascend C through the system's g++."""
