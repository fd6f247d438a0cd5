"""From formula text, through a flat tape of operations, to values and derivatives."""
