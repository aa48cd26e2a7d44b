"""Copying a train job's metrics to TensorBoard or Weights & Biases, through the API."""
