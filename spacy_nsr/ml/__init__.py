"""The network: PyTorch modules in `modules`, and the thinc layers that wrap them."""
