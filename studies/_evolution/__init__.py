"""EvoESN: evolving a reservoir's weights in the frequency domain."""
