"""Run by torchrun: each rank holds a share of a layer's outputs, and together they give the whole result."""

import pytest
import torch
import torch.distributed as dist

from bfblas.torch import optimize

dist.init_process_group("gloo")
rank, ranks = dist.get_rank(), dist.get_world_size()
torch.manual_seed(0)
weight, x = torch.randint(-4, 5, (512, 256)).float(), torch.randint(-4, 5, (64, 256)).float()
layer = torch.nn.Linear(256, 512 // ranks, bias=False)
layer.load_state_dict({"weight": weight.chunk(ranks)[rank]})
with torch.no_grad():
    share = optimize(layer)(x)
shares = [torch.empty_like(share) for _ in range(ranks)]
dist.all_gather(shares, share)
assert torch.equal(torch.cat(shares, dim=1), x @ weight.T)
with pytest.raises(RuntimeError, match="packed by bfblas"):
    dist.broadcast(layer.weight.data, 0)
dist.destroy_process_group()
print(f"rank {rank} agrees")
