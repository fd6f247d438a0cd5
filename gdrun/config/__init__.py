"""From YAML text, through layers of overrides, to one frozen and typed `Config`."""
