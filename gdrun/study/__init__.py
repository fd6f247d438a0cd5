"""From a config to a judged and stored result: one run, a comparison or a sweep."""
