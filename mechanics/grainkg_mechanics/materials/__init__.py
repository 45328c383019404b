"""What a phase is made of: its elastic constants, and the strength and hardening of its slip and twin families."""
