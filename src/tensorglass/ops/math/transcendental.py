"""transcendental"""
