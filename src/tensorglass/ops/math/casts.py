"""casts"""
