"""Models: graphs of layers, and how they are trained, described and saved."""
