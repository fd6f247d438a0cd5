"""Run, explain and compare gradient descent."""
