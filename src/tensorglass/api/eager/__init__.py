"""What programs use in eager execution, beyond the ops."""
