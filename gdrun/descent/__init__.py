"""The loop: rules, steps, sampling and stopping, on two engines."""
