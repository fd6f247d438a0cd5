"""From a config to a judged result: one run, a comparison or a sweep."""
