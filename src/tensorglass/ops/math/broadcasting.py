"""broadcasting"""
