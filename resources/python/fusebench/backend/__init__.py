"""The backend of torch.compile: Inductor, with the faster side of each region.

entry -> rewrites -> lowering -> layouts -> regions, matmul_regions -> search (contest, referee)
-> replacing -> native_call
"""
