"""Moving memory between stores: the one merge, bundles, imports, SSH and the hub."""
