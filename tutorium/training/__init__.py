"""LoRA tuning by SFT and DPO on prefix-tree packs."""
