# Modules alone: torch.compile writes a Triton solution of each, which is then verified and timed.
name: pytorch_pairs
licence: Apache-2.0
problems: problems
torch_compile: [solution, baseline]
