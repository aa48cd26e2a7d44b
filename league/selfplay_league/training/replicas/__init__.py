"""Several processes that train one learner, on torch.distributed."""
