"""`where`, about tensorglass itself: from a name to the lines that compute it, read off the running code."""
