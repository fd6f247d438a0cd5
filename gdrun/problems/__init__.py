"""What is minimized: losses, objectives, and their optimum and curvature."""
