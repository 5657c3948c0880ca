"""Variables by name: scopes, sharing, partitions, templates and initializers."""
