"""filling"""
