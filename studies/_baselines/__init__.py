"""The models that an echo state network is compared with."""
