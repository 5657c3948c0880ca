"""Reading well-known data sets from local files. Nothing is downloaded."""
