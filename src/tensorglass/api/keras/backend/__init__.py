"""keras.backend: the functions whose arguments or defaults differ from those of `tf`."""
