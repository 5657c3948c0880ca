"""What programs use around their graphs: flags, logging, versions, tests."""
