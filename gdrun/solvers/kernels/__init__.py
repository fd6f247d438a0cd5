"""The inner loops of first-order descent, and the two engines that run them."""
