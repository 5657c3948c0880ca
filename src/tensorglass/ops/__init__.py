"""The ops, by family: function, signature, shape rule, kernel and gradient side by side."""
