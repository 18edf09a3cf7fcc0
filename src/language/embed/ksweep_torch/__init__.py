"""Builds and runs PyTorch problems and their solutions, for language/torch.c and runner/modules/.

Nothing here schedules, times, compares or stores.
"""
