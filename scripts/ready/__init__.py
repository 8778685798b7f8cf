"""The workflow `ready`, which builds en_nsr and xx_nsr. See docs/ready-models.md."""
