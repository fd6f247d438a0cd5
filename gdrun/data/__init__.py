"""From generators, lists, frames and files to a `Dataset`."""
