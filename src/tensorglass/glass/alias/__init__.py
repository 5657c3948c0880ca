"""Makes `import tensorflow` find tensorglass."""
