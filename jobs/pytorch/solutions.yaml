# Judges the solutions of three PyTorch problems. One is wrong, and one only calls PyTorch.
name: pytorch_solutions
licence: Apache-2.0
problems: problems
candidates: solutions
