"""Result folders: where they go, what is written to them, and how they are read again."""
