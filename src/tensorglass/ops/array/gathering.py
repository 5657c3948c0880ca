"""gathering"""
