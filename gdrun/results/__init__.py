"""What an experiment leaves behind: summaries, gates, rankings, and the folder that holds them."""
